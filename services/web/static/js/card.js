// The card of an agent's package: Morgan's proposal, an import's preview, or an agent being edited.
import { api } from "./api.js";
import { emit, on } from "./bus.js";
import { editor } from "./card_editor.js";
import { grantsPanel } from "./card_grants.js";
import { TryOut } from "./card_try_out.js";
import { ask, closeDialogs, guarded, openDialog, toast } from "./dialogs.js";
import { avatar, button, field, fill, h, icon, pause, t, tagList } from "./dom.js";
import { forgetHistory } from "./history.js";
import { change, forgedAgent, pinOf, refresh, register, wholePackage } from "./library.js";
import { reveal } from "./scroller.js";
import { openShare } from "./share.js";

const STEP_MS = 450;
const cardElement = () => h("article.card", { "aria-label": t("agentCard") });

class Card {
  #head = h("div.card-head");
  #actions = h("div.card-actions");

  constructor(draft, signal) {
    this.draft = draft;
    this.signal = signal;
    this.editor = editor(this);
    this.grants = grantsPanel(this);
    this.tryOut = new TryOut(this);
    this.parts = [this.#head, this.editor.element, this.grants.element, this.tryOut.element, this.#actions];
    this.#show();
    on("library", () => this.#show(), signal);
  }

  get agentId() {
    return this.draft.package.agentId;
  }

  /** The registered agent, if it is exactly what the card shows. */
  get agent() {
    const agent = forgedAgent(this.agentId);
    return agent?.revision === this.draft.revision ? agent : undefined;
  }

  async update(draft) {
    this.draft = draft;
    await refresh();
    this.#show();
    this.tryOut.show(draft);
  }

  /** Every action starts here, so that none uses a prompt other than the one on screen. */
  async saveEdits() {
    const edited = this.editor.edited();
    if (edited) await this.update(await api("PUT", `/drafts/${this.draft.id}`, edited));
    this.editor.reset();
  }

  async register() {
    await this.saveEdits();
    await register(this.draft.package);
  }

  #status() {
    if (this.agent) return pinOf(this.agentId) ? "pinned" : "saved";
    return forgedAgent(this.agentId) ? "replacing" : "ready";
  }

  #show() {
    const { displayName, summary, tags, recommendedIcon, whenToUse } = this.draft.package;
    const status = this.#status();
    const replaces =
      status === "replacing" && t("replaces", { name: forgedAgent(this.agentId).package.displayName });
    const title = h(
      "div.card-title",
      {},
      h("h3", {}, displayName),
      h("code", {}, this.agent ? `#${this.agent.shortName}` : this.agentId),
    );
    fill(
      this.#head,
      h("header", {}, avatar(recommendedIcon), title, h(`span.badge.${status}`, {}, t(`status_${status}`))),
      summary && h("p", {}, summary),
      whenToUse && h("p.muted", {}, whenToUse),
      tagList(tags),
      [replaces, ...this.draft.warnings].map((warning) => warning && h("p.warning", {}, warning)),
    );
    this.grants.show();
    if (!this.#actions.hasChildNodes()) fill(this.#actions, this.#buttons());
    this.#actions.lastChild.hidden = !this.agent;
  }

  #buttons() {
    const afterSaving = (name, action, look) => {
      const press = guarded(() => this.saveEdits().then(action));
      return button(t(name), press, look);
    };
    return [
      afterSaving("useNow", () => this.#use(), { style: "primary" }),
      afterSaving("tryOut", () => this.tryOut.start(), { iconName: "play" }),
      afterSaving("pin", () => this.#pin(), { iconName: "bookmark" }),
      afterSaving("share", () => openShare(this.draft), { iconName: "share" }),
      button(t("delete"), () => this.#delete(), { style: "quiet", iconName: "trash" }),
    ];
  }

  async #use() {
    await this.register();
    closeDialogs();
    emit("open-agent", { agentId: this.agentId, announce: true });
  }

  #pin() {
    const value = pinOf(this.agentId)?.note;
    const note = h("input", { maxlength: 500, placeholder: t("noteHint"), autofocus: true, value });
    ask({
      title: t("pinTitle", { name: this.draft.package.displayName }),
      content: field(t("note"), note),
      confirm: t("pin"),
      action: async () => {
        await change("POST", "/pins", { package: this.draft.package, note: note.value });
        emit("marker", t("agentPinned", { name: this.draft.package.displayName }));
      },
    });
  }

  #delete() {
    ask({
      title: t("deleteTitle", { name: this.draft.package.displayName }),
      content: h("p.muted", {}, t("deleteWarning")),
      confirm: t("delete"),
      style: "danger",
      action: async () => {
        await change("DELETE", `/agents/${this.agentId}`);
        forgetHistory(this.agentId);
        closeDialogs();
      },
    });
  }
}

async function showLoadingSteps(element) {
  const steps = [1, 2, 3].map((number) =>
    h("li", {}, h("span.spinner"), icon("check"), t(`loading${number}`)),
  );
  fill(element, h("ol.loading", {}, steps));
  for (const step of steps) {
    step.className = "active";
    await pause(STEP_MS);
    step.className = "done";
  }
}

export function proposalCard(payload, { animate, signal }) {
  const element = cardElement();
  async function load(withSteps) {
    try {
      const [draft] = await Promise.all([
        api("POST", "/drafts?proposed", payload),
        withSteps && showLoadingSteps(element),
      ]);
      if (signal.aborted) return;
      fill(element, new Card(draft, signal).parts);
      if (withSteps) reveal(element);
    } catch (error) {
      const retry = button(t("retry"), () => load(true));
      fill(element, h("div.card-head", {}, h("p.warning", {}, error.message), retry));
    }
  }
  load(animate);
  return element;
}

/** Shows a package, a file or a link on a card. Nothing is registered until a button says so. */
export async function openCard(title, source) {
  const draft = await api("POST", "/drafts", source);
  const closing = new AbortController();
  const card = new Card(draft, closing.signal);
  const dialog = openDialog(".modal.wide", title, fill(cardElement(), card.parts));
  dialog.addEventListener("close", () => closing.abort());
  dialog.addEventListener("cancel", (event) => {
    if (!card.editor.edited()) return;
    event.preventDefault();
    toast(t("saveOrDiscard"));
  });
}

export const editAgent = guarded(async (agentId) => openCard(t("editAgent"), await wholePackage(agentId)));
