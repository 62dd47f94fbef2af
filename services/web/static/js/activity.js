// A run of tool calls and thoughts, folded into one line.
import { fill, fold, h, icon, t } from "./dom.js";
import { verbatim } from "./markdown.js";

const OUTCOME_ICONS = { ok: "check", deferred: "stop" };

function lineCounts(diff) {
  const count = (pattern) => diff.match(pattern)?.length ?? 0;
  return [
    h("small.plus", {}, `+${count(/^\+(?!\+\+ )/gm)}`),
    h("small.minus", {}, `−${count(/^-(?!-- )/gm)}`),
  ];
}

export class Activity {
  #title = h("span.activity-title");
  #steps = h("div.steps");
  #calls = 0;
  #failures = [];
  #failureMark = h("small.failures");
  element = fold(".activity", [this.#title, this.#failureMark], this.#steps);

  addThought(text) {
    this.#steps.append(fold(".step", h("span", {}, t("thoughts")), h("p.thought", {}, text)));
    if (this.#calls === 0) fill(this.#title, t("thoughts"));
  }

  /** Returns a function that takes the call's result. */
  addCall(summary, agent) {
    const state = h("span.state", {}, h("span.spinner"));
    const row = fold(".step", [agent && h("small.agent", {}, agent), h("code", {}, summary), state]);
    this.#steps.append(row);
    this.#calls += 1;
    this.#markFailures();
    fill(
      this.#title,
      h("code", {}, summary),
      this.#calls > 1 && h("small", {}, t("moreCalls", { count: this.#calls - 1 })),
    );
    return ({ output, diff, exitCode, ...result }) => {
      const outcome = exitCode ? "error" : result.outcome;
      const failed = outcome !== "ok" && h("small", {}, t(`outcome_${outcome}`));
      if (failed && outcome !== "deferred") this.#failures.push(outcome);
      this.#markFailures();
      fill(state, diff && lineCounts(diff), failed, icon(OUTCOME_ICONS[outcome] ?? "close"));
      state.dataset.outcome = outcome;
      // Built on first opening: a night's log holds megabytes that nobody unfolds.
      row.addEventListener("toggle", () => row.append(verbatim(diff || output)), { once: true });
    };
  }

  #markFailures() {
    const count = this.#failures.length;
    if (count === 0) return;
    const label = this.#calls > 1 ? t("failedCalls", { count }) : t(`outcome_${this.#failures[0]}`);
    fill(this.#failureMark, icon("close"), label);
  }
}
