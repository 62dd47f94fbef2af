// Messages wait here, across reloads, until the gateway has them. Their ids make a repeat harmless.
import { api } from "./api.js";
import { emit } from "./bus.js";
import { pause, randomId } from "./dom.js";
import { readList, writeList } from "./storage.js";

const KEY = "chat-outbox";
const UNSEEN = "button-";
export const outbox = readList(KEY);
let sending = false;

/** Whether a message is a pressed button's command, which the feed leaves out. */
export const isUnseen = (requestId) => requestId.startsWith(UNSEEN);

export function post(agentId, message, { files = [], unseen = false } = {}) {
  const entry = { agentId, message, files, requestId: (unseen ? UNSEEN : "") + randomId() };
  outbox.push(entry);
  writeList(KEY, [...readList(KEY), entry]); // Other tabs keep theirs there too.
  emit("posted", entry);
  flush();
}

export async function flush() {
  if (sending) return;
  sending = true;
  while (outbox.length > 0) {
    try {
      await api("POST", "/chat", outbox[0], { headers: { Prefer: "respond-async" } });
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
