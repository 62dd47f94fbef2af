// One changed file in the review, with its diff. Keep only ticks it off, in this browser.
import { guarded } from "./dialogs.js";
import { button, fill, fold, h, t } from "./dom.js";
import { hold } from "./hold.js";
import { verbatim } from "./markdown.js";
import { readList, writeList } from "./storage.js";

const KEY = "review-kept";
const REMEMBERED = 2000;

export class FileChange {
  #badge = h("span.badge");
  #diff = h("div");
  #actions = h("div.work-actions");
  #isUndone = false;

  constructor(work, { path, change, movedFrom, linesAdded, linesRemoved }, isUnfolded) {
    const target = path.replace(/^~/, "./~"); // Or it would be read as a home folder.
    Object.assign(this, { work, path, target, key: `${work.about.chat} ${work.about.checkpointId} ${path}` });
    const counts = [
      change !== "modified" && h("small", {}, t(`change_${change}`)),
      linesAdded > 0 && h("small.code-added", {}, `+${linesAdded}`),
      linesRemoved > 0 && h("small.code-removed", {}, `−${linesRemoved}`),
    ];
    const name = h("code", {}, movedFrom ? `${movedFrom} → ${path}` : path);
    this.element = fold(".file-change", [name, ...counts, this.#badge], this.#diff, this.#actions);
    this.element.addEventListener("toggle", () => this.#loadDiff());
    this.element.open = isUnfolded && !this.verdict;
  }

  get verdict() {
    if (this.#isUndone) return "undone";
    return readList(KEY).some(({ key }) => key === this.key) ? "kept" : "";
  }

  mark() {
    if (!this.verdict) writeList(KEY, [...readList(KEY), { key: this.key }].slice(-REMEMBERED));
    this.element.open = false;
    this.show(this.#isUndone);
  }

  show(isUndone) {
    if (isUndone && !this.#isUndone) this.element.open = false;
    this.#isUndone = isUndone;
    const { verdict } = this;
    fill(this.#badge, verdict && t(`verdict_${verdict}`)).hidden = !verdict;
    this.#badge.className = `badge ${verdict}`;
    const keep = guarded(() => {
      hold(this.work.body); // The next file's buttons move up.
      this.mark();
      return this.work.judged();
    });
    const undo = guarded(() => this.#undo());
    const buttons = [!verdict && button(t("keep"), keep), button(t("undo"), undo, { style: "danger" })];
    fill(this.#actions, !isUndone && !this.work.about.isUnfinished && buttons);
  }

  async #undo() {
    const { work, path, target } = this;
    const { name, draftWaits } = work.about;
    if (draftWaits) return work.confirm("dropFile", `/tasks drop ${name} "${target}"`, { path });
    await work.decide(`/undo ${name} "${target}"`);
    if (this.#isUndone) await work.judged();
  }

  async #loadDiff() {
    if (!this.element.open) return;
    const reading = this.work.read(this.target).catch((error) => error);
    if (!this.#diff.hasChildNodes()) {
      fill(this.#diff, h("span.spinner"));
      hold(this.work.body, reading); // The diff will push the buttons down.
    }
    const { changes, message } = await reading;
    if (!changes) return fill(this.#diff, h("p.warning", {}, message));
    // The lines that only repeat the file's name would fill a phone's screen.
    const diff = changes.diff
      .replace(/^diff --git .*\n((new|deleted) file mode 100644\n)?/, "")
      .replace(/^--- .*\n\+\+\+ .*\n(?=@@)/m, "");
    fill(this.#diff, diff ? verbatim(diff) : h("p.muted", {}, t("noDiff")));
  }
}
