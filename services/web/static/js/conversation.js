// One agent's chat while it is on screen: its session, its stream and its feed.
import { api, follow } from "./api.js";
import { emit, on } from "./bus.js";
import { toast } from "./dialogs.js";
import { pause, randomId } from "./dom.js";
import { Feed } from "./feed.js";
import { copyMessages, openSession } from "./history.js";
import { markdown } from "./markdown.js";
import { isUnseen, outbox, press } from "./outbox.js";
import { refreshWaiting } from "./waiting.js";

export class Conversation {
  #closing = new AbortController();
  #notes = [];
  #seq = 0;
  #lastWasTyped = false;
  #showsEarlier = false;
  #stored = new Map(); // The positions in the log of messages that are still drawn as unsent.
  #seenSeq = -1;
  /** The position in the log at which the feed begins. */
  start = 0;
  state = "idle";
  connected = true;

  constructor(agentId, onChange) {
    const { signal } = this.#closing;
    Object.assign(this, { agentId, onChange });
    this.feed = new Feed({ agentId, signal, press: (command) => this.command(command) });
    const addPending = (entry) => {
      if (entry.agentId === agentId) this.feed.addPending(entry);
    };
    outbox.forEach(addPending);
    on("posted", addPending, signal);
    on("refused", ({ requestId }) => this.feed.dropPending(requestId), signal);
    const stored = ({ requestId, seq }) => {
      this.#stored.set(requestId, seq);
      this.#dropPassed();
    };
    on("stored", stored, signal);
    document.addEventListener("visibilitychange", () => this.#markSeen(), { signal });
  }

  async command(text) {
    if (text === "/web tasks") return emit("review"); // This browser needs no link to sign in.
    await press(this.agentId, text).catch((error) => toast(error.message, "error"));
  }

  async open(earlierThan) {
    const { signal } = this.#closing;
    const session = await this.#reach(earlierThan);
    if (signal.aborted) return;
    this.sessionId = session.sessionId;
    this.start = this.#seq = session.start;
    this.#notes = session.notes;
    this.#showsEarlier = earlierThan !== undefined;
    for (const event of session.resumed) this.feed.addEvent(event);
    this.#dropPassed();
    this.#showNotes();
    follow(() => `/events?${new URLSearchParams({ session: this.sessionId, after: this.#seq })}`, {
      onFrame: (frame) => this.#receive(frame),
      onDrop: () => this.#setConnected(false),
      isAtRest: () => this.feed.caughtUp && this.state === "idle" && !this.feed.awaitsAnswer,
      signal,
    });
  }

  async #reach(earlierThan) {
    while (!this.#closing.signal.aborted) {
      try {
        return await openSession(this.agentId, earlierThan);
      } catch (error) {
        if (!error.passing) throw error;
        this.#setConnected(false);
        await pause(1500);
      }
    }
  }

  close() {
    this.#closing.abort();
  }

  async addMarker(content) {
    const note = { id: randomId(), role: "marker", content, timestamp: new Date().toISOString() };
    this.#notes.push(await api("POST", "/markers", { sessionId: this.sessionId, note }));
    this.#showNotes();
    this.onChange();
  }

  /** A command that starts a conversation lies before the feed's beginning, so no event will replace it. */
  #dropPassed() {
    for (const [requestId, seq] of this.#stored) if (seq <= this.start) this.feed.dropPending(requestId);
    this.onChange();
  }

  #markSeen() {
    if (document.hidden || !this.feed.caughtUp || this.#seenSeq === this.#seq) return;
    this.#seenSeq = this.#seq;
    api("PUT", "/seen", { sessionId: this.sessionId, seq: this.#seq }).then(refreshWaiting, () => {});
  }

  #showNotes() {
    while (this.#notes[0]?.after_seq <= this.#seq) this.feed.addNote(this.#notes.shift());
  }

  #setConnected(connected) {
    this.connected = connected;
    this.onChange();
  }

  #startOver(display) {
    // The reply to a typed /newsession names the folder. New Chat needs no reply.
    if (display && this.#lastWasTyped) toast(markdown(display.body).textContent);
    emit("open-agent", { agentId: this.agentId });
  }

  #receive({ event, live, progress }) {
    if (live) this.feed.showLive(live);
    if (progress) {
      this.state = progress.state;
      this.feed.showProgress(progress);
    }
    if (event) {
      if (event.message) this.#lastWasTyped = !isUnseen(event.message.requestId);
      if (event.reset && (this.feed.caughtUp || !this.#showsEarlier)) return this.#startOver(event.display);
      this.#seq = event.seq;
      this.feed.addEvent(event);
      this.#showNotes();
      if (event.display && this.feed.caughtUp) emit("shown", event);
    }
    if (event?.display || (progress && this.#seenSeq < 0)) this.#markSeen();
    if (this.feed.caughtUp && (progress || event?.message || event?.display))
      copyMessages(this.agentId, this.feed.messages);
    if (this.feed.caughtUp) this.#setConnected(true);
  }
}
