// Keeps the overview's rows still while the pointer is on them, so that a click cannot crawl the wrong site.
const REACTION_MS = 700;

let movedAt = -Infinity;

const rowsOf = (page) => [...page.querySelectorAll("#sites tbody tr")];
const topOf = (row) => row.getBoundingClientRect().top;
const layout = () => rowsOf(document).map((row, index) => (index ? row.id : row.id + topOf(row))).join();

// New rows go last, and a row that the filter no longer selects is dimmed.
function keepOrder(fresh) {
  const unplaced = new Map(rowsOf(fresh).map((row) => [row.id, row]));
  const rows = rowsOf(document).map((current) => {
    const row = unplaced.get(current.id) ?? current.cloneNode(true);
    row.classList.toggle("gone", !unplaced.delete(current.id));
    return row;
  });
  fresh.querySelector("#sites tbody").replaceChildren(...rows, ...unplaced.values());
}

// What is above the rows may grow or shrink. Scrolling makes up for that, and padding where it cannot.
function keepPlace(row, top) {
  const { style } = document.body;
  const shift = topOf(row) - top;
  if (Math.abs(shift) < 1) return;
  style.minHeight = `${scrollY + shift + innerHeight}px`;
  scrollBy(0, shift);
  style.paddingTop = `${Math.max(0, (parseFloat(style.paddingTop) || 0) + top - topOf(row))}px`;
}

export function withRowsHeld(fresh, update) {
  // On a touch screen, `:hover` stays where the last tap was.
  const row = matchMedia("(hover: hover)").matches && document.querySelector("#sites tbody tr:hover");
  if (row) {
    const top = topOf(row);
    keepOrder(fresh);
    update();
    keepPlace(row, top);
  } else {
    const before = layout();
    document.body.removeAttribute("style");
    update();
    if (layout() !== before) movedAt = performance.now();
  }
}

// A finger gives no warning, so a tap just after the rows moved was meant for another row.
document.addEventListener("click", (event) => {
  const isTooSoon = event.pointerType === "touch" && performance.now() - movedAt < REACTION_MS;
  if (isTooSoon && event.target.closest("#sites button")) event.preventDefault();
});
