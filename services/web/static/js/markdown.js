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
  return h(tag, attributes, content);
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

export const isDiff = (text) => /^@@ .* @@/m.test(text);

/** A command, an output or a diff, character for character and wrapped, so that none of it hides. */
export function verbatim(text) {
  const colours = { "+": ".code-added", "-": ".code-removed", "@": ".code-comment" };
  const lines = () => text.split(/(?<=\n)/).map((line) => h(`span.line${colours[line[0]] ?? ""}`, {}, line));
  return h("pre.verbatim", { tabindex: 0 }, isDiff(text) ? lines() : text);
}
