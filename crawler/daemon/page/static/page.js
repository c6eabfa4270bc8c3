// Refreshes a live page. Only the nodes that changed are replaced, so the focus, the selection and clicks survive.
const FIRST_REFRESH_MS = 500;
const REFRESH_MS = 1000;
const HIDDEN_TAB_REFRESH_MS = 10000;
const TIMEOUT_MS = 10000;

const main = document.querySelector("main[data-live]");

function update(current, fresh) {
  if (current.isEqualNode(fresh)) return;
  const isSameTag = current.cloneNode().isEqualNode(fresh.cloneNode());
  if (!isSameTag || current.childNodes.length !== fresh.childNodes.length) return current.replaceWith(fresh);
  const children = [...fresh.childNodes];
  [...current.childNodes].forEach((child, index) => update(child, children[index]));
}

async function refresh() {
  let isOnline = true;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.status === 401 || response.status === 404) return location.assign("/");
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
    update(document.querySelector("main"), fresh);
  } catch {
    isOnline = false;
  }
  document.getElementById("offline").hidden = isOnline;
  setTimeout(refresh, document.hidden ? HIDDEN_TAB_REFRESH_MS : REFRESH_MS);
}

if (main) setTimeout(refresh, FIRST_REFRESH_MS);
