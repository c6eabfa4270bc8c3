// Refreshes a live page, and sends its search and its "Crawl now" without leaving it.
import { morph } from "./morph.js";
import { withRowsHeld } from "./rows.js";

const REFRESH_MS = 1000;
const HIDDEN_TAB_REFRESH_MS = 10000;
const TYPING_PAUSE_MS = 150;
const TIMEOUT_MS = 10000;
const REST_PER_WORK = 10; // a long list is refreshed less often, to spare the daemon and the browser

const main = document.querySelector("main[data-live]");
const search = document.getElementById("search");
let shownQuery = location.search;
let timer;
let latestRefresh = 0;

function refreshIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(refresh, delay, ++latestRefresh);
}

async function fetchMain() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  // The session has ended or the site is gone. Loading the page leads to the sign-in form or to the error.
  if (response.status === 401 || response.status === 404) location.reload();
  return new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main[data-live]");
}

async function refresh(number) {
  const started = performance.now();
  const fresh = await fetchMain().catch(() => null);
  if (number !== latestRefresh) return;
  document.getElementById("offline").hidden = Boolean(fresh);
  if (fresh) {
    if (shownQuery === location.search) withRowsHeld(fresh, () => morph(main, fresh));
    else morph(main, fresh);
    shownQuery = location.search;
  }
  const rest = Math.max(REFRESH_MS, REST_PER_WORK * (performance.now() - started));
  refreshIn(document.hidden ? HIDDEN_TAB_REFRESH_MS : Math.min(rest, HIDDEN_TAB_REFRESH_MS));
}

function applySearch() {
  const url = new URL(location.href);
  url.search = new URLSearchParams([...new FormData(search)].filter(([, value]) => value));
  history.replaceState(null, "", url);
  refreshIn(TYPING_PAUSE_MS);
}

async function requestCrawl(form) {
  if (form.querySelector("[aria-disabled]")) return;
  const response = await fetch(form.action, { method: "POST", redirect: "manual" }).catch(() => null);
  // A refusal is sent again the ordinary way, so that its page is shown.
  if (response?.status >= 400 && response.status !== 401) form.submit();
  else refreshIn(0);
}

if (main) {
  refreshIn(REFRESH_MS);
  search?.addEventListener("input", applySearch);
  document.addEventListener("visibilitychange", () => document.hidden || refreshIn(0));
  main.addEventListener("submit", (event) => {
    if (!event.target.matches("#search, .crawl")) return;
    event.preventDefault();
    if (event.target !== search) requestCrawl(event.target);
  });
}
