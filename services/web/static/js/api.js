import { t } from "./dom.js";

const SILENCE_MS = 50_000; // The server sends a heartbeat every 20 seconds.

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    /** Whether the same request may succeed later. */
    this.passing = status === 0 || status === 503 || status === 504;
  }
}

// Text cut in the middle of an emoji is not valid Unicode, and the server would refuse all of it.
const wellFormed = (_, value) => value?.toWellFormed?.() ?? value;

export async function api(method, path, body, { headers, signal } = {}) {
  const raw = body === undefined || body instanceof Blob;
  let response;
  let answer;
  try {
    response = await fetch(`/api${path}`, {
      method,
      body: raw ? body : JSON.stringify(body, wellFormed),
      headers,
      signal,
    });
    answer = await response.json();
  } catch {
    throw new ApiError(t("unreachable"), 0);
  }
  if (response.status === 401) location.reload();
  if (!response.ok) throw new ApiError(answer.error, response.status);
  return answer;
}

/** Follows an event stream until `signal` aborts. `path()` is asked anew on each connection. */
export function follow(path, { onFrame, onDrop, signal }) {
  let source;
  let timer;
  let failures = 0;

  function reconnectIn(milliseconds) {
    clearTimeout(timer);
    timer = setTimeout(connect, milliseconds);
  }

  function connect() {
    source?.close();
    source = new EventSource(`/api${path()}`);
    source.onmessage = ({ data }) => {
      failures = 0;
      reconnectIn(SILENCE_MS);
      onFrame(JSON.parse(data));
    };
    source.onerror = () => {
      // A stream cannot tell why it was refused; a plain request notices being signed out.
      if (source.readyState === EventSource.CLOSED) api("GET", "/model").catch(() => {});
      source.close();
      reconnectIn(Math.min(250 * 2 ** failures++, 5000));
      onDrop?.();
    };
    reconnectIn(SILENCE_MS);
  }

  // A phone that slept holds a connection that looks open and is dead.
  document.addEventListener("visibilitychange", () => document.hidden || connect(), { signal });
  addEventListener("online", connect, { signal });
  signal.addEventListener("abort", () => {
    source.close();
    clearTimeout(timer);
  });
  connect();
}
