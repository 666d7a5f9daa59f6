const SLIP = 5; // CSS pixels that a tap may move

/**
 * Turns the pointers on an element into calls of `on`:
 * hover(event) and leave(); tap(event); drag(first, previous, latest); pinch(factor, previousMiddle, middle).
 */
export function listenToPointers(element, on) {
  const held = new Map();
  let moved = false;

  const apart = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
  const middle = (one, other) => ({
    clientX: (one.clientX + other.clientX) / 2,
    clientY: (one.clientY + other.clientY) / 2,
  });

  element.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    held.set(event.pointerId, { first: event, latest: event });
    moved = held.size > 1;
  });
  element.addEventListener("pointermove", (event) => {
    const pointer = held.get(event.pointerId);
    if (!pointer) return on.hover?.(event);
    moved ||= apart(pointer.first, event) > SLIP;
    if (!moved) return;
    const previous = pointer.latest;
    const other = [...held.values()].find((one) => one !== pointer)?.latest;
    pointer.latest = event;
    if (other) on.pinch?.(apart(event, other) / apart(previous, other), middle(previous, other), middle(event, other));
    else on.drag?.(pointer.first, previous, event);
  });
  element.addEventListener("pointerup", (event) => {
    if (held.delete(event.pointerId) && !moved) on.tap?.(event);
  });
  element.addEventListener("pointercancel", (event) => held.delete(event.pointerId));
  element.addEventListener("pointerleave", () => on.leave?.());
}

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const WITH_SHIFT = 10;

/** `arrow` gets a move [right, down], and `others` has a function for each other key. */
export function listenToKeys(element, arrow, others = {}) {
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in ARROWS || event.key in others)) return;
    event.preventDefault();
    if (event.key in others) others[event.key]();
    else arrow(ARROWS[event.key].map((way) => way * (event.shiftKey ? WITH_SHIFT : 1)));
  });
}
