// Lists a page's links and controls, in one pass. The result is read as a `Scan` in Python.

const CHROME = "nav, header, aside, footer, [role=navigation], [role=banner]";
const MAX_CONTROLS = 600;
const MAX_LINKS = 2000;
// How many identical controls are listed.
const MAX_COPIES = 3;
const MAX_COPIES_IN_ROWS = 2;
const MAX_COPIES_WITHOUT_LABEL = 12;
const SHAPE_DEPTH = 3;

// The element of each control that the last scan found, by its locator. A control keeps its locator after a reload.
let scannedControls = new Map();

// The URL of a plain link. Null for any other element, and for a link that a script or a download handles.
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

// An element's tag, role and one stable class, and those of its ancestors. The same control in every row has one shape.
function shapeOf(element) {
  const parts = [];
  for (let node = element; node && parts.length < SHAPE_DEPTH; node = parentOf(node)) {
    const role = node.getAttribute("role");
    const stableClass = classesOf(node)
      .split(/\s+/)
      .find((name) => name && !/\d|active|selected|open|focus|hover|even|odd|^ng-/.test(name));
    parts.push(node.localName + (role ? `[${role}]` : "") + (stableClass ? `.${stableClass}` : ""));
  }
  return parts.join("<");
}

function roleOf(element) {
  if (element.matches("[type=checkbox], [role=checkbox], [role=switch], [type=radio]"))
    return element.matches("[role=switch]") || hasSwitchClass(element) ? "switch" : "checkbox";
  if (closest(element, "th, [role=columnheader]")) return "columnheader";
  if (element.matches("[role=tablist] > li:not([role])")) return "tab";
  return element.getAttribute("role") || (element.matches(BUTTON) ? "button" : element.localName);
}

// Whether a header or a footer belongs to one page, and not to the whole app.
const isPageHeading = (bar) =>
  bar.matches("header, footer") && Boolean(closest(bar, "main, [role=main], article, section") || bar.querySelector("h1"));

const MAX_SIDE_BAR_WIDTH = 0.2; // as shares of the window
const MIN_SIDE_BAR_HEIGHT = 0.9;

// Whether an element is in a narrow bar down the left edge of the app, whatever its markup.
function isInSideBar(element) {
  for (let node = element; node && window === top; node = parentOf(node)) {
    const { left, right, height } = node.getBoundingClientRect();
    if (right > innerWidth * MAX_SIDE_BAR_WIDTH) return false;
    if (left < 1 && height >= innerHeight * MIN_SIDE_BAR_HEIGHT) return true;
  }
  return false;
}

function regionOf(element) {
  if (closest(element, DIALOG)) return "dialog";
  if (closest(element, MENU)) return "menu";
  const bar = closest(element, CHROME);
  if (bar && !isPageHeading(bar)) return "chrome";
  if (closest(element, ROW)?.matches(":not([role=tablist] > *)")) return "row";
  return isInSideBar(element) ? "chrome" : "page";
}

// The fields of a `Control` in Python, or null if it is of no use. A submit button may be enabled by filling its form.
function describeControl(element, kind) {
  const maySubmit = kind === "click" && element.matches(`${BUTTON}, a`) && !closest(element, MENU);
  const form = maySubmit ? formAround(element) : null;
  const isSubmit = Boolean(form?.submits(element));
  if (!isSubmit && (isDisabled(element) || isInEditorToolbar(element))) return null;
  const dialog = closest(element, DIALOG);
  const action = isSubmit ? (form.scope.getAttribute("action") ?? "") : (element.dataset?.url ?? "");
  const label = kind === "click" || kind === "search" || kind === "choose" ? labelOf(element) : "";
  const role = roleOf(element);
  const isGeneratedId = /\d|:|^_|«/.test(element.id);
  return {
    kind: isSubmit ? "submit" : kind,
    ...markupOf(element, label),
    url: /^https?:/.test(element.href) && !/^#($|[^/!])/.test(element.getAttribute("href")) ? element.href : "",
    shape: shapeOf(element),
    name: [action, isGeneratedId ? "" : element.id].join(" ").trim(),
    role,
    icon: label || kind !== "click" || role === "checkbox" || role === "switch" ? "" : iconKey(element),
    hidesForm: kind === "click" && hidesForm(element),
    region: regionOf(element),
    opens: element.matches("[aria-haspopup], [aria-expanded], summary, [data-modal], [data-toggle], [data-bs-toggle]"),
    inForm: isInWritingForm(element),
    isWriting: isSubmit && form.isWriting,
    isSignIn: isSubmit && form.isSignIn,
    isConsent:
      Boolean(dialog || closest(element, "[id*=cookie i], [class*=cookie i], [class*=consent i]")) &&
      asksForConsent(dialog ?? parentOf(element)),
  };
}

