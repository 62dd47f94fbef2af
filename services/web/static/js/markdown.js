// Builds elements from the tree that the server makes of Markdown.
import { copyButton } from "./clipboard.js";
import { h, t } from "./dom.js";

export function build(node) {
  if (typeof node === "string") return node;
  const [tag, attributes, children] = node;
  const content = children.map(build);
  if (tag === "pre") return codeBlock(attributes.language, content);
  if (tag === "a") return link(attributes.href, content);
  if (tag === "table") return h("div.table", { tabindex: 0 }, h("table", {}, content));
  if (tag === "td") return cell(attributes, content);
  if (tag === "li") return listItem(content);
  return h(tag, attributes, content);
}

function cell(attributes, content) {
  // A row must stay on one line, so this is how models start a new one in a cell.
  const lines = (part) => (typeof part === "string" ? part.replace(/<br ?\/?>/g, "\n") : part);
  const element = h("td", attributes, content.map(lines));
  // In a table that is too wide, a browser would squeeze every column down to its longest word.
  const { length } = element.textContent;
  element.classList.toggle("brief", length <= 12);
  element.classList.toggle("wordy", length > 24);
  return element;
}

function listItem([first, ...rest]) {
  const [box, tick] = (typeof first === "string" && first.match(/^\[([ xX])\] /)) || [];
  if (!box) return h("li", {}, first, rest);
  const checkbox = h("input", { type: "checkbox", checked: tick !== " ", inert: true });
  return h("li.task", {}, checkbox, first.slice(box.length), rest);
}

export const markdown = (blocks) => h("div.markdown", {}, blocks.map(build));

export function link(href, ...content) {
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, ...content);
}

function codeBlock(label, content) {
  const code = h("code", {}, content);
  const head = h(
    "figcaption",
    {},
    h("span", {}, label),
    copyButton(t("copyCode"), () => code.textContent),
  );
  return h("figure.code", {}, head, h("pre", { tabindex: 0 }, code));
}

const DIFF_COLOURS = [
  [/^(@@|\+\+\+ |--- )/, ".code-comment"],
  [/^\+/, ".code-added"],
  [/^-/, ".code-removed"],
];
const diffLine = (line) =>
  h(`span.line${DIFF_COLOURS.find(([start]) => start.test(line))?.[1] ?? ""}`, {}, line);

/** A command, an output or a diff, character for character and wrapped, so that none of it hides. */
export function verbatim(source) {
  // Direction overrides would show a command in another order than it runs.
  const text = source.replace(/\p{Bidi_Control}/gu, (sign) => `\\u{${sign.codePointAt(0).toString(16)}}`);
  return h(
    "pre.verbatim",
    { tabindex: 0 },
    /^@@ .* @@/m.test(text) ? text.split(/(?<=\n)/).map(diffLine) : text,
  );
}
