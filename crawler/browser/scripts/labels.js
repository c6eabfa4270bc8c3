// What a person would call an element.

const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, 80);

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

const iconsOf = (element) =>
  [element, ...element.querySelectorAll("svg, use, i, img, span, [shape], [icon]")].slice(0, 6);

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

const iconWord = (element) => iconsOf(element).map(wordOfIcon).find(Boolean) ?? "";

function iconLabel(element) {
  for (const part of iconsOf(element)) {
    const title =
      part.getAttribute("alt") || part.getAttribute("aria-label") || part.querySelector(":scope > title")?.textContent;
    if (title || wordOfIcon(part)) return tidy(title) || wordOfIcon(part);
  }
  return "";
}

function fieldLabel(field) {
  const named = field.getAttribute("aria-labelledby");
  const label = field.labels?.[0] ?? (named && field.getRootNode().getElementById(named.split(" ")[0]));
  return tidy(field.getAttribute("aria-label") || label?.textContent || field.placeholder || field.name || field.id);
}

function labelOf(element) {
  if (element.matches("input[type=submit], input[type=button], input[type=reset]"))
    return tidy(element.value) || "Submit";
  if (element.matches(FIELD)) return fieldLabel(element);
  const text = tidy(element.innerText || element.textContent);
  const spoken = tidy(
    element.getAttribute("aria-label") || element.getAttribute("title") || element.dataset?.tooltipContent,
  );
  return (/\p{L}{2}/u.test(text) ? text : spoken || iconLabel(element)) || text;
}

// Everything that the element says of itself, for judging whether it writes.
const otherLabels = (element) =>
  [element.getAttribute("aria-label"), element.getAttribute("title")].map(tidy).filter(Boolean);
