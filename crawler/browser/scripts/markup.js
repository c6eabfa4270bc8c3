// Reads what the markup says about a link or a control, in any language: where it is, and whether it acts.
// `markupOf` gives the fields of `Markup` in Python.

const NAVIGATION = "nav, [role=navigation], [role=tree], [role=menubar]";
const TABS_AND_PAGERS = `[role=tablist], .nav-tabs, .tabs, .ui-tabs-nav, .tabular, .pagination, .pager, .breadcrumb,
  .breadcrumbs, th, [role=columnheader]`;
const NAVIGATES = `[role=tab], [role=treeitem], [rel~=next], [rel~=prev], summary, [aria-expanded], [aria-haspopup],
  :is([data-toggle], [data-bs-toggle]):is([data-toggle=tab], [data-toggle=collapse], [data-toggle=dropdown],
  [data-bs-toggle=tab], [data-bs-toggle=collapse], [data-bs-toggle=dropdown]),
  [type=search], [role=searchbox], [role=search] input, input[name=q],
  ${NEXACRO}:is([id*=".tabbutton"], [id*=".menuitem"])`;
const FRAME = `header, aside, footer, [role=banner], .nav, .navbar, .menu, [class*=sidebar i], [class*=sidenav i],
  [id*=menu i], [id*=nav i], [id*=sidebar i]`;
const TABLE_ROW = "tbody tr:has(> td), [role=row]:has([role=cell], [role=gridcell])";
const CELL = "td, th, [role=cell], [role=gridcell]";
const MIN_MENU_ENTRIES = 3;

// The closest match that is only a part of the page. A `<body class="has-sidebar">` is not.
function closestRegion(element, selector) {
  const region = closest(element, selector);
  if (!region || region.matches("html, body") || region.querySelector("main, [role=main], h1 ~ table")) return null;
  return region;
}

// Where an element is: "heading", "navigation", "frame" (header or sidebar), "answer" (in a dialog or notice), or "".
function placeOf(element) {
  if (element.matches("[role=tab]") || closest(element, "thead th, [role=columnheader]")) return "heading";
  if (element.matches(NAVIGATES)) return "navigation";
  const row = closest(element, TABLE_ROW);
  if (row === element || (row && element.matches(CELL))) return "navigation"; // a click on a row opens its record
  const isButton = element.matches(`${BUTTON}, .btn, .button`);
  const isOutsideRow = (box) => box && (!row || row.contains(box)) && !(row && box.matches("th"));
  const tabBar = closestRegion(element, TABS_AND_PAGERS);
  if (isOutsideRow(tabBar) && !closest(element, "[role=tabpanel], .tab-content, .tab-pane")) return "navigation";
  if (closest(element, DIALOG)) return isButton ? "answer" : "";
  if (closest(element, "[role=alert], .alert, .notice, .notification")) return "answer";
  if (row && row.querySelectorAll(CELL).length > 2) return "";
  if (closestRegion(element, NAVIGATION)) return isButton ? "frame" : "navigation";
  return closestRegion(element, FRAME) ? "frame" : "";
}

// Whether an element's menu has so few entries that it may be a toolbar.
function isAlone(element) {
  if (element.matches(NAVIGATES) || closestRegion(element, TABS_AND_PAGERS)) return false;
  let bar = closestRegion(element, NAVIGATION) ?? closestRegion(element, FRAME);
  // An entry may have "menu" in its own id or class.
  while (bar && bar.querySelectorAll("a").length < MIN_MENU_ENTRIES) {
    const outerBar = parentOf(bar) && closestRegion(parentOf(bar), FRAME);
    if (!outerBar) break;
    bar = outerBar;
  }
  return Boolean(bar) && bar.querySelectorAll("a, [role^=menuitem], [role=treeitem]").length < MIN_MENU_ENTRIES;
}

