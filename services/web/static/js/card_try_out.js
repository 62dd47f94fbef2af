// The part of a card that shows a try-out's answers, and hands them back to Morgan.
import { api, follow } from "./api.js";
import { emit } from "./bus.js";
import { closeDialogs, guarded } from "./dialogs.js";
import { button, fill, h, instead, t } from "./dom.js";
import { MORGAN } from "./library.js";
import { markdown } from "./markdown.js";
import { press } from "./outbox.js";
import { followLatest } from "./scroller.js";

export class TryOut {
  #trials = h("ol.trials", { "aria-live": "polite" });
  #remark = h("input", { placeholder: t("remarkHint"), "aria-label": t("remark"), maxlength: 4000 });
  #watching = null;
  #draftId;

  constructor(card) {
    this.card = card;
    const stop = guarded(async () => this.show(await api("DELETE", `${this.path}/try-out`)));
    this.stopButton = button(t("stop"), stop, { style: "quiet" });
    const onsubmit = instead(guarded(() => this.#refine()));
    this.refineForm = h("form.refine", { onsubmit }, this.#remark, h("button.button.plain", {}, t("refine")));
    const head = h("header", {}, h("h4", {}, t("trials")), h("small", {}, t("trialsAbout")), this.stopButton);
    this.element = h("section.card-section.try-out", {}, head, this.#trials, this.refineForm);
    card.signal.addEventListener("abort", () => this.#watching?.abort());
    this.show(card.draft);
    // Changes that outlasted a reload may have been tried out.
    if (card.editor.edited()) guarded(async () => this.show(await card.onScreen()))();
  }

  get path() {
    return `/drafts/${this.#draftId}`;
  }

  async start() {
    const { id } = await this.card.onScreen();
    if (this.#watching && id !== this.#draftId) await api("DELETE", `${this.path}/try-out`);
    this.show(await api("POST", `/drafts/${id}/try-out?like=${this.#draftId}`));
    followLatest(false);
    this.element.scrollIntoView({ block: "center" });
  }

  show({ id, trials, trying }) {
    if (id !== this.#draftId) this.#watch(false);
    this.#draftId = id;
    this.element.hidden = !trying && trials.length === 0;
    this.stopButton.hidden = !trying;
    this.refineForm.hidden = trying;
    const running = trying && trials.find((trial) => !trial.answer);
    const waiting = (text) => h("p.muted.waiting", {}, h("span.spinner"), text);
    const outcome = (trial) => {
      if (trial.answer)
        return h(`div.trial-answer${trial.failed ? ".failed" : ""}`, { tabindex: 0 }, markdown(trial.body));
      return trial === running ? waiting(t("working")) : h("p.muted", {}, t(trying ? "queued" : "notRun"));
    };
    const rows = trials.map((trial) => h("li", {}, h("p.trial-request", {}, trial.request), outcome(trial)));
    fill(this.#trials, rows.length > 0 ? rows : h("li", {}, waiting(t("writingSamples"))));
    this.#watch(trying);
  }

  #watch(trying) {
    if (trying && !this.#watching) {
      this.#watching = new AbortController();
      follow(() => `${this.path}/events`, {
        onFrame: (draft) => this.show(draft),
        signal: this.#watching.signal,
      });
    } else if (!trying) {
      this.#watching?.abort();
      this.#watching = null;
    }
  }

  async #refine() {
    const { id } = await this.card.onScreen();
    const remark = this.#remark.value.trim() || t("defaultRemark");
    await press(MORGAN, `/forge refine ${id} ${remark}`);
    this.#remark.value = "";
    closeDialogs();
    emit("open-agent", { agentId: MORGAN, ifElsewhere: true });
  }
}
