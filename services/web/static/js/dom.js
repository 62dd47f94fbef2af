// Builds elements. Strings only ever become text nodes: the page has no way to parse HTML.
import words from "./words.js";

const SVG = "http://www.w3.org/2000/svg";
const ICONS = {
  attach: "M19 11.5l-7 7a4.6 4.6 0 0 1-6.5-6.5l7.5-7.5a3 3 0 0 1 4.3 4.3l-7.3 7.2a1.4 1.4 0 0 1-2-2l6.5-6.5",
  bookmark: "M7 4h10a1 1 0 0 1 1 1v15l-6-4-6 4V5a1 1 0 0 1 1-1z",
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M9.5 6l6 6-6 6",
  close: "M6 6l12 12M18 6L6 18",
  compose: "M11 5H7a3 3 0 0 0-3 3v9a3 3 0 0 0 3 3h9a3 3 0 0 0 3-3v-4M18 3.5l2.5 2.5-8 8-3.3.8.8-3.3z",
  copy: "M11 9h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2zM5.5 15A2 2 0 0 1 4 13V6a2 2 0 0 1 2-2h7a2 2 0 0 1 2 1.5",
  down: "M12 5v14M6 13l6 6 6-6",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  file: "M13 3H8a2 2 0 0 0-2 2v14a2 2 0 0 0 2 2h8a2 2 0 0 0 2-2V8zM13 3v5h5",
  grip: "M9 6v.5M15 6v.5M9 12v.5M15 12v.5M9 18v.5M15 18v.5",
  image:
    "M6 4h12a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2zM4 17l5-5 7 8M14 16l2.5-2.5L20 17M15 8.5v.5",
  menu: "M4 8h16M4 16h10",
  play: "M8 5.5v13l10.5-6.5z",
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
  share: "M12 15V4M8 7.5L12 3.5l4 4M5 12v6a2 2 0 0 0 2 2h10a2 2 0 0 0 2-2v-6",
  sliders: "M4 8h9M17 8h3M4 16h3M11 16h9M15 5.5v5M9 13.5v5",
  stop: "M8 8h8v8H8z",
  theme: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM12 4v16M12 9l4-3.5M12 14l7-6M12 19l8-6.5",
  trash: "M5 7h14M10 7V4.5h4V7M7 7l.8 12.5h8.4L17 7",
};

/** The page's text of that name, in the owner's language. */
export function t(name, values = {}) {
  return words[name].replace(/\{(\w+)\}/g, (_, key) => values[key]);
}

/** `h("p.note", {title: "x", onclick}, "text", child)`. False and empty children are left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon", `icon-${name}`);
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

export function button(label, onclick, { style = "plain", iconName } = {}) {
  return h(
    `button.button.${style}`,
    { type: "button", onclick },
    iconName && icon(iconName),
    h("span", {}, label),
  );
}

export function iconButton(iconName, label, onclick) {
  return h(
    "button.icon-button",
    { type: "button", title: label, "aria-label": label, onclick },
    icon(iconName),
  );
}

export function avatar(emoji) {
  return h("span.avatar", { "aria-hidden": "true" }, emoji || "🤖");
}

export function tagList(tags) {
  return (
    tags.length > 0 &&
    h(
      "ul.tags",
      {},
      tags.map((tag) => h("li", {}, tag)),
    )
  );
}

export function fold(selector, summary, ...children) {
  return h(`details.fold${selector}`, {}, h("summary", {}, icon("chevron"), summary), ...children);
}

export function field(label, control) {
  return h("label.field", {}, h("span", {}, label), control);
}

/** Not `crypto.randomUUID`, which a page served over plain HTTP lacks. */
export function randomId() {
  return Array.from(crypto.getRandomValues(new Uint32Array(3)), (part) => part.toString(36)).join("");
}

/** An event handler that replaces what the browser would do. */
export const instead = (action) => (event) => {
  event.preventDefault();
  action();
};

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const onTouchScreen = () => matchMedia("(pointer: coarse)").matches;
