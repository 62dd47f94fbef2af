import { api } from "./api.js";
import { Attachments } from "./attachments.js";
import { emit, on } from "./bus.js";
import { toast } from "./dialogs.js";
import { fill, h, icon, iconButton, instead, onTouchScreen, t } from "./dom.js";
import { hold } from "./hold.js";
import { agentById, allAgents } from "./library.js";
import { post } from "./outbox.js";
import { readText, writeText } from "./storage.js";

let agentId;
let busy = false;
let blind = false;
const unsentKey = (id = agentId) => `chat-unsent-${id}`;

const lists = new Map(); // Each agent's attachments.
const uploading = new Set(); // The agents whose sent message waits for its files.

function attachments(id = agentId) {
  if (!lists.has(id)) lists.set(id, new Attachments(id, update));
  return lists.get(id);
}

const attachmentSlot = h("div");
const input = h("textarea", {
  id: "message",
  rows: 1,
  oninput: typed,
  onkeydown: sendOnEnter,
  onpaste: paste,
});
const picker = h("input", { type: "file", multiple: true, hidden: true, onchange: picked });
const visionNote = h("p.composer-note", { hidden: true }, t("noVision"));
const uploadNote = h("p.composer-note", { hidden: true, role: "status" }, t("sendsAfterUpload"));
const agentMenu = h("select", { "aria-label": t("agent"), onchange: readdress });
const sendButton = h("button.round", { "aria-label": t("send"), title: t("send") }, icon("send"));
const stopButton = iconButton("stop", t("stop"), () => emit("stop"));
stopButton.className = "round stop";

/** The message stays in its agent's composer, and so outlasts a reload, until its files have uploaded. */
async function send() {
  const [to, text] = [agentId, input.value.trim()];
  if (uploading.has(to) || !(text || attachments().count > 0)) return;
  hold(stopButton); // It is about to take Send's place.
  uploading.add(to);
  update();
  const files = await attachments().take();
  uploading.delete(to);
  if (files) {
    post(to, text, files);
    setText("", to);
  }
  update();
}

export const composer = h(
  "form.composer",
  { onsubmit: instead(send) },
  attachmentSlot,
  visionNote,
  uploadNote,
  input,
  h(
    "div.composer-bar",
    {},
    iconButton("attach", t("attachFile"), () => pick("")),
    iconButton("image", t("attachImage"), () => pick("image/png,image/jpeg,image/gif,image/bmp")),
    h("span.select", {}, agentMenu, icon("chevron")),
    stopButton,
    sendButton,
  ),
  picker,
);

/** What was being typed goes along to the chosen agent, unless it is sent or something already waits there. */
function readdress() {
  const to = agentMenu.value;
  if (!uploading.has(agentId) && !readText(unsentKey(to)) && attachments(to).count === 0) {
    writeText(unsentKey(to), input.value);
    writeText(unsentKey(), "");
    attachments().moveTo(attachments(to));
  }
  emit("open-agent", { agentId: to, keepFocus: true });
}

function update() {
  const empty = !input.value.trim() && attachments().count === 0;
  if (!busy && document.activeElement === stopButton && !onTouchScreen()) input.focus();
  stopButton.hidden = !busy;
  sendButton.hidden = busy && empty;
  input.readOnly = uploading.has(agentId);
  uploadNote.hidden = !input.readOnly;
  sendButton.disabled = empty || input.readOnly;
  visionNote.hidden = !(blind && attachments().hasPicture);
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
  for (const file of files) attachments().add(file);
  if (!attachments().hasPicture) return;
  const model = await api("GET", "/model").catch(() => ({}));
  blind = model.ready && !model.vision;
  update();
}

export function setText(text, id = agentId) {
  if (id !== agentId) return writeText(unsentKey(id), text);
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
  fill(attachmentSlot, attachments().element);
  input.placeholder = input.ariaLabel = t("messageTo", { name: agentById(id).name });
  fill(
    agentMenu,
    allAgents().map((agent) => h("option", { value: agent.id, selected: agent.id === id }, agent.name)),
  );
  typed();
}

on("refused", (entry) => {
  toast(entry.cause, "error");
  const typedSince = entry.agentId === agentId ? input.value : readText(unsentKey(entry.agentId));
  setText(`${entry.message}\n${typedSince}`.trim(), entry.agentId);
  attachments(entry.agentId).restore(entry.files);
});
