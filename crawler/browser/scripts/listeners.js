// Records which mouse events each element listens for. It runs before the page's own scripts.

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
const listenedEvents = new WeakMap(); // the event types, by element
const confirmListenerSources = new WeakMap(); // by target, the source of its click listeners that mention "confirm"
let onListenerAdded = () => {}; // `hooks.js` sets it

const realAddListener = EventTarget.prototype.addEventListener;
EventTarget.prototype.addEventListener = function (type, ...rest) {
  const target = this ?? window;
  const [listener] = rest;
  if (this instanceof Element && WATCHED_EVENTS.has(type)) {
    listenedEvents.set(this, (listenedEvents.get(this) ?? new Set()).add(type));
  }
  if (type === "click" && typeof listener === "function" && /confirm/i.test(listener)) {
    confirmListenerSources.set(target, `${confirmListenerSources.get(target) ?? ""} ${listener}`);
  }
  onListenerAdded(type, listener);
  return realAddListener.call(target, type, ...rest);
};
