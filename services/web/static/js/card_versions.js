// The part of a card that brings an earlier version into the editor. Save then makes it the agent.
import { api } from "./api.js";
import { guarded, toast } from "./dialogs.js";
import { button, fill, fold, h, t } from "./dom.js";
import { timeLabel } from "./messages.js";

export function versionsPanel(card) {
  const list = h("ul.versions");
  const element = fold(".card-section", h("span", {}, t("versions")), list);
  const read = (revision = "") => api("GET", `/agents/${card.agentId}?revision=${revision}`);

  function row({ revision, replacedMs, excerpt }) {
    const restore = guarded(async () => {
      card.editor.show((await read(revision)).package);
      card.editor.element.scrollIntoView({ block: "center" });
    });
    const press = () => (card.editor.edited() ? toast(t("saveOrDiscard")) : restore());
    return h("li", {}, h("p", {}, timeLabel(Number(replacedMs)), excerpt), button(t("restore"), press));
  }

  const show = guarded(async () => {
    element.hidden = !card.agent;
    if (element.hidden || !element.open) return;
    const { earlier } = await read();
    fill(list, earlier.length > 0 ? earlier.map(row) : h("li.muted", {}, t("noVersions")));
  });
  element.addEventListener("toggle", show);
  return { element, show };
}
