// Marks the agents whose chats wait for the owner, or hold something unread, and the tab's title with them.
// Only the open chat has a stream, and in a hidden tab not even that, so the page asks.
import { api } from "./api.js";
import { button, h, t } from "./dom.js";

const EVERY_MS = 5000;
let marked = { agents: [], unread: [], elsewhere: 0 };
let asking = false;

/** A dot for that agent's chat, or with `others` for any but that one. */
export function waitingMark(agentId, { others = false } = {}) {
  const mark = h("i.waiting-mark", { role: "img" });
  const applies = (ids) => ids.some((id) => (id === agentId) !== others);
  mark.show = () => {
    mark.hidden = !applies([...marked.agents, ...marked.unread]);
    mark.title = mark.ariaLabel = t(applies(marked.agents) ? "waitsForYou" : "unread");
  };
  mark.show();
  return mark;
}

/** Shown while a question waits in VK, a terminal or a script's chat. */
export function elsewhereButton(onclick) {
  const element = button(t("waitsElsewhere"), onclick, { style: "plain.build.elsewhere" });
  element.show = () => (element.hidden = marked.elsewhere === 0);
  element.show();
  return element;
}

export function showTitle(title = document.title.replace(/^• /, "")) {
  document.title = marked.unread.length > 0 ? `• ${title}` : title;
}

export async function refreshWaiting() {
  if (asking) return;
  asking = true;
  const signal = AbortSignal.timeout(EVERY_MS);
  marked = await api("GET", "/waiting", undefined, { signal }).catch(() => marked);
  asking = false;
  for (const mark of document.querySelectorAll(".waiting-mark, .elsewhere")) mark.show();
  showTitle();
}

setInterval(refreshWaiting, EVERY_MS);
document.addEventListener("visibilitychange", refreshWaiting);
