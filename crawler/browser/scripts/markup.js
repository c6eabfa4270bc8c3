// What the markup says of a link or a control, in any language: where it stands, and whether it acts.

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

// The nearest one that is a part of the page. A `<body class="has-sidebar">` is not.
function within(element, selector) {
  const found = closest(element, selector);
  return found && !found.matches("html, body") && !found.querySelector("main, [role=main], h1 ~ table") ? found : null;
}

function placeOf(element) {
  if (element.matches("[role=tab]") || closest(element, "thead th, [role=columnheader]")) return "heading";
  if (element.matches(NAVIGATES)) return "navigation";
  const row = closest(element, TABLE_ROW);
  if (row === element || (row && element.matches(CELL))) return "navigation"; // a click on a row opens its record
  const isButton = element.matches(`${BUTTON}, .btn, .button`);
  const isOutsideRow = (box) => box && (!row || row.contains(box)) && !(row && box.matches("th"));
  if (isOutsideRow(within(element, TABS_AND_PAGERS)) && !closest(element, "[role=tabpanel], .tab-content, .tab-pane"))
    return "navigation";
  if (closest(element, DIALOG)) return isButton ? "answer" : "";
  if (closest(element, "[role=alert], .alert, .notice, .notification")) return "answer";
  if (row && row.querySelectorAll(CELL).length > 2) return "";
  if (within(element, NAVIGATION)) return isButton ? "frame" : "navigation";
  return within(element, FRAME) ? "frame" : "";
}

function isAlone(element) {
  if (element.matches(NAVIGATES) || within(element, TABS_AND_PAGERS)) return false;
  let bar = within(element, NAVIGATION) ?? within(element, FRAME);
  // An entry may have "menu" in its own id or class.
  while (bar && bar.querySelectorAll("a").length < 3 && parentOf(bar) && within(parentOf(bar), FRAME))
    bar = within(parentOf(bar), FRAME);
  return Boolean(bar) && bar.querySelectorAll("a, [role^=menuitem], [role=treeitem]").length < 3;
}

function asksToConfirm(element) {
  const own = `${element.getAttributeNames().join(" ")} ${classesOf(element)} ${element.getAttribute("onclick")}`;
  const props = element[Object.keys(element).find((key) => key.startsWith("__reactProps"))];
  if (/confirm/i.test(`${own} ${props?.onClick ?? element.onclick ?? ""}`) || confirming.has(element)) return true;
  // A listener further up picks its elements by a class, an id or an attribute.
  const names = [...element.classList, element.id, ...element.getAttributeNames().filter((name) => /^data-/.test(name))];
  const isNamedIn = (source) => names.some((name) => name.length > 2 && source.includes(name));
  for (let at = element; at; at = parentOf(at) ?? (at === document ? null : document)) {
    if (isNamedIn(confirming.get(at) ?? "")) return true;
    for (const { selector, handler } of window.jQuery?._data?.(at, "events")?.click ?? []) {
      // One that listens to every link only routes them.
      const isMine = () => (selector ? /[.#[]/.test(selector) && window.jQuery(element).is(selector) : at === element);
      if (/confirm/i.test(handler) && isMine()) return true;
    }
    if (at === document) break;
  }
  return false;
}

function acts(element) {
  const method = element.getAttribute("data-method") ?? element.getAttribute("data-turbo-method");
  if ((method && !/^get$/i.test(method)) || element.matches("[hx-post], [hx-put], [hx-patch], [hx-delete]")) return true;
  // `hover:bg-red-50` and `aria-invalid:ring-destructive` do not apply now.
  const classes = classesOf(element).replace(/\S*:\S*/g, "");
  if (/danger|destructive|negative|\bred\b/.test(classes) && element.matches(`${BUTTON}, a, [role^=menuitem]`)) return true;
  if (element.matches("a") && /dismiss/.test(classes)) return true;
  const isToggle = element.matches("[type=checkbox], [role=checkbox], [type=radio]");
  const isSwitch = isToggle && /switch|toggle/i.test(classesOf(element) + classesOf(parentOf(element) ?? element));
  const isRowField = (isToggle || element.matches("select")) && closest(element, "tbody tr, [role=row], li") && !closest(element, MENU);
  return Boolean(isSwitch || isRowField || element.matches("[role=switch], [aria-pressed][type=submit]")) || asksToConfirm(element);
}

// Like links in the rows of one list share a column. If their texts vary, they name the records.
function columnOf(element, label) {
  const row = element.matches("a") && closest(element, `${TABLE_ROW}, li, [role=listitem], article`);
  if (!row || closest(element, `${MENU}, .badge, [class*=status i]`)) return "";
  const target = `${element.getAttribute("href") ?? ""} ${element.getAttribute("onclick") ?? ""}`.trim();
  const isId = (part) => /\d/.test(part) || [label, encodeURIComponent(label)].includes(part);
  const parts = target.split(/[/?&=#(),;'"\s]+/).filter(Boolean);
  const template = parts.map((part) => (isId(part) ? "*" : part));
  const cell = closest(element, CELL);
  const cells = cell ? [...cell.parentElement.children] : [];
  const isFirstText = cell && !cells.slice(0, cells.indexOf(cell)).some((one) => /\p{L}{3}/u.test(one.innerText));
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
    acts: acts(element),
    place,
    isAlone: isAlone(element),
    column: columnOf(element, label),
  };
}

const NOTICE = `[role=status], [role=alert], [class*=toast i], [class*=snack i], [class*=flash i], .updated,
  :is([class*=success i], [class*=positive i]):is([class*=alert i], [class*=notice i], [class*=message i], [class*=notif i], p, li)`;

// The text of each notice that may tell of success, and whether it floats as a toast does.
function notices(elements) {
  const found = elements.filter(
    (one) => one.matches(NOTICE) && isShown(one) && !/danger|error|warn|negative|info/i.test(classesOf(one)),
  );
  const floats = (one) => /toast|snack/i.test(classesOf(one)) || isFloating(one);
  const short = found.filter((one) => one.innerText?.length < 200 && !closest(one, TABLE_ROW)).slice(0, 10);
  return Object.fromEntries(short.map((one) => [tidy(one.innerText), floats(one)]));
}

const isFloating = (element) =>
  [element, parentOf(element), parentOf(parentOf(element) ?? element)].some(
    (at) => at && /fixed|absolute/.test(getComputedStyle(at).position),
  );
