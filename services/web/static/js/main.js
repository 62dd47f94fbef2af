// Lays the page out, and keeps it showing the current conversation.
import { on } from "./bus.js";
import { editAgent } from "./card.js";
import { composeFor, composer, focusComposer, setBusy } from "./composer.js";
import { Conversation } from "./conversation.js";
import { openDialog, toast } from "./dialogs.js";
import { avatar, button, fill, h, icon, iconButton, onTouchScreen, pause, t } from "./dom.js";
import { openDrawer } from "./drawer.js";
import { dropZone } from "./drop.js";
import { hero } from "./hero.js";
import { takeInHistories } from "./history.js";
import { hold } from "./hold.js";
import { importSource } from "./import.js";
import { onKey } from "./keys.js";
import {
  agentById,
  allAgents,
  library,
  MAIN,
  MORGAN,
  refresh,
  refreshQuietly,
  takeInPins,
} from "./library.js";
import { flush } from "./outbox.js";
import { openReview } from "./review.js";
import { column, followLatest, jumpButton, rememberPlace, scroller } from "./scroller.js";
import { navigation } from "./sidebar.js";
import { startOver } from "./start_over.js";
import { recall, remember } from "./storage.js";
import { elsewhereButton, refreshWaiting, showTitle, waitingMark } from "./waiting.js";
import { offerZone } from "./zone.js";

const NAME = "Agent Forge";
const ACTIVE_KEY = "active-agent";
let chat;
let returnToPlace = null;

const sidebar = h("div.sidebar-body");
const title = h("h1");
const heroSlot = h("div.hero-slot");
const banner = h("p.banner", { role: "status", hidden: true }, h("span.spinner"), t("reconnecting"));
const menuButton = iconButton("menu", t("menu"), () =>
  openDialog(".drawer.left", NAME, navigation(chat.agentId)),
);
menuButton.classList.add("menu");
const editButton = iconButton("sliders", t("editAgent"), () => editAgent(chat.agentId));
const pinsButton = iconButton("bookmark", t("pinnedAgents"), openDrawer);
const pinCount = pinsButton.appendChild(h("span.count"));
const newChatButton = button(t("newChat"), newChat, { iconName: "compose" });
const showEarlier = () => openAgent({ agentId: chat.agentId, earlierThan: chat.start });
const earlierButton = button(t("showEarlier"), showEarlier, { style: "quiet.earlier" });
const buildButton = button(t("createNow"), () => hold(buildButton, chat.command("/forge build")), {
  style: "plain.build",
});
const approvalsButton = elsewhereButton(() => hold(approvalsButton, chat.command("/approvals")));

function newChat() {
  if (!chat.feed.isEmpty) startOver(chat.agentId);
  if (!onTouchScreen()) focusComposer();
}

function showChat() {
  const empty = chat.feed.caughtUp && chat.feed.isEmpty;
  if (empty !== heroSlot.hasChildNodes()) fill(heroSlot, empty && hero(chat.agentId));
  earlierButton.hidden = chat.start === 0;
  buildButton.hidden = !(chat.agentId === MORGAN && chat.state === "idle" && chat.feed.isInterviewing);
  banner.hidden = chat.connected;
  setBusy(chat.state !== "idle");
  if (chat.feed.caughtUp && returnToPlace) {
    returnToPlace();
    returnToPlace = null;
  }
}

function showAgents() {
  const agent = agentById(chat.agentId);
  if (!agent) return openAgent({ agentId: MAIN });
  showTitle(`${agent.name} · ${NAME}`);
  fill(title, avatar(agent.icon), h("span", {}, agent.name));
  fill(sidebar, navigation(agent.id));
  fill(menuButton, icon("menu"), waitingMark(agent.id, { others: true }));
  fill(pinCount, library.pins.length > 0 && String(library.pins.length));
  fill(heroSlot);
  editButton.hidden = !agent.forged;
  composeFor(agent.id);
  showChat();
}

async function openAgent({ agentId, afresh, announce, earlierThan, keepFocus, ifElsewhere }) {
  if (ifElsewhere && agentId === chat.agentId) return;
  if (afresh) startOver(agentId);
  returnToPlace = earlierThan === undefined ? null : rememberPlace();
  chat?.close();
  const opened = new Conversation(agentId, () => chat === opened && showChat());
  chat = opened;
  remember(ACTIVE_KEY, agentId);
  fill(column, earlierButton, heroSlot, chat.feed.element, buildButton, approvalsButton);
  followLatest(true);
  showAgents();
  refreshWaiting();
  if (!keepFocus && !onTouchScreen()) focusComposer();
  try {
    await opened.open(earlierThan);
    if (announce && chat === opened)
      await opened.addMarker(t("nowChatting", { name: agentById(agentId).name }));
  } catch (error) {
    toast(error.message, "error");
  }
}

function followAddress() {
  const { hash, href } = location;
  history.replaceState(null, "", "/");
  if (hash.includes("#import=")) importSource(href);
  else if (new URLSearchParams(hash.slice(1)).get("view") === "tasks") openReview();
}

async function loadLibrary() {
  for (;;) {
    try {
      await refresh();
      return await takeInPins();
    } catch {
      banner.hidden = false;
      await pause(1500);
    }
  }
}

document.documentElement.lang = t("language");
const brand = h("p.brand", {}, h("img", { src: "/static/icon.svg", alt: "" }), NAME);
const main = h("main", {}, banner);
fill(document.body, h("aside.sidebar", {}, brand, sidebar), main, dropZone);
await loadLibrary();
fill(
  main,
  h("header.top", {}, menuButton, title, editButton, pinsButton, newChatButton),
  banner,
  scroller,
  h("div.dock", {}, jumpButton, composer),
);

on("shown", async ({ display, chosen }) => {
  if (document.hidden) refreshWaiting();
  if (display.kind === "notice") await refreshQuietly();
  if (chosen && !document.hidden) openAgent({ agentId: chosen, announce: true, ifElsewhere: true });
});
document.addEventListener("visibilitychange", () => document.hidden || refreshQuietly());
on("open-agent", openAgent);
on("review", openReview);
on("new-chat", newChat);
on("stop", () => chat.command("/stop"));
on("pressed", () => followLatest(true));
on("agent-deleted", (agentId) => agentId === chat.agentId && openAgent({ agentId: MAIN }));
on("library", showAgents);
on("marker", (text) => chat.addMarker(text).catch((error) => toast(error.message, "error")));
on("posted", () => {
  followLatest(true);
  queueMicrotask(showChat);
});
on("refused", () => queueMicrotask(showChat));
addEventListener("hashchange", followAddress);
addEventListener("keydown", onKey);

await takeInHistories(allAgents().map((agent) => agent.id));
await openAgent({ agentId: agentById(recall(ACTIVE_KEY))?.id ?? MAIN });
followAddress();
flush();
offerZone(banner, (text) => chat.command(text));
