import { toast } from "./dialogs.js";
import { fill, h, icon, iconButton, t } from "./dom.js";

export async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Over plain HTTP there is no clipboard object, only the old command.
  const focused = document.activeElement;
  const holder = h("textarea.offscreen", { readonly: true }, text);
  (
    focused.closest("dialog") ??
    [...document.querySelectorAll("dialog:modal")].at(-1) ??
    document.body
  ).append(holder);
  holder.select();
  holder.setSelectionRange(0, text.length);
  const copied = document.execCommand("copy");
  holder.remove();
  focused.focus();
  if (!copied) throw new Error(t("copyFailed"));
}

export function copyButton(label, text) {
  const element = iconButton("copy", label, async () => {
    try {
      await copy(text());
      fill(element, icon("check"));
      setTimeout(() => fill(element, icon("copy")), 1500);
    } catch {
      toast(t("copyFailed"), "error");
    }
  });
  return element;
}
