// Doing something with a control that a scan found.

const CLOSE_LABEL =
  /^(close|cancel|dismiss|skip|not now|later|maybe later|no thanks|decline|reject all|×|✕|x|닫기|취소|나중에)( dialog| modal)?$/i;

function locate(address, excluded) {
  const known = controls.get(address);
  if (known?.isConnected && isReachable(known)) return known;
  api.scan(excluded);
  return controls.get(address);
}

api.fillForm = async (address, attempt, excluded) => {
  const button = locate(address, excluded);
  const scope = button && scopeOf(button);
  beginAction();
  isFilling = Boolean(scope);
  if (scope) await fill(scope, attempt, excluded).finally(() => (isFilling = false));
  return Boolean(button);
};

api.act = async (address, kind, excluded) => {
  const element = kind === "scroll" ? scrollables()[0] : locate(address, excluded);
  if (!element) return false;
  beginAction();
  if (kind === "scroll") {
    for (const box of scrollables()) {
      box.scrollTop = box.scrollHeight;
      // The browser's own event waits for a painted frame, which a busy machine may not give in time.
      const isPage = box === document.scrollingElement;
      (isPage ? document : box).dispatchEvent(new Event("scroll", { bubbles: isPage }));
    }
  } else if (kind === "search") {
    setValue(element, markerFor(element));
    pressKey(element, "Enter", 13);
    if (element.form && !formAround(element)?.isWriting && element.form.getAttribute("action") !== null)
      element.form.requestSubmit();
  } else if (kind === "clear") {
    setValue(element, "");
    pressKey(element, "Enter", 13);
  } else if (kind === "choose") {
    const other = [...element.options].find((option) => !option.selected && !option.disabled && option.value);
    if (other) setValue(element, other.value);
  } else if (kind === "context") {
    const row = element.matches(ROW) ? element : (element.querySelector(ROW) ?? element);
    await click(row);
    fire(innermost(row), ["pointerdown", "mousedown", "contextmenu", "pointerup", "mouseup"], { button: 2 });
  } else if (kind === "double") {
    await click(element);
    fire(innermost(element), ["dblclick"], { detail: 2 });
  } else {
    // The browser's own checks would stop a request that the gate is going to hold anyway.
    if (kind === "submit" && element.form) element.form.noValidate = true;
    await click(element);
  }
  return true;
};

api.hasOverlay = () => overlays().length > 0;

// Close what Escape left open, by a button that declines; never by one that accepts.
api.dismiss = async (excluded) => {
  beginAction();
  for (const overlay of overlays().reverse().slice(0, 4)) {
    const isClose = (one) => CLOSE_LABEL.test(labelOf(one)) || /(^|[\s_-])close($|[\s_-])/.test(classesOf(one));
    const isAllowed = (one) => !excluded.some((selector) => closest(one, selector));
    const button = select(`${BUTTON}, a, .close`, overlay).find(
      (one) => isShown(one) && isClose(one) && isAllowed(one),
    );
    if (button && overlay.matches(DIALOG)) await click(button);
    else if (document.body) fire(document.body, ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]);
  }
};

// What the page showed before `route`. Routers change the address first, and may never draw the new page.
let leftBehind = [];
const landmarks = () =>
  select("h1, h2, h3, table, form, button, input, p, svg, a, li").filter((one) => !closest(one, `${DIALOG}, ${MENU}`));
api.isStillThere = () => {
  const gone = leftBehind.filter((element) => !element.isConnected || !element.checkVisibility()).length;
  return gone < 2 && landmarks().filter((element) => element.checkVisibility()).length - leftBehind.length < 3;
};

// Go to another route without loading the app again. Says which way it took.
api.route = async (url) => {
  beginAction();
  leftBehind = landmarks().filter((element) => element.checkVisibility());
  const link = select("a[href]").find((one) => one.href === url && !one.target && linkTarget(one));
  const router = findRouter();
  const within = router && url.startsWith(router.base) && `/${url.slice(router.base.length).replace(/^\//, "")}`;
  if (within && router.go) {
    const outcome = await Promise.race([
      router.go(within).then(
        (failure) => (failure ? "refused" : "link"),
        () => "refused",
      ),
      pause(4000),
    ]);
    return outcome ?? "refused";
  }
  if (link) {
    await click(link);
  } else if (url.split("#")[0] === location.href.split("#")[0] && url.includes("#")) {
    location.href = url;
  } else {
    history.pushState(history.state, "", url);
    dispatchEvent(new PopStateEvent("popstate", { state: history.state }));
  }
  return link ? "link" : "history";
};

api.isStarting = () =>
  Boolean(document.querySelector("script[src]")) && (document.body?.innerText.trim().length ?? 0) < 40;
