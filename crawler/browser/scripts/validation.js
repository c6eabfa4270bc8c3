// Reads whether a form refuses a field, and what it says about it. It goes by markup and colour, not by words.

const INVALID = ":invalid, [aria-invalid=true], [data-invalid], .ng-invalid, .is-invalid";
const PAGE_MESSAGE = "[role=alert], [class*=error i], [class*=warn i], [class*=danger i]";
const ERROR_CLASS = /(^|[\s_-])(error|errors|invalid|danger|failed|destructive)($|[\s_-])/i;

// The largest element around a field that holds no other field. Its label and its messages are in there.
function surroundingsOf(field, partner = field) {
  const isOther = (other) => !field.contains(other) && !partner.contains(other) && !other.matches("[aria-hidden=true]") && isShown(other);
  let box = field;
  for (let depth = 0; depth < MAX_BOX_DEPTH; depth++) {
    const parent = parentOf(box);
    if (!parent || parent.matches(`form, body, ${DIALOG}`)) break;
    if ([...parent.querySelectorAll(`${FIELD}, ${CHOOSER}`)].some(isOther)) break;
    box = parent;
  }
  return box;
}

// The elements that a field shares with just one other, as an amount does with its unit.
function sharedSurroundingsOf(field) {
  const own = surroundingsOf(field);
  if (!parentOf(own)) return [];
  const partner = select(`${FIELD}, ${CHOOSER}`, parentOf(own)).find((other) => !own.contains(other) && isShown(other) && !other.matches("[aria-hidden=true]"));
  if (!partner) return [];
  const partners = surroundingsOf(partner);
  return allElements(surroundingsOf(field, partner)).filter((element) => !partners.contains(element));
}

function isRed(element) {
  const [red, green, blue] = getComputedStyle(element).color.match(/^rgba?\((.*)\)/)?.[1].split(",").map(Number) ?? [];
  return red > 150 && green < red * 0.6 && blue < red * 0.6;
}

// The error messages that the page shows for a field.
function messagesOf(field) {
  const named = elementsNamedBy(field, "aria-errormessage", "aria-describedby");
  const nearby = [...new Set([...named, ...allElements(surroundingsOf(field)), ...sharedSurroundingsOf(field)])];
  // `aria-invalid:text-destructive` does not apply now.
  const isError = (element) =>
    element.matches("[role=alert]") || ERROR_CLASS.test(classesOf(element).replace(/\S*:\S*/g, "")) || isRed(element);
  const isMessage = (element) =>
    /\p{L}/u.test(element.textContent) &&
    !element.closest(`label, a, pre, code, ${BUTTON}, ${FIELD}, ${CODE_EDITOR}`) &&
    !element.querySelector(`label, ${FIELD}`);
  return nearby.filter((element) => isMessage(element) && isShown(element) && isError(element)).map(({ textContent }) => textContent);
}

// The messages elsewhere on the page that quote a field's value.
function messagesQuoting(field) {
  if (!field.value?.includes(markerFor(field))) return [];
  const notices = [...document.querySelectorAll(PAGE_MESSAGE)].filter((notice) => isShown(notice) && !notice.querySelector(`form, ${FIELD}`));
  return notices.map(({ textContent }) => textContent).filter((text) => text.includes(field.value));
}

// What the form says against a field, which may be "". Null if it accepts the field.
function complaintAbout(field) {
  const messages = [...messagesOf(field), ...messagesQuoting(field)];
  const isRefused = messages.length > 0 || field.matches(INVALID) || field.closest("[data-invalid]");
  return isRefused ? messages.join(" ") : null;
}
