// Asks about the open collection, and shows the answer. Each question aborts the
// one before, so an old answer never replaces a newer one.

import { call, readPicture } from "./api.js";
import { $, count, el, fill, jpeg, notice, number, sentence, size, spell, stored } from "./dom.js";
import { detail, drawFailure } from "./failures.js";
import { forgetClauses, narrow } from "./filter.js";
import { drawRecords } from "./records.js";
import { drawTraffic } from "./traffic.js";

const pageSize = 24;
const maxHits = 100;
const hitsAtOnce = () => (collection.takes === "pictures" ? 24 : 10);

let collection, handlers;
// A question has a filter, a limit, and either a query or an offset.
let question = {};
let running = new AbortController();

// open shows a collection's first records. The handlers are lock(error) and refresh().
export function open(opened, given) {
  close();
  [collection, handlers] = [opened, given];
  browse();
}

// close leaves nothing of the collection in the page.
export function close() {
  running.abort();
  [collection, question] = [undefined, {}];
  forgetClauses();
  $("search").reset();
  for (const id of ["results", "traffic", "status", "where-error"]) fill($(id));
  $("paging").hidden = true;
}

export const browse = () => ask({ where: $("where").value, offset: 0, limit: pageSize });

// A query has one of text, vector, like and file.
export const search = (query) => ask({ where: $("where").value, query, limit: hitsAtOnce() });

// again repeats the question, under the filter as it now is.
export const again = () => (question.query ? search(question.query) : browse());

export const query = () => question.query;

export const turnPage = (by) => ask({ ...question, offset: Math.max(0, question.offset + by * pageSize) }, $("status"));

export const showMore = () => ask({ ...question, limit: Math.min(maxHits, question.limit + hitsAtOnce()) }, question.limit);

// ask ends by moving the focus, if it is told where: to an element, or to the record with an index.
async function ask(asked, focus) {
  running.abort();
  const { signal } = (running = new AbortController());
  question = asked;
  showBusy();
  try {
    showAnswer(await fetchAnswer(asked, signal));
  } catch (error) {
    if (signal.aborted) return;
    if (error.kind === "AuthorizationError") return handlers.lock(error);
    showFailure(error);
  }
  if (signal.aborted) return;
  setBusy(false);
  if (typeof focus === "number") focus = $("results").querySelectorAll(".record")[focus]?.querySelector("button") ?? $("status");
  focus?.focus();
}

async function fetchAnswer({ query, ...listing }, signal) {
  const path = `collections/${collection.id}`;
  if (!query) return call(`${path}/records`, signal, listing);
  const { file, ...typed } = query;
  const picture = file && (await readPicture(file));
  // The gateway holds each of these calls for a moment, which paces the loop.
  while (file || query.text) {
    const load = await call(`${path}/encoder`, signal, {});
    if (load.ready) break;
    showLoad(load);
  }
  return call(`${path}/search`, signal, { ...listing, ...typed, picture });
}

function setBusy(busy) {
  $("results").ariaBusy = $("traffic").ariaBusy = String(busy);
}

function showBusy() {
  // The focus must not be lost with a button that is about to go.
  if (document.activeElement.closest("#results, #browse, #paging")) $("status").focus({ preventScroll: true });
  setBusy(true);
  fill($("status"), el("span.spinner"), question.query ? "Searching…" : "Reading…");
  fill($("where-error"));
  $("where").ariaInvalid = "false";
  $("browse").hidden = !question.query;
  $("unfilter").hidden = !$("where").value;
}

function showLoad({ task, done = 0, total }) {
  // It is drawn once for each question, or a screen reader would say it at every step.
  if ($("results").ariaBusy === "true") {
    fill($("status"), el("span.spinner"), "Loading the encoder…");
    showOnly(notice("loading", "Loading the encoder",
      el("p", {}, "Only the first search waits for this. You can use other collections meanwhile."),
      el("progress", { "aria-label": "Loading the encoder" }), el("p.detail")), "Nothing of this search has been sent yet.");
    setBusy(false);
  }
  const bar = $("results").querySelector("progress");
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
  fill(bar.nextSibling, task && `${spell(task)}: ${size(done)}${total ? ` of ${size(total)}` : ""}`);
}

function showOnly(content, aboutTraffic) {
  fill($("results"), content);
  fill($("traffic"), el("p.verdict", {}, aboutTraffic));
  $("paging").hidden = true;
}

function showFailure(error) {
  fill($("status"));
  const nothing = "There is no answer, and so no record of its traffic.";
  if (error.kind !== "FilterError") {
    return showOnly(drawFailure(error, { retry: () => ask(question), refresh: handlers.refresh }), nothing);
  }
  $("where").ariaInvalid = "true";
  fill($("where-error"), spell(sentence(error.message)));
  showOnly(notice("empty", "The filter needs a fix",
    el("p", {}, "A filter is one JSON object, such as ", el("code", {}, '{"label": "beach"}'), " or ", el("code", {}, '{"year": {"$gte": 2020}}'), "."),
    el("p", {}, "Its operators are ", el("code", {}, "$eq $ne $gt $gte $lt $lte $in $nin $exists $and $or $not"), ".")), nothing);
}

function showAnswer(answer) {
  const { query, offset, limit } = question;
  const { records, total } = answer;
  // Records may have gone since the page before.
  if (!query && records.length === 0 && offset > 0) return browse();

  const view = {
    collection,
    filterBy(name, value) {
      $("where").value = narrow($("where").value, name, value);
      again();
      $("search").scrollIntoView({ block: "nearest" });
    },
    findLike(id) {
      $("query").value = "";
      search({ like: id });
      $("search").scrollIntoView({ block: "nearest" });
    },
  };
  fill($("results"), records.length > 0 ? drawRecords(records, view) : drawNothing(answer));
  fill($("traffic"), drawTraffic(answer.calls, { searched: Boolean(query), collection }));
  fill($("status"), query ? describeHits(answer) : describePage(answer));

  $("previous").hidden = $("next").hidden = Boolean(query);
  $("previous").disabled = offset === 0;
  $("next").disabled = offset + limit >= total;
  $("more").hidden = !query;
  $("paging").hidden = query ? records.length < limit || limit >= maxHits : total <= limit;
}

const filtered = () => question.where.trim() !== "";

function describePage({ records, total }) {
  const all = count(total, filtered() ? "matching record" : "record");
  return records.length === total ? all : `${number(question.offset + 1)}–${number(question.offset + records.length)} of ${all}`;
}

function describeHits({ records, thumbnail }) {
  const { text, like, file } = question.query;
  const subject = text ?? like ?? file?.name;
  return [
    thumbnail && jpeg(thumbnail, "Your picture"),
    el("span", {},
      records.length > 0 ? `${number(records.length)} nearest to ` : "Nothing found for ",
      subject ? el("strong", {}, stored(subject)) : "your vector"),
  ];
}

function drawNothing({ why }) {
  if (why) return notice("empty", "No hits", detail(why));
  if (filtered()) return notice("empty", "No record passes this filter", el("p", {}, 'Case and type both count: 1 is not "1".'));
  return notice("empty", "This collection is empty", el("p", {}, "Add to it with ", el("code", {}, `sotto add ${collection.name} FILE`), "."));
}
