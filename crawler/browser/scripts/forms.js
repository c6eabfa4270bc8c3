// Finds the form that a button belongs to, with or without a <form>, and fills it in.

const SUBMIT_WORDS =
  /^(save|submit|create|add|update|apply|send|ok|yes|confirm|continue|next|done|finish|run|trigger|start|publish|upload|import|invite|register|set|change|rename|delete|remove|clear|search|bind|test|generate)\b|저장|등록|수정|확인|추가|생성|적용|전송|조회|검색|삭제/i;
const CLEARS = /^(delete|remove|clear|confirm|next \w)|삭제/i;
const READ_LABEL = /^(search|filter|find|look ?up)\b|^(go|show)$|조회|검색/i;
// A select that a script draws.
const CHOOSER =
  '[role=combobox], [aria-haspopup=listbox], ng-select, .ui.selection.dropdown, button[class*="select-button"]';
const MAX_FORM_DEPTH = 9; // how far above a button its fields are looked for
const MAX_CHOOSERS = 6;
const MAX_FIELDS = 60;
const REDRAW_MS = 20;
const OPTION_POLLS = 6;
const OPTION_POLL_MS = 40;
let formCache = new WeakMap(); // by scope; each scan clears it

const fieldsOf = (scope) =>
  select(FIELD, scope).filter((field) => !field.matches("[type=search]") || closest(field, "form"));

// The element that holds the fields which go with `element`: a <form>, a dialog, or a nearby container.
function formScopeOf(element) {
  const form = element.form ?? closest(element, "form");
  const dialog = closest(element, DIALOG);
  if (form && !(dialog && form.contains(dialog))) return form;
  if (dialog) return dialog;
  if (!SUBMIT_WORDS.test(labelOf(element)) || CLEARS.test(labelOf(element)) || closest(element, "tr, nav")) return null;
  // A button in a toolbar, above or below the fields that it saves.
  const isDataField = (field) =>
    !field.matches("[type=checkbox], [type=search], select") && !SEARCH_WORDS.test(fieldLabel(field));
  let ancestor = parentOf(element);
  for (let depth = 0; ancestor && depth < MAX_FORM_DEPTH; depth++) {
    if ([...ancestor.querySelectorAll(FIELD)].some((field) => isDataField(field) && isShown(field))) return ancestor;
    ancestor = parentOf(ancestor);
  }
  return null;
}

// The description of the form that `element` belongs to, or null.
function formAround(element) {
  const scope = formScopeOf(element);
  if (!scope) return null;
  if (!formCache.has(scope)) formCache.set(scope, describeForm(scope));
  return formCache.get(scope);
}

// Whether a form writes or signs in, and a test for which buttons submit it.
function describeForm(scope) {
  const buttons = select(BUTTON, scope).filter(isShown);
  const isNativeSubmit = (button) => scope.localName === "form" && button.matches("[type=submit], [type=image]");
  const hasNativeSubmit = buttons.some(isNativeSubmit);
  const saves = (button) => isNativeSubmit(button) || /^(save|update|submit|create$|저장)/i.test(labelOf(button));
  // Beside a "Save", "Add address" adds a part to the form.
  const addsPart = (button) =>
    /^(add|create|new|clear|search|remove)\b/i.test(labelOf(button)) && !saves(button) && buttons.some(saves);
  const submits = (button) => {
    if (button.matches("[aria-haspopup], [role=combobox], [role=tab]") || addsPart(button)) return false;
    if (isNativeSubmit(button) || SUBMIT_WORDS.test(labelOf(button))) return true;
    return !hasNativeSubmit && button.type === "submit" && button === buttons.at(-1) && Boolean(button.form);
  };
  const method = scope.getAttribute("method")?.toLowerCase();
  const isSearch =
    buttons.some((button) => READ_LABEL.test(labelOf(button))) &&
    !buttons.some((button) => /save|저장/i.test(labelOf(button)));
  const hasFields = fieldsOf(scope).some((field) => !SEARCH_WORDS.test(fieldLabel(field)));
  const isWriting = !isSearch && (hasFields || Boolean(method && method !== "get"));
  return { scope, submits, isWriting, isSignIn: Boolean(signInForm(allElements(scope))?.isNamed) };
}

const isInvalid = (field) => field.matches(":invalid, [aria-invalid=true], .ng-invalid, .is-invalid");
const isRequired = (field) => field.required || field.getAttribute("aria-required") === "true" || isInvalid(field);

