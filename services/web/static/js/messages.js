// The elements of the feed.
import { copyButton } from "./clipboard.js";
import { button, h, icon, t } from "./dom.js";
import { link, markdown, verbatim } from "./markdown.js";

const BUTTON_STYLES = { positive: "primary", negative: "danger" };
export const isPicture = (mediaType) => /^image\/(png|jpeg|gif|webp)$/.test(mediaType);

export function sizeLabel(bytes) {
  if (bytes < 1024 * 1024) return t("kilobytes", { size: Math.ceil(bytes / 1024) });
  return t("megabytes", { size: (bytes / 1024 / 1024).toFixed(1) });
}

function fileLink({ id, name, mediaType, size }) {
  const href = `/api/files?${new URLSearchParams({ id, name, mediaType })}`;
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

export function userMessage(text, files = []) {
  return h(
    "article.message.user",
    { "aria-label": t("you") },
    fileList(files),
    text && h("p.bubble", {}, text),
  );
}

export const marker = (text) => h("p.marker", {}, h("span", {}, text));

function citation(source, index) {
  const content = (label) => [h("b", {}, String(index + 1)), h("span", {}, label)];
  const host = source.match(/^https?:\/\/(?:[^/@?#\\]*@)?(?:www\.)?([^/?#\\]+)/i)?.[1];
  return h("li", {}, host ? link(source, content(host)) : h("span", { title: source }, content(source)));
}

/** Whatever the orchestrator shows: an answer, a notice, an error or a question with its buttons. */
export function displayMessage(display, { sources = [], press } = {}) {
  const { kind, text, body, buttons = [], files = [] } = display;
  const choices = buttons.map(({ label, command, style }) =>
    button(label, () => press(command), { style: BUTTON_STYLES[style] }),
  );
  return h(
    `article.message.${kind}`,
    {},
    markdown(body),
    display.verbatim && verbatim(display.verbatim),
    fileList(files),
    sources.length > 0 && h("ol.citations", { "aria-label": t("sources") }, sources.map(citation)),
    choices.length > 0 && h("div.choices", {}, choices),
    kind === "answer" &&
      text &&
      h(
        "div.message-tools",
        {},
        copyButton(t("copyAnswer"), () => text),
      ),
  );
}

export function spendButtons(message, outcome) {
  const choices = message.querySelector(".choices");
  if (choices?.contains(document.activeElement)) document.querySelector("#message").focus();
  choices?.replaceWith(outcome ? h("p.outcome", {}, outcome) : "");
  message.classList.add("closed");
}
