// A shared link holds the whole package, so nothing is fetched from the gateway that it names.
import { openCard } from "./card.js";
import { ask, guarded } from "./dialogs.js";
import { button, field, h, t } from "./dom.js";

const preview = (source) => openCard(t("importPreview"), new Blob([source]));

export const importSource = guarded(preview);
export const isPackageFile = (file) => file.name.endsWith(".agent.json");

export function openImport() {
  const text = h("textarea", {
    rows: 3,
    required: true,
    autofocus: true,
    spellcheck: "false",
    placeholder: "http://…/#import=…",
  });
  const onchange = guarded(async () => {
    const [file] = picker.files;
    picker.value = "";
    await preview(file);
    dialog.close();
  });
  const picker = h("input", { type: "file", accept: ".json,application/json", hidden: true, onchange });
  const dialog = ask({
    title: t("importAgent"),
    content: [
      h("p.muted", {}, t("importAbout")),
      field(t("link"), text),
      button(t("chooseFile"), () => picker.click(), { iconName: "file" }),
      picker,
    ],
    confirm: t("preview"),
    action: () => preview(text.value),
  });
}
