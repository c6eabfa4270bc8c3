// Finds the form that a button belongs to, with or without a <form>.

const SUBMIT_WORDS =
  /^(save|submit|create|add|update|apply|send|ok|yes|confirm|continue|next|done|finish|run|trigger|start|publish|upload|import|invite|register|set|change|rename|delete|remove|clear|search|bind|test|generate)\b|저장|등록|수정|확인|추가|생성|적용|전송|조회|검색|삭제/i;
const SAVES = /^(save|update|submit|create$|confirm$|next$|저장)/i;
const CLEARS = /^(delete|remove|clear|confirm \w|next \w)|삭제/i;
const MAY_OPEN_FORM = /^(add|new|create \w|set \w|import|upload|invite|trigger)/i;
const READ_LABEL = /^(search|filter|find|look ?up)\b|^(go|show)$|조회|검색/i;
// A select that a script draws.
const CHOOSER =
  '[role=combobox], [aria-haspopup=listbox], ng-select, .ui.selection.dropdown, button[class*="select-button"]';
// How far above a button its fields are looked for.
const MAX_FORM_DEPTH = 9;
const NEAR_FORM_DEPTH = 4;
const MAX_INLINE_FIELDS = 2; // a note box with a button of its own may be inside a larger form
let formCache = new WeakMap(); // by scope; each scan clears it
const filledScopes = new WeakMap(); // by button: it stays a submit button once it is enabled, or at a wizard's next step

const fieldsOf = (scope) =>
  select(FIELD, scope).filter((field) => !field.matches("[type=search]") || closest(field, "form"));
const isDataField = (field) =>
  !field.matches("[type=checkbox], [type=search], select") && !SEARCH_WORDS.test(fieldLabel(field));

// The element that holds the fields which go with `element`: a <form>, a dialog, or a nearby container.
function formScopeOf(element) {
  const form = element.form ?? closest(element, "form");
  const dialog = closest(element, DIALOG);
  if (form && !(dialog && form.contains(dialog))) return form;
  if (dialog) return dialog;
  if (filledScopes.get(element)?.contains(element)) return filledScopes.get(element);
  const label = labelOf(element);
  if (CLEARS.test(label) || closest(element, "tr, nav")) return null;
  if (!SUBMIT_WORDS.test(label) && !isMainButton(element)) return null;
  // A button in a toolbar may be far from the fields that it saves. One that is disabled waits for them.
  const mayBeFar = isDisabled(element) || (SUBMIT_WORDS.test(label) && !MAY_OPEN_FORM.test(label));
  let ancestor = parentOf(element);
  for (let depth = 0; ancestor && depth < (mayBeFar ? MAX_FORM_DEPTH : NEAR_FORM_DEPTH); depth++) {
    const fields = [...ancestor.querySelectorAll(FIELD)].filter(isDataField);
    // A wizard's first step may show only a select, and hide the texts of the later ones.
    const selects = SAVES.test(label) && fields.length ? [...ancestor.querySelectorAll(`select, ${CHOOSER}`)] : [];
    const last = [...fields, ...selects].findLast(isShown);
    if (fields.some(isShown) || selects.some(isShown))
      return SUBMIT_WORDS.test(label) || isDisabled(element) || follows(element, last) ? ancestor : null;
    ancestor = parentOf(ancestor);
  }
  return null;
}

const follows = (element, other) => Boolean(other.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING);

// Whether a button stands where a form's main button does, whatever its language.
function isMainButton(button) {
  if (!button.matches(BUTTON) || button.matches("[aria-haspopup], [aria-expanded], [role=tab]")) return false;
  if (!/\p{L}{2}/u.test(button.textContent || button.value) || placeOf(button) === "navigation") return false;
  if (/(^|[\s_-])primary($|\s)/.test(classesOf(button)) || button.matches("[type=submit]")) return true;
  const row = [...(button.parentElement?.children ?? [])].filter((other) => other.matches(BUTTON));
  return button === row.at(-1) && isDisabled(button);
}

// The description of the form that `element` belongs to, or null.
function formAround(element) {
  const scope = formScopeOf(element);
  if (!scope) return null;
  if (!formCache.has(scope)) formCache.set(scope, describeForm(scope));
  return formCache.get(scope);
}

// For each "Save" that is outside any <form> or dialog, the smallest element with all the fields that it saves.
function savedAreas() {
  if (formCache.has(document)) return formCache.get(document);
  const saves = select(BUTTON).filter(
    (button) => isShown(button) && !closest(button, `form, ${DIALOG}`) && SAVES.test(labelOf(button)),
  );
  const areas = saves.flatMap((button) => {
    const scope = formScopeOf(button);
    const fields = scope ? fieldsOf(scope).filter((field) => isDataField(field) && isShown(field)) : [];
    let area = fields[0];
    while (area && !area.contains(fields.at(-1))) area = parentOf(area);
    return area ? [area.closest("form") ?? area] : [];
  });
  formCache.set(document, areas);
  return areas;
}

// Whether a form writes or signs in, and tests for which buttons submit it and which add a part to it.
function describeForm(scope) {
  const buttons = select(BUTTON, scope).filter(isShown);
  const fields = fieldsOf(scope);
  const isNativeSubmit = (button) => scope.localName === "form" && button.matches("[type=submit], [type=image]");
  const hasNativeSubmit = buttons.some(isNativeSubmit);
  const saves = (button) => isNativeSubmit(button) || SAVES.test(labelOf(button));
  const hasSave = buttons.some(saves);
  const isInSavedArea = savedAreas().some((area) => area.contains(scope));
  const isSaved = hasSave || (isInSavedArea && fields.length > MAX_INLINE_FIELDS);
  // Beside a "Save", "Add address" adds a part to the form.
  const addsPart = (button) =>
    (isSaved || (isInSavedArea && !tidy(button.textContent || button.value))) && /^(add|create|new|clear|search|remove)\b/i.test(labelOf(button)) && !saves(button);
  const hasFields = fields.some((field) => !SEARCH_WORDS.test(fieldLabel(field)));
  const submits = (button) => {
    if (button.matches("[aria-haspopup], [role]:not([role=button])") || addsPart(button)) return false;
    if (filledScopes.has(button) || isNativeSubmit(button) || SUBMIT_WORDS.test(labelOf(button))) return true;
    if (hasFields && !hasSave && isMainButton(button)) return true;
    return !hasNativeSubmit && button.type === "submit" && button === buttons.at(-1) && Boolean(button.form);
  };
  const method = scope.getAttribute("method")?.toLowerCase();
  const isSearch =
    buttons.some((button) => READ_LABEL.test(labelOf(button))) &&
    !buttons.some((button) => /save|저장/i.test(labelOf(button)));
  const isWriting = !isSearch && (hasFields || Boolean(method && method !== "get"));
  return { scope, submits, isWriting, isSignIn: Boolean(signInForm(allElements(scope))?.isNamed) };
}
