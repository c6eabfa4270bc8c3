// Listing a page's links and controls, in one pass.

const CHROME = "nav, header, aside, footer, [role=navigation], [role=banner]";
const MAX_CONTROLS = 600;
const MAX_LINKS = 2000;
const MAX_ALIKE = 3;

// Each control found by the last scan, by an address that the same control has again after a reload.
let controls = new Map();

function linkTarget(element) {
  const href = element.getAttribute("href");
  if (!element.matches("a[href], area[href]") || !href || /^(javascript:|#$|#(?![/!]))/i.test(href.trim())) return null;
  if (
    element.matches("[data-method], [data-turbo-method], [data-confirm], [onclick], [hx-post], [hx-delete], [download]")
  )
    return null;
  try {
    return new URL(href, element.baseURI).href;
  } catch {
    return null;
  }
}

// Tags and stable classes, up a few levels: equal for the same control in every row.
function shapeOf(element) {
  const parts = [];
  for (let at = element; at && parts.length < 3; at = parentOf(at)) {
    const stable = classesOf(at)
      .split(/\s+/)
      .find((name) => name && !/\d|active|selected|open|focus|hover|even|odd|^ng-/.test(name));
    parts.push(
      at.localName + (at.getAttribute("role") ? `[${at.getAttribute("role")}]` : "") + (stable ? `.${stable}` : ""),
    );
  }
  return parts.join("<");
}

function describe(element, kind) {
  const form =
    kind === "click" && element.matches(`${BUTTON}, a`) && !closest(element, MENU) ? formAround(element) : null;
  const isSubmit = Boolean(form?.submits(element));
  if (isDisabled(element) && !isSubmit) return null;
  const dialog = closest(element, DIALOG);
  const isToggle = element.matches("[type=checkbox], [role=checkbox], [role=switch], [type=radio]");
  const isSwitch =
    isToggle &&
    (element.matches("[role=switch]") || /switch|toggle/i.test(classesOf(element) + classesOf(parentOf(element))));
  const action = isSubmit ? (form.scope.getAttribute("action") ?? "") : (element.dataset?.url ?? "");
  return {
    kind: isSubmit ? "submit" : kind,
    ...markupOf(element, kind === "click" || kind === "search" || kind === "choose" ? labelOf(element) : ""),
    url: /^https?:/.test(element.href) && !/^#($|[^/!])/.test(element.getAttribute("href")) ? element.href : "",
    shape: shapeOf(element),
    name: [action, /\d|:|^_|«/.test(element.id) ? "" : element.id].join(" ").trim(),
    role:
      closest(element, "th, [role=columnheader]") && !isToggle
        ? "columnheader"
        : isSwitch
          ? "switch"
          : isToggle
            ? "checkbox"
            : element.getAttribute("role") || (element.matches(BUTTON) ? "button" : element.localName),
    region: dialog
      ? "dialog"
      : closest(element, MENU)
        ? "menu"
        : closest(element, CHROME)
          ? "chrome"
          : closest(element, ROW)
            ? "row"
            : "page",
    opens: element.matches("[aria-haspopup], [aria-expanded], summary, [data-modal], [data-toggle], [data-bs-toggle]"),
    inForm: Boolean(element.closest("form") && formAround(element)?.isWriting),
    isWriting: isSubmit && form.isWriting,
    isSignIn: isSubmit && form.isSignIn,
    isConsent:
      Boolean(dialog || closest(element, "[id*=cookie i], [class*=cookie i], [class*=consent i]")) &&
      asksForConsent(dialog ?? parentOf(element)),
  };
}

const asksForConsent = (box) =>
  /terms|licen[sc]e agreement|privacy policy|cookies|consent|약관|동의/i.test(box.textContent.slice(0, 4000));

api.scan = (excluded) => {
  controls = new Map();
  formCache = new WeakMap();
  if (window.jQuery?.fx) window.jQuery.fx.off = true;
  const elements = allElements();
  const delegated = delegatedTargets(elements);
  const isExcluded = (element) => excluded.some((selector) => closest(element, selector));
  const found = [];
  const links = new Map();
  const alike = new Map();
  for (const element of elements) {
    const url = linkTarget(element);
    const label = url && links.size < MAX_LINKS && !isExcluded(element) ? labelOf(element) : null;
    // Two links to one address may differ in what they say of it.
    if (label !== null && !links.has(`${url} ${label}`)) {
      links.set(`${url} ${label}`, {
        url,
        ...markupOf(element, label),
        shape: shapeOf(element),
        inChrome: Boolean(closest(element, CHROME)),
        inTable: Boolean(closest(element, "td, [role=cell], [role=gridcell]")),
      });
    }
    const isControl =
      url &&
      (element.matches("[data-url], [data-modal], [role=button]") || url === location.href) &&
      handlersOf(element).size;
    if ((url && !isControl) || found.length >= MAX_CONTROLS || element.closest("svg > *")) continue;
    if (!element.checkVisibility() && !element.matches(CLICKABLE) && !listeners.has(element)) continue;
    for (const kind of kindsOf(element, delegated)) {
      const control = isReachable(element) && !isExcluded(element) && describe(element, kind);
      if (!control) continue;
      const signature = [
        control.kind,
        control.label.replace(/\d+/g, "#"),
        control.name,
        control.region,
        control.shape,
      ].join("|");
      const count = (alike.get(signature) ?? 0) + 1;
      alike.set(signature, count);
      if (count > (control.region === "row" ? 2 : MAX_ALIKE * (control.label ? 1 : 4))) continue;
      controls.set(`${signature}|${count}`, element);
      found.push({ ...control, address: `${signature}|${count}`, nth: count });
    }
  }
  if (scrollables().length) found.push(SCROLL);
  return {
    url: location.href,
    title: document.title,
    language: document.documentElement.lang,
    loadedAt: performance.timeOrigin,
    controls: found,
    links: [...links.values()],
    notices: notices(elements),
    hasOverlay: overlays(elements).length > 0,
    asksToSignIn: Boolean(signInForm(elements)?.isWholePage),
  };
};

api.invalidSelectors = (selectors) =>
  selectors.filter((selector) => {
    try {
      document.createDocumentFragment().querySelector(selector);
      return false;
    } catch {
      return true;
    }
  });

// Lists that load or draw more rows as they are scrolled.
const SCROLL = { kind: "scroll", label: "", address: "scroll", shape: "scroll", region: "page", role: "", nth: 1 };
function scrollables() {
  const boxes = [document.scrollingElement, ...document.querySelectorAll("main, div, ul, tbody, section")];
  const overflows = (box) => box && box.clientHeight > 150 && box.scrollHeight > box.clientHeight * 1.3;
  const scrolls = (box) => box === document.scrollingElement || /auto|scroll/.test(getComputedStyle(box).overflowY);
  return boxes.filter((box) => overflows(box) && scrolls(box)).slice(0, 4);
}

function overlays(elements = allElements()) {
  const isOpen = (element) => element.dataset.state !== "closed" && element.getAttribute("aria-hidden") !== "true";
  return elements.filter(
    (element) =>
      element.matches(`${DIALOG}, ${MENU}`) &&
      isShown(element) &&
      isOpen(element) &&
      element.clientHeight > 0 &&
      isFloating(element),
  );
}
