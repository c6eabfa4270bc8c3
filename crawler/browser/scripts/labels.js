// Finds an element's label: what a person would call it.

const MAX_LABEL_LENGTH = 80;
const MAX_ICON_PARTS = 6;
const ICON_KEY_LENGTH = 40;

const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, MAX_LABEL_LENGTH);

const SEARCH_WORDS = /search|filter|find|query|keyword|^q$|검색|조회/i;
const ICON_WORDS =
  /(?<![a-z])(trash|delete|remove|save|send|edit|pencil|plus|add|play|pause|stop|check|close|copy|clone|upload|download|refresh|search|filter|settings|cog|gear|more|ellipsis|dots|kebab|menu|star|lock|power|logout|undo|archive|times|xmark|ban)(?![a-z])/i;
const ICON_MEANINGS = {
  trash: "delete",
  pencil: "edit",
  plus: "add",
  play: "start",
  check: "confirm",
  power: "stop",
  times: "close",
  xmark: "close",
  ban: "block",
};

const iconPartsOf = (element) =>
  [element, ...element.querySelectorAll("svg, use, i, img, span, [shape], [icon]")].slice(0, MAX_ICON_PARTS);

// What an icon means, judged by its attributes: `fa-trash` gives "delete".
function wordOfIcon(part) {
  const hints = ["id", "class", "data-testid", "data-icon", "icon", "shape", "name", "href", "xlink:href", "src"];
  const text = hints
    .map((name) => (name === "href" && part.matches("a") ? "" : (part.getAttribute(name) ?? "")))
    .join(" ")
    .replace(/\bng-\S+/g, "")
    .replace(/([a-z])([A-Z])/g, "$1 $2");
  const word = text.match(ICON_WORDS)?.[1].toLowerCase() ?? "";
  return ICON_MEANINGS[word] ?? word;
}

const iconWord = (element) => iconPartsOf(element).map(wordOfIcon).find(Boolean) ?? "";

function iconLabel(element) {
  for (const part of iconPartsOf(element)) {
    const title =
      part.getAttribute("alt") || part.getAttribute("aria-label") || part.querySelector(":scope > title")?.textContent;
    if (title || wordOfIcon(part)) return tidy(title) || wordOfIcon(part);
  }
  return "";
}

// The part of an id that a framework makes up anew each time it draws the element.
const GENERATED_ID = /(?::r|«r|_r_)[0-9a-z]+[:»_]|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

// A short text that tells an icon from others: its name in an icon font, or the start of its drawing.
function iconKey(element) {
  const icon = element.querySelector("[data-icon], use, path, i[class]");
  const key = ["data-icon", "href", "xlink:href", "d", "class"].map((name) => icon?.getAttribute(name)).find(Boolean);
  return (key ?? "").slice(0, ICON_KEY_LENGTH);
}

function fieldLabel(field) {
  const labelledBy = field.getAttribute("aria-labelledby");
  const label = field.labels?.[0] ?? (labelledBy && field.getRootNode().getElementById(labelledBy.split(" ")[0]));
  const ownName = (field.name || field.id).replace(GENERATED_ID, "");
  return tidy(field.getAttribute("aria-label") || label?.textContent || field.placeholder || ownName);
}

function labelOf(element) {
  if (element.matches("input[type=submit], input[type=button], input[type=reset]"))
    return tidy(element.value) || "Submit";
  if (element.matches(FIELD)) return fieldLabel(element);
  const text = tidy(element.innerText || element.textContent);
  const ariaLabel = tidy(
    element.getAttribute("aria-label") || element.getAttribute("title") || element.dataset?.tooltipContent,
  );
  const hasWord = /\p{L}{2}/u.test(text);
  if (!hasWord && element.matches("[role=checkbox], [role=switch]")) return ariaLabel; // its icon shows its state
  return hasWord ? text : ariaLabel || iconLabel(element) || text;
}

// Labels other than the visible one. They also count in deciding whether the element writes.
const otherLabels = (element) =>
  [element.getAttribute("aria-label"), element.getAttribute("title")].map(tidy).filter(Boolean);
