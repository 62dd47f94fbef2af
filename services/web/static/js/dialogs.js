import { button, h, iconButton, instead, t } from "./dom.js";
import { hold } from "./hold.js";

const toasts = h("div.toasts", { popover: "manual", role: "status" });

/** Only an open dialog's own children are read out and drawn above it, so the toasts follow the topmost one. */
function raiseToasts() {
  ([...document.querySelectorAll("dialog:modal")].at(-1) ?? document.body).append(toasts);
  toasts.showPopover();
}

export function toast(message, kind = "info") {
  const element = h(`p.toast.${kind}`, {}, message);
  raiseToasts();
  toasts.append(element);
  setTimeout(() => element.remove(), 2500 + message.length * 60);
}

/** Wraps an action so that its failure is shown, and a second press while it runs does nothing. */
export function guarded(action) {
  let running = false;
  return async (...values) => {
    if (running) return;
    running = true;
    try {
      await action(...values);
    } catch (error) {
      toast(error.message, "error");
    } finally {
      running = false;
    }
  };
}

/** Opens a modal dialog, which leaves the document when it closes. */
export function openDialog(selector, title, ...children) {
  const dismiss = () => dialog.close();
  const close = iconButton("close", t("close"), dismiss);
  const dialog = h(
    `dialog${selector}`,
    {
      "aria-label": title,
      onclose: () => {
        dialog.remove();
        raiseToasts();
      },
      onmousedown: (event) => event.target === dialog && dismiss(),
    },
    h("div.sheet", {}, h("header", {}, h("h2", {}, title), close), ...children),
  );
  document.body.append(dialog);
  dialog.showModal();
  raiseToasts();
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog:modal")) dialog.close();
}

/** A dialog with an action, and perhaps an `other`. It stays open, with what was typed, if that fails. */
export function ask({ title, content, confirm, style = "primary", action, other }) {
  const run = guarded(async (chosen) => {
    await chosen().catch((error) => {
      if (error.stale) dialog.close(); // What it asked about is no longer so.
      throw error;
    });
    dialog.close();
  });
  const submit = () => run(action);
  const footer = h(
    "footer",
    {},
    button(t("cancel"), () => dialog.close()),
    other && button(other.label, () => run(other.action)),
    h(`button.button.${style}`, {}, confirm),
  );
  if (style === "danger") hold(footer.lastChild);
  const dialog = openDialog(".modal", title, h("form", { onsubmit: instead(submit) }, content, footer));
  return dialog;
}
