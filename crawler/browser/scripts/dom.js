// The entry point for calls from Python, and helpers that walk the page, including its shadow roots.
// `window.py` joins the scripts in one scope, so each can use the top-level names of the others.

const toText = JSON.stringify; // saved before the page can replace it
let pausedCall = null; // the call that waits for the driver
let interruptCall = () => {};

// Pauses the current call until the driver has done something for it. `Window.call` lists what it can do.
function askDriver(...request) {
  return new Promise((resume) => interruptCall({ request, resume }));
}

// Calls a function of `api`, or with no name resumes the paused call. Returns its `value` or `request`, as JSON text.
api.run = async ([name, ...args]) => {
  const interrupted = new Promise((resolve) => (interruptCall = resolve));
  if (!name) pausedCall?.resume();
  const call = name ? (async () => ({ value: await api[name](...args) }))() : pausedCall?.call;
  const { value, request, resume } = (await Promise.race([call, interrupted])) ?? {};
  pausedCall = request ? { call, resume } : null;
  const result = [value ?? null, request ?? null];
  // Old libraries define this in a way that encodes arrays twice.
  const toJSON = Object.getOwnPropertyDescriptor(Array.prototype, "toJSON");
  delete Array.prototype.toJSON;
  try {
    return toText(result);
  } finally {
    if (toJSON) Object.defineProperty(Array.prototype, "toJSON", toJSON);
  }
};

function allElements(root = document, elements = []) {
  for (const element of root.querySelectorAll("*")) {
    elements.push(element);
    if (element.shadowRoot) allElements(element.shadowRoot, elements);
  }
  return elements;
}

const select = (selector, root = document) => allElements(root).filter((element) => element.matches(selector));
const parentOf = (element) => element.parentElement ?? element.getRootNode().host ?? null;
const classesOf = (element) => element.getAttribute("class") ?? "";
const reactPropsKey = (element) => Object.keys(element).find((key) => key.startsWith("__reactProps"));

// Like `element.closest`, but it also looks outside shadow roots.
function closest(element, selector) {
  for (let node = element; node; node = node.getRootNode().host) {
    const match = node.closest(selector);
    if (match) return match;
  }
  return null;
}

// `excluded` holds the selectors of the site's `exclude_elements` setting.
const isExcluded = (element, excluded) => excluded.some((selector) => closest(element, selector));

function isShown(element) {
  if (!element.checkVisibility({ visibilityProperty: true })) return false;
  const box = element.getBoundingClientRect();
  return box.width > 0 || box.height > 0;
}

const isDisabled = (element) =>
  element.matches(':disabled, [aria-disabled="true"], [data-disabled], .disabled, .is-disabled, .ui-state-disabled');

const DIALOG = `dialog[open], [role=dialog], [role=alertdialog], [aria-modal=true], .modal, .ui-dialog, .dialog,
  [class*="dialog_container"], [class*="dialog-container"], [class*="modal-container"], [class*="modal__container"],
  [data-har-dialog]`;
const MENU = '[role=menu], [role=listbox], .dropdown-menu, .ui-menu, [class*="context-menu"], [class*="overflow-menu"]';
const FIELD = `input:not([type=hidden], [type=submit], [type=button], [type=image], [type=reset]), textarea, select,
  [contenteditable=""], [contenteditable=true]`;
// Nexacro draws every control as a div with a dotted id, and listens for the mouse on the whole page.
const NEXACRO = '[id^="mainframe." i]';
const NEXACRO_PART = '[id$=":icontext"], [id$=":text"], [id$=":icon"]';
const BUTTON = `button, input[type=submit], input[type=button], input[type=image], [role=button],
  ${NEXACRO}:is(.Button, [id*=".btn" i], [id*=".Button"]):not(${NEXACRO_PART}, :has(${NEXACRO}:not(${NEXACRO_PART})))`;
