// Invents values that a form is likely to accept. None of them ever reaches the site in a write.

const MARKER_LETTERS = 5;
const ALPHABET = "abcdefghijklmnopqrstuvwxyz";
const DAY_MS = 24 * 60 * 60 * 1000;

// A marker such as `zqxbfkpa`, by which the gate recognises typed text in a request or a response.
// Each field has its own, which is the same on every run. `gate/triggers.py` has the pattern that matches it.
function markerFor(field) {
  let hash = 0;
  for (const character of `${location.pathname}${location.hash} ${fieldLabel(field)}`)
    hash = (hash * 31 + character.codePointAt(0)) % ALPHABET.length ** MARKER_LETTERS;
  let marker = "zqx";
  for (let index = 0; index < MARKER_LETTERS; index++) {
    marker += ALPHABET[hash % ALPHABET.length];
    hash = Math.floor(hash / ALPHABET.length);
  }
  return marker;
}

// Puts the marker into a text, an email address or a URL. Other values stay as they are.
const withMarker = (value, field) => value.replace(/^(example|someone)|(?<=\.com\/)$/, `$&${markerFor(field)}`);

const daysFromNow = (days) => new Date(Date.now() + days * DAY_MS).toISOString();
const VALUES_BY_WORD = [
  [/e-?mail|이메일|메일/i, "someone@example.com"],
  [/url|uri|website|endpoint|link/i, "https://example.com/"],
  [/phone|mobile|tel\b|전화|연락처/i, "01000000000"],
  [/json|config|conf\b|extra|payload|parameters/i, "{}"],
  [/cron/i, "0 3 * * *"],
  [/colou?r/i, "#336699"],
  [/\bip\b|host/i, "192.0.2.1"],
  [/zip|postal/i, "12345"],
  [/(end|until|to|due|expir\w*)[\s_-]*(date|at)|deadline/i, daysFromNow(7).slice(0, 10)],
  [/date|일자|날짜/i, daysFromNow(-1).slice(0, 10)],
  [/price|amount|quantity|qty|count|limit|number|\bport|size|slots|rate|seconds|ttl|priority|수량|금액/i, "1"],
];
const FALLBACK_VALUES = [
  "example",
  "1",
  "{}",
  "Example1",
  "EXAMPLE",
  "12345",
  "a@example.com",
  "ABC-123",
  "AB",
  "0000000000",
];

// A value that suits the field's type, label and pattern. A later `attempt` gives another one.
function valueFor(field, attempt) {
  const words = `${fieldLabel(field)} ${field.name ?? ""} ${field.id}`;
  const timestamp = daysFromNow(/end|until|to\b|due|expir/i.test(words) ? 0 : -1);
  const byType = {
    email: "someone@example.com",
    url: "https://example.com/",
    tel: "01000000000",
    password: "Example-Passw0rd!",
    number: field.min > 1 || (field.max < 1 && field.max !== "") ? field.min || field.max : "1",
    range: field.value,
    color: "#336699",
    date: field.min || timestamp.slice(0, 10),
    "datetime-local": field.min || timestamp.slice(0, 16),
    month: timestamp.slice(0, 7),
    week: `${timestamp.slice(0, 4)}-W10`,
    time: "09:30",
  };
  if (field.type in byType) return withMarker(byType[field.type], field);
  const usual =
    VALUES_BY_WORD.find(([pattern]) => pattern.test(words))?.[1] ??
    (/numeric|decimal/.test(field.inputMode) ? "1" : "example");
  const guess = confirmationText(field) ?? withMarker(usual, field);
  const options = [guess, ...FALLBACK_VALUES.filter((value) => value !== guess), field.placeholder].slice(attempt);
  const value = options.find((option) => option && fitsPattern(field, option)) ?? guess;
  return value.padEnd(field.minLength ?? 0, "x").slice(0, field.maxLength > 0 ? field.maxLength : undefined);
}

function fitsPattern(field, value) {
  try {
    return !field.pattern || new RegExp(`^(?:${field.pattern})$`, "v").test(value);
  } catch {
    return true;
  }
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
