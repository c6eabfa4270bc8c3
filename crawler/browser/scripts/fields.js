// Describes the fields of the form or filter that is about to be used. Each is read as a `FormField` in Python.

const DRAWN_SELECT = "[role=combobox], [aria-haspopup=listbox]";
const TOGGLE = "[type=checkbox], [role=checkbox], [role=switch]";
const RADIO = "[type=radio], [role=radio]";
const DESCRIBED_FIELD = `${FIELD}, ${DRAWN_SELECT}, ${TOGGLE}, ${RADIO}`;
const OPTION_LIST = "[role=listbox], [role=menu], [role=radiogroup], [role=tablist], [role=group]";
const FIELD_CAPTION = "label, legend, th, dt, [class*=label i]";
const FIELD_HINT = "small, [class*=help i], [class*=hint i], [class*=description i], [class*=note i]";
const MAX_DESCRIBED_FIELDS = 80;
const MAX_CHOICES = 60;
const MAX_FIELD_TEXT = 300;
const MAX_BOX_DEPTH = 7;
const MAX_OWNERS = 40;
const MAX_VUE_NODES = 30000;

const initialValues = new WeakMap(); // by field
const refusedWhileEmpty = new WeakSet();
const shownOptions = new WeakMap(); // by drawn select: its options exist only while it is open

// What a framework knows

// The Vue 3 components, innermost first, by their root element. A production build leaves no mark on the elements.
function vueComponents() {
  const byElement = new Map();
  const pending = [...document.querySelectorAll("[data-v-app]")].map((root) => root._vnode);
  for (let count = 0; pending.length && count < MAX_VUE_NODES; count++) {
    const node = pending.pop();
    if (node?.component) {
      const root = node.el instanceof Element ? node.el : node.el?.nextElementSibling; // a fragment starts with a text
      byElement.set(root, [node.component.props, ...(byElement.get(root) ?? [])]);
    }
    const inner = node?.component?.subTree ?? node?.suspense?.activeBranch;
    if (inner) pending.push(inner);
    else if (Array.isArray(node?.children)) pending.push(...node.children);
  }
  return byElement;
}
let vueProps = null; // found once for each description

// The props of the components that draw `element` and nothing outside `box`, innermost first.
function ownerProps(element, box) {
  const owners = [];
  let fiber = element[Object.keys(element).find((key) => key.startsWith("__reactFiber"))];
  for (; fiber && owners.length < MAX_OWNERS; fiber = fiber.return) {
    if (fiber.stateNode instanceof Element && !box.contains(fiber.stateNode)) break;
    owners.push(fiber.memoizedProps);
  }
  vueProps ??= vueComponents();
  for (let node = element; node && box.contains(node); node = node.parentElement)
    owners.push(node.__vue__?.$props, ...(vueProps.get(node) ?? []));
  return owners.filter((props) => props && typeof props === "object");
}

const isScalar = (value) => ["string", "number", "boolean"].includes(typeof value);
const valueOfItem = (item) => [item, item?.value, item?.id, item?.key].find(isScalar);
const valuesOfItems = (items) => [items].flat().map(valueOfItem).filter(isScalar).map(String);

function choicesInProps(owners) {
  const lists = owners.flatMap((props) => [props.options, props.items, props.choices, props.collection?.items]);
  const items = lists.find((list) => Array.isArray(list) && list.length) ?? [];
  return valuesOfItems(items.flatMap((item) => item?.options ?? item)); // a group has options of its own
}

// Options

function valueOfOption(option) {
  const attribute = option.getAttribute("data-value") ?? option.getAttribute("value");
  if (attribute !== null) return attribute;
  const inProps = ownerProps(option, option).flatMap((props) => [props.value, props.option, props.item, props.data]);
  return valuesOfItems(inProps)[0] ?? option.querySelector(RADIO)?.value ?? option.textContent.trim();
}

const isChosen = (option) => option.matches(":checked, [aria-selected=true], [aria-checked=true], [aria-pressed=true]");

