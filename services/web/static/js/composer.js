import { api } from "./api.js";
import { Attachments } from "./attachments.js";
import { emit, on } from "./bus.js";
import { guarded, toast } from "./dialogs.js";
import { fill, h, icon, iconButton, instead, onTouchScreen, t } from "./dom.js";
import { agentById, allAgents } from "./library.js";
import { isUnseen, post } from "./outbox.js";
import { readText, writeText } from "./storage.js";

let agentId;
let busy = false;
let blind = false;
const unsentKey = (id = agentId) => `chat-unsent-${id}`;

const attachments = new Attachments(update);
const input = h("textarea", {
  id: "message",
  rows: 1,
  oninput: typed,
  onkeydown: sendOnEnter,
  onpaste: paste,
});
const picker = h("input", { type: "file", multiple: true, hidden: true, onchange: picked });
const visionNote = h("p.composer-note", { hidden: true }, t("noVision"));
const agentMenu = h("select", { "aria-label": t("agent"), onchange: readdress });
const sendButton = h("button.round", { "aria-label": t("send"), title: t("send") }, icon("send"));
const stopButton = iconButton("stop", t("stop"), () => post(agentId, "/stop", { unseen: true }));
stopButton.className = "round stop";

const send = guarded(async () => {
  const files = await attachments.take();
  if (!files || !(input.value.trim() || files.length > 0)) return;
  post(agentId, input.value.trim(), { files });
  setText("");
});

export const composer = h(
  "form.composer",
  { onsubmit: instead(send) },
  attachments.element,
  visionNote,
  input,
  h(
    "div.composer-bar",
    {},
    iconButton("attach", t("attachFile"), () => pick("")),
    iconButton("image", t("attachImage"), () => pick("image/png,image/jpeg,image/gif,image/webp")),
    h("span.select", {}, agentMenu, icon("chevron")),
    stopButton,
    sendButton,
  ),
  picker,
);

/** What was being typed goes along to the chosen agent, unless something already waits there. */
function readdress() {
  if (!readText(unsentKey(agentMenu.value))) {
    writeText(unsentKey(agentMenu.value), input.value);
    writeText(unsentKey(), "");
  }
  emit("open-agent", { agentId: agentMenu.value, keepFocus: true });
}

function update() {
  const empty = !input.value.trim() && attachments.count === 0;
  if (!busy && document.activeElement === stopButton) input.focus();
  stopButton.hidden = !busy;
  sendButton.hidden = busy && empty;
  sendButton.disabled = empty;
  visionNote.hidden = !(blind && attachments.hasPicture);
}

function typed() {
  composer.style.minHeight = `${composer.offsetHeight}px`; // Or the measuring would scroll the feed.
  input.style.height = "auto";
  input.style.height = `${input.scrollHeight}px`;
  composer.style.minHeight = "";
  writeText(unsentKey(), input.value);
  update();
}

function sendOnEnter(event) {
  // A phone's keyboard has no Shift+Enter, so there Enter starts a line.
  const sends = event.ctrlKey || event.metaKey || !(event.shiftKey || onTouchScreen());
  if (event.key !== "Enter" || event.isComposing || !sends) return;
  event.preventDefault();
  send();
}

function pick(accept) {
  picker.accept = accept;
  picker.click();
}

function picked() {
  attach(picker.files);
  picker.value = "";
}

function paste(event) {
  // Office programs put a picture of copied text beside the text.
  if (event.clipboardData.files.length === 0 || event.clipboardData.getData("text/plain")) return;
  event.preventDefault();
  attach(event.clipboardData.files);
}

export async function attach(files) {
  for (const file of files) attachments.add(file);
  if (!attachments.hasPicture) return;
  const model = await api("GET", "/model").catch(() => ({}));
  blind = model.ready && !model.vision;
  update();
}

export function setText(text) {
  input.value = text;
  typed();
}

export const focusComposer = () => input.focus();

export function setBusy(value) {
  busy = value;
  update();
}

export function composeFor(id) {
  if (id !== agentId) input.value = readText(unsentKey(id));
  agentId = id;
  input.placeholder = input.ariaLabel = t("messageTo", { name: agentById(id).name });
  fill(
    agentMenu,
    allAgents().map((agent) => h("option", { value: agent.id, selected: agent.id === id }, agent.name)),
  );
  typed();
}

on("refused", (entry) => {
  toast(entry.cause, "error");
  if (isUnseen(entry.requestId)) return;
  const key = unsentKey(entry.agentId);
  if (entry.agentId === agentId) setText(`${entry.message}\n${input.value}`.trim());
  else writeText(key, `${entry.message}\n${readText(key)}`.trim());
});