// Whether an element is in the toolbar of a rich-text editor, which only changes the text.
function isInEditorToolbar(element) {
  const toolbar = closest(element, "[role=toolbar], [class*=toolbar i], [class*=menubar i]");
  const editor = toolbar?.nextElementSibling;
  if (!editor || !isInWritingForm(element)) return false;
  return editor.isContentEditable || Boolean(editor.querySelector(FIELD)?.isContentEditable);
}

function isInWritingForm(element) {
  if (closest(element, `form, ${DIALOG}`)) return Boolean(formAround(element)?.isWriting);
  return !closest(element, ROW) && savedAreas().some((area) => area.contains(element));
}

// Whether an element is the heading of a collapsed section that has a form.
function hidesForm(element) {
  if (!element.matches("h1, h2, h3, h4, h5, h6, legend, summary, [aria-expanded=false]")) return false;
  const section = document.getElementById(element.getAttribute("aria-controls")) ?? element.nextElementSibling;
  const form = section?.matches("form") ? section : section?.querySelector("form");
  return Boolean(form) && !form.checkVisibility();
}

// The fields of a `PageLink` in Python.
function describeLink(element, url, label) {
  return {
    url,
    ...markupOf(element, label),
    shape: shapeOf(element),
    inChrome: Boolean(closest(element, CHROME)),
    inTable: Boolean(closest(element, "td, [role=cell], [role=gridcell]")),
  };
}

const CONSENT_TEXT_LENGTH = 4000;
const asksForConsent = (box) =>
  /terms|licen[sc]e agreement|privacy policy|cookies|consent|약관|동의/i.test(
    box.textContent.slice(0, CONSENT_TEXT_LENGTH),
  );

// Whether a link is also a control, because a script handles its clicks.
const isScriptedLink = (element, url) =>
  (element.matches("[data-url], [data-modal], [role=button]") || url === location.href) && handlersOf(element).size > 0;

function maxCopiesOf(control) {
  if (control.region === "row") return MAX_COPIES_IN_ROWS;
  return control.label ? MAX_COPIES : MAX_COPIES_WITHOUT_LABEL;
}

