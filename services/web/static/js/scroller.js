// Keeps the newest text in view, unless the owner has scrolled up to read.
import { h, iconButton, t } from "./dom.js";

const NEAR_PIXELS = 60;
const FADE_PIXELS = 12;
let following = true;
let lastTop = 0;

export const column = h("div.column");
export const scroller = h("div.scroller", { onscroll: scrolled }, column);
export const jumpButton = iconButton("down", t("jumpToLatest"), () => followLatest(true));
jumpButton.classList.add("jump");
jumpButton.hidden = true;

const distanceToEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
const atEnd = () => distanceToEnd() < 3;

function scrolled() {
  // The smallest move up lets go, or a growing answer would pull the text from under a finger.
  if (scroller.scrollTop < lastTop) following = atEnd();
  else if (scroller.scrollTop > lastTop) following ||= distanceToEnd() < NEAR_PIXELS;
  lastTop = scroller.scrollTop;
  jumpButton.hidden = following;
}

function keepUp() {
  if (following && !column.querySelector(".hero")) {
    scroller.scrollTop = scroller.scrollHeight;
    lastTop = scroller.scrollTop;
  }
  following ||= atEnd();
  jumpButton.hidden = following;
}

export function followLatest(value) {
  following = value;
  keepUp();
}

export const scrollPages = (count) => scroller.scrollBy(0, count * 0.85 * scroller.clientHeight);

/** Returns a function that comes back to this place, once earlier messages have been put above it. */
export function rememberPlace() {
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  return () => {
    scroller.scrollTop = scroller.scrollHeight - fromEnd - scroller.clientHeight / 2;
    followLatest(false);
  };
}

/** Something tall has appeared at the end: show it from its top. */
export function reveal(element) {
  if (!following) return;
  keepUp();
  if (element.getBoundingClientRect().top >= scroller.getBoundingClientRect().top + FADE_PIXELS) return;
  element.scrollIntoView();
  followLatest(false);
}

// Unfolding something must not carry it off the screen.
column.addEventListener("click", (event) => {
  if (event.target.closest("summary")) following = false;
});
const observer = new ResizeObserver(keepUp);
observer.observe(column);
observer.observe(scroller);
