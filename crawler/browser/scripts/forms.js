// Finding the form that a button belongs to, with or without a <form>, and filling it in.

const SUBMIT_WORDS =
  /^(save|submit|create|add|update|apply|send|ok|yes|confirm|continue|next|done|finish|run|trigger|start|publish|upload|import|invite|register|set|change|rename|delete|remove|clear|search|bind|test|generate)\b|저장|등록|수정|확인|추가|생성|적용|전송|조회|검색|삭제/i;
const CLEARS = /^(delete|remove|clear|confirm|next \w)|삭제/i;
const READ_LABEL = /^(search|filter|find|look ?up)\b|^(go|show)$|조회|검색/i;
const CHOOSER =
  '[role=combobox], [aria-haspopup=listbox], ng-select, .ui.selection.dropdown, button[class*="select-button"]';
let formCache = new WeakMap();

const fieldsOf = (scope) =>
  select(FIELD, scope).filter((field) => !field.matches("[type=search]") || closest(field, "form"));

function scopeOf(element) {
  const own = element.form ?? closest(element, "form");
  const dialog = closest(element, DIALOG);
  if (own && !(dialog && own.contains(dialog))) return own;
  if (dialog) return dialog;
  if (!SUBMIT_WORDS.test(labelOf(element)) || CLEARS.test(labelOf(element)) || closest(element, "tr, nav")) return null;
  // A button in a toolbar, above or below the fields that it saves.
  for (let at = parentOf(element), steps = 0; at && steps < 9; at = parentOf(at), steps++) {
    const isData = (field) =>
      !field.matches("[type=checkbox], [type=search], select") && !SEARCH_WORDS.test(fieldLabel(field));
    if ([...at.querySelectorAll(FIELD)].some((field) => isData(field) && isShown(field))) return at;
  }
  return null;
}

function formAround(element) {
  const scope = scopeOf(element);
  if (!scope) return null;
  if (!formCache.has(scope)) {
    const buttons = select(BUTTON, scope).filter(isShown);
    const isNative = (button) => scope.localName === "form" && button.matches("[type=submit], [type=image]");
    const hasExplicit = buttons.some(isNative);
    // Beside a "Save", "Add address" adds a part to the form.
    const saves = (button) => isNative(button) || /^(save|update|submit|create$|저장)/i.test(labelOf(button));
    const addsPart = (button) =>
      /^(add|create|new|clear|search|remove)\b/i.test(labelOf(button)) && !saves(button) && buttons.some(saves);
    const submits = (button) =>
      !button.matches("[aria-haspopup], [role=combobox], [role=tab]") &&
      !addsPart(button) &&
      (isNative(button) ||
        SUBMIT_WORDS.test(labelOf(button)) ||
        (!hasExplicit && button.type === "submit" && button === buttons.at(-1) && Boolean(button.form)));
    const method = scope.getAttribute("method")?.toLowerCase();
    const isSearch =
      buttons.some((button) => READ_LABEL.test(labelOf(button))) &&
      !buttons.some((button) => /save|저장/i.test(labelOf(button)));
    const hasFields = fieldsOf(scope).some((field) => !SEARCH_WORDS.test(fieldLabel(field)));
    const isWriting = !isSearch && (hasFields || Boolean(method && method !== "get"));
    formCache.set(scope, { scope, submits, isWriting, isSignIn: Boolean(signInForm(allElements(scope))?.isNamed) });
  }
  return formCache.get(scope);
}

const isInvalid = (field) => field.matches(":invalid, [aria-invalid=true], .ng-invalid, .is-invalid");
const isRequired = (field) => field.required || field.getAttribute("aria-required") === "true" || isInvalid(field);

