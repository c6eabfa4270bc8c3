// Decides whether, and how, a person could use an element.

const CLICKABLE = `${BUTTON}, a, summary, [role=tab], [role^=menuitem], [role=option], [role=switch], [role=checkbox],
  [role=link], [role=treeitem], [role=combobox], [onclick], [ng-click], [hx-get], [hx-post], [hx-delete], [aria-haspopup],
  [aria-expanded], input[type=checkbox], input[type=radio],
  ${NEXACRO}:is([id*=".tabbutton"], [id*=".menuitem"], [id*=".body.gridrow_"][id*=".cell_"]):not(${NEXACRO_PART})`;
const ROW = "tbody tr, [role=row], [role=listitem], li";
const MAX_LEAF_DESCENDANTS = 25;

// The mouse events that an element listens for: through a listener, a React prop, or an `on...` property.
function handlersOf(element) {
  const types = new Set(listenedEvents.get(element));
  const propsKey = reactPropsKey(element);
  const props = element[propsKey] ?? {};
  for (const name of ["onClick", "onDoubleClick", "onContextMenu", "onMouseEnter"]) {
    if (props[name]) types.add(name.slice(2).toLowerCase().replace("double", "dbl"));
  }
  for (const type of ["click", "dblclick", "contextmenu"]) if (element[`on${type}`] && !propsKey) types.add(type);
  return types;
}

// The elements that jQuery handles through a listener on an ancestor, each with its event type.
function delegatedTargets(elements) {
  const targets = new Map();
  const eventsOf = window.jQuery?._data;
  if (!eventsOf) return targets;
  for (const owner of [document, ...elements.filter((element) => listenedEvents.has(element))]) {
    for (const type of ["click", "contextmenu", "dblclick"]) {
      for (const { selector } of eventsOf(owner, "events")?.[type] ?? []) {
        try {
          if (selector && selector !== "*")
            for (const target of window.jQuery(owner).find(selector).get()) targets.set(target, type);
        } catch {}
      }
    }
  }
  return targets;
}

// A selector for the menus that CSS shows on hover. Their items take a scripted click even while hidden.
let hoverCache = { sheets: -1, selector: "" };
function hoverSelector() {
  if (hoverCache.sheets === document.styleSheets.length) return hoverCache.selector;
  const selectors = [];
  const readRules = (rules) => {
    for (const rule of rules) {
      if (!rule.selectorText) {
        readRules(rule.cssRules ?? []); // a group of rules, such as @media
      } else if (revealsOnHover(rule)) {
        selectors.push(
          ...rule.selectorText.split(",").filter((part) => /:hover[\s>+~]/.test(part) && !/[()]|::/.test(part)),
        );
      }
    }
  };
  for (const sheet of document.styleSheets) {
    try {
      readRules(sheet.cssRules);
    } catch {} // a sheet from another origin
  }
  const selector = selectors.map((part) => part.replace(/(^|\s):hover/g, "$1*").replaceAll(":hover", "")).join(",");
  hoverCache = {
    sheets: document.styleSheets.length,
    selector: CSS.supports(`selector(:is(${selector}))`) && selector ? `:is(${selector})` : "",
  };
  return hoverCache.selector;
}

function revealsOnHover(rule) {
  if (!/:hover[\s>+~]+[^,\s]/.test(rule.selectorText)) return false;
  return (rule.style.display || "none") !== "none" || rule.style.visibility === "visible";
}

// Whether an element is visible, has a visible label, or appears on hover.
function isReachable(element) {
  if (isShown(element)) return true;
  if (element.matches("[type=checkbox], [type=radio]"))
    return Boolean(element.labels?.[0] && isShown(element.labels[0]));
  const revealed = hoverSelector() && element.closest(hoverSelector());
  return Boolean(revealed && !isShown(revealed) && isShown(revealed.parentElement));
}

// The kinds of action that an element offers: "click", "search", "choose", "context" or "double".
function actionKindsOf(element, delegated) {
  if (element.matches("select")) return element.options.length > 1 && !formAround(element)?.isWriting ? ["choose"] : [];
  if (element.matches("input:not([type]), [type=text], [type=search]")) {
    if (isSearchBox(element) && !element.readOnly) return ["search"];
    return element.matches("[role=combobox]") ? ["click"] : [];
  }
  if (element.matches(`${FIELD}, label, option, form, html, body`) && !element.matches("[type=checkbox], [type=radio]"))
    return [];
  const types = handlersOf(element).add(delegated.get(element));
  const kinds = [];
  if (element.matches(CLICKABLE) || isScriptedControl(element, types)) kinds.push("click");
  // React's root listens for every event.
  const isReactRoot = Object.keys(element).some(
    (key) => key.startsWith("__reactContainer") || key.startsWith("_reactListening"),
  );
  if (types.has("contextmenu") && !isReactRoot) kinds.push("context");
  if (types.has("dblclick") && !isReactRoot && element.matches(ROW)) kinds.push("double");
  return kinds;
}

const isSearchBox = (input) =>
  input.type === "search" ||
  (!input.value && SEARCH_WORDS.test(`${fieldLabel(input)} ${input.placeholder}`)) ||
  input.name === "q";

// Whether an element with no markup of a control acts as one. `types` are the events that it listens for.
function isScriptedControl(element, types) {
  const parent = parentOf(element);
  if (parent?.closest("a, button, label, [role=button], [role^=menuitem], [role=tab], [role=option], svg")) return false;
  const listensForClicks = types.has("click") || types.has("mousedown") || types.has("mouseup");
  const isMenu = (types.has("mouseenter") || types.has("mouseover")) && /menu|dropdown/i.test(classesOf(element));
  const hasOwnPointer = () =>
    getComputedStyle(element).cursor === "pointer" && parent && getComputedStyle(parent).cursor !== "pointer";
  if (!(listensForClicks || isMenu || hasOwnPointer())) return false;
  if (element.matches(ROW)) return true;
  // A listener on a large container only delegates.
  const isSmall = element.querySelectorAll("*").length < MAX_LEAF_DESCENDANTS;
  return isSmall && !element.querySelector(`${BUTTON}, a[href], ${FIELD}`);
}
