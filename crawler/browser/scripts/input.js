// Pointer and keyboard input. Scripted events reach covered and hover-only controls, and need no painted frame.

function fire(element, types, extra = {}) {
  const box = element.getBoundingClientRect();
  const place = {
    clientX: box.x + box.width / 2,
    clientY: box.y + box.height / 2,
    view: window,
    composed: true,
    cancelable: true,
  };
  for (const type of types) {
    const Kind = type.startsWith("pointer") ? PointerEvent : MouseEvent;
    const buttons = type.endsWith("down") ? (extra.button ? 2 : 1) : 0;
    const pointer = {
      pointerId: 1,
      pointerType: "mouse",
      isPrimary: true,
      width: 1,
      height: 1,
      pressure: buttons ? 0.5 : 0,
    };
    element.dispatchEvent(
      new Kind(type, { ...place, ...pointer, bubbles: !type.endsWith("enter"), buttons, detail: 1, ...extra }),
    );
  }
}

// The element that a real click would land on, since delegating handlers look at the event's target.
function innermost(element) {
  const box = element.getBoundingClientRect();
  const hit = element.getRootNode().elementFromPoint?.(box.x + box.width / 2, box.y + box.height / 2);
  const control = hit?.closest(`a, ${BUTTON}, ${FIELD}, label`);
  return hit && element.contains(hit) && (!control || control === element || !element.contains(control))
    ? hit
    : element;
}

async function click(element) {
  element.scrollIntoViewIfNeeded?.(true);
  const box = element.getBoundingClientRect();
  const middle = [box.x + box.width / 2, box.y + box.height / 2];
  // The real mouse hits whatever is on top, so it is used only where that is this control.
  if (element.matches(NEXACRO) && window === top && element.contains(document.elementFromPoint(...middle))) {
    mouseClicks.push(middle);
    return;
  }
  const target = innermost(element);
  fire(element, ["pointerenter", "mouseenter"]);
  fire(target, ["pointerover", "mouseover", "pointermove", "mousemove"]);
  await pause(0); // menus act on the item that they have highlighted
  fire(target, ["pointerdown", "mousedown"]);
  element.focus?.({ preventScroll: true });
  await pause(0);
  fire(target.isConnected ? target : element, ["pointerup", "mouseup", "click"]);
}

function pressKey(element, key, keyCode) {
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
  const prototype = [HTMLTextAreaElement, HTMLSelectElement, HTMLInputElement].find(
    (kind) => field instanceof kind,
  ).prototype;
  Object.getOwnPropertyDescriptor(prototype, "value").set.call(field, value);
  field.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true, inputType: "insertText", data: value }));
  field.dispatchEvent(new KeyboardEvent("keyup", { bubbles: true, key: "a", keyCode: 65 }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

function typeInto(editor, text) {
  editor.focus({ preventScroll: true });
  document.execCommand("selectAll");
  document.execCommand("insertText", false, text);
}
