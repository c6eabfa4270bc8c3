// Keeps a live page current. Only what differs is replaced, so focus, selection and a pressed button survive.
const main = document.querySelector("main[data-live]");

function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  const isSameFrame = shown.cloneNode().isEqualNode(fresh.cloneNode());
  if (!isSameFrame || shown.childNodes.length !== fresh.childNodes.length) return shown.replaceWith(fresh);
  const children = [...fresh.childNodes];
  [...shown.childNodes].forEach((child, index) => update(child, children[index]));
}

async function refresh() {
  let isOnline = true;
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
    if (reply.status === 401 || reply.status === 404) return location.assign("/");
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main");
    update(document.querySelector("main"), fresh);
  } catch {
    isOnline = false;
  }
  document.getElementById("offline").hidden = isOnline;
  setTimeout(refresh, document.hidden ? 10000 : 1000);
}

if (main) setTimeout(refresh, 500);
