// What an empty chat shows.
import { emit } from "./bus.js";
import { focusComposer, setText } from "./composer.js";
import { avatar, h, t } from "./dom.js";
import { agentById, allAgents, MAIN, MORGAN, pinOf } from "./library.js";

const MAX_CHIPS = 4;

function greeting(agent) {
  if (agent.id === MORGAN) return t("greetMorgan");
  if (agent.id !== MAIN) return agent.name;
  return t(
    ["greetNight", "greetMorning", "greetAfternoon", "greetEvening"][Math.floor(new Date().getHours() / 6)],
  );
}

function animated(text) {
  return text.split(/(?<= )/).map((word, index) => {
    const element = h("span", {}, word);
    element.style.setProperty("--order", index);
    return element;
  });
}

function chips(current) {
  const rank = (agent) =>
    (agent.id === MAIN ? 4 : 0) +
    (agent.id === current.id ? 3 : 0) +
    Boolean(pinOf(agent.id)) +
    Boolean(agent.forged);
  const agents = allAgents().filter((agent) => agent.id !== MORGAN);
  const shown = new Set(agents.toSorted((first, second) => rank(second) - rank(first)).slice(0, MAX_CHIPS));
  const chip = (selector, agentId, ...content) => {
    const onclick = () => emit("open-agent", { agentId, afresh: agentId === MORGAN });
    return h(
      `button.chip${selector}`,
      { type: "button", "aria-pressed": String(agentId === current.id), onclick },
      ...content,
    );
  };
  return [
    agents
      .filter((agent) => shown.has(agent))
      .map((agent) => chip("", agent.id, avatar(agent.icon), h("span", {}, agent.name))),
    chip(".create", MORGAN, t("createNewChip")),
  ];
}

function promptCards(agent) {
  const family = { [MAIN]: "main", [MORGAN]: "morgan" }[agent.id] ?? "other";
  return t(`prompts_${family}`)
    .split("\n")
    .map((line) => {
      const [title, prompt] = line.split(" | ");
      const onclick = () => {
        setText(prompt);
        focusComposer();
      };
      return h("button.prompt-card", { type: "button", onclick }, h("b", {}, title), h("span", {}, prompt));
    });
}

export function hero(agentId) {
  const agent = agentById(agentId);
  return h(
    "section.hero",
    {},
    avatar(agent.icon),
    h("h2.greeting", {}, animated(greeting(agent))),
    h("p.hero-about", {}, agentId === MAIN ? t("heroMain") : agent.summary),
    h("div.chips", { role: "group", "aria-label": t("agents") }, chips(agent)),
    h("div.prompt-cards", {}, promptCards(agent)),
  );
}
