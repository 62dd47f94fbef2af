// New Chat. It asks first if that would end something.
import { api } from "./api.js";
import { ask, guarded } from "./dialogs.js";
import { h, t } from "./dom.js";
import { aheadOfMessages, press } from "./outbox.js";

async function resetOrAsk(agentId) {
  const reset = () => press(agentId, "/reset");
  const { isEmpty, isWorking, waiting, background } = await api("GET", `/at-stake?agentId=${agentId}`);
  const losses = [
    isWorking && t("endsTurn"),
    waiting > 0 && t("endsQuestions", { count: waiting }),
    ...background.map((command) => [t("endsCommand"), h("code", {}, command)]),
  ].filter(Boolean);
  if (losses.length === 0) return isEmpty || reset();
  const items = losses.map((loss) => h("li", {}, loss));
  const content = [h("p", {}, t("newChatEnds")), h("ul.losses", {}, items)];
  ask({ title: t("newChatTitle"), content, confirm: t("endIt"), style: "danger", action: reset });
}

export const startOver = guarded((agentId) => aheadOfMessages(resetOrAsk(agentId)));
