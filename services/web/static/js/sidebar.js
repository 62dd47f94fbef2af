// The list of agents: a column on a desktop, a dialog on a phone.
import { emit } from "./bus.js";
import { closeDialogs } from "./dialogs.js";
import { avatar, button, fill, h, t } from "./dom.js";
import { openImport } from "./import.js";
import { allAgents, MORGAN } from "./library.js";
import { openReview } from "./review.js";
import { readText, writeText } from "./storage.js";
import { waitingMark } from "./waiting.js";

const THEMES = ["", "light", "dark"];
const root = document.documentElement;
root.dataset.theme = THEMES.find((theme) => theme === readText("theme")) ?? "";

function themeButton() {
  const label = () => t(`theme_${root.dataset.theme || "system"}`);
  const cycle = () => {
    root.dataset.theme = THEMES[(THEMES.indexOf(root.dataset.theme) + 1) % THEMES.length];
    writeText("theme", root.dataset.theme);
    fill(element.lastChild, label());
  };
  const element = button(label(), cycle, { style: "row", iconName: "theme" });
  return element;
}

export function navigation(currentId) {
  const leaving = (action) => () => {
    closeDialogs();
    action();
  };
  const open = (agentId, afresh) => leaving(() => emit("open-agent", { agentId, afresh }));
  const row = ({ id, name, summary, icon }) =>
    h(
      "button.button.row",
      { type: "button", title: summary, "aria-current": id === currentId && "page", onclick: open(id) },
      avatar(icon),
      h("span", {}, name),
      id !== currentId && waitingMark(id),
    );
  const group = (title, agents) => agents.length > 0 && [h("h3", {}, title), ...agents.map(row)];
  const agents = allAgents();
  return h(
    "nav",
    { "aria-label": t("agents") },
    button(t("createNew"), open(MORGAN, true), { style: "row", iconName: "plus" }),
    button(t("importAgent"), leaving(openImport), { style: "row", iconName: "download" }),
    button(t("review"), leaving(openReview), { style: "row", iconName: "check" }),
    h(
      "div.agent-list",
      {},
      group(
        t("yourAgents"),
        agents.filter((agent) => agent.forged),
      ),
      group(
        t("agents"),
        agents.filter((agent) => !agent.forged),
      ),
    ),
    themeButton(),
  );
}
