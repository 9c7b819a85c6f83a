// Says what went wrong, and what can be done about it.

import { button, el, notice, sentence, spell } from "./dom.js";

export const detail = (message) => el("p.detail", { dir: "ltr" }, spell(sentence(message).replaceAll("\n", "; ")));

// drawFailure offers retry where another try can help, and refresh where the collection has gone.
export function drawFailure(error, { retry, refresh }) {
  const message = detail(error.message);
  switch (error.kind) {
    case "Unreachable":
      return notice("error", "The gateway does not answer", message, button("", { click: retry }, "Try again"));
    case "IntegrityError":
      // No retry is offered: each one is another guess for a server that cheats.
      return notice("error", "The server's answer failed its check",
        el("p", {}, "It was altered, damaged or out of date, so none of it is shown. ", el("code", {}, "sotto check"), " tells you more."),
        message);
    case "NotFoundError":
      return notice("error", "This collection is gone", message, button("", { click: refresh }, "Refresh the collections"));
    case "InvalidArgumentError":
    case "BatchSizeExceededError":
      return notice("error", "That cannot be searched for", message);
    default:
      return notice("error", "The gateway could not answer", message, button("", { click: retry }, "Try again"));
  }
}
