// Whether, and how, a person could use an element.

const CLICKABLE = `${BUTTON}, a, summary, [role=tab], [role^=menuitem], [role=option], [role=switch], [role=checkbox],
  [role=link], [role=treeitem], [role=combobox], [onclick], [ng-click], [hx-get], [hx-post], [hx-delete], [aria-haspopup],
  [aria-expanded], input[type=checkbox], input[type=radio],
  ${NEXACRO}:is([id*=".tabbutton"], [id*=".menuitem"], [id*=".body.gridrow_"][id*=".cell_"]):not(${NEXACRO_PART})`;
const ROW = "tbody tr, [role=row], [role=listitem], li";

function handlersOf(element) {
  const types = new Set(listeners.get(element));
  const propsKey = Object.keys(element).find((key) => key.startsWith("__reactProps"));
  const props = element[propsKey] ?? {};
  for (const name of ["onClick", "onDoubleClick", "onContextMenu", "onMouseEnter"]) {
    if (props[name]) types.add(name.slice(2).toLowerCase().replace("double", "dbl"));
  }
  for (const type of ["click", "dblclick", "contextmenu"]) if (element[`on${type}`] && !propsKey) types.add(type);
  return types;
}

// jQuery listens on an ancestor, and keeps the selectors that it listens for.
function delegatedTargets(elements) {
  const targets = new Map();
  const eventsOf = window.jQuery?._data;
  if (!eventsOf) return targets;
  for (const owner of [document, ...elements.filter((element) => listeners.has(element))]) {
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

// Menus that CSS shows on hover. Their items take a scripted click even while hidden.
let hoverCache = { sheets: -1, selector: "" };
function hoverSelector() {
  if (hoverCache.sheets === document.styleSheets.length) return hoverCache.selector;
  const found = [];
  const read = (rules) => {
    for (const rule of rules) {
      if (!rule.selectorText) read(rule.cssRules ?? []);
      else if (
        /:hover[\s>+~]+[^,\s]/.test(rule.selectorText) &&
        ((rule.style.display || "none") !== "none" || rule.style.visibility === "visible")
      ) {
        found.push(
          ...rule.selectorText.split(",").filter((part) => /:hover[\s>+~]/.test(part) && !/[()]|::/.test(part)),
        );
      }
    }
  };
  for (const sheet of document.styleSheets) {
    try {
      read(sheet.cssRules);
    } catch {} // a sheet from another origin
  }
  const selector = found.map((part) => part.replace(/(^|\s):hover/g, "$1*").replaceAll(":hover", "")).join(",");
  hoverCache = {
    sheets: document.styleSheets.length,
    selector: CSS.supports(`selector(:is(${selector}))`) && selector ? `:is(${selector})` : "",
  };
  return hoverCache.selector;
}

function isReachable(element) {
  if (isShown(element)) return true;
  if (element.matches("[type=checkbox], [type=radio]"))
    return Boolean(element.labels?.[0] && isShown(element.labels[0]));
  const revealed = hoverSelector() && element.closest(hoverSelector());
  return Boolean(revealed && !isShown(revealed) && isShown(revealed.parentElement));
}

function kindsOf(element, delegated) {
  if (element.matches("select")) return element.options.length > 1 && !formAround(element)?.isWriting ? ["choose"] : [];
  if (element.matches("input:not([type]), [type=text], [type=search]")) {
    const isSearch =
      element.type === "search" ||
      (!element.value && SEARCH_WORDS.test(`${fieldLabel(element)} ${element.placeholder}`)) ||
      element.name === "q";
    return isSearch && !element.readOnly ? ["search"] : element.matches("[role=combobox]") ? ["click"] : [];
  }
  if (element.matches(`${FIELD}, label, option, form, html, body`) && !element.matches("[type=checkbox], [type=radio]"))
    return [];
  const types = handlersOf(element).add(delegated.get(element));
  const kinds = [];
  const parent = parentOf(element);
  const pointsAlone = () =>
    getComputedStyle(element).cursor === "pointer" && parent && getComputedStyle(parent).cursor !== "pointer";
  const listens = types.has("click") || types.has("mousedown") || types.has("mouseup");
  const isMenu = (types.has("mouseenter") || types.has("mouseover")) && /menu|dropdown/i.test(classesOf(element));
  if (element.matches(CLICKABLE)) kinds.push("click");
  else if (!parent?.closest("a, button, label, [role=button], [role^=menuitem], [role=tab], [role=option], svg")) {
    // A listener on a large container only delegates.
    const isLeaf = () =>
      element.matches(ROW) ||
      (element.querySelectorAll("*").length < 25 && !element.querySelector(`${BUTTON}, a[href], ${FIELD}`));
    if ((listens || isMenu || pointsAlone()) && isLeaf()) kinds.push("click");
  }
  const isRoot = Object.keys(element).some(
    (key) => key.startsWith("__reactContainer") || key.startsWith("_reactListening"),
  );
  if (types.has("contextmenu") && !isRoot) kinds.push("context");
  if (types.has("dblclick") && !isRoot && element.matches(ROW)) kinds.push("double");
  return kinds;
}
