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

let changeCount = 0;
const changeObserver = new MutationObserver(() => changeCount++);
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
const AFTER_ACTION_MS = 1000; // a timer that is set later, once the page has settled, does not belong to the action
const MAX_TIMER_DEPTH = 2;
const timers = new Map();
let timerDepth = 0;
let lastActionAt = 0;
let hasSettled = false;
const isSoonAfterAction = () => !hasSettled || performance.now() - lastActionAt < AFTER_ACTION_MS;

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
const MAX_WAITS_FOR_REQUEST = 12; // each begins when the gate has nothing open
const POLL_REPEATS = 3;
const openRequests = new Set();
const requestedUrls = new Map(); // how often each, since the last action
function trackRequest(url, ended) {
  if (!isSoonAfterAction()) return;
  const key = String(url).replace(/\d{6,}/g, "");
  requestedUrls.set(key, (requestedUrls.get(key) ?? 0) + 1);
  if (requestedUrls.get(key) >= POLL_REPEATS) return;
  const request = { waits: 0 };
  const forget = () => openRequests.delete(request) && changeCount++;
  openRequests.add(request);
  ended.then(forget, forget);
}
const realFetch = window.fetch;
window.fetch = function (...parameters) {
  const response = realFetch.apply(window, parameters);
  trackRequest(parameters[0]?.url ?? parameters[0], response);
  return response;
};
const openedUrls = new WeakMap(); // by XMLHttpRequest
const { open: realOpen, send: realSend } = XMLHttpRequest.prototype;
XMLHttpRequest.prototype.open = function (...parameters) {
  openedUrls.set(this, parameters[1]);
  return realOpen.apply(this, parameters);
};
XMLHttpRequest.prototype.send = function (...parameters) {
  trackRequest(openedUrls.get(this), new Promise((resolve) => realAddListener.call(this, "loadend", resolve)));
  return realSend.apply(this, parameters);
};

// Call this before using a control, so that only its own timers and requests are tracked.
function beginAction() {
  openRequests.clear();
  timers.clear();
  requestedUrls.clear();
  hasSettled = false;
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

// Waiting is counted in ticks. A tick ends when the page has no work left, so on a busy machine it just takes longer.
const TICK_MS = 16;
const IDLE_TIMEOUT_MS = 120;
const MAX_TICKS = 25; // a page that never stops changing
const LONGEST_WAIT_MS = 2000; // a call that takes much longer is taken for a hung page
const realRequestFrame = window.requestAnimationFrame.bind(window);
const realPostTask = window.scheduler?.postTask?.bind(window.scheduler) ?? realSetTimeout;

// The page is idle while its modules are compiled, but has not started yet.
let hasRunScripts = document.readyState !== "loading";
realAddListener.call(window, "DOMContentLoaded", () => (hasRunScripts = true), true);

// Returns whether the page was idle by the end of the tick.
async function tick() {
  const frame = Promise.race([new Promise(realRequestFrame), pause(IDLE_TIMEOUT_MS)]);
  await Promise.all([pause(TICK_MS), frame]);
  // Not `requestIdleCallback`: Chromium may give an idle page no idle period for many seconds.
  const idle = new Promise((resolve) => realPostTask(() => resolve(true), { priority: "background" }));
  return Promise.race([idle, pause(IDLE_TIMEOUT_MS).then(() => false)]);
}

// Ends the transitions that are running, since a menu may show its content only after them.
function finishTransitions() {
  for (const animation of document.getAnimations()) {
    if (animation.playState === "running" && animation.effect?.getComputedTiming().endTime < Infinity) animation.finish();
  }
}

// Waits for `ticks` in a row with no change and no short timer due. Returns whether the page and its requests have loaded.
async function waitForQuiet(ticks, longestTimerMs) {
  const start = performance.now();
  for (let count = 0, quiet = 0; quiet < ticks && count < MAX_TICKS; count++) {
    if (performance.now() - start > LONGEST_WAIT_MS) return false;
    const changesBefore = changeCount;
    finishTransitions();
    const isIdle = await tick();
    const isDue = [...timers.values()].some((timer) => timer.delay > 0 && timer.delay <= longestTimerMs);
    quiet = isIdle && !isDue && changeCount === changesBefore ? quiet + 1 : 0;
  }
  for (const request of openRequests) if (++request.waits > MAX_WAITS_FOR_REQUEST) openRequests.delete(request);
  return (hasRunScripts || document.readyState === "complete") && !openRequests.size;
}

api.quiet = async (ticks) => {
  const isLoaded = await waitForQuiet(ticks, SHORT_TIMER_MS);
  hasSettled ||= isLoaded;
  return isLoaded;
};

// A short wait between two steps of one call, such as opening a select and picking an option.
const STEP_TIMER_MS = 100;
async function settleInPage(longestTimerMs = STEP_TIMER_MS) {
  for (let waits = 0; waits <= MAX_WAITS_FOR_REQUEST; waits++) {
    await askDriver("wait");
    if ((await waitForQuiet(1, longestTimerMs)) || !openRequests.size) return;
  }
}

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

// Skip WebGL's drawing. With no GPU, one graph or map can take every core, and nothing looks at its pixels.
for (const context of [window.WebGLRenderingContext, window.WebGL2RenderingContext]) {
  for (const name of Object.keys(context?.prototype ?? {}))
    if (/^(draw(Arrays|Elements|RangeElements)|clear$|clearBuffer|blitFramebuffer)/.test(name)) context.prototype[name] = () => {};
}
