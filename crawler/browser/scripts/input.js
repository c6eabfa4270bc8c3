// Pointer and keyboard input. Scripted events reach covered and hover-only controls, and need no painted frame.
// The real mouse and keyboard are for controls that ignore them.

const KEY_CODES = { Enter: 13, ArrowDown: 40, a: 65 };

function centreOf(element) {
  const box = element.getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}

// Returns false if the page cancelled the last event.
function fireMouseEvents(element, types, extra = {}) {
  const [clientX, clientY] = centreOf(element);
  const position = { clientX, clientY, view: window, composed: true, cancelable: true };
  const pressedButtons = extra.button ? 2 : 1; // the bit of the right or the left button
  let isAllowed = true;
  for (const type of types) {
    const EventClass = type.startsWith("pointer") ? PointerEvent : MouseEvent;
    const buttons = type.endsWith("down") ? pressedButtons : 0;
    const pointer = {
      pointerId: 1,
      pointerType: "mouse",
      isPrimary: true,
      width: 1,
      height: 1,
      pressure: buttons ? 0.5 : 0,
    };
    isAllowed = element.dispatchEvent(
      new EventClass(type, { ...position, ...pointer, bubbles: !type.endsWith("enter"), buttons, detail: 1, ...extra }),
    );
  }
  return isAllowed;
}

// The element that a real click would land on, since delegating handlers look at the event's target.
function clickTarget(element) {
  const hit = element.getRootNode().elementFromPoint?.(...centreOf(element));
  if (!hit || !element.contains(hit)) return element;
  const control = hit.closest(`a, ${BUTTON}, ${FIELD}, label`);
  const isInNestedControl = control && control !== element && element.contains(control);
  return isInNestedControl ? element : hit;
}

async function click(element) {
  element.scrollIntoViewIfNeeded?.(true);
  if (element.matches(NEXACRO) && (await clickForReal(element))) return;
  const target = clickTarget(element);
  fireMouseEvents(element, ["pointerenter", "mouseenter"]);
  fireMouseEvents(target, ["pointerover", "mouseover", "pointermove", "mousemove"]);
  await pause(0); // menus act on the item that they have highlighted
  fireMouseEvents(target, ["pointerdown"]);
  // A list cancels this to keep the focus in its input, and would close if it lost it.
  if (fireMouseEvents(target, ["mousedown"])) element.focus?.({ preventScroll: true });
  await pause(0);
  fireMouseEvents(target.isConnected ? target : element, ["pointerup", "mouseup", "click"]);
}

function pressKey(element, key, modifiers = {}) {
  const keyCode = KEY_CODES[key];
  for (const type of key === "Enter" ? ["keydown", "keypress", "keyup"] : ["keydown", "keyup"]) {
    element.dispatchEvent(
      new KeyboardEvent(type, {
        key,
        code: key,
        keyCode,
        which: keyCode,
        bubbles: true,
        cancelable: true,
        composed: true,
        ...modifiers,
      }),
    );
  }
}

function setValue(field, value) {
  field.focus({ preventScroll: true });
  // Frameworks wrap the element's own setter, and then miss the change.
  const { prototype } = [HTMLTextAreaElement, HTMLSelectElement, HTMLInputElement].find((type) => field instanceof type);
  Object.getOwnPropertyDescriptor(prototype, "value").set.call(field, value);
  field.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true, inputType: "insertText", data: value }));
  field.dispatchEvent(new KeyboardEvent("keyup", { bubbles: true, key: "a", keyCode: KEY_CODES.a }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

function focusedElement() {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}

// Real input goes to whatever is under the mouse or has the focus when it arrives, and the page may have changed by
// then. So every document drops it, unless it reaches the element that it was meant for.
let realTarget = null;
let isRealPress = false; // the browser also makes up trusted clicks, for a label or for Enter in a form
const REAL_EVENTS = `pointerover pointerenter pointermove pointerdown pointerup mouseover mouseenter mousemove mousedown
  mouseup click dblclick keydown keypress keyup beforeinput`.split(/\s+/);

function dropStrayInput(event) {
  if (!event.isTrusted || ["Enter", "Escape"].includes(event.key)) return; // the driver presses these for the page
  if (event.type === "pointerdown" || event.type === "pointerup") isRealPress = true;
  if (event.type === "pointerup") realSetTimeout(() => (isRealPress = false));
  if (event.type === "click" && !isRealPress) return;
  if (realTarget && isOwnPart(realTarget, event.composedPath())) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}
for (const type of REAL_EVENTS) realAddListener.call(window, type, dropStrayInput, true);

// Whether an event's path leads to `control` through no other control, such as a "Delete" in a row.
function isOwnPart(control, path) {
  const inner = path.slice(0, path.indexOf(control));
  return path.includes(control) && !inner.some((node) => node.matches?.(`a, label, ${BUTTON}, ${FIELD}`));
}

async function sendRealInput(element, ...request) {
  realTarget = element;
  await askDriver(...request);
  realTarget = null;
}

// Clicks with the real mouse, if the element is on top. Returns whether it was.
async function clickForReal(element) {
  element.scrollIntoViewIfNeeded?.(true);
  const centre = centreOf(element);
  if (window !== top || window.opener || !element.contains(element.getRootNode().elementFromPoint(...centre))) return false;
  await sendRealInput(element, "click", ...centre);
  return true;
}

// Replaces a field's text with the real keyboard.
async function typeForReal(field, text) {
  field.focus({ preventScroll: true });
  field.select?.();
  if (!window.opener && focusedElement() === field) await sendRealInput(field, "type", text.replace(/\s/g, " "));
}
