// Messages wait here, across reloads, until the gateway has them. Their ids make a repeat harmless.
import { api } from "./api.js";
import { emit } from "./bus.js";
import { pause, randomId } from "./dom.js";
import { readList, writeList } from "./storage.js";

const KEY = "chat-outbox";
const UNSEEN = "button-";
const PRESS_MS = 25_000; // The server gives up on the orchestrator before that.
const headers = { Prefer: "respond-async" };
let sending = false;
let pressing;

/** Whether a message is a pressed button's command, which the feed leaves out. */
export const isUnseen = (requestId) => requestId.startsWith(UNSEEN);
export const buttonId = () => UNSEEN + randomId();
export const outbox = readList(KEY).filter(({ requestId }) => !isUnseen(String(requestId)));

/** Sends a button's command now, or fails. Were it to wait here, it would act long after the owner gave up. */
export function press(agentId, message) {
  const entry = { agentId, message, requestId: buttonId() };
  emit("pressed");
  return aheadOfMessages(api("POST", "/chat", entry, { headers, signal: AbortSignal.timeout(PRESS_MS) }));
}

/** A message typed after New Chat must not overtake it. */
export function aheadOfMessages(work) {
  pressing = Promise.allSettled([pressing, work]);
  return work;
}

export function post(agentId, message, files) {
  const entry = { agentId, message, files, requestId: randomId() };
  outbox.push(entry);
  writeList(KEY, [...readList(KEY), entry]); // Other tabs keep theirs there too.
  emit("posted", entry);
  flush();
}

export async function flush() {
  if (sending) return;
  sending = true;
  while (outbox.length > 0) {
    await pressing;
    try {
      const { seq } = await api("POST", "/chat", outbox[0], { headers });
      emit("stored", { requestId: outbox[0].requestId, seq });
    } catch (error) {
      if (error.passing) {
        await pause(1500);
        continue;
      }
      emit("refused", { ...outbox[0], cause: error.message });
    }
    const { requestId } = outbox.shift();
    const others = readList(KEY).filter((entry) => entry.requestId !== requestId);
    writeList(KEY, others);
  }
  sending = false;
}
