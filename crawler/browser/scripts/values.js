// Invents values that a form is likely to accept. None of them ever reaches the site in a write.

const MARKER_LETTERS = 5;
const ALPHABET = "abcdefghijklmnopqrstuvwxyz";
const DAY_MS = 24 * 60 * 60 * 1000;

const markedFields = new Map(); // by marker
const serialNumbers = new WeakMap(); // by field
let lastSerialNumber = 0;

// A marker such as `zqxbfkpa`, by which the gate recognises typed text in a request or a response.
// Each field has its own, which is the same on every run. `har/typed_values.py` has the pattern that matches it.
function markerFor(field, salt = "") {
  let hash = 0;
  for (const character of `${location.pathname}${location.hash} ${fieldLabel(field)}${salt}`)
    hash = (hash * 31 + character.codePointAt(0)) % ALPHABET.length ** MARKER_LETTERS;
  let marker = "zqx";
  for (let index = 0; index < MARKER_LETTERS; index++) {
    marker += ALPHABET[hash % ALPHABET.length];
    hash = Math.floor(hash / ALPHABET.length);
  }
  const owner = markedFields.get(marker);
  if (owner?.isConnected && owner !== field) return markerFor(field, `${salt}+`);
  markedFields.set(marker, field);
  return marker;
}

// A number that differs from those of the fields before, and is larger, as a range needs. It is no usual default.
const TYPED_NUMBERS = Array.from({ length: 40 }, (_, index) => 60 + index).filter((number) => number % 10);
function numberFor(field) {
  if (!serialNumbers.has(field)) serialNumbers.set(field, lastSerialNumber++);
  return TYPED_NUMBERS[serialNumbers.get(field) % TYPED_NUMBERS.length];
}


// In these values, `@@` stands for the field's marker and `##` for its number.
const TEXT = "example@@";
const EMAIL = "someone@@@example.com";
const LINK = "https://example.com/@@";
const JSON_OBJECT = '{"example@@": "example"}';
const DATE_FORMAT = /(y{4}|j{4}|a{4}|m{2}|d{2}|t{2}|j{2})([-./] ?)(m{2}|d{2})\2\w{2,4}(.h{2}:m{2}(:s{2})?)?/i;
const VALUES_BY_WORD = [
  [/e-?mail|이메일|메일/i, EMAIL],
  [/\b(url|uri|link)\b|website|endpoint|https?:/i, LINK],
  [/phone|mobile|\btel\b|전화|연락처/i, "01000000000"],
  [/json|\b(config|conf|extra|payload|parameters)\b/i, JSON_OBJECT],
  [/cron/i, "0 3 * * *"],
  [/colou?r/i, "#336699"],
  [/\bip\b/i, "192.0.2.1"],
  [/zip|postal/i, "12345"],
  [/\bdate\b|deadline|일자|날짜/i, "YYYY-MM-DD"],
  [/\b(price|amount|quantity|qty|count|limit|number|port|size|slots|rate|seconds|ttl|priority)\b|수량|금액/i, "##"],
];
const VALUES_BY_TYPE = {
  email: EMAIL,
  url: LINK,
  tel: "01000000000",
  password: "Example-Passw0rd!",
  color: "#336699",
  date: "YYYY-MM-DD",
  "datetime-local": "YYYY-MM-DDThh:mm",
  month: "YYYY-MM",
  week: "YYYY-W10",
  time: "09:30",
};
const FALLBACK_VALUES = [TEXT, JSON_OBJECT, "##", EMAIL, LINK, "1", "{}", "Example1", "EXAMPLE", "12345", "ABC-123", "AB", "0000000000"];
const MAX_TYPED_LENGTH = 200;

// The values to try in a field, best first. `before` is what it held, and `complaint` what the form said against it.
function valuesFor(field, before, complaint) {
  const limits = (complaint.match(/\d+(\.\d+)?/g) ?? []).slice(0, 2);
  const candidates = field.matches("[type=number], [type=range], [role=spinbutton]")
    ? [...limits, "##", field.min, field.max, "1", "0"]
    : [...valuesNamedIn(complaint), ...textsFor(field, before), ...limits.flatMap(valuesWithin), ...FALLBACK_VALUES, field.placeholder];
  const values = candidates.filter(Boolean).map((template) => {
    const value = withDate(template, field).replace("##", () => numberFor(field)).replace("@@", () => markerFor(field));
    return value.padEnd(field.minLength ?? 0, "x").slice(0, field.maxLength > 0 ? field.maxLength : undefined);
  });
  const fitting = values.filter((value) => fitsConstraints(field, value));
  return [...new Set(fitting.length ? fitting : values)];
}

