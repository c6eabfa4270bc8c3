// Operates selects and date pickers that a script draws, with or without ARIA roles.

const OPTION = '[role=option], [role=menuitemradio], .menu > .item, [class*="select-option"]';
const DAY_CELL = "td, [role=gridcell], button, [role=button], [class*=day i], [class*=cell i]";
const MIN_DAYS_IN_MONTH = 28;
const MAX_CHOOSER_DEPTH = 4;
let pickedDays = 0; // in this form, so that a range ends after it starts

function isChooser(element) {
  if (element.matches("select")) return false;
  if (element.matches(CHOOSER)) return true;
  if (element.matches("input[readonly]")) return getComputedStyle(element).cursor === "pointer";
  // A popup that stands in a field's place. A button that opens one is a command, unless it has a field's label.
  return element.matches("[aria-haspopup=dialog], [aria-haspopup=grid]") && (element.labels?.length ?? 1) > 0;
}

const visibleElements = () => allElements().filter((element) => element.checkVisibility({ visibilityProperty: true }));
const innermost = (elements) => elements.filter((outer) => !elements.some((inner) => inner !== outer && outer.contains(inner)));

// The days of a calendar among the elements, or none.
function daysAmong(elements) {
  const days = innermost(elements.filter((cell) => /^\s*[1-3]?\d\s*$/.test(cell.textContent) && cell.matches(DAY_CELL)));
  return days.length >= MIN_DAYS_IN_MONTH ? days : [];
}

// The options among the elements that a chooser has revealed: by their role, or else the rows of a floating list.
function optionsAmong(elements) {
  const withRole = elements.filter((element) => element.matches("[role=option]"));
  const marked = withRole.length ? withRole : innermost(elements.filter((element) => element.matches(OPTION)));
  if (marked.length) return marked;
  const rows = elements.filter((element) => tidy(element.textContent) && handlersOf(element).has("click"));
  const groups = Map.groupBy(rows, (row) => `${row.localName} ${row.classList[0]}`);
  return [...groups.values()].filter((group) => group.length > 1).sort((a, b) => b.length - a.length)[0] ?? [];
}

// The text that a chooser shows. Some show it beside their input.
function shownValueOf(chooser) {
  let node = chooser;
  for (let depth = 0; node && depth < MAX_CHOOSER_DEPTH; depth++, node = parentOf(node)) {
    const text = tidy(node.value || node.querySelector("input")?.value || node.innerText);
    if (text) return text;
  }
  return "";
}

// Opens a chooser and picks an option: the one that it shows, or else the first. `skip` passes over some.
async function chooseOption(chooser, excluded, skip = 0) {
  const shown = shownValueOf(chooser);
  const input = chooser.matches("input") ? chooser : select("input", chooser).find(isShown);
  const takesText = input && !input.readOnly && !input.value;
  const before = new Set(visibleElements());
  const openers = [
    () => click(input ?? chooser),
    () => !revealed.length && pressKey(input ?? chooser, "ArrowDown"),
    () => !revealed.length && clickForReal(input ?? chooser),
    () => takesText && setValue(input, markerFor(input)), // it may offer to create what is typed
  ];
  let [revealed, days, options] = [[], [], []];
  for (const open of openers) {
    if ((await open()) === false) continue;
    await settleInPage();
    revealed = visibleElements().filter((element) => !before.has(element));
    days = daysAmong(revealed);
    options = days.length ? [] : optionsAmong(revealed);
    if (days.length || options.length) break;
  }
  const canPick = (option) =>
    !closest(option, "[aria-disabled=true], [data-disabled], [class*=disabled i]:not([class*=':'])") &&
    !isDisabled(option) &&
    !isExcluded(option, excluded) &&
    !markupActs(option) &&
    !ACTING_ICONS.test(iconWord(option));
  const usable = (days.length ? days : options).filter(canPick);
  const real = usable.filter((option) => !/^(none|all|no |select|--|$)/i.test(tidy(option.textContent)));
  const current = skip ? null : options.find((option) => tidy(option.innerText) === shown);
  const choice = days.length ? real[pickedDays++] : (current ?? real[skip] ?? real[0]);
  if (options.length) noteShownOptions(chooser, options, choice);
  if (choice && canPick(choice)) await click(choice);
  else if (takesText) pressKey(input, "Enter");
  await settleInPage();
  // Escape could close the form's own dialog as well.
  if (usable.some(isShown) && chooser.isConnected) await click(input ?? chooser);
}
