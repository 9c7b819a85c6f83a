// Draws records: passages in a list, or pictures in a grid.

import { button, el, jpeg, size, spell, stored } from "./dom.js";
import { canFilter } from "./filter.js";

// A longer text is folded.
const foldedCharacters = 600;
const foldedLines = 8;

// view has the collection, and the actions filterBy(name, value) and findLike(id).
export function drawRecords(records, view) {
  const grid = records.some((record) => record.jpeg) && !records.some((record) => record.text);
  return el(grid ? "ol.records.grid" : "ol.records", {}, records.map((record) => (grid ? tile : entry)(record, view)));
}

function entry(record, view) {
  const { place, heading, others } = locate(record, view);
  return el("li.record", {},
    el("div.head", {}, el("div.title", {}, el("h2", {}, heading ?? place), heading && el("p.place", {}, place)), score(record, view)),
    content(record),
    el("div.foot", {}, chips(others, view), like(record, view)));
}

function tile(record, view) {
  const name = record.id.split(/[/\\]/).at(-1) || record.id;
  return el("li.record", {},
    el("div.frame", {}, content(record), score(record, view)),
    el("h2", { title: spell(record.id) }, stored(name)),
    el("div.foot", {}, chips(record.fields, view), like(record, view)));
}

// locate takes a passage's file, line, page and heading out of its fields.
function locate(record, view) {
  const others = new Set(record.fields);
  const take = (name, test) => {
    const field = record.fields.find((f) => f.name === name && f.values.length === 1 && test(f.values[0]));
    others.delete(field);
    return field && filterButton(".inline", field.name, field.values[0], view, stored(plain(field.values[0])));
  };
  const file = take("file", (value) => isString(value) && record.id.startsWith(`${plain(value)}#`));
  if (!file && !/#\d+$/.test(record.id)) return { place: [stored(record.id)], others: record.fields };

  const place = file ? [file, stored(record.id.slice(record.id.lastIndexOf("#")))] : [stored(record.id)];
  for (const unit of ["page", "line"]) {
    const position = take(unit, (value) => /^\d+$/.test(value));
    if (position) place.push(" · ", el("span.position", {}, `${unit} `, position));
  }
  return { place, heading: take("heading", isString), others: [...others] };
}

const isString = (value) => value.startsWith('"') && value !== '""';

// plain shows a string without its quotes, and any other JSON as it is.
const plain = (value) => (isString(value) ? JSON.parse(value) : value);

function filterButton(selector, name, value, view, ...children) {
  if (!canFilter(view.collection, name)) return el(`span${selector}`, {}, ...children);
  const label = spell(`Filter by ${name} ${plain(value)}`);
  return button(selector, { title: label, "aria-label": label, click: () => view.filterBy(name, value) }, ...children);
}

function chips(fields, view) {
  return fields.flatMap(({ name, values }) =>
    values.map((value) => filterButton(".chip", name, value, view, el("span.key", {}, stored(name)), " ", stored(plain(value)))));
}

function score(record, { collection }) {
  if (record.score === undefined) return null;
  const measure = collection.metric === "l2" ? "distance" : "score";
  const magnitude = Math.abs(record.score);
  const digits = magnitude >= 1e6 ? record.score.toExponential(3) : record.score.toFixed(3).replace(/^-(?=0\.000)/, "");
  return el("span.score", { title: measure }, el("span.unseen", {}, `${measure} `), digits);
}

function like(record, view) {
  const label = `More like this: ${spell(record.id)}`;
  return button(".quiet.like", { "aria-label": label, click: () => view.findLike(record.id) }, "More like this");
}

function content(record) {
  if (record.jpeg) return jpeg(record.jpeg, `Thumbnail of ${spell(record.id)}`);
  if (record.bytes) return el("p.muted", {}, `${size(record.bytes)} of binary data`);
  if (!record.text) return null;
  const text = el("p.text", { dir: "auto" }, record.text);
  const start = record.text.slice(0, foldedCharacters).split("\n", foldedLines).join("\n");
  if (start.length >= record.text.trimEnd().length) return text;

  const toggle = button(".quiet.fold", { click: () => fold(toggle.ariaExpanded === "true") });
  const fold = (folded) => {
    // A cut may fall within a word, or within a surrogate pair.
    text.textContent = folded ? `${start.replace(/\s+\S{0,30}$|[\ud800-\udbff]$/, "")} …` : record.text;
    toggle.textContent = folded ? "Show all" : "Show less";
    toggle.ariaExpanded = String(!folded);
  };
  fold(true);
  return [text, toggle];
}
