// Uses the controls that a scan found, closes dialogs, and moves between routes.

const CLOSE_LABEL =
  /^(close|cancel|dismiss|skip|not now|(\w+ ){0,2}later|no thanks|decline|reject all|×|✕|x|닫기|취소|나중에)( dialog| modal)?$/i;
const MAX_DISMISSED_OVERLAYS = 4;
const ROUTER_TIMEOUT_MS = 4000;
const STARTED_TEXT_LENGTH = 40;

// The element of a control. If the page has redrawn it since the last scan, the page is scanned again.
function locate(locator, excluded) {
  const element = scannedControls.get(locator);
  if (element?.isConnected && isReachable(element)) return element;
  api.scan(excluded);
  return scannedControls.get(locator);
}

// Uses a control in the way that `kind` names. Returns whether the control was found.
api.act = async (locator, kind, excluded) => {
  const element = kind === "scroll" ? scrollables()[0] : locate(locator, excluded);
  if (!element) return false;
  beginAction();
  if (kind === "scroll") {
    scrollables().forEach(scrollToEnd);
  } else if (kind === "search") {
    setValue(element, markerFor(element));
    pressKey(element, "Enter");
    if (element.form && !formAround(element)?.isWriting && element.form.getAttribute("action") !== null)
      element.form.requestSubmit();
  } else if (kind === "clear") {
    setValue(element, "");
    pressKey(element, "Enter");
  } else if (kind === "choose") {
    const other = [...element.options].find((option) => !option.selected && !option.disabled && option.value);
    if (other) setValue(element, other.value);
  } else if (kind === "context") {
    const row = element.matches(ROW) ? element : (element.querySelector(ROW) ?? element);
    await click(row);
    const rightClick = ["pointerdown", "mousedown", "contextmenu", "pointerup", "mouseup"];
    fireMouseEvents(clickTarget(row), rightClick, { button: 2 });
  } else if (kind === "double") {
    await click(element);
    fireMouseEvents(clickTarget(element), ["dblclick"], { detail: 2 });
  } else {
    // The browser's own validation would stop a request that the gate is going to hold anyway.
    if (kind === "submit" && element.form) element.form.noValidate = true;
    await watchedClick(element);
  }
  return true;
};

let ignoredButton = null; // the last one that was clicked, as long as nothing on the page has changed since
const effectObserver = new MutationObserver(() => {
  ignoredButton = null;
  effectObserver.disconnect();
});

async function watchedClick(element) {
  ignoredButton = element.matches(BUTTON) && !isDisabled(element) ? element : null;
  effectObserver.observe(element.getRootNode(), { subtree: true, childList: true, attributes: true, characterData: true });
  await click(element);
}

// Clicks a button again with the real mouse, if the scripted click changed nothing. Returns whether it did.
api.repeatIgnoredClick = async (locator) => {
  const button = ignoredButton;
  if (!button || button !== scannedControls.get(locator) || timers.size) return false;
  beginAction();
  return clickForReal(button);
};

function scrollToEnd(box) {
  box.scrollTop = box.scrollHeight;
  // The browser's own event waits for a painted frame, which a busy machine may not give in time.
  const isPage = box === document.scrollingElement;
  (isPage ? document : box).dispatchEvent(new Event("scroll", { bubbles: isPage }));
}

api.hasOverlay = () => overlays().length > 0;

const isCloseButton = (element) =>
  CLOSE_LABEL.test(labelOf(element)) || /(^|[\s_-])close($|[\s_-])/.test(classesOf(element));

// Closes a dialog or a menu with a button that declines, or a click outside. Never with a button that accepts.
async function closeOverlay(overlay, excluded) {
  const button = select(`${BUTTON}, a, .close`, overlay).find(
    (element) => isShown(element) && isCloseButton(element) && !isExcluded(element, excluded),
  );
  if (button && overlay.matches(DIALOG)) {
    await click(button);
  } else if (document.body) {
    fireMouseEvents(document.body, ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]);
  }
}

// Closes what Escape left open.
api.dismiss = async (excluded) => {
  beginAction();
  for (const overlay of overlays().reverse().slice(0, MAX_DISMISSED_OVERLAYS)) await closeOverlay(overlay, excluded);
};

// What the page showed before `goToRoute`. Routers change the URL first, and may never draw the new page.
let oldLandmarks = [];
const visibleLandmarks = () =>
  select("h1, h2, h3, table, form, button, input, p, svg, a, li").filter(
    (element) => !closest(element, `${DIALOG}, ${MENU}`) && element.checkVisibility(),
  );

// Whether the page still looks as it did before `goToRoute`: hardly any element has gone or come.
api.showsOldPage = () => {
  const gone = oldLandmarks.filter((element) => !element.isConnected || !element.checkVisibility()).length;
  return gone < 2 && visibleLandmarks().length - oldLandmarks.length < 3;
};

// Goes to another route without loading the app again. Returns how:
// "link" (through the router or a link), "history" (by changing the URL), or "refused" (by the router).
api.goToRoute = async (url) => {
  beginAction();
  oldLandmarks = visibleLandmarks();
  const link = select("a[href]").find((anchor) => anchor.href === url && !anchor.target && linkTarget(anchor));
  const router = findRouter();
  if (router?.go && url.startsWith(router.base)) {
    const path = `/${url.slice(router.base.length).replace(/^\//, "")}`;
    const navigation = router.go(path).then(
      (failure) => (failure ? "refused" : "link"),
      () => "refused",
    );
    return (await Promise.race([navigation, pause(ROUTER_TIMEOUT_MS)])) ?? "refused";
  }
  if (link) {
    await click(link);
    return "link";
  }
  if (url.split("#")[0] === location.href.split("#")[0] && url.includes("#")) {
    location.href = url;
  } else {
    history.pushState(history.state, "", url);
    dispatchEvent(new PopStateEvent("popstate", { state: history.state }));
  }
  return "history";
};

// Whether the page looks like an app that has not drawn itself yet.
api.isStarting = () =>
  Boolean(document.querySelector("script[src]")) && (document.body?.innerText.trim().length ?? 0) < STARTED_TEXT_LENGTH;
