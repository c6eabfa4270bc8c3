// Fills in a form: every field, also those in closed sections, and again where the form refuses a value.

const MAX_FILLED_FIELDS = 100;
const MAX_CHOOSERS = 10;
const MAX_FILL_ROUNDS = 4; // a choice may reveal more fields
const MAX_VALUES_TRIED = 12;
const MAX_MASK_TRIES = 3;
const LONGEST_WORK_MS = 8000; // after that, a call leaves out the steps that wait for the page
const MAX_PRESSES = { section: 6, row: 3, toggle: 6 };
const SECTION = `details:not([open]) > summary, [aria-expanded=false]:not([aria-haspopup], [role=combobox], input),
  :is([data-toggle=collapse], [data-bs-toggle=collapse]):not([aria-expanded])`;
const CHECKBOX = "[type=checkbox], [role=checkbox], [role=switch]";
const PLAIN_VALUE = /^(\p{L}[\p{L} ]*|\d{1,4})$/u; // it has no format that another value could break

const entries = new WeakMap(); // by field that was filled: what it held `before`, and the values `tried`
const pressedParts = new WeakMap(); // the kind of each section, button and switch that was pressed

let workStartedAt = 0;
const hasTimeLeft = () => performance.now() - workStartedAt < LONGEST_WORK_MS;

// Runs `work` on the form of a submit button, with a function that lists the form's usable elements.
async function workOnForm(locator, excluded, work) {
  const button = locate(locator, excluded);
  const scope = button && formScopeOf(button);
  beginAction();
  if (!scope) return false;
  filledScopes.set(button, scope);
  const dialog = closest(scope, DIALOG);
  const isUsable = (element) =>
    !isDisabled(element) && !isExcluded(element, excluded) && (dialog || !closest(element, DIALOG));
  isFilling = true;
  workStartedAt = performance.now();
  try {
    return await work((test) => allElements(scope).filter((element) => test(element) && isUsable(element)), scope);
  } finally {
    focusedElement()?.blur();
    isFilling = false;
  }
}

function isEntryField(element) {
  if (element.matches(CODE_EDITOR)) return isShown(element) && !parentOf(element).closest(CODE_EDITOR);
  if (!(element.matches(FIELD) || isChooser(element)) || element.closest(CODE_EDITOR)) return false;
  if (parentOf(element).closest(CHOOSER) || (element.type === "search" && !element.form)) return false;
  if (element.matches("[type=checkbox], [type=radio]")) return isReachable(element) || element.required;
  if (element.matches("[type=file]")) return true;
  // A drawn select may keep a hidden twin, only for the browser's validation.
  if (element.matches("[aria-hidden=true]:not(select)")) return false;
  // A text may show only its label until it is clicked, or be on another tab.
  const isPutAway = [...(element.labels ?? [])].some(isShown) || element.closest("[role=tabpanel], .tab-pane, details");
  return isShown(element) || element.required || Boolean(isPutAway);
}

// Fills in the fields that it has not met yet. Returns whether there were any.
api.fillForm = (locator, excluded) =>
  workOnForm(locator, excluded, async (find, scope) => {
    const met = new Set();
    let choosers = 0;
    pickedDays = 0;
    for (let round = 0; round < MAX_FILL_ROUNDS; round++) {
      noteInitialValues(scope);
      const isDone = (field) => isFilled(field) || (met.has(field) && entries.get(field).isPicked);
      const fields = find((element) => isEntryField(element) && !isDone(element));
      if (!fields.length) break;
      for (const field of fields.slice(0, MAX_FILLED_FIELDS - met.size)) {
        // A field that gave up its text when it lost the focus wants a value from its own calendar or list.
        const entry = { before: valueIn(field), tried: [], isPicked: isChooser(field) || met.has(field) };
        met.add(field);
        entries.set(field, entry);
        if (!field.isConnected) continue;
        if (!entry.isPicked) await fillField(field, entry);
        else if (choosers++ < MAX_CHOOSERS && isShown(field) && hasTimeLeft()) await chooseOption(field, excluded);
        entry.after = valueIn(field);
      }
      focusedElement()?.blur();
      await settleInPage();
    }
    for (const field of met) entries.get(field).after = valueIn(field);
    return met.size > 0;
  });

