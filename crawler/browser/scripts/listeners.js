// Runs before the page's own scripts, and notes what listens to each element.

const WATCHED_EVENTS = new Set([
  "click",
  "mousedown",
  "mouseup",
  "pointerdown",
  "dblclick",
  "contextmenu",
  "mouseenter",
  "mouseover",
]);
const listeners = new WeakMap();
const confirming = new WeakMap(); // the source of each click listener that asks to confirm
let onListen = () => {};

const realAddListener = EventTarget.prototype.addEventListener;
EventTarget.prototype.addEventListener = function (type, ...rest) {
  if (this instanceof Element && WATCHED_EVENTS.has(type)) {
    listeners.set(this, (listeners.get(this) ?? new Set()).add(type));
  }
  if (type === "click" && typeof rest[0] === "function" && /confirm/i.test(rest[0])) {
    confirming.set(this ?? window, `${confirming.get(this ?? window) ?? ""} ${rest[0]}`);
  }
  onListen(type, rest[0]);
  return realAddListener.call(this ?? window, type, ...rest);
};
