// The card of an agent's package: Morgan's proposal, an import's preview, or an agent being edited.
import { api } from "./api.js";
import { emit, on } from "./bus.js";
import { editor } from "./card_editor.js";
import { grantNames, grantsPanel } from "./card_grants.js";
import { TryOut } from "./card_try_out.js";
import { versionsPanel } from "./card_versions.js";
import { ask, closeDialogs, guarded, openDialog, toast } from "./dialogs.js";
import { avatar, button, field, fill, h, icon, pause, t, tagList } from "./dom.js";
import { change, forgedAgent, pinOf, refresh, register, versionOf, wholePackage, write } from "./library.js";
import { reveal } from "./scroller.js";
import { openShare } from "./share.js";

const STEP_MS = 450;
const cardElement = () => h("article.card", { "aria-label": t("agentCard") });
const warningLine = (text) => text && h("p.warning", {}, text);

class Card {
  #head = h("div.card-head");
  #actions = h("div.card-actions");
  #wasSaved = false;

  /** What is typed and not saved is kept in the browser under `editsKey`. */
  constructor(draft, signal, editsKey = draft.id) {
    this.draft = draft;
    this.signal = signal;
    this.editor = editor(this, `card-edits-${editsKey}`);
    this.grants = grantsPanel(this);
    this.versions = versionsPanel(this);
    this.tryOut = new TryOut(this);
    const sections = [this.tryOut, this.editor, this.grants, this.versions].map((each) => each.element);
    this.parts = [this.#head, this.#actions, ...sections, this.editor.footer];
    this.#show();
    on("library", () => this.#libraryChanged(), signal);
  }

  get agentId() {
    return this.draft.package.agentId;
  }

  /** The registered agent, if it is exactly what the card shows. */
  get agent() {
    const agent = forgedAgent(this.agentId);
    return agent?.revision === this.draft.revision ? agent : undefined;
  }

  /** Whether saving would put this card in the place of another version, or of a deletion. */
  get overrides() {
    return ["replacing", "deleted"].includes(this.#status());
  }

  #take(draft) {
    this.draft = draft;
    this.editor.follow();
    this.#show();
    this.tryOut.show(draft);
  }

  /** An edit made elsewhere comes onto the card, but not under one that is being typed. */
  async #libraryChanged() {
    this.#show();
    if (this.#status() !== "replacing") return;
    const shown = this.draft;
    const draft = await api("GET", `/drafts/${shown.id}`).catch(() => shown);
    if (this.draft === shown && draft.revision !== shown.revision && !this.editor.edited()) this.#take(draft);
  }

  /** A draft of exactly what is on screen. Unsaved changes get one of their own, which touches no agent. */
  async onScreen() {
    const edited = this.editor.edited();
    return edited ? api("POST", "/drafts", edited) : this.draft;
  }

  /** Stores the changes in the draft, and in the agent if the card is that agent. */
  async #storeEdits(keepBoth) {
    const edited = this.editor.edited();
    if (!edited && !keepBoth) return;
    const path = `/drafts/${this.draft.id}`;
    const query = `revision=${this.draft.revision}${keepBoth ? "&keepBoth" : ""}`;
    try {
      this.draft = await write("PUT", `${path}?${query}`, edited ?? this.draft.package);
    } catch (error) {
      if (error.stale) this.#take(await api("GET", path));
      throw error;
    }
    if (keepBoth) this.#wasSaved = false;
    this.editor.reset();
    await refresh();
    this.#take(this.draft);
  }

  /** Returns a function that stores the changes, and then has `commit` write over the agent as it is now. */
  #saving(commit) {
    const seen = versionOf(this.agentId);
    return async (keepBoth = false) => {
      const movesOn = keepBoth || (this.agent && this.editor.edited());
      await this.#storeEdits(keepBoth);
      await commit(movesOn ? versionOf(this.agentId) : seen);
    };
  }

