// The elements of the feed.
import { copyButton } from "./clipboard.js";
import { button, fold, h, icon, onTouchScreen, t } from "./dom.js";
import { hold } from "./hold.js";
import { link, markdown, verbatim } from "./markdown.js";

const BUTTON_STYLES = { positive: "primary", negative: "danger" };
const MAX_READABLE_BYTES = 512 * 1024;
export const isPicture = (mediaType) => /^image\/(png|jpeg|gif|bmp|webp)$/.test(mediaType);

export function sizeLabel(bytes) {
  if (bytes < 1024 * 1024) return t("kilobytes", { size: Math.ceil(bytes / 1024) });
  return t("megabytes", { size: (bytes / 1024 / 1024).toFixed(1) });
}

export const fileAddress = ({ id, name, mediaType }) =>
  `/api/files?${new URLSearchParams({ id, name, mediaType })}`;

function fileLink(file) {
  const { name, mediaType, size } = file;
  const href = fileAddress(file);
  if (isPicture(mediaType))
    return h("a.picture", { href, target: "_blank" }, h("img", { src: href, alt: name }));
  return h(
    "a.file",
    { href, download: name },
    icon("file"),
    h("span", {}, name),
    h("small", {}, sizeLabel(size)),
  );
}

const fileList = (files) => files.length > 0 && h("div.files", {}, files.map(fileLink));

/** What was too long for a message comes as a file, and a phone has nothing to open a diff with. */
function fileReader(file) {
  if (!file.mediaType.startsWith("text/") || file.size > MAX_READABLE_BYTES) return null;
  const element = fold(".reader", h("span", {}, t("readFile", { name: file.name })), h("p.muted"));
  element.addEventListener("toggle", async () => {
    if (!element.open || element.querySelector(".verbatim")) return;
    const response = await fetch(fileAddress(file)).catch(() => null);
    const text = response?.ok ? await response.text().catch(() => null) : null;
    element.lastChild.replaceWith(text === null ? h("p.muted", {}, t("fileNotRead")) : verbatim(text));
  });
  element.open = file.name.endsWith(".diff");
  return element;
}

/** The style sheet draws the label, so that it stays out of a copied selection. */
export function timeLabel(time) {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return null;
  const now = new Date();
  const label = date.toLocaleString(t("language"), {
    ...(date.getFullYear() !== now.getFullYear() && { year: "numeric" }),
    ...(date.toDateString() !== now.toDateString() && { day: "numeric", month: "short" }),
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });
  return h("time", { datetime: date.toISOString(), title: date.toLocaleString(), "data-label": label });
}

export function userMessage(text, files = [], time = undefined) {
  return h(
    "article.message.user",
    { "aria-label": t("you") },
    fileList(files),
    text && h("p.bubble", {}, text),
    timeLabel(time),
  );
}

export const marker = (text) => h("p.marker", {}, h("span", {}, text));

function citation(source, index) {
  const content = (label) => [h("b", {}, String(index + 1)), h("span", {}, label)];
  const host = source.match(/^https?:\/\/(?:[^/@?#\\]*@)?(?:www\.)?([^/?#\\]+)/i)?.[1];
  return h("li", {}, host ? link(source, content(host)) : h("span", { title: source }, content(source)));
}

function choiceList(buttons, press) {
  async function choose(command, chosen) {
    const sent = press(command);
    // The others move when this one goes.
    for (const each of document.querySelectorAll(".choices")) hold(each, sent);
    chosen.prepend(h("span.spinner"));
    await sent;
    chosen.firstChild.remove();
  }
  const choices = buttons.map(({ label, command, style }) =>
    button(label, (event) => choose(command, event.currentTarget), { style: BUTTON_STYLES[style] }),
  );
  const element = h("div.choices", { role: "group" }, choices);
  hold(element);
  return element;
}

/** Whatever the orchestrator shows: an answer, a notice, an error or a question with its buttons. */
export function displayMessage(display, { sources = [], press, time }) {
  const { kind, text, body, receipt = [], buttons = [], files = [] } = display;
  return h(
    `article.message.${kind}`,
    {},
    receipt.length > 0 && h("div.receipt", {}, icon("file"), markdown(receipt)),
    markdown(body),
    display.verbatim && verbatim(display.verbatim),
    fileList(files),
    files.map(fileReader),
    sources.length > 0 && h("ol.citations", { "aria-label": t("sources") }, sources.map(citation)),
    buttons.length > 0 && choiceList(buttons, press),
    h("footer", {}, kind === "answer" && text && copyButton(t("copyAnswer"), () => text), timeLabel(time)),
  );
}

export function spendButtons(message, outcome) {
  const choices = message.querySelector(".choices, .outcome");
  if (choices?.contains(document.activeElement) && !onTouchScreen())
    document.querySelector("#message").focus();
  choices?.replaceWith(outcome ? h("p.outcome", {}, outcome) : "");
  message.classList.add("closed");
}