// On the first attempt empty fields are filled; on the second, those that were refused get another value.
async function fillFields(scope, attempt, excluded) {
  const isUsable = (field) => !isDisabled(field) && !isExcluded(field, excluded);
  const done = new Set();
  let hasChanged = false;
  // Two rounds, since a choice may reveal more fields.
  for (let round = 0; round < 2; round++) {
    const choosers = select(CHOOSER, scope).filter(
      (chooser) => isShown(chooser) && isUsable(chooser) && !done.has(chooser),
    );
    for (const chooser of choosers.slice(0, MAX_CHOOSERS)) {
      done.add(chooser);
      if (chooser.matches("select") || parentOf(chooser).closest(CHOOSER)) continue;
      if (await chooseOption(chooser)) hasChanged = true;
    }
    const fields = fieldsOf(scope).filter((field) => isUsable(field) && !done.has(field));
    for (const field of fields.slice(0, MAX_FIELDS)) {
      done.add(field);
      if (closest(field, CHOOSER) && !field.matches("select")) continue;
      if (await fillField(field, attempt)) hasChanged = true;
    }
    await pause(REDRAW_MS);
  }
  // An edit form saves only once something differs, so change one text.
  const textField = fieldsOf(scope).find(
    (field) =>
      field.matches("textarea, [type=text], input:not([type])") &&
      isShown(field) &&
      isUsable(field) &&
      !field.readOnly &&
      !closest(field, `${CHOOSER}, [class*=editor]`),
  );
  if (textField && (!hasChanged || attempt) && !confirmationText(textField)) {
    const { value } = textField;
    setValue(textField, /^\d+$/.test(value) ? String(Number(value) + 1) : value + markerFor(textField));
  }
  document.activeElement?.blur();
}

// Fills in one field if it needs a value. Returns whether that counts as a change to the form.
async function fillField(field, attempt) {
  if (field.type === "file") {
    attachFile(field);
    return true;
  }
  if (field.type === "checkbox" || field.type === "radio") {
    if (field.checked || !shouldCheck(field, attempt) || asksForConsent(field.labels?.[0] ?? field)) return false;
    field.click();
    return true;
  }
  if (!(isShown(field) || isRequired(field)) || field.readOnly) return false;
  if (field.matches("select")) {
    const firstOption = [...field.options].find((option) => option.value && !option.disabled);
    if (field.value || !firstOption) return false;
    setValue(field, firstOption.value);
    return true;
  }
  const codeEditor = field.closest(".CodeMirror, .cm-editor, .monaco-editor, .ace_editor");
  if (codeEditor || field.isContentEditable) {
    fillEditor(field, codeEditor);
    return false;
  }
  if (field.value && !(attempt && isInvalid(field))) return false;
  setValue(field, valueFor(field, field.value ? attempt : 0));
  await pause(0); // a framework may keep the form in one value, and copy it on each change
  return true;
}

function attachFile(field) {
  const transfer = new DataTransfer();
  transfer.items.add(fileFor(field));
  field.files = transfer.files;
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
}

function shouldCheck(field, attempt) {
  if (field.type === "checkbox") return isRequired(field) || (attempt > 0 && isReachable(field));
  const hasChoice = select("[type=radio]:checked", field.form ?? document).some((other) => other.name === field.name);
  return !hasChoice && isReachable(field);
}

// Types into a code editor or a rich-text editor, if it is empty.
function fillEditor(field, codeEditor) {
  if (codeEditor?.CodeMirror) {
    codeEditor.CodeMirror.setValue(codeEditor.CodeMirror.getValue() || "{}");
    return;
  }
  const content = codeEditor?.querySelector(".view-lines, .cm-content, .ace_content") ?? field;
  if (!tidy(content.textContent)) typeInto(field, codeEditor ? "{}" : withMarker("example", field));
}

// Opens a chooser that has no value yet, and picks its first real option. Returns whether it did.
async function chooseOption(chooser) {
  const current = tidy(chooser.value || chooser.textContent || parentOf(parentOf(chooser) ?? chooser)?.textContent);
  if (current && !/select|choose|pick|search|none|선택/i.test(current) && !isInvalid(chooser)) return false;
  const visibleOptions = () =>
    select('[role=option], .menu > .item, [class*="select-option"]').filter(
      (option) => isShown(option) && !isDisabled(option),
    );
  const before = new Set(visibleOptions());
  await click(chooser.querySelector("input") ?? chooser);
  for (let poll = 0; poll < OPTION_POLLS; poll++) {
    await pause(OPTION_POLL_MS);
    const choice = visibleOptions().find(
      (option) => !before.has(option) && !/^(none|all|no |select|--)/i.test(tidy(option.textContent)),
    );
    if (choice) {
      await click(choice);
      await pause(REDRAW_MS);
      return true;
    }
    if (poll === 1) pressKey(chooser, "ArrowDown"); // some open only from the keyboard
  }
  return false;
}
