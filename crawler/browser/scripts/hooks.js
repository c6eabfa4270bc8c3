// Runs before the page's own scripts: notes timers, requests and DOM changes, so that we can tell when the page
// has settled.

const realSetTimeout = window.setTimeout.bind(window);
const realClearTimeout = window.clearTimeout.bind(window);
const pause = (ms) => new Promise((resolve) => realSetTimeout(resolve, ms));

// Work put off until the page closes is as deferred as a timer's.
onListen = (type, listener) => {
  if (/^(pagehide|unload)$/.test(type) && actedAt && typeof listener === "function")
    timers.set(listener, {
      delay: LONGEST_DEFERRAL_MS,
      run: () => (timers.delete(listener), listener(new Event(type))),
    });
};

// A field that saves on blur would do so during the next action, and pass on that one's account.
let isFilling = false;
for (const type of ["blur", "focusout"]) {
  const muffle = (event) => {
    const field = event.composedPath()[0];
    const isText = field instanceof Element && field.matches(TEXT_ENTRY) && !field.matches("[role=combobox]");
    if (isText && actedAt && !isFilling) event.stopImmediatePropagation();
  };
  realAddListener.call(window, type, muffle, true);
}
const TEXT_ENTRY = "textarea, [contenteditable], input:not([type=checkbox], [type=radio], [type=submit], [type=button])";

let lastChange = 0;
const changes = new MutationObserver(() => (lastChange = performance.now()));
const WATCHED_CHANGES = {
  childList: true,
  subtree: true,
  attributeFilter: ["hidden", "open", "disabled", "aria-expanded"],
};
changes.observe(document, WATCHED_CHANGES);

const realAttachShadow = Element.prototype.attachShadow;
Element.prototype.attachShadow = function (options) {
  const root = realAttachShadow.call(this, { ...options, mode: "open" });
  changes.observe(root, WATCHED_CHANGES);
  return root;
};

// Timers set since the last action. One set by another timer is a poll or an animation, and is not awaited.
const SHORT_TIMER_MS = 350;
const LONGEST_DEFERRAL_MS = 30000;
const timers = new Map();
let timerDepth = 0;
let actedAt = 0;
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
  if (depth <= 2 && performance.now() - actedAt < 1000) timers.set(id, { delay: Number(delay) || 0, run });
  return id;
};
const realSetInterval = window.setInterval.bind(window);
window.setInterval = function (callback, delay, ...rest) {
  const id = realSetInterval(callback, delay, ...rest);
  if (typeof callback === "function" && performance.now() - actedAt < 1000 && delay <= LONGEST_DEFERRAL_MS) {
    const run = () => (timers.delete(callback), callback.apply(window, rest));
    timers.set(callback, { delay: LONGEST_DEFERRAL_MS, run });
  }
  return id;
};
window.clearTimeout = (id) => {
  timers.delete(id);
  realClearTimeout(id);
};

// On a busy machine a request may take a while to reach the gate, and its reply to reach the page.
const YOUNG_REQUEST_MS = 1500;
const requests = new Set();
function track(ended) {
  const request = { at: performance.now() };
  const forget = () => requests.delete(request) && (lastChange = performance.now());
  if (request.at - actedAt < YOUNG_REQUEST_MS) requests.add(request);
  ended.then(forget, forget);
}
const realFetch = window.fetch;
window.fetch = function (...parameters) {
  const reply = realFetch.apply(window, parameters);
  track(reply);
  return reply;
};
const realSend = XMLHttpRequest.prototype.send;
XMLHttpRequest.prototype.send = function (...parameters) {
  track(new Promise((resolve) => realAddListener.call(this, "loadend", resolve)));
  return realSend.apply(this, parameters);
};

function beginAction() {
  requests.clear();
  timers.clear();
  actedAt = performance.now();
}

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

// Resolves once nothing has changed for `ms`. A page that never rests is given up on.
api.quiet = async (ms) => {
  const start = performance.now();
  for (;;) {
    await pause(20);
    const now = performance.now();
    const isDue = [...timers.values()].some((timer) => timer.delay > 0 && timer.delay <= SHORT_TIMER_MS);
    if ((!isDue && now - Math.max(start, lastChange) >= ms) || now - start > 600) break;
  }
  const isAwaiting = [...requests].some((request) => performance.now() - request.at < YOUNG_REQUEST_MS);
  return document.readyState !== "loading" && !isAwaiting;
};

window.print = () => {};
window.close = (
  (close) => () =>
    window.opener && close()
)(window.close.bind(window));
// A duration of zero would fire no `transitionend`, which dialogs wait for.
const noMotion = new CSSStyleSheet();
noMotion.replaceSync(`*, ::before, ::after {
  animation-duration: 1ms !important; animation-delay: 0s !important; animation-iteration-count: 1 !important;
  transition-delay: 0s !important; scroll-behavior: auto !important; caret-color: transparent !important;
  backdrop-filter: none !important; }`);
document.adoptedStyleSheets = [...document.adoptedStyleSheets, noMotion];