// On the first attempt empty fields are filled; on the second, those that were refused get another value.
async function fill(scope, attempt, excluded) {
  const isAllowed = (field) => !isDisabled(field) && !excluded.some((selector) => closest(field, selector));
  const done = new Set();
  let changed = 0;
  for (let round = 0; round < 2; round++) {
    // a choice may bring up more fields
    for (const chooser of select(CHOOSER, scope)
      .filter((one) => isShown(one) && isAllowed(one) && !done.has(one))
      .slice(0, 6)) {
      done.add(chooser);
      if (!chooser.matches("select") && !parentOf(chooser).closest(CHOOSER)) changed += await choose(chooser);
    }
    for (const field of fieldsOf(scope)
      .filter((one) => isAllowed(one) && !done.has(one))
      .slice(0, 60)) {
      done.add(field);
      if (!closest(field, CHOOSER) || field.matches("select")) changed += await fillField(field, attempt);
    }
    await pause(20);
  }
  // An edit form saves only once something differs.
  const text = fieldsOf(scope).find(
    (field) =>
      field.matches("textarea, [type=text], input:not([type])") &&
      isShown(field) &&
      isAllowed(field) &&
      !field.readOnly &&
      !closest(field, `${CHOOSER}, [class*=editor]`),
  );
  if (text && (!changed || attempt) && !confirmationText(text))
    setValue(text, /^\d+$/.test(text.value) ? String(Number(text.value) + 1) : text.value + markerFor(text));
  document.activeElement?.blur();
}

async function fillField(field, attempt) {
  if (field.type === "file") {
    const transfer = new DataTransfer();
    transfer.items.add(fileFor(field));
    field.files = transfer.files;
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
    return 1;
  }
  if (field.type === "checkbox" || field.type === "radio") {
    const hasChoice =
      field.type === "radio" &&
      select("[type=radio]:checked", field.form ?? document).some((other) => other.name === field.name);
    const isWanted =
      field.type === "radio"
        ? !hasChoice && isReachable(field)
        : isRequired(field) || (attempt > 0 && isReachable(field));
    if (field.checked || !isWanted || asksForConsent(field.labels?.[0] ?? field)) return 0;
    field.click();
    return 1;
  }
  if (!(isShown(field) || isRequired(field)) || field.readOnly) return 0;
  if (field.matches("select")) {
    const option = [...field.options].find((one) => one.value && !one.disabled);
    if (field.value || !option) return 0;
    setValue(field, option.value);
    return 1;
  }
  const code = field.closest(".CodeMirror, .cm-editor, .monaco-editor, .ace_editor");
  if (code || field.isContentEditable) {
    if (code?.CodeMirror) code.CodeMirror.setValue(code.CodeMirror.getValue() || "{}");
    else if (!tidy((code?.querySelector(".view-lines, .cm-content, .ace_content") ?? field).textContent))
      typeInto(field, code ? "{}" : marked("example", field));
    return 0;
  }
  if (field.value && !(attempt && isInvalid(field))) return 0;
  setValue(field, valueFor(field, field.value ? attempt : 0));
  await pause(0); // a framework may keep the form in one value, and copy it on each change
  return 1;
}

// A select that is drawn by script: open it, and take its first real option.
async function choose(chooser) {
  const shown = tidy(chooser.value || chooser.textContent || parentOf(parentOf(chooser) ?? chooser)?.textContent);
  if (shown && !/select|choose|pick|search|none|선택/i.test(shown) && !isInvalid(chooser)) return 0;
  const optionsNow = () =>
    select('[role=option], .menu > .item, [class*="select-option"]').filter(
      (option) => isShown(option) && !isDisabled(option),
    );
  const before = new Set(optionsNow());
  await click(chooser.querySelector("input") ?? chooser);
  for (let tries = 0; tries < 6; tries++) {
    await pause(40);
    const option = optionsNow().find(
      (one) => !before.has(one) && !/^(none|all|no |select|--)/i.test(tidy(one.textContent)),
    );
    if (option) {
      await click(option);
      await pause(20);
      return 1;
    }
    if (tries === 1) pressKey(chooser, "ArrowDown", 40);
  }
  return 0;
}