function asksToConfirm(element) {
  const ownMarkup = `${element.getAttributeNames().join(" ")} ${classesOf(element)} ${element.getAttribute("onclick")}`;
  const props = element[reactPropsKey(element)];
  if (/confirm/i.test(`${ownMarkup} ${props?.onClick ?? element.onclick ?? ""}`)) return true;
  if (confirmListenerSources.has(element)) return true;
  // A listener further up picks its elements by a class, an id or an attribute.
  const names = [...element.classList, element.id, ...element.getAttributeNames().filter((name) => /^data-/.test(name))];
  const isNamedIn = (source) => names.some((name) => name.length > 2 && source.includes(name));
  for (let node = element; ; node = parentOf(node) ?? document) {
    if (isNamedIn(confirmListenerSources.get(node) ?? "")) return true;
    for (const { selector, handler } of window.jQuery?._data?.(node, "events")?.click ?? []) {
      // A handler for a bare tag, such as every link, only routes them.
      const handlesElement = () =>
        selector ? /[.#[]/.test(selector) && window.jQuery(element).is(selector) : node === element;
      if (/confirm/i.test(handler) && handlesElement()) return true;
    }
    if (node === document) return false;
  }
}

const hasSwitchClass = (element) => /switch|toggle/i.test(classesOf(element) + classesOf(parentOf(element) ?? element));

// Whether the markup shows that an element acts: by a method, a dangerous style, being a switch, or a confirmation.
function markupActs(element) {
  const method = element.getAttribute("data-method") ?? element.getAttribute("data-turbo-method");
  if ((method && !/^get$/i.test(method)) || element.matches("[hx-post], [hx-put], [hx-patch], [hx-delete]")) return true;
  // `hover:bg-red-50` and `aria-invalid:ring-destructive` do not apply now.
  const classes = classesOf(element).replace(/\S*:\S*/g, "");
  if (/danger|destructive|negative|\bred\b/.test(classes) && element.matches(`${BUTTON}, a, [role^=menuitem]`))
    return true;
  if (element.matches("a") && /dismiss/.test(classes)) return true;
  const isToggle = element.matches("[type=checkbox], [role=checkbox], [type=radio]");
  if (isToggle && hasSwitchClass(element)) return true;
  const isField = isToggle || element.matches("select");
  if (isField && closest(element, "tbody tr, [role=row], li") && !closest(element, MENU)) return true;
  return element.matches("[role=switch], [aria-pressed][type=submit]") || asksToConfirm(element);
}

// A key that is the same for similar links in the rows of one list, or "". If their texts vary, they name the records.
function columnOf(element, label) {
  const row = element.matches("a") && closest(element, `${TABLE_ROW}, li, [role=listitem], article`);
  if (!row || closest(element, `${MENU}, .badge, [class*=status i]`)) return "";
  const target = `${element.getAttribute("href") ?? ""} ${element.getAttribute("onclick") ?? ""}`.trim();
  const isId = (part) => /\d/.test(part) || [label, encodeURIComponent(label)].includes(part);
  const parts = target.split(/[/?&=#(),;'"\s]+/).filter(Boolean);
  const template = parts.map((part) => (isId(part) ? "*" : part));
  const cell = closest(element, CELL);
  const cells = cell ? [...cell.parentElement.children] : [];
  const isFirstText = cell && !cells.slice(0, cells.indexOf(cell)).some((other) => /\p{L}{3}/u.test(other.innerText));
  const endsInId = template.at(-1) === "*" && (cell || parts.filter(isId).length === 1);
  return template.includes("*") && (isFirstText || endsInId) ? `${cells.indexOf(cell)} ${template.join(" ")}` : "";
}

// An icon beside a menu's text is decoration. Elsewhere it says what the control does.
const ACTING_ICONS = /^(delete|remove|save|send|block|stop|pause|undo|add|edit)$/;
function markupOf(element, label) {
  const place = placeOf(element);
  const icon = ["navigation", "heading", "frame"].includes(place) ? "" : iconWord(element);
  return {
    label,
    hints: [...otherLabels(element), ...(ACTING_ICONS.test(icon) ? [icon] : [])],
    acts: markupActs(element),
    place,
    isAlone: isAlone(element),
    column: columnOf(element, label),
  };
}

const NOTICE = `[role=status], [role=alert], [class*=toast i], [class*=snack i], [class*=flash i], .updated,
  :is([class*=success i], [class*=positive i]):is([class*=alert i], [class*=notice i], [class*=message i], [class*=notif i], p, li)`;

const MAX_NOTICES = 10;
const NOTICE_LENGTH_LIMIT = 200;

// The text of each notice that may report success, and whether it is a toast.
function successNotices(elements) {
  const isWarningOrInfo = (notice) => /danger|error|warn|negative|info/i.test(classesOf(notice));
  const isToast = (notice) => /toast|snack/i.test(classesOf(notice)) || isFloating(notice);
  const notices = elements
    .filter((element) => element.matches(NOTICE) && isShown(element) && !isWarningOrInfo(element))
    .filter((notice) => notice.innerText?.length < NOTICE_LENGTH_LIMIT && !closest(notice, TABLE_ROW))
    .slice(0, MAX_NOTICES);
  return Object.fromEntries(notices.map((notice) => [tidy(notice.innerText), isToast(notice)]));
}

// Whether an element, its parent or its grandparent is positioned over the page.
const isFloating = (element) =>
  [element, parentOf(element), parentOf(parentOf(element) ?? element)].some(
    (node) => node && /fixed|absolute/.test(getComputedStyle(node).position),
  );