  /** A dialog that says what saving would change. Nothing is stored before its button is pressed. */
  async #askToSave(saving, { content, ...question }) {
    const other = this.#status() === "replacing" && { label: t("keepBoth"), action: () => saving(true) };
    ask({ ...question, content: [await this.#consequences(), content], other, action: saving });
  }

  /** Makes the card the agent, then calls `done`. Asks first if that does more than the pressed button says. */
  save(done, { isAsked = false } = {}) {
    const saving = this.#saving(async (version) => {
      await register(this.draft.package, version);
      done();
    });
    if (!this.overrides && (isAsked || !this.agent || !this.editor.edited())) return saving();
    return this.#askToSave(saving, {
      title: t("saveTitle", { name: this.draft.package.displayName }),
      confirm: t({ deleted: "saveAnew", replacing: "replace" }[this.#status()] ?? "save"),
      style: this.overrides ? "danger" : "primary",
    });
  }

  async #consequences() {
    const edited = this.editor.edited();
    if (!this.overrides) return [warningLine(this.agent && edited && t("savesEdits"))];
    const { grants = [] } = forgedAgent(this.agentId) ?? {};
    const differs =
      grants.length > 0 &&
      (await wholePackage(this.agentId)).systemPrompt !== (edited ?? this.draft.package).systemPrompt;
    return [this.#standing(), differs && t("grantsWouldGo", { tools: grantNames(grants) })].map(warningLine);
  }

  #standing() {
    if (this.#status() === "deleted") return t("wasDeleted");
    return this.overrides && t("replaces", { name: forgedAgent(this.agentId).package.displayName });
  }

  #status() {
    if (this.agent) return pinOf(this.agentId) ? "pinned" : "saved";
    if (forgedAgent(this.agentId)) return "replacing";
    return this.#wasSaved ? "deleted" : "ready";
  }

  #show() {
    const { displayName, summary, tags, recommendedIcon, whenToUse } = this.draft.package;
    this.#wasSaved ||= this.draft.wasDeleted || Boolean(forgedAgent(this.agentId));
    const status = this.#status();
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
      [this.#standing(), ...this.draft.warnings].map(warningLine),
    );
    this.grants.show();
    this.versions.show();
    if (!this.#actions.hasChildNodes()) fill(this.#actions, this.#buttons());
    this.#actions.lastChild.hidden = !this.agent;
  }

  #buttons() {
    const action = (name, press, look) => button(t(name), guarded(press), look);
    return [
      action("useNow", () => this.#use(), { style: "primary" }),
      action("tryOut", () => this.tryOut.start(), { iconName: "play" }),
      action("pin", () => this.#pin(), { iconName: "bookmark" }),
      action("share", async () => openShare(await this.onScreen()), { iconName: "share" }),
      button(t("delete"), () => this.#delete(), { style: "quiet", iconName: "trash" }),
    ];
  }

  #use() {
    return this.save(() => {
      closeDialogs();
      emit("open-agent", { agentId: this.agentId, announce: true });
    });
  }

  #pin() {
    const value = pinOf(this.agentId)?.note;
    const note = h("input", { maxlength: 500, placeholder: t("noteHint"), autofocus: true, value });
    const saving = this.#saving(async (version) => {
      await change("POST", `/pins?${version}`, { package: this.draft.package, note: note.value });
      emit("marker", t("agentPinned", { name: this.draft.package.displayName }));
    });
    return this.#askToSave(saving, {
      title: t("pinTitle", { name: this.draft.package.displayName }),
      content: field(t("note"), note),
      confirm: t("pin"),
    });
  }

  #delete() {
    const version = versionOf(this.agentId);
    ask({
      title: t("deleteTitle", { name: this.draft.package.displayName }),
      content: h("p.muted", {}, t("deleteWarning")),
      confirm: t("delete"),
      style: "danger",
      action: async () => {
        await change("DELETE", `/agents/${this.agentId}?${version}`);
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
export async function openCard(title, source, editsKey) {
  const draft = await api("POST", "/drafts", source);
  const closing = new AbortController();
  const card = new Card(draft, closing.signal, editsKey);
  const dialog = openDialog(".modal.wide", title, fill(cardElement(), card.parts));
  dialog.addEventListener("close", () => {
    closing.abort();
    if (card.editor.edited()) toast(t("editsWait"));
  });
}

export const editAgent = guarded(async (agentId) => {
  await refresh();
  const agent = forgedAgent(agentId);
  if (agent) await openCard(t("editAgent"), await wholePackage(agentId), `${agentId}@${agent.createdMs}`);
});