// The options that go with this one: its radio group, the items of its list, or the buttons beside it.
function optionsBeside(option) {
  if (option.matches("input[name]"))
    return select("input", option.form ?? document).filter((other) => other.name === option.name);
  const role = option.getAttribute("role");
  const list = role ? closest(option, OPTION_LIST) : null;
  const others = list ? select("[role]", list) : [...(option.parentElement?.children ?? [])];
  return others.filter((other) => other.localName === option.localName && other.getAttribute("role") === role);
}

// Whether a list draws only the options in view.
function isPartialList(options) {
  if (Number(options[0].getAttribute("aria-setsize") ?? 0) > options.length) return true;
  const list = closest(options[0], "[role=listbox]");
  const drawnHeight = options.reduce((sum, option) => sum + option.offsetHeight, 0);
  return Boolean(list) && list.scrollHeight > list.clientHeight && list.scrollHeight > 2 * drawnHeight;
}

const choicesOfOptions = (options) => (options.length && !isPartialList(options) ? options.map(valueOfOption) : []);

function elementsNamedBy(element, ...attributes) {
  const ids = attributes.flatMap((name) => element.getAttribute(name)?.split(/\s+/) ?? []);
  return ids.map((id) => element.getRootNode().getElementById(id)).filter(Boolean);
}

// The drawn select that an option belongs to.
function selectOfOption(option) {
  const selects = select(DRAWN_SELECT);
  const owns = (field) => elementsNamedBy(field, "aria-controls", "aria-owns").some((list) => list.contains(option));
  return selects.find(owns) ?? selects.find((field) => field.matches("[aria-expanded=true]"));
}

// Fields

const isInGroup = (field) =>
  field.matches(RADIO) || (field.type === "checkbox" && !/^(on|1|true|y|yes|)$/i.test(field.value));

// The fields in a scope. A group of options counts once, and a drawn select gives way to the hidden one behind it.
function distinctFields(scope) {
  const isVisible = (field) =>
    isShown(field) || (field.matches("select, [type=checkbox], [type=radio]") && isShown(parentOf(field)));
  const isField = (element) => element.matches(DESCRIBED_FIELD) || shownOptions.has(element);
  const fields = allElements(scope).filter((element) => isField(element) && isVisible(element));
  const covered = new Set();
  for (const field of fields) {
    if (covered.has(field)) continue;
    const twins = isInGroup(field) ? optionsBeside(field) : [...field.querySelectorAll(DESCRIBED_FIELD)];
    const isHiddenSelect = field.matches("select") && (!isShown(field) || field.matches("[aria-hidden=true]"));
    if (isHiddenSelect && field.parentElement?.querySelectorAll("select").length === 1)
      twins.push(...field.parentElement.querySelectorAll(DRAWN_SELECT));
    for (const twin of twins) if (twin !== field) covered.add(twin);
  }
  return fields.filter((field) => !covered.has(field)).slice(0, MAX_DESCRIBED_FIELDS);
}

// The largest element around a field that holds no other field. Its label and its help are in there.
function boxOf(field, fields) {
  let box = field;
  for (let depth = 0; depth < MAX_BOX_DEPTH && box.parentElement; depth++) {
    const parent = box.parentElement;
    if (parent.matches(`form, body, ${DIALOG}`) || fields.some((other) => other !== field && parent.contains(other)))
      break;
    box = parent;
  }
  return box;
}

// The visible texts in an element, apart from those of the controls in it.
function textsIn(element) {
  const texts = [];
  const walker = element && document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (walker?.nextNode()) {
    const { parentElement, data } = walker.currentNode;
    const control = parentElement.closest(`${DESCRIBED_FIELD}, [role=option]`);
    if (data.trim() && parentElement.checkVisibility() && !(control && element.contains(control)))
      texts.push(data.replace(/\s+/g, " ").trim());
  }
  return texts;
}

// Whether a text near a field is about it, and not about a hidden field or one option of a group.
function isAbout(text, field) {
  const control = text.closest(RADIO) ?? text.closest("label")?.control;
  return !control || (!isInGroup(field) && (control === field || field.matches("select")));
}

function captionOf(field, box) {
  const group = isInGroup(field) ? closest(field, "[role=radiogroup], [role=group], fieldset") : null;
  const own = isInGroup(field) ? [] : [...(field.labels ?? [])];
  const nearby = [...box.querySelectorAll(FIELD_CAPTION)].filter((caption) => isAbout(caption, field));
  return [...own, ...elementsNamedBy(group ?? field, "aria-labelledby"), ...nearby].find(
    (caption) => textsIn(caption).length,
  );
}

