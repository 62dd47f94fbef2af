// Reorders a list's items: by dragging (a mouse anywhere, a finger on `.handle`) or by the arrow keys.
const EDGE_PIXELS = 56;

/** Moves a neighbour rather than the item, which so keeps its focus and its pointer. */
function step(item, up) {
  const neighbour = up ? item.previousElementSibling : item.nextElementSibling;
  if (!neighbour) return false;
  const before = neighbour.offsetTop;
  if (up) item.after(neighbour);
  else item.before(neighbour);
  neighbour.animate(
    { translate: [`0 ${before - neighbour.offsetTop}px`, "0 0"] },
    { duration: 160, easing: "ease-out" },
  );
  return true;
}

function drag(list, item, start, onMoved) {
  const position = () => [...list.children].indexOf(item);
  const inList = (event) => event.clientY - list.getBoundingClientRect().top + list.scrollTop;
  const [origin, grip] = [position(), inList(start) - item.offsetTop];
  const dragging = new AbortController();

  function move(event) {
    const { top, bottom } = list.getBoundingClientRect();
    if (event.clientY < top + EDGE_PIXELS) list.scrollTop -= 12;
    if (event.clientY > bottom - EDGE_PIXELS) list.scrollTop += 12;
    const wanted = Math.min(
      inList(event) - grip,
      list.lastElementChild.offsetTop + list.lastElementChild.offsetHeight,
    );
    const middle = (other) => other.offsetTop + other.offsetHeight / 2;
    while (item.previousElementSibling && wanted < middle(item.previousElementSibling)) step(item, true);
    while (item.nextElementSibling && wanted + item.offsetHeight > middle(item.nextElementSibling) + 1)
      step(item, false);
    item.classList.add("dragged");
    item.style.translate = `0 ${wanted - item.offsetTop}px`;
  }

  function drop() {
    dragging.abort();
    item.classList.remove("dragged");
    item.style.translate = "";
    if (position() !== origin) onMoved(item);
  }

  item.setPointerCapture(start.pointerId);
  item.addEventListener("pointermove", move, { signal: dragging.signal });
  item.addEventListener("lostpointercapture", (event) => event.target === item && drop(), {
    signal: dragging.signal,
  });
}

export function makeSortable(list, onMoved) {
  const itemOf = (event) => [...list.children].find((item) => item.contains(event.target));
  list.addEventListener("pointerdown", (event) => {
    const grabs =
      event.target.closest(".handle") || (event.pointerType === "mouse" && !event.target.closest("button"));
    if (event.button === 0 && grabs && itemOf(event)) drag(list, itemOf(event), event, onMoved);
  });
  list.addEventListener("keydown", (event) => {
    if (!event.target.closest(".handle") || !["ArrowUp", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    const item = itemOf(event);
    if (step(item, event.key === "ArrowUp")) onMoved(item);
    item.scrollIntoView({ block: "nearest" });
  });
}
