// Lets parts of the page ask for things without importing each other.
const bus = new EventTarget();

export const emit = (name, detail) => bus.dispatchEvent(new CustomEvent(name, { detail }));
export const on = (name, handler, signal) =>
  bus.addEventListener(name, (event) => handler(event.detail), { signal });