function hasRequiredMark(field, box, caption, owners) {
  if (field.matches("[required], [aria-required=true]") || refusedWhileEmpty.has(field)) return true;
  if (owners.some((props) => props.required === true || props.rules?.required)) return true;
  if (!caption) return false;
  if (box.contains(caption) && textsIn(box).some((text) => /^[*＊]$/.test(text))) return true;
  const drawn = ["::before", "::after"].map((part) => getComputedStyle(caption, part).content.replaceAll('"', ""));
  return [...textsIn(caption), ...drawn].some((text) => /^\s*[*＊]|[*＊][\s:：]*$/.test(text));
}

function kindOfField(field) {
  if (field.matches(RADIO)) return "choice";
  if (field.matches(TOGGLE)) return isInGroup(field) ? "choices" : "boolean";
  if (field.matches("[type=password], [autocomplete*=password], [autocomplete=one-time-code]")) return "password";
  if (field.matches(`select, ${DRAWN_SELECT}`) || shownOptions.has(field)) return field.multiple ? "choices" : "choice";
  if (field.matches("[type=number], [type=range], [role=spinbutton]")) return "number";
  if (field.matches("[type^=date], [type=time], [type=month], [type=week]")) return "date";
  return field.type === "file" ? "file" : "text";
}

function valuesOfField(field) {
  const kind = kindOfField(field);
  if (kind === "password" || kind === "file") return [];
  if (kind === "boolean") return [String(isChosen(field))];
  if (isInGroup(field)) return optionsBeside(field).filter(isChosen).map(valueOfOption);
  if (field.matches("select")) return [...field.selectedOptions].map(({ value }) => value).filter(Boolean);
  if (field.matches(DRAWN_SELECT) || shownOptions.has(field)) return shownOptions.get(field)?.values ?? [];
  return [field.value ?? field.textContent.trim()].filter(Boolean);
}

function choicesOfField(field, owners) {
  if (isInGroup(field)) return choicesOfOptions(optionsBeside(field));
  const inProps = choicesInProps(owners);
  if (inProps.length && !(field.matches("select") && isShown(field))) return inProps;
  if (field.options || field.list) return [...(field.options ?? field.list.options)].map(({ value }) => value);
  const listed = elementsNamedBy(field, "aria-controls", "aria-owns").flatMap((list) => select("[role=option]", list));
  return shownOptions.get(field)?.choices ?? choicesOfOptions(listed);
}

function limitsOf(field) {
  const read = (...names) => {
    const limit = parseFloat(names.map((name) => field.getAttribute(name)).find(Boolean));
    return Math.abs(limit) < 2 ** 31 - 1 ? limit : undefined; // a library's way to say that there is no limit
  };
  if (kindOfField(field) === "number")
    return { minimum: read("min", "aria-valuemin"), maximum: read("max", "aria-valuemax") };
  return { minLength: read("minlength"), maxLength: read("maxlength") };
}