api.scan = (excluded) => {
  scannedControls = new Map();
  formCache = new WeakMap();
  if (window.jQuery?.fx) window.jQuery.fx.off = true;
  markDialog();
  const elements = allElements();
  const delegated = delegatedTargets(elements);
  const controls = [];
  const links = new Map();
  const copies = new Map(); // how many controls have each signature
  for (const element of elements) {
    const url = linkTarget(element);
    if (url && links.size < MAX_LINKS && !isExcluded(element, excluded)) {
      // Two links to one URL are both kept if their labels differ, since one of them may show that it acts.
      const label = labelOf(element);
      const key = `${url} ${label}`;
      if (!links.has(key)) links.set(key, describeLink(element, url, label));
    }
    if (url && !isScriptedLink(element, url)) continue;
    if (controls.length >= MAX_CONTROLS || element.closest("svg > *")) continue;
    if (!element.checkVisibility() && !element.matches(CLICKABLE) && !listenedEvents.has(element)) continue;
    for (const kind of actionKindsOf(element, delegated)) {
      const control = isReachable(element) && !isExcluded(element, excluded) && describeControl(element, kind);
      if (!control) continue;
      const label = control.label.replace(/\d+/g, "#");
      const signature = [control.kind, label, control.name + control.icon, control.region, control.shape].join("|");
      const nth = (copies.get(signature) ?? 0) + 1;
      copies.set(signature, nth);
      if (nth > maxCopiesOf(control)) continue;
      const locator = `${signature}|${nth}`;
      scannedControls.set(locator, element);
      controls.push({ ...control, locator, nth });
    }
  }
  if (scrollables().length) controls.push(SCROLL_CONTROL);
  const loginForm = signInForm(elements);
  return {
    url: location.href,
    title: document.title,
    language: document.documentElement.lang,
    loadedAt: performance.timeOrigin,
    controls,
    links: [...links.values()],
    notices: successNotices(elements),
    hasOverlay: overlays(elements).length > 0,
    asksToSignIn: Boolean(loginForm?.isWholePage),
    mayAskToSignIn: Boolean(loginForm?.mayBeWholePage),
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

// One control stands for scrolling all the lists of a page.
const SCROLL_CONTROL = {
  kind: "scroll",
  label: "",
  locator: "scroll",
  shape: "scroll",
  region: "page",
  role: "",
  nth: 1,
};
const MIN_SCROLL_HEIGHT = 150;
const MIN_SCROLL_RATIO = 1.3;
const MAX_SCROLLABLES = 4;

// The lists that may load or draw more rows as they are scrolled.
function scrollables() {
  const boxes = [document.scrollingElement, ...document.querySelectorAll("main, div, ul, tbody, section")];
  const overflows = (box) =>
    box && box.clientHeight > MIN_SCROLL_HEIGHT && box.scrollHeight > box.clientHeight * MIN_SCROLL_RATIO;
  const scrolls = (box) => box === document.scrollingElement || /auto|scroll/.test(getComputedStyle(box).overflowY);
  return boxes.filter((box) => overflows(box) && scrolls(box)).slice(0, MAX_SCROLLABLES);
}

const MIN_BACKDROP_SHARE = 0.9; // of the window's width and height

function isBackdrop(element) {
  const { width, height } = element.getBoundingClientRect();
  if (width < innerWidth * MIN_BACKDROP_SHARE || height < innerHeight * MIN_BACKDROP_SHARE) return false;
  const { position, backgroundColor, opacity } = getComputedStyle(element);
  const alpha = Number(backgroundColor.match(/(?:^rgba.*,|\/) ([\d.]+)\)$/)?.[1] ?? 1);
  return /fixed|absolute/.test(position) && alpha > 0 && alpha * opacity < 1;
}

// Marks a dialog or a drawer that has no role, so that `DIALOG` matches it: it lies on a backdrop that dims the page.
function markDialog() {
  const stack = document.elementsFromPoint(innerWidth / 2, innerHeight / 2);
  const backdrop = stack.find(isBackdrop);
  if (!backdrop) return;
  const page = stack.slice(stack.indexOf(backdrop)).find((element) => !element.contains(backdrop));
  const hasButton = (box) => box && !box.contains(page) && [...box.querySelectorAll(BUTTON)].some(isShown);
  for (let layer = backdrop; layer && !layer.contains(page) && layer !== document.body; layer = layer.parentElement) {
    const next = layer.nextElementSibling;
    const dialog = [layer, next && isFloating(next) ? next : null].find(hasButton);
    if (!dialog) continue;
    const isKnown = dialog.matches(DIALOG) || [...dialog.querySelectorAll(DIALOG)].some(hasButton);
    const isWholeApp = [...document.querySelectorAll(`a, ${BUTTON}`)].every((other) => dialog.contains(other));
    if (!isKnown && !isWholeApp) dialog.setAttribute("data-har-dialog", "");
    return;
  }
}

// The dialogs and menus that are open over the page.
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
