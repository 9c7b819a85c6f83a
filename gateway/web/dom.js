// Every node of the page is made here, and a string only ever becomes a text node.

export const $ = (id) => document.getElementById(id);

// el("p.muted", {title}, ...children) makes an element. Children that are false,
// null or undefined are left out, and so are such attributes.
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (present(value)) node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter(present));
  return node;
}

const present = (value) => value !== false && value !== null && value !== undefined;

export const button = (selector, attributes, ...children) =>
  el(`button${selector}`, { type: "button", ...attributes }, ...children);

// spell writes out the controls that could make an id or a value read as another.
// It uses JSON's escapes, so JSON keeps its meaning.
export const spell = (text) =>
  text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

// stored sets a short text of the user's apart from the writing around it.
export const stored = (text) => el("bdi", {}, spell(text));

export const jpeg = (base64, alt) => el("img", { src: `data:image/jpeg;base64,${base64}`, alt });

export function notice(kind, title, ...children) {
  const role = kind === "error" && "alert";
  return el(`div.notice.${kind}`, { role }, el("h2", {}, title), ...children);
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const number = (n) => n.toLocaleString("en");

export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

export function size(bytes) {
  const units = ["B", "KB", "MB", "GB"];
  let unit = 0;
  for (; bytes >= 999.5 && unit < units.length - 1; unit++) bytes /= 1000;
  return `${bytes.toFixed(unit > 0 && bytes < 99.95 ? 1 : 0)} ${units[unit]}`;
}

export const duration = (ms) => (ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`);