function describeField(field, fields) {
  const box = boxOf(field, fields);
  const owners = ownerProps(field, box);
  const caption = captionOf(field, box);
  const [label, ...notes] = textsIn(caption).filter((text) => /\p{L}/u.test(text));
  const hints = [...elementsNamedBy(field, "aria-describedby"), ...box.querySelectorAll(FIELD_HINT)];
  const isRefused = field.matches("[aria-invalid=true]"); // then a complaint may have replaced the help
  const hint = (isRefused ? [] : hints).find(
    (element) =>
      textsIn(element).length &&
      isAbout(element, field) &&
      !element.matches("[role=alert], [aria-live], [class*=error i]"),
  );
  const names = [
    field.getAttribute("name"),
    field.getAttribute("formcontrolname"),
    ...owners.map((props) => props.field),
    ...owners.map((props) => props.name),
    field.id,
  ];
  const choices = [...new Set(choicesOfField(field, owners))].filter(Boolean);
  let [kind, values] = [kindOfField(field), valuesOfField(field)];
  const model = owners
    .map((props) => props.modelValue ?? props.value)
    .findLast((value) => valuesOfItems(value).some((item) => choices.includes(item)));
  if (model !== undefined && !field.list && kind !== "password" && !isInGroup(field) && !field.matches("select"))
    [kind, values] = [Array.isArray(model) ? "choices" : "choice", valuesOfItems(model)];
  const initial = initialValues.get(field);
  const shorten = (text) => text?.slice(0, MAX_FIELD_TEXT);
  return {
    kind,
    name: shorten(names.find((name) => name && typeof name === "string")),
    label: shorten((label ?? field.getAttribute("aria-label"))?.replace(/^[\s*＊]+|[\s*＊:：]+$/g, "")),
    help: shorten(hint?.textContent.replace(/\s+/g, " ").trim() ?? (notes.join(" ") || field.title)),
    isRequired: hasRequiredMark(field, box, caption, owners),
    values: values.slice(0, MAX_CHOICES).map(shorten),
    initial: kind === "text" ? [] : initial?.slice(0, MAX_CHOICES).map(shorten),
    wasEmpty: initial?.length === 0,
    choices: choices.length <= MAX_CHOICES ? choices.map(shorten) : [],
    ...limitsOf(field),
  };
}

// A filter, or a menu of values, as it will be once `option` is clicked.
function describeOption(option) {
  const options = optionsBeside(option);
  if (options.length < 2 || options.length > MAX_CHOICES) return [];
  const field = option.matches("[role=option]") ? selectOfOption(option) : option.matches(RADIO) && options[0];
  const described = field ? describeField(field, distinctFields(document)) : {};
  const initial = options.filter(isChosen).map(valueOfOption);
  const choices = [...new Set(choicesOfOptions(options))].filter(Boolean);
  return [{ ...described, kind: "choice", values: [valueOfOption(option)], initial, choices }];
}

function describeFieldsIn(scope) {
  vueProps = null;
  const fields = scope ? distinctFields(scope) : [];
  return fields.map((field) => describeField(field, fields));
}

// The fields whose values a control may send. `kind` is the way in which it is about to be used.
function fieldsSentBy(element, kind) {
  vueProps = null;
  if (kind === "submit") return describeFieldsIn(formScopeOf(element));
  if (kind === "click") return element.matches(TOGGLE) ? [] : describeOption(element);
  const field = describeField(element, distinctFields(document));
  if (kind === "search") return [{ ...field, values: [markerFor(element)] }];
  return [{ ...field, values: [], initial: field.values }];
}

api.describeFields = (locator, kind, excluded) => {
  const element = ["submit", "click", "search", "choose"].includes(kind) && locate(locator, excluded);
  return element ? fieldsSentBy(element, kind) : [];
};

// Watching what is entered

function noteInitialState(field) {
  if (field.matches(DRAWN_SELECT) && !field.options) return; // its value is not known yet
  const values = valuesOfField(field);
  if (!initialValues.has(field)) initialValues.set(field, values);
  const isEmpty = !values.length && !field.value;
  if (isEmpty && field.matches(".ng-invalid, [aria-invalid=true]")) refusedWhileEmpty.add(field);
}

// Call this before filling a form, to tell its defaults from what is entered.
const noteInitialValues = (scope) => select(DESCRIBED_FIELD, scope).forEach(noteInitialState);

// Call this while a drawn select is open.
function noteShownOptions(field, options, picked) {
  vueProps = null;
  const values = (picked ? [picked] : options.filter(isChosen)).map(valueOfOption);
  shownOptions.set(field, { choices: choicesOfOptions(options), values });
}

function noteUse(event) {
  const target = event.composedPath()[0];
  if (!(target instanceof Element)) return;
  const option = closest(target, "[role=option]");
  const field = option
    ? selectOfOption(option)
    : (closest(target, DESCRIBED_FIELD) ?? closest(target, "label")?.control);
  if (!field) return;
  (isInGroup(field) ? optionsBeside(field) : [field]).forEach(noteInitialState);
  if (option) noteShownOptions(field, optionsBeside(option), option);
}
for (const type of ["pointerdown", "beforeinput"]) realAddListener.call(window, type, noteUse, true);
