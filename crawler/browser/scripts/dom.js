// Walking the page, shadow roots included.

const toText = JSON.stringify;
const mouseClicks = []; // points that the driver is to click once the call has returned
api.run = async ([name, ...args]) => {
  const answer = [(await api[name](...args)) ?? null, mouseClicks.splice(0)];
  // Old libraries define this in a way that encodes arrays twice.
  const toJSON = Object.getOwnPropertyDescriptor(Array.prototype, "toJSON");
  delete Array.prototype.toJSON;
  try {
    return toText(answer);
  } finally {
    if (toJSON) Object.defineProperty(Array.prototype, "toJSON", toJSON);
  }
};

function allElements(root = document, found = []) {
  for (const element of root.querySelectorAll("*")) {
    found.push(element);
    if (element.shadowRoot) allElements(element.shadowRoot, found);
  }
  return found;
}

const select = (selector, root = document) => allElements(root).filter((element) => element.matches(selector));
const parentOf = (element) => element.parentElement ?? element.getRootNode().host ?? null;
const classesOf = (element) => element.getAttribute("class") ?? "";

function closest(element, selector) {
  for (let at = element; at; at = at.getRootNode().host) {
    const found = at.closest(selector);
    if (found) return found;
  }
  return null;
}

function isWithin(element, ancestor) {
  for (let at = element; at; at = parentOf(at)) if (at === ancestor) return true;
  return false;
}

function isShown(element) {
  if (!element.checkVisibility({ visibilityProperty: true })) return false;
  const box = element.getBoundingClientRect();
  return box.width > 0 || box.height > 0;
}

const isDisabled = (element) =>
  element.matches(':disabled, [aria-disabled="true"], [data-disabled], .disabled, .is-disabled, .ui-state-disabled');

const DIALOG = `dialog[open], [role=dialog], [role=alertdialog], [aria-modal=true], .modal, .ui-dialog, .dialog,
  [class*="dialog_container"], [class*="dialog-container"], [class*="modal-container"], [class*="modal__container"]`;
const MENU = '[role=menu], [role=listbox], .dropdown-menu, .ui-menu, [class*="context-menu"], [class*="overflow-menu"]';
const FIELD = `input:not([type=hidden], [type=submit], [type=button], [type=image], [type=reset]), textarea, select,
  [contenteditable=""], [contenteditable=true]`;
// Nexacro draws every control as a div with a dotted id, and listens for the mouse on the whole page.
const NEXACRO = '[id^="mainframe." i]';
const NEXACRO_PART = '[id$=":icontext"], [id$=":text"], [id$=":icon"]';
const BUTTON = `button, input[type=submit], input[type=button], input[type=image], [role=button],
  ${NEXACRO}:is(.Button, [id*=".btn" i], [id*=".Button"]):not(${NEXACRO_PART}, :has(${NEXACRO}:not(${NEXACRO_PART})))`;
