// The tasks and changes of every chat, for the morning after.
import { api } from "./api.js";
import { guarded, openDialog } from "./dialogs.js";
import { fill, h, t } from "./dom.js";
import { hold } from "./hold.js";
import { Work } from "./review_work.js";

const EVERY_MS = 4000;

/** A list that keeps each row, with whatever is unfolded in it, while the server names it or it is open. */
function section(name, onDecision) {
  const list = h("div.works", {}, h("p.muted.waiting", {}, h("span.spinner"), t("working")));
  const problem = h("p.warning", { hidden: true });
  let rows = new Map();
  let asked = 0;

  function show(work) {
    const keyed = work.map((each) => [`${each.chat} ${each.checkpointId}`, each]);
    const named = new Map(
      keyed.map(([key, each]) => [key, (rows.get(key) ?? new Work(onDecision)).show(each)]),
    );
    const inUse = [...rows].filter(
      ([key, row]) => !named.has(key) && row.element.open && !row.about.isUnfinished,
    );
    rows = new Map([...inUse, ...named]);
    const wanted = [...rows.values()].map((row) => row.element);
    if (wanted.length === 0) return fill(list, h("p.muted", {}, t(`no_${name}`)));
    if (wanted.length === list.children.length && wanted.every((row, at) => row === list.children[at]))
      return;
    if (list.querySelector(".work[open]")) hold(list); // Another row's buttons may come under the finger.
    fill(list, wanted);
  }

  async function load() {
    const number = ++asked;
    const { work, message } = await api("GET", `/review/${name}`).catch((error) => error);
    if (number < asked) return;
    fill(problem, message).hidden = Boolean(work);
    if (work) show(work);
  }
  return { element: h(`section.${name}`, {}, h("h3", {}, t(`review_${name}`)), problem, list), load };
}

export function openReview() {
  if (document.querySelector("dialog.review")) return;
  const loadAll = () => Promise.all([tasks.load(), changes.load()]);
  const tasks = section("tasks", loadAll);
  const changes = section("changes", loadAll);
  const dialog = openDialog(".modal.wide.review", t("review"), tasks.element, changes.element);
  const timer = setInterval(
    guarded(() => document.hidden || tasks.load()),
    EVERY_MS,
  );
  dialog.addEventListener("close", () => clearInterval(timer));
  loadAll();
}
