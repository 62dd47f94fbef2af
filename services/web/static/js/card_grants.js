// The part of a card where the owner lets an agent do more than read.
import { toast } from "./dialogs.js";
import { fill, fold, h, t } from "./dom.js";
import { change, library } from "./library.js";

export function grantsPanel(card) {
  const names = ["web", "files", "shell", ...(library.mcp ? ["mcp"] : [])];
  const switches = names.map((name) => h("input", { type: "checkbox", role: "switch", name }));
  const summary = h("small");
  let saving = Promise.resolve();
  let unsaved = 0;

  function show() {
    if (unsaved > 0) return;
    const grants = card.agent?.grants ?? [];
    for (const each of switches) each.checked = grants.includes(each.name);
    fill(summary, grants.map((name) => t(`grant_${name}`)).join(", ") || t("readOnly"));
  }

  async function save(grants) {
    try {
      if (!card.agent) await card.register();
      await change("PUT", `/agents/${card.agentId}/grants`, { grants });
    } catch (error) {
      toast(error.message, "error");
    }
    unsaved -= 1;
    show();
  }

  function onchange() {
    const grants = switches.filter((each) => each.checked).map((each) => each.name);
    unsaved += 1;
    saving = saving.then(() => save(grants));
  }

  const rows = switches.map((each) =>
    h(
      "label.grant",
      {},
      h("span", {}, h("b", {}, t(`grant_${each.name}`)), h("small", {}, t(`grantAbout_${each.name}`))),
      each,
    ),
  );
  const body = h("div.grants", { onchange }, h("p.muted", {}, t("grantsIntro")), rows);
  return { element: fold(".card-section", [h("span", {}, t("tools")), summary], body), show };
}
