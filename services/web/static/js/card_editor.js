// The part of a card where the prompt and the rest of the package are read and changed.
import { guarded, toast } from "./dialogs.js";
import { button, field, fill, fold, h, onTouchScreen, t } from "./dom.js";
import { readList, writeList, writeText } from "./storage.js";

export function editor(card, storageKey) {
  const controls = {
    systemPrompt: h("textarea.prompt", {
      "aria-label": t("field_systemPrompt"),
      rows: 6,
      spellcheck: "false",
    }),
    recommendedIcon: h("input", { maxlength: 16 }),
    displayName: h("input", { maxlength: 100 }),
    summary: h("input", { maxlength: 1000 }),
    whenToUse: h("input", { maxlength: 1000 }),
    tags: h("input"),
  };
  let shown = {};
  const changedNames = () => Object.keys(controls).filter((name) => controls[name].value !== shown[name]);
  const changes = () => Object.fromEntries(changedNames().map((name) => [name, controls[name].value]));
  const size = h("small");
  function saved() {
    // On a phone the focus would bring the keyboard back.
    if (!onTouchScreen()) controls.systemPrompt.focus();
    toast(t("saved"));
  }
  const save = guarded(() => card.save(saved, { isAsked: true }));
  const footer = h(
    "footer.unsaved",
    {},
    h("small", {}, t("notSaved")),
    button(t("discard"), reset),
    button(t("save"), save, { style: "primary" }),
  );

  function oninput() {
    fill(size, t("lineCount", { count: controls.systemPrompt.value.split("\n").length }));
    footer.hidden = changedNames().length === 0;
    if (footer.hidden) writeText(storageKey, "");
    else if (!writeList(storageKey, [changes()])) fill(footer.firstChild, t("notKept"));
  }

  /** Puts a package's values into the controls, as if they had been typed. */
  function type(values) {
    for (const [name, control] of Object.entries(controls))
      if (name in values) control.value = [values[name]].flat().join(", ");
  }

  /** Shows the card's package anew, with `typed` over it. */
  function show(typed = {}) {
    type(card.draft.package);
    // Read back, because a control normalises line ends.
    shown = Object.fromEntries(Object.entries(controls).map(([name, control]) => [name, control.value]));
    type(typed);
    oninput();
  }

  function reset() {
    show();
  }

  /** The package with the unsaved changes; null if there are none. */
  const edited = () => (changedNames().length > 0 ? { ...card.draft.package, ...changes() } : null);

  show(readList(storageKey)[0]);
  const { systemPrompt, ...details } = controls;
  const fields = Object.entries(details).map(([name, control]) => field(t(`field_${name}`), control));
  const prompt = fold(".card-section", [h("span", {}, t("field_systemPrompt")), size], systemPrompt);
  prompt.open = true;
  const rest = fold(".card-section", h("span", {}, t("details")), h("div.editor", {}, fields));
  const follow = () => show(changes());
  return { element: h("div", { oninput }, prompt, rest), footer, edited, follow, reset, show };
}
