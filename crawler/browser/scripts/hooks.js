// Tracks timers, requests and DOM changes, to tell when the page has settled. It runs before the page's own scripts.

const realSetTimeout = window.setTimeout.bind(window);
const realClearTimeout = window.clearTimeout.bind(window);
const pause = (ms) => new Promise((resolve) => realSetTimeout(resolve, ms));

// Work that an action defers until the page closes is treated like a long timer, so `runDeferred` runs it too.
onListenerAdded = (type, listener) => {
  if (!/^(pagehide|unload)$/.test(type) || !lastActionAt || typeof listener !== "function") return;
  const run = () => {
    timers.delete(listener);
    listener(new Event(type));
  };
  timers.set(listener, { delay: LONGEST_DEFERRAL_MS, run });
};

// A field that saves on blur would do so during the next action, and the gate would blame the wrong control.
let isFilling = false;
for (const type of ["blur", "focusout"]) {
  const suppressBlur = (event) => {
    const field = event.composedPath()[0];
    const isText = field instanceof Element && field.matches(TEXT_ENTRY) && !field.matches("[role=combobox]");
    if (isText && lastActionAt && !isFilling) event.stopImmediatePropagation();
  };
  realAddListener.call(window, type, suppressBlur, true);
}
const TEXT_ENTRY = "textarea, [contenteditable], input:not([type=checkbox], [type=radio], [type=submit], [type=button])";

let lastChange = 0;
const changeObserver = new MutationObserver(() => (lastChange = performance.now()));
const WATCHED_CHANGES = {
  childList: true,
  subtree: true,
  attributeFilter: ["hidden", "open", "disabled", "aria-expanded"],
};
changeObserver.observe(document, WATCHED_CHANGES);

const realAttachShadow = Element.prototype.attachShadow;
Element.prototype.attachShadow = function (options) {
  const root = realAttachShadow.call(this, { ...options, mode: "open" });
  changeObserver.observe(root, WATCHED_CHANGES);
  return root;
};

// Timers set since the last action. A longer chain of timers is a poll or an animation, and is not awaited.
const SHORT_TIMER_MS = 350;
const LONGEST_DEFERRAL_MS = 30000;
const AFTER_ACTION_MS = 1000; // a timer that is set later than this does not belong to the action
const MAX_TIMER_DEPTH = 2;
const timers = new Map();
let timerDepth = 0;
let lastActionAt = 0;
const isSoonAfterAction = () => performance.now() - lastActionAt < AFTER_ACTION_MS;

window.setTimeout = function (callback, delay, ...rest) {
  if (typeof callback !== "function") return realSetTimeout(callback, delay);
  const depth = timerDepth + 1;
  const run = () => {
    timers.delete(id);
    timerDepth = depth;
    try {
      callback.apply(window, rest);
    } finally {
      timerDepth = 0;
    }
  };
  const id = realSetTimeout(run, delay);
  if (depth <= MAX_TIMER_DEPTH && isSoonAfterAction()) timers.set(id, { delay: Number(delay) || 0, run });
  return id;
};
const realSetInterval = window.setInterval.bind(window);
window.setInterval = function (callback, delay, ...rest) {
  const id = realSetInterval(callback, delay, ...rest);
  if (typeof callback === "function" && isSoonAfterAction() && delay <= LONGEST_DEFERRAL_MS) {
    const run = () => {
      timers.delete(callback);
      callback.apply(window, rest);
    };
    timers.set(callback, { delay: LONGEST_DEFERRAL_MS, run });
  }
  return id;
};
window.clearTimeout = (id) => {
  timers.delete(id);
  realClearTimeout(id);
};

// On a busy machine a request may take a while to reach the gate, and its response to reach the page.
const REQUEST_WAIT_MS = 1500;
const openRequests = new Set();
function trackRequest(ended) {
  const request = { at: performance.now() };
  const forget = () => {
    if (openRequests.delete(request)) lastChange = performance.now();
  };
  if (request.at - lastActionAt < REQUEST_WAIT_MS) openRequests.add(request);
  ended.then(forget, forget);
}
const realFetch = window.fetch;
window.fetch = function (...parameters) {
  const response = realFetch.apply(window, parameters);
  trackRequest(response);
  return response;
};
const realSend = XMLHttpRequest.prototype.send;
XMLHttpRequest.prototype.send = function (...parameters) {
  trackRequest(new Promise((resolve) => realAddListener.call(this, "loadend", resolve)));
  return realSend.apply(this, parameters);
};

// Call this before using a control, so that only its own timers and requests are tracked.
function beginAction() {
  openRequests.clear();
  timers.clear();
  lastActionAt = performance.now();
}

// Runs the action's timers now, and returns how many there were.
// Debounced saves and "undo" delays would otherwise fire later, when nothing says which control caused them.
api.runDeferred = () => {
  const due = [...timers].filter(([, timer]) => timer.delay <= LONGEST_DEFERRAL_MS);
  for (const [id, timer] of due) {
    realClearTimeout(id);
    try {
      timer.run();
    } catch {}
  }
  return due.length;
};

// Waits until nothing has changed for `ms`, but not for ever. Returns whether the page and its requests have loaded.
const QUIET_POLL_MS = 20;
const QUIET_TIMEOUT_MS = 600;
api.quiet = async (ms) => {
  const start = performance.now();
  for (;;) {
    await pause(QUIET_POLL_MS);
    const now = performance.now();
    const isDue = [...timers.values()].some((timer) => timer.delay > 0 && timer.delay <= SHORT_TIMER_MS);
    if ((!isDue && now - Math.max(start, lastChange) >= ms) || now - start > QUIET_TIMEOUT_MS) break;
  }
  const isAwaiting = [...openRequests].some((request) => performance.now() - request.at < REQUEST_WAIT_MS);
  return document.readyState !== "loading" && !isAwaiting;
};

// The page may not open the print dialog, and only a popup may close itself.
window.print = () => {};
const realClose = window.close.bind(window);
window.close = () => window.opener && realClose();

// Skip animations. A duration of zero would fire no `transitionend`, which dialogs wait for.
const noMotion = new CSSStyleSheet();
noMotion.replaceSync(`*, ::before, ::after {
  animation-duration: 1ms !important; animation-delay: 0s !important; animation-iteration-count: 1 !important;
  transition-delay: 0s !important; scroll-behavior: auto !important; caret-color: transparent !important;
  backdrop-filter: none !important; }`);
document.adoptedStyleSheets = [...document.adoptedStyleSheets, noMotion];
