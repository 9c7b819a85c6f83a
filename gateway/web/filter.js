// Builds a filter from clicked values. It works on text, since parsing the JSON
// would round long numbers.

import { spell } from "./dom.js";

// What was typed, the clauses clicked since, and the filter that those made.
let typed = "";
let clauses = new Map();
let built = "";

// narrow returns a filter that also needs a field to have a value, which is JSON.
export function narrow(filter, name, value) {
  if (filter !== built) [typed, clauses] = [filter.trim(), new Map()];
  const key = JSON.stringify(name);
  // A bare object would be read as operators.
  clauses.set(key, spell(`${key}: ${value.startsWith("{") ? `{"$eq": ${value}}` : value}`));
  const clicked = `{${[...clauses.values()].join(", ")}}`;
  built = typed ? `{"$and": [${typed}, ${clicked}]}` : clicked;
  return built;
}

export function forgetClauses() {
  [typed, clauses, built] = ["", new Map(), ""];
}

export const canFilter = (collection, name) =>
  name !== "" && !name.startsWith("$") && (collection.filterable?.includes(name) ?? true);
