// Draws the calls that the gateway made to the store for one answer.

import { count, duration, el, size } from "./dom.js";

// What each method does, and what its glimpses are the start of.
const methods = {
  Begin: { title: "Open", does: "The collection's name, for its sealed manifest.", down: "Sealed manifest" },
  Renew: { title: "Renew", does: "A request to keep the collection open.", down: "Sealed manifest" },
  Get: { title: "Download", does: "A whole object, asked for by its hash.", down: "Object" },
  Scan: { title: "Scan", does: "The whole index, multiplied by an encrypted query.", up: "Encrypted query", down: "Encrypted scores" },
  Fetch: { title: "Private read", does: "Records, read without showing which.", up: "Encrypted choice", down: "Encrypted records" },
  End: { title: "Close", does: "A notice that the work is done." },
};
const revealedRead = { title: "Read by position", does: "One sealed record. The server sees which.", down: "Sealed record" };

const kindOf = (call) => (call.ranged ? revealedRead : (methods[call.method] ?? { title: call.method }));
const sum = (calls, part) => calls.reduce((total, call) => total + part(call), 0);
const endOf = (calls) => calls.reduce((end, call) => Math.max(end, call.start + call.took), 0);

export function drawTraffic(calls, { searched, collection }) {
  const span = endOf(calls);
  const runs = inRuns(calls);
  const featured = runs.find(([call]) => call.method === "Scan") ?? runs.findLast(([call]) => call.down.glimpse);
  const total = (name, value) => el("div", {}, el("dt", {}, name), el("dd", {}, value));
  return [
    el("p.verdict", {}, verdict(calls, searched)),
    calls.some((call) => call.ranged) &&
      el("p.leak", {}, "The gateway runs with --reveal-reads, so the server saw which sealed records were read."),
    searched && collection.encoder?.startsWith("openai:") &&
      el("p.leak", {}, "This collection's encoder is a service, which reads every text that you search for."),
    el("dl.totals", {},
      total("Sent", size(sum(calls, (call) => call.up.bytes))),
      total("Received", size(sum(calls, (call) => call.down.bytes))),
      total("Time", duration(span))),
    el("ol.calls", {}, runs.map((run) => drawRun(run, span, run === featured))),
    el("p.footnote", {}, `${count(calls.length, "request")}, recorded as they passed. The server also learns the collection's name, and when you asked.`),
  ];
}

function verdict(calls, searched) {
  const scan = calls.find((call) => call.method === "Scan");
  if (!searched) return "Browsing sends no query. The filter is applied on your side.";
  if (!scan) return "No query at all. These records are not indexed yet, so the gateway scored them itself.";
  const shared = scan.queries > 1 ? ` This scan was shared by ${scan.queries} searches.` : "";
  return `An encrypted query, and scores that it cannot read. The filter never left your side.${shared}`;
}

// inRuns gathers neighbours of one kind, since a first read can take hundreds of downloads.
function inRuns(calls) {
  const runs = [];
  for (const call of calls) {
    const run = runs.at(-1);
    if (run && run[0].method === call.method && run[0].ranged === call.ranged) run.push(call);
    else runs.push([call]);
  }
  return runs;
}

function drawRun(run, span, open) {
  const [first] = run;
  const kind = kindOf(first);
  const took = endOf(run) - first.start;
  const bar = el("span.bar");
  bar.style.marginLeft = `${(99 * first.start) / span}%`;
  bar.style.width = `${1 + (99 * took) / span}%`;
  const title = `${kind.title}${run.length > 1 ? ` × ${run.length}` : ""}${run.some((call) => call.failed) ? ", failed" : ""}`;
  return el("li", {},
    el("details", { open: open && "" },
      el("summary", {}, el("span.kind", {}, title), figures(run, took), el("span.track", {}, bar)),
      kind.does && el("p", {}, kind.does),
      run.length > 1 && el("ol.each", {}, run.map((call) => el("li", {}, figures([call], call.took)))),
      glimpse(kind.up, first.up.glimpse),
      glimpse(kind.down, first.down.glimpse)));
}

function figures(calls, took) {
  const flow = (arrow, word, bytes) =>
    el("span.figure", {}, el("span.unseen", {}, ` ${word} `), size(bytes), el("span.arrow", { "aria-hidden": "true" }, arrow));
  return el("span.figures", {},
    flow("↑", "sent", sum(calls, (call) => call.up.bytes)),
    flow("↓", "received", sum(calls, (call) => call.down.bytes)),
    el("span.figure", {}, el("span.unseen", {}, " in "), duration(took)));
}

function glimpse(name, hex) {
  if (!hex) return null;
  return el("figure", {},
    el("figcaption", {}, `${name}, first ${hex.length / 2} bytes`),
    el("code", {}, hex.match(/.{1,8}/g).join(" ")));
}
