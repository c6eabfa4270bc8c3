// Operates selects and date pickers that a script draws, with or without ARIA roles.

const OPTION = '[role=option], [role=menuitemradio], .menu > .item, [class*="select-option"]:not([class*="-options"])';
const DAY_CELL = "td, [role=gridcell], button, [role=button], [class*=day i], [class*=cell i]";
const MIN_DAYS_IN_MONTH = 28;
const COMMON_LETTER = "e";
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
  // A list may keep its roles on invisible copies, for screen readers.
  const marked = (withRole.length ? withRole : innermost(elements.filter((element) => element.matches(OPTION)))).filter(
    (option) => option.offsetWidth > 0,
  );
  if (marked.length) return marked;
  const rows = elements.filter((element) => tidy(element.textContent) && handlersOf(element).has("click"));
  const groups = Map.groupBy(rows, (row) => `${row.localName} ${row.classList[0]}`);
  return [...groups.values()].filter((group) => group.length > 1 || withRole.length).sort((a, b) => b.length - a.length)[0] ?? [];
}

// The text that a chooser shows. Some show it beside their input.
function shownValueOf(chooser) {
  const box = surroundingsOf(chooser);
  for (let node = chooser, depth = 0; box.contains(node) && depth < MAX_CHOOSER_DEPTH; depth++, node = parentOf(node)) {
    const text = tidy(node.value || node.querySelector("input")?.value || node.innerText);
    if (text) return text;
  }
  return "";
}

// Opens a chooser in the first way that works. Returns its options, and whether they are the days of a calendar.
async function openChooser(chooser, input) {
  const handle = input ?? chooser;
  let takesText = isChooser(chooser) && input && !input.readOnly && !input.value;
  const before = new Set(visibleElements());
  let revealed = [];
  const type = async (text) => {
    setValue(input, text);
    await settleInPage(SHORT_TIMER_MS);
  };
  const ways = [
    () => click(handle),
    () => !revealed.length && pressKey(handle, "ArrowDown"),
    () => !revealed.length && clickForReal(handle),
    () => takesText && type(markerFor(input)), // it may offer to create what is typed
    () => takesText && pressKey(input, "Enter"),
    // It may list only what a search finds.
    () => takesText && !surroundingsOf(chooser).textContent.includes(markerFor(input)) && type(COMMON_LETTER),
  ];
  for (const open of ways) {
    if ((await open()) === false) continue;
    await settleInPage();
    revealed = visibleElements().filter((element) => !before.has(element));
    // The two fields of a range share a calendar, which stays open between them.
    const days = daysAmong(pickedDays && !isChooser(chooser) ? visibleElements() : revealed);
    const options = days.length ? days : optionsAmong(revealed);
    if (options.length) return { options, areDays: days.length > 0 };
    if (input) continue;
    input = revealed.find((element) => element.matches("input") && /^(text|search)$/.test(element.type)); // in its popup
    takesText = Boolean(input);
  }
  if (takesText && input.value === COMMON_LETTER) setValue(input, markerFor(input));
  return { options: [], areDays: false };
}

// Picks an option of a chooser: the one that it shows, or else the first. `skip` passes over some.
async function chooseOption(chooser, excluded, skip = 0) {
  const shown = shownValueOf(chooser);
  const input = chooser.matches("input") ? chooser : select("input", chooser).find(isShown);
  const { options, areDays } = await openChooser(chooser, input);
  if (!options.length) return;
  const isOff = (option) => isDisabled(option) || /(^|[\s_-])disabled($|\s)/i.test(classesOf(option));
  const acts = (option) => markupActs(option) || ACTING_ICONS.test(iconWord(option));
  const usable = options.filter((option) => !isOff(option) && !acts(option) && !isExcluded(option, excluded));
  const real = usable.filter((option) => !/^(none|all|no |select|--|$)/i.test(tidy(option.textContent)));
  const current = skip ? null : usable.find((option) => tidy(option.innerText) === shown);
  const choice = areDays ? real[pickedDays++ % real.length] : (current ?? real[skip] ?? real[0]);
  if (!areDays) noteShownOptions(chooser, options, choice);
  if (choice) await click(choice);
  await settleInPage();
  // Escape could close the form's own dialog as well.
  if (!areDays && options.some(isShown) && chooser.isConnected) await click(input ?? chooser);
}
