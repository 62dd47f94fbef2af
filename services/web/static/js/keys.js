// Keys that work anywhere on the page.
import { emit } from "./bus.js";
import { focusComposer } from "./composer.js";
import { scrollPages } from "./scroller.js";

const PAGES = { PageUp: -1, PageDown: 1 };

export function onKey(event) {
  const { target, key } = event;
  const held = event.ctrlKey || event.metaKey;
  if (target.closest("dialog")) return;
  if (held && event.shiftKey && event.code === "KeyO") {
    event.preventDefault();
    emit("new-chat");
  } else if (!held && key in PAGES && !target.closest(".scroller")) {
    event.preventDefault();
    scrollPages(PAGES[key]);
  } else if (!held && /^\S$/u.test(key) && !target.matches("input, textarea, select")) {
    focusComposer(); // The letter then lands there.
  }
}