// The values that a field's type, label and placeholder suggest.
function textsFor(field, before) {
  if (field.matches(CODE_EDITOR)) return before.startsWith("[") ? [`["${TEXT}"]`] : [JSON_OBJECT];
  if (field.type in VALUES_BY_TYPE) return [VALUES_BY_TYPE[field.type], field.min, field.max];
  if (/^\d+$/.test(before) || /numeric|decimal/.test(field.inputMode)) return ["##"];
  if (before) return [before.startsWith("{") ? JSON_OBJECT : TEXT];
  const words = `${fieldLabel(field) || tidy(surroundingsOf(field).innerText)} ${field.name ?? ""} ${field.id}`.replace(/_|(?<=[a-z])(?=[A-Z])/g, " ");
  return [confirmationText(field), field.placeholder?.match(DATE_FORMAT)?.[0], ...valuesNamedIn(words), TEXT];
}

// The values that a text asks for: a date's format, an example in quotes, or a kind such as JSON.
function valuesNamedIn(text) {
  const example = text.match(/["“«„'`]([^\s"”»“'`]{1,40})["”»“'`]/)?.[1];
  return [text.match(DATE_FORMAT)?.[0], VALUES_BY_WORD.find(([pattern]) => pattern.test(text))?.[1], example];
}

// A number in a message may limit the length of a text, the count of its digits, or its value.
function valuesWithin(limit) {
  const length = Math.min(Number(limit), MAX_TYPED_LENGTH);
  const text = length < "examplezqxabcde".length ? "example".slice(0, length) : TEXT + "x".repeat(length - "examplezqxabcde".length);
  return [text, limit, "1".repeat(length)];
}

// Writes a recent day in the format that `template` gives, if it gives one. A later field gets a later day.
function withDate(template, field) {
  if (!/^YYYY-/.test(template) && template.match(DATE_FORMAT)?.[0] !== template) return template;
  const isFuture = /due|expir|deadline/i.test(`${fieldLabel(field)} ${field.name}`);
  const days = numberFor(field) - (isFuture ? TYPED_NUMBERS[0] - 1 : TYPED_NUMBERS.at(-1) + 1);
  const [year, month, day] = new Date(Date.now() + days * DAY_MS).toISOString().split(/[-T]/);
  const parts = [[/hh:mm/i, "09:30"], [/ss/i, "00"], [/y{4}|j{4}|a{4}/i, year], [/yy/i, year.slice(2)], [/mm/i, month], [/dd|tt|jj/i, day]];
  return parts.reduce((text, [pattern, part]) => text.replace(pattern, part), template);
}

// Whether the browser's own validation accepts the value. It is tried on a copy of the field.
function fitsConstraints(field, value) {
  if (!field.matches("input")) return true;
  const copy = field.cloneNode();
  copy.value = value;
  return copy.value === value && copy.validity.valid;
}

// The text that a dialog such as "Type the name to confirm" asks for, or null.
function confirmationText(field) {
  const dialog = closest(field, DIALOG);
  if (!dialog || !/(type|enter).{0,80}(confirm|continue|delete)|confirmation/is.test(dialog.textContent)) return null;
  const emphasised = [...dialog.querySelectorAll("strong, b, code, em, .red")].map((part) => tidy(part.textContent));
  return (
    emphasised.filter((text) => text && text.split(" ").length <= 3).pop() ??
    dialog.textContent.match(/["“']([^"”']{1,60})["”']/)?.[1] ??
    null
  );
}

// A small file of a type that the upload field accepts.
function fileFor(field) {
  const accepts = field.accept.toLowerCase();
  if (/image|png|jpe?g/.test(accepts)) {
    const pixel = atob(document.createElement("canvas").toDataURL().split(",")[1]);
    return new File([Uint8Array.from(pixel, (character) => character.charCodeAt(0))], "example.png", {
      type: "image/png",
    });
  }
  if (/csv/.test(accepts)) return new File(["name\nexample\n"], "example.csv", { type: "text/csv" });
  const suffix = /json/.test(accepts) ? ".json" : (accepts.match(/\.\w+/)?.[0] ?? ".json");
  return new File(['{"example": "example"}'], `example${suffix}`, {
    type: suffix === ".json" ? "application/json" : "",
  });
}
