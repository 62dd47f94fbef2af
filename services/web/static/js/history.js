// Each agent's session and messages in localStorage: taken in once, then kept as a copy.
import { api } from "./api.js";
import { readList, readText, writeList, writeText } from "./storage.js";

const OURS = "gateway-"; // Starts the id of each message that came from the server's log.
const COPIED_MESSAGES = 200;
const sessionKey = (agentId) => `chat-session-${agentId}`;
const messagesKey = (agentId) => `chat-messages-${agentId}`;

function foundMessages(agentId) {
  return readList(messagesKey(agentId))
    .filter(({ id, role, content }) => role && typeof content === "string" && !String(id).startsWith(OURS))
    .map(({ id, role, content, timestamp }, index) => ({
      id: String(id ?? index),
      role: ["user", "assistant"].includes(role) ? role : "marker",
      content,
      timestamp: String(timestamp ?? ""),
    }));
}

export async function openSession(agentId, earlierThan) {
  const sessionId = readText(sessionKey(agentId)).match(/^"?([\p{L}\w.:@-]{1,160})"?$/u)?.[1];
  const session = await api("POST", "/sessions", {
    agentId,
    sessionId,
    earlierThan,
    messages: foundMessages(agentId),
  });
  writeText(sessionKey(agentId), session.sessionId);
  return session;
}

/** Hands the server the histories that only this browser has, without waiting for each to be opened. */
export function takeInHistories(agentIds) {
  const found = agentIds.filter((id) => foundMessages(id).length > 0);
  return Promise.allSettled(found.map((id) => openSession(id)));
}

export function loggedMessage(event, role, content) {
  return { id: `${OURS}${event.seq}`, role, content, timestamp: new Date(event.time).toISOString() };
}

export const copyMessages = (agentId, messages) =>
  writeList(messagesKey(agentId), messages.slice(-COPIED_MESSAGES));

export function forgetHistory(agentId) {
  writeText(sessionKey(agentId), "");
  writeText(messagesKey(agentId), "");
}
