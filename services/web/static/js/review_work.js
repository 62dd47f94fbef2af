// One task or change in the review: its report, its files, and what the owner can decide about them.
import { api } from "./api.js";
import { ask, guarded } from "./dialogs.js";
import { button, fill, fold, h, t } from "./dom.js";
import { hold } from "./hold.js";
import { markdown } from "./markdown.js";
import { displayMessage, timeLabel } from "./messages.js";
import { buttonId } from "./outbox.js";
import { FileChange } from "./review_file.js";

const SOURCES = ["vk", "web", "cli"];
const FILES_AT_ONCE = 100;
const FILES_UNFOLDED = 5;

export class Work {
  #head = h("div.work-head");
  #report = h("div");
  #questions = h("div.work-questions");
  #list = h("div.work-files");
  #reply = h("div.work-reply", { role: "status" });
  #actions = h("div.work-actions");
  body = h("div.work-body", {}, this.#report, this.#questions, this.#list, this.#reply, this.#actions);
  #files = new Map();
  #limit = FILES_AT_ONCE;
  #asked = 0;
  #press = guarded((command) => this.decide(command));
  element = fold(".work", this.#head, this.body);

  constructor(onDecision) {
    this.onDecision = onDecision;
    this.element.addEventListener("toggle", () => this.#load());
  }

  show(about) {
    const before = this.about;
    this.about = about;
    if (JSON.stringify(before) === JSON.stringify(about)) return this;
    const [channel] = about.chat.split(":");
    const source = h("span", {}, SOURCES.includes(channel) ? t(`from_${channel}`) : about.chat);
    const where = h("small", {}, source, timeLabel(Number(about.timeMs)));
    fill(this.#head, markdown(about.title), markdown(about.state), where);
    this.element.dataset.rank = about.isUnfinished ? "UNFINISHED" : about.rank;
    const hasMovedOn = before?.isUnfinished !== about.isUnfinished || before.draftWaits !== about.draftWaits;
    if (hasMovedOn) this.#files.clear();
    if (hasMovedOn || !about.isUnfinished) this.#load();
    return this;
  }

  read(path = "") {
    const { chat, checkpointId } = this.about;
    return api("GET", `/review/work?${new URLSearchParams({ chat, checkpointId, path })}`);
  }

  /** Gives a command in the work's own chat, so that its buttons and its agent there stay up to date. */
  async decide(command) {
    const deciding = api("POST", "/review/decisions", {
      chat: this.about.chat,
      command,
      requestId: buttonId(),
    });
    hold(this.body, deciding);
    const reply = await deciding;
    // Only an offer to insist is taken over. The rest of the buttons are on the page already.
    reply.buttons = reply.buttons.filter((each) => each.command.split(" ").includes("force"));
    fill(this.#reply, reply.text && displayMessage(reply, { press: this.#press }));
    await Promise.all([this.onDecision(), this.#load()]);
    if (reply.kind === "error" || reply.buttons.length > 0) this.#reply.scrollIntoView({ block: "center" });
  }

  /** For what cannot be taken back. */
  confirm(name, command, values) {
    const action = () => this.decide(command);
    const content = h("p.muted", {}, t(`${name}Warning`));
    ask({ title: t(`${name}Title`, values), content, confirm: t(`${name}Confirm`), style: "danger", action });
  }

  /** Once every file has been judged, the report in the chat has nothing left to offer. */
  async judged() {
    const verdicts = [...this.#files.values()].map((file) => file.verdict);
    const isSettled = verdicts.every(Boolean) && verdicts.includes("kept") && this.#files.size < this.#limit;
    if (isSettled && !this.about.draftWaits) await this.decide(`/keep ${this.about.checkpointId}`);
  }

  async #load() {
    if (!this.element.open) return;
    const number = ++this.#asked;
    if (!this.#actions.hasChildNodes()) fill(this.#actions, h("span.spinner"));
    const details = await this.read().catch((error) => error);
    if (number < this.#asked) return;
    if (details.changes) this.#showDetails(details);
    else
      fill(
        this.#actions,
        h("p.warning", {}, details.message),
        button(t("retry"), () => this.#load()),
      );
  }

  #showDetails({ report, questions, changes, undone }) {
    const wasOpen = this.#report.firstChild?.open ?? true;
    fill(this.#report, report && fold(".report", h("span", {}, t("report")), displayMessage(report, {})));
    if (report) this.#report.firstChild.open = wasOpen;
    fill(
      this.#questions,
      questions.map((question) => displayMessage(question, { press: this.#press })),
    );
    const row = (file, index) =>
      this.#files.get(file.path) ?? new FileChange(this, file, index < FILES_UNFOLDED);
    this.#files = new Map(
      changes.files.slice(0, this.#limit).map((file, index) => [file.path, row(file, index)]),
    );
    for (const [path, file] of this.#files) file.show(undone.includes(path));
    const more = () => {
      this.#limit += FILES_AT_ONCE;
      this.#load();
    };
    const unlisted = changes.groups.reduce((sum, group) => sum + Number(group.count), 0) - this.#files.size;
    const notes = [
      ...changes.unreached,
      ...changes.notCovered,
      changes.commits.length > 0 && t("commitsStay"),
    ];
    fill(
      this.#list,
      [...this.#files.values()].map((file) => file.element),
      changes.files.length > this.#limit && button(t("moreFiles", { count: unlisted }), more),
      this.#files.size === 0 && h("p.muted", {}, t("noFiles")),
      notes.map((note) => note && h("p.warning", {}, note)),
    );
    fill(this.#actions, this.#buttons(changes.files.length > undone.length));
  }

  #buttons(hasFiles) {
    const { name, isUnfinished, draftWaits } = this.about;
    const danger = (label, press) => button(t(label), press, { style: "danger" });
    const primary = (label, press) => button(t(label), guarded(press), { style: "primary" });
    const confirming = (label, command) => danger(label, () => this.confirm(label, command));
    if (isUnfinished) return confirming("cancelTask", `/tasks cancel ${name}`);
    if (draftWaits)
      return [
        primary("apply", () => this.decide(`/tasks apply ${name}`)),
        confirming("discardDraft", `/tasks discard ${name}`),
      ];
    const keepAll = () => {
      for (const file of this.#files.values()) file.mark();
      return this.decide(`/keep ${this.about.checkpointId}`);
    };
    const undoAll = guarded(() => this.decide(`/undo ${name}`));
    const isJudged = [...this.#files.values()].every((file) => file.verdict);
    return hasFiles && [!isJudged && primary("keepAll", keepAll), danger("undoAll", undoAll)];
  }
}
