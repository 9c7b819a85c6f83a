// The page's three screens: the gate, which asks for the token; the lobby, for when
// there is no collection to show; and the workspace.

import { call, setToken, tokenFromAddress } from "./api.js";
import { $, button, count, el, fill, notice, stored } from "./dom.js";
import { detail, drawFailure } from "./failures.js";
import * as results from "./results.js";

const metrics = { cosine: "cosine", dot: "dot product", l2: "Euclidean distance" };

let current;
let listing = new AbortController();

function show(screen) {
  for (const id of ["gate", "lobby", "workspace"]) $(id).hidden = id !== screen;
  $("lock").hidden = screen === "gate";
}

function leaveWorkspace() {
  current = undefined;
  results.close();
  for (const id of ["collections", "name", "facts", "problem", "lobby"]) fill($(id));
}

function lock(error) {
  listing.abort();
  setToken("");
  leaveWorkspace();
  show("gate");
  fill($("token-error"), error && "That is not this gateway's token. One that it made itself lasts only until it stops.");
  $("token").ariaInvalid = String(Boolean(error));
  $("token").focus();
}

function showLobby(content) {
  leaveWorkspace();
  fill($("lobby"), content);
  show("lobby");
  $("lobby").querySelector("button")?.focus();
}

function unlock(token) {
  setToken(token);
  showLobby(el("p.waiting", { role: "status" }, el("span.spinner"), "Opening the store…"));
  refresh();
}

async function refresh() {
  listing.abort();
  const { signal } = (listing = new AbortController());
  $("collections").ariaBusy = $("lobby").ariaBusy = String(Boolean(current || $("lobby").querySelector("button")));
  try {
    showCollections(await call("collections", signal));
  } catch (error) {
    if (signal.aborted) return;
    if (error.kind === "AuthorizationError") lock(error);
    else showLobby(drawFailure(error, { retry: refresh, refresh }));
  }
  $("collections").ariaBusy = $("lobby").ariaBusy = "false";
}

function showCollections({ collections, problem }) {
  const again = button("", { click: refresh }, "Look again");
  if (collections.length === 0) {
    return showLobby(problem
      ? notice("error", "No collection could be opened", detail(problem), again)
      : notice("empty", "No collections yet",
        el("p", {}, "Add a folder of documents or pictures, or a file of vectors, with this gateway's store and key:"),
        el("pre", {}, "sotto add notes FOLDER\nsotto add photos FOLDER\nsotto add points vectors.npy"), again));
  }
  const chosen = collections.find((c) => c.name === current?.name) ?? collections[0];
  fill($("problem"), problem && notice("error", "A collection could not be opened", detail(problem)));
  fill($("collections"), collections.map((c) =>
    el("label", {},
      el("input.unseen", { type: "radio", name: "collection", checked: c === chosen && "", change: () => choose(c) }),
      el("span.name", {}, c.name), el("span.takes", {}, c.takes))));
  show("workspace");
  choose(chosen);
  if (document.activeElement !== $("refresh")) $(chosen.takes === "pictures" ? "choose" : "query").focus();
}

function choose(collection) {
  const { name, takes, encoder, dimension, metric } = (current = collection);
  fill($("name"), name);
  fill($("facts"), dimension > 0 && `${count(dimension, "dimension")} · `, metrics[metric], encoder && [" · encoded by ", el("code", {}, stored(encoder))]);
  $("typed").hidden = takes === "pictures";
  $("dropzone").hidden = takes !== "pictures";
  $("query").ariaLabel = takes === "text" ? "Text to search for" : "Vector to search for";
  $("query").placeholder = takes === "text" ? "Search by meaning" : `${dimension ? count(dimension, "number") : "A vector"}, such as 0.1, 0.7, …`;
  results.open(collection, { lock, refresh });
}

function submit() {
  const typed = $("query").value.trim();
  if (typed) results.search(current.takes === "text" ? { text: typed } : { vector: typed });
  else if (results.query()?.like || results.query()?.file) results.again();
  else results.browse();
}

// takePicture searches for the file that was dropped or pasted, if there is one.
function takePicture(event, transfer) {
  const [file] = transfer.files;
  if (!file) return;
  event.preventDefault(); // or the browser would leave the page for the file
  if (current) results.search({ file });
}

function on(target, type, handle) {
  (typeof target === "string" ? $(target) : target).addEventListener(type, handle);
}

on(document, "submit", (event) => event.preventDefault());
on("unlock", "submit", () => {
  unlock($("token").value);
  $("unlock").reset();
});
on("lock", "click", () => lock());
on("refresh", "click", refresh);
on("search", "submit", submit);
on("where", "input", () => ($("unfilter").hidden = !$("where").value));
on("unfilter", "click", () => {
  $("where").value = "";
  $("where").focus();
  results.again();
});
on("browse", "click", () => {
  $("query").value = "";
  results.browse();
});
on("previous", "click", () => results.turnPage(-1));
on("next", "click", () => results.turnPage(1));
on("more", "click", results.showMore);
on("to-traffic", "click", () => $("traffic-title").focus());

on("choose", "click", () => $("file").click());
on("file", "change", (event) => {
  takePicture(event, $("file"));
  $("file").value = ""; // so that the same file can be chosen again
});
// Text that is copied from a spreadsheet comes with a picture of itself.
on(document, "paste", (event) => {
  if (current?.takes === "pictures" && !(event.target === $("where") && event.clipboardData.types.includes("text/plain"))) {
    takePicture(event, event.clipboardData);
  }
});
on(document, "dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  event.dataTransfer.dropEffect = current?.takes === "pictures" ? "copy" : "none";
  $("dropzone").classList.add("over");
});
on(document, "dragleave", () => $("dropzone").classList.remove("over"));
on(document, "drop", (event) => {
  $("dropzone").classList.remove("over");
  takePicture(event, event.dataTransfer);
});

function followLink() {
  const token = tokenFromAddress();
  if (token) unlock(token);
  return token;
}

on(window, "hashchange", followLink);
on(window, "pagehide", () => lock());
if (!followLink()) lock();
