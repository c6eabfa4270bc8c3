// Pointer and keyboard input. Scripted events reach covered and hover-only controls, and need no painted frame.

const KEY_CODES = { Enter: 13, ArrowDown: 40, a: 65 };

function centreOf(element) {
  const box = element.getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}

function fireMouseEvents(element, types, extra = {}) {
  const [clientX, clientY] = centreOf(element);
  const position = { clientX, clientY, view: window, composed: true, cancelable: true };
  const pressedButtons = extra.button ? 2 : 1; // the bit of the right or the left button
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
    element.dispatchEvent(
      new EventClass(type, { ...position, ...pointer, bubbles: !type.endsWith("enter"), buttons, detail: 1, ...extra }),
    );
  }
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
  const centre = centreOf(element);
  // Nexacro needs the real mouse. That hits whatever is on top, so it is used only if this control is on top.
  if (element.matches(NEXACRO) && window === top && element.contains(document.elementFromPoint(...centre))) {
    mouseClicks.push(centre);
    return;
  }
  const target = clickTarget(element);
  fireMouseEvents(element, ["pointerenter", "mouseenter"]);
  fireMouseEvents(target, ["pointerover", "mouseover", "pointermove", "mousemove"]);
  await pause(0); // menus act on the item that they have highlighted
  fireMouseEvents(target, ["pointerdown", "mousedown"]);
  element.focus?.({ preventScroll: true });
  await pause(0);
  fireMouseEvents(target.isConnected ? target : element, ["pointerup", "mouseup", "click"]);
}

function pressKey(element, key) {
  const keyCode = KEY_CODES[key];
  for (const type of ["keydown", "keypress", "keyup"]) {
    element.dispatchEvent(
      new KeyboardEvent(type, {
        key,
        code: key,
        keyCode,
        which: keyCode,
        bubbles: true,
        cancelable: true,
        composed: true,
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

// For editors that have no `value`, such as a contenteditable element.
function typeInto(editor, text) {
  editor.focus({ preventScroll: true });
  document.execCommand("selectAll");
  document.execCommand("insertText", false, text);
}