function valueIn(field) {
  if (isEditor(field)) return textOfEditor(field);
  return isChooser(field) ? shownValueOf(field) : field.value;
}

// A form that was sent, or closed and opened again, may have kept its fields and emptied them.
function isFilled(field) {
  const entry = entries.get(field);
  return Boolean(entry) && (entry.after === entry.before || valueIn(field) !== entry.before);
}

async function fillField(field, entry) {
  if (field.type === "file") return attachFile(field);
  if (field.matches("[type=checkbox], [type=radio]")) return tickIfNeeded(field);
  if (field.readOnly) return;
  if (field.matches("select")) return field.value || selectOption(field, 0);
  // An edit form may send only what was changed.
  const isEmpty = /^(\{\s*\}|\[\s*\]|null|)$/.test(entry.before.trim());
  const isPlain = PLAIN_VALUE.test(entry.before) && !field.matches(CODE_EDITOR);
  if (!isEmpty && !isPlain) return;
  // An input mask drops what does not fit. A tag input empties itself as it takes a value.
  for (let tries = 0; tries < MAX_MASK_TRIES; tries++) {
    await enterNextValue(field, entry, "");
    if (valueIn(field) || isEditor(field) || takesTags(field)) break;
  }
}

function selectOption(field, skip) {
  const options = [...field.options].filter((option) => option.value && !option.disabled);
  if (options.length) setValue(field, options[skip % options.length].value);
}

function tickIfNeeded(field) {
  const group = field.type === "radio" ? optionsBeside(field) : [field];
  const isNeeded = field.type === "radio" || field.matches(`[required], [aria-required=true], ${INVALID}`);
  if (isNeeded && !group.some(isChosen) && !asksForConsent(field.labels?.[0] ?? field)) field.click();
}

function attachFile(field) {
  const transfer = new DataTransfer();
  transfer.items.add(fileFor(field));
  field.files = transfer.files;
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
}

// Enters the best value that the field has not had yet. Returns whether there was one.
async function enterNextValue(field, entry, complaint) {
  const value = valuesFor(field, entry.before, complaint).find((value) => !entry.tried.includes(value));
  if (value === undefined || entry.tried.length >= MAX_VALUES_TRIED) return false;
  entry.tried.push(value);
  await enterValue(field, value);
  return true;
}

async function enterValue(field, value) {
  if (isEditor(field)) return writeInEditor(field, value);
  const before = field.value;
  setValue(field, value);
  await pause(0); // a framework may keep the form in one value, and copy it on each change
  const isIgnored = field.value === before && value !== before;
  if (value && isIgnored && isShown(field)) await typeForReal(field, value);
  if (value && takesTags(field)) pressKey(field, "Enter");
}

function takesTags(field) {
  for (let node = field, depth = 0; node && depth < MAX_CHOOSER_DEPTH; node = parentOf(node), depth++) {
    if (/(^|[^a-z])(tags?|chips?)([^a-z]|$)/i.test(`${node.localName} ${classesOf(node)}`)) return true;
  }
  return false;
}

// Gives other values to the fields that the form refuses. Returns whether it changed any.
api.correctForm = (locator, excluded) =>
  workOnForm(locator, excluded, async (find) => {
    let hasChanged = false;
    for (const field of find((element) => entries.has(element) && complaintAbout(element) !== null)) {
      if (hasTimeLeft() && (await correctField(field, entries.get(field), excluded))) hasChanged = true;
    }
    return hasChanged;
  });

