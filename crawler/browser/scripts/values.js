// Invented values that a form is likely to accept. None of them ever reaches the site in a write.

// Text carries a marker, by which the gate knows it in a request or a reply. Each field has its own, on every run.
function markerFor(field) {
  let hash = 0;
  for (const character of `${location.pathname}${location.hash} ${fieldLabel(field)}`)
    hash = (hash * 31 + character.codePointAt(0)) % 26 ** 5;
  return `zqx${[0, 1, 2, 3, 4].map((place) => String.fromCharCode(97 + (Math.floor(hash / 26 ** place) % 26))).join("")}`;
}
const marked = (value, field) => value.replace(/^(example|someone)|(?<=\.com\/)$/, `$&${markerFor(field)}`);

const today = (days) => new Date(Date.now() + days * 864e5).toISOString();
const VALUES_BY_WORD = [
  [/e-?mail|이메일|메일/i, "someone@example.com"],
  [/url|uri|website|endpoint|link/i, "https://example.com/"],
  [/phone|mobile|tel\b|전화|연락처/i, "01000000000"],
  [/json|config|conf\b|extra|payload|parameters/i, "{}"],
  [/cron/i, "0 3 * * *"],
  [/colou?r/i, "#336699"],
  [/\bip\b|host/i, "192.0.2.1"],
  [/zip|postal/i, "12345"],
  [/(end|until|to|due|expir\w*)[\s_-]*(date|at)|deadline/i, today(7).slice(0, 10)],
  [/date|일자|날짜/i, today(-1).slice(0, 10)],
  [/price|amount|quantity|qty|count|limit|number|\bport|size|slots|rate|seconds|ttl|priority|수량|금액/i, "1"],
];
const FALLBACKS = [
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

function valueFor(field, attempt) {
  const words = `${fieldLabel(field)} ${field.name ?? ""} ${field.id}`;
  const moment = today(/end|until|to\b|due|expir/i.test(words) ? 0 : -1);
  const byType = {
    email: "someone@example.com",
    url: "https://example.com/",
    tel: "01000000000",
    password: "Example-Passw0rd!",
    number: field.min > 1 || (field.max < 1 && field.max !== "") ? field.min || field.max : "1",
    range: field.value,
    color: "#336699",
    date: field.min || moment.slice(0, 10),
    "datetime-local": field.min || moment.slice(0, 16),
    month: moment.slice(0, 7),
    week: `${moment.slice(0, 4)}-W10`,
    time: "09:30",
  };
  if (field.type in byType) return marked(byType[field.type], field);
  const usual =
    VALUES_BY_WORD.find(([pattern]) => pattern.test(words))?.[1] ??
    (/numeric|decimal/.test(field.inputMode) ? "1" : "example");
  const guess = confirmationText(field) ?? marked(usual, field);
  const options = [guess, ...FALLBACKS.filter((value) => value !== guess), field.placeholder].slice(attempt);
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

// "Type the name to confirm".
function confirmationText(field) {
  const dialog = closest(field, DIALOG);
  if (!dialog || !/(type|enter).{0,80}(confirm|continue|delete)|confirmation/is.test(dialog.textContent)) return null;
  const stressed = [...dialog.querySelectorAll("strong, b, code, em, .red")].map((part) => tidy(part.textContent));
  return (
    stressed.filter((text) => text && text.split(" ").length <= 3).pop() ??
    dialog.textContent.match(/["“']([^"”']{1,60})["”']/)?.[1] ??
    null
  );
}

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