async function correctField(field, entry, excluded) {
  if (complaintAbout(field) === null || field.type === "file") return false;
  if (field.matches("[type=checkbox], [type=radio]")) return !field.checked && (tickIfNeeded(field), field.checked);
  if (entry.isPicked || field.matches("select")) {
    if (entry.tried.push("") > 1 || (entry.after !== entry.before && !field.matches(INVALID))) return false;
    await (entry.isPicked ? chooseOption(field, excluded, 1) : selectOption(field, 1));
    return true;
  }
  const first = entry.tried.length;
  const isMarked = field.matches(INVALID); // the mark goes at once, while a message may fade out
  while (!field.readOnly && hasTimeLeft() && (await enterNextValue(field, entry, complaintAbout(field) ?? ""))) {
    field.blur();
    await settleInPage();
    if (isMarked ? !field.matches(INVALID) : complaintAbout(field) === null) return true;
  }
  // Nothing cleared the message, so the form may check only when it is sent. Each time, it gets the next value.
  entry.tried.splice(first + 1);
  if (entry.tried.length > first) await enterValue(field, entry.tried[first]);
  return entry.tried.length > first;
}

// Undoes what the form does not need, since it may refuse a value without saying which. Returns whether it undid any.
api.simplifyForm = (locator, excluded) =>
  workOnForm(locator, excluded, async (find) => {
    const typed = find((element) => entries.get(element)?.tried[0]);
    const refused = typed.filter((field) => complaintAbout(field) !== null);
    // One text stays changed, so that an edit form still has something to save.
    const doubtful = typed.slice(1).filter((field) => entries.get(field).before || field.matches(`${CODE_EDITOR}, textarea`));
    const undone = (refused.length ? refused : doubtful).filter((field) => valueIn(field) !== entries.get(field).before);
    for (const field of undone) {
      const entry = entries.get(field);
      await enterValue(field, entry.before);
      entry.after = entry.before;
    }
    return undone.length > 0;
  });

// What pressing an element adds to its form: "section", "row", "toggle", or "" for nothing.
function partKindOf(element) {
  if (!element.matches(`${SECTION}, ${CHECKBOX}, ${BUTTON}`) || !isReachable(element)) return "";
  if (closest(element, `nav, header, ${CODE_EDITOR}`) || isChooser(element) || closest(element, CHOOSER)) return "";
  if (element.matches(CHECKBOX)) {
    const isFree = !isChosen(element) && !closest(element, TABLE_ROW) && !element.querySelector(CHECKBOX);
    return isFree && !asksForConsent(element.labels?.[0] ?? element) ? "toggle" : "";
  }
  if (element.matches(SECTION)) return "section";
  const adds = /^(\+|add\b)/i.test(labelOf(element)) || (iconWord(element) === "add" && !element.querySelector(BUTTON));
  return adds && !element.matches("a[href], [aria-haspopup]") && !formAround(element)?.submits(element) ? "row" : "";
}

// Opens one more section, adds a row to one more list, or ticks the boxes. Returns whether there was any to do.
api.extendForm = (locator, excluded) =>
  workOnForm(locator, excluded, async (find) => {
    const pressed = find((element) => pressedParts.has(element)).map((element) => pressedParts.get(element));
    for (const [kind, limit] of Object.entries(MAX_PRESSES)) {
      const room = limit - pressed.filter((other) => other === kind).length;
      const parts = find((element) => !pressedParts.has(element) && partKindOf(element) === kind).slice(0, room);
      // Opening a section may close the last one, which must be filled in first.
      const due = kind === "section" ? parts.slice(0, 1) : parts;
      for (const part of due) pressedParts.set(part, kind);
      for (const part of due) if (!hasTimeLeft() || !(await pressPart(part, excluded))) break;
      if (parts.length) return true;
    }
    return false;
  });

// Returns false if the part opened a dialog, as others like it probably do. That form is another action's, and is closed.
async function pressPart(part, excluded) {
  const before = overlays();
  await (part.matches("input") ? part.click() : click(part));
  await settleInPage();
  markDialog();
  const dialogs = overlays().filter((overlay) => !before.includes(overlay) && overlay.matches(DIALOG));
  for (const dialog of dialogs) await closeOverlay(dialog, excluded);
  return !dialogs.length;
}
