// Finding the fields of a sign-in form, whatever they are called.

const SIGN_IN_WORDS = /log ?[io]n|sign ?[io]n|authenticate|로그인/i;
const NEXT_WORDS = /^(next|continue|submit|verify|enter|ok|go|unlock|다음|확인|계속)\b/i;
const OTHER_WAY =
  /google|github|gitlab|microsoft|apple|facebook|okta|sso|passkey|forgot|reset|register|sign ?up|create|cancel|show|hide|\bout\b/i;
const CODE_WORDS =
  /one-time|otp|2fa|mfa|two.?factor|authenticat\w+ code|verification|passcode|^code$|security code|인증/i;
const USER_WORDS = /user|e-?mail|login|account|identifier|아이디|이메일|사번/i;
const TEXT_FIELD = "input:not([type]), [type=text], [type=email], [type=tel], [type=number]";

function signInForm(elements = allElements()) {
  const shown = elements.filter(
    (element) =>
      element.matches("input") && isShown(element) && !element.disabled && element.getBoundingClientRect().width > 8,
  );
  const hint = (field) => `${fieldLabel(field)} ${field.name} ${field.id} ${field.autocomplete}`.trim();
  const secrets = shown.filter((field) => field.type === "password" && !CODE_WORDS.test(hint(field)));
  // Beside a sign-up form, take the form that asks for a password once.
  const password = secrets.find((field) => secrets.filter((other) => other.form === field.form).length === 1);
  const texts = shown.filter(
    (field) =>
      field.matches(TEXT_FIELD) &&
      !field.readOnly &&
      !SEARCH_WORDS.test(hint(field)) &&
      (!password || field.form === password.form),
  );
  const digits = texts.filter((field) => field.maxLength === 1);
  const code =
    digits.length >= 6
      ? digits
      : shown
          .filter(
            (field) =>
              field.matches(`${TEXT_FIELD}, [type=password]`) &&
              [field.name, hint(field)].some((text) => CODE_WORDS.test(text)),
          )
          .slice(0, 1);
  const before = texts.filter(
    (field) => !code.includes(field) && (!password || shown.indexOf(field) < shown.indexOf(password)),
  );
  const named = before.findLast((field) => field.type === "email" || USER_WORDS.test(hint(field)));
  const username = password ? (named ?? before.at(-1)) : texts.length === 1 && !secrets.length ? named : null;
  const anchor = password ?? code[0] ?? username;
  if (!anchor) return null;

  const buttons = elements.filter(
    (element) => element.matches(`${BUTTON}, a, [onclick]`) && isShown(element) && !OTHER_WAY.test(labelOf(element)),
  );
  const following = buttons.filter((button) =>
    anchor.form && button.form ? button.form === anchor.form : elements.indexOf(button) > elements.indexOf(anchor),
  );
  const says = (pattern) => following.find((button) => pattern.test(labelOf(button)) && labelOf(button).length < 30);
  const submit =
    following.find((button) => button.form && button.matches("[type=submit]") && SIGN_IN_WORDS.test(labelOf(button))) ??
    says(SIGN_IN_WORDS) ??
    says(NEXT_WORDS) ??
    following.find((button) => button.form && button.type === "submit");
  const isNamed = SIGN_IN_WORDS.test(submit ? labelOf(submit) : "");
  const isOnSignInPage = SIGN_IN_WORDS.test(
    `${document.title} ${location.href.replace(/[-_]/g, "")} ${document.querySelector("h1, h2")?.textContent}`,
  );
  const changes = /^(save|create|add|update|change|delete|set)\b|저장|등록|변경/i.test(submit ? labelOf(submit) : "");
  const isSparse =
    texts.length <= (digits.length || 3) &&
    elements.filter((element) => element.matches("a[href]") && isShown(element)).length < 12;
  if (changes || (!isNamed && !isOnSignInPage && !(isSparse && (password || code.length || says(NEXT_WORDS)))))
    return null;
  // Outside a <form>, and in a language without words here, the only button under the fields sends them.
  const below = following.filter(
    (button) => button.matches(BUTTON) && button.getBoundingClientRect().top >= anchor.getBoundingClientRect().bottom,
  );
  return {
    username,
    password,
    code,
    submit: submit ?? (below.length === 1 ? below[0] : null),
    isNamed,
    isWholePage: Boolean(password || username) && (isOnSignInPage || (isNamed && isSparse)),
  };
}

const signInLink = () =>
  select(`a, ${BUTTON}`).find(
    (one) =>
      isShown(one) &&
      labelOf(one).length < 40 &&
      (SIGN_IN_WORDS.test(labelOf(one)) || /\bsso\b/i.test(labelOf(one))) &&
      !/history|log[s ]*$|attempt|setting/i.test(labelOf(one)),
  );

const ALERT = "[role=alert], [class*=error i], [id*=error i], [class*=danger], [class*=negative], [class*=warn]";
const nativeAlerts = [];

// A web component gets its text through slots, which `innerText` leaves out.
function alertText(alert) {
  const slotted = [...alert.querySelectorAll("slot")].flatMap((slot) => slot.assignedNodes({ flatten: true }));
  return [alert.innerText ?? "", ...slotted.map((node) => node.textContent)].join(" ");
}

api.signInState = () => {
  const form = signInForm();
  const text = document.body?.innerText ?? "";
  const alerts = select(ALERT).filter(isShown).map(alertText);
  return {
    origin: window.origin,
    asks: ["username", "password"].filter((part) => form?.[part]).concat(form?.code.length ? ["code"] : []),
    isWholePage: Boolean(form?.isWholePage),
    hasLink: Boolean(signInLink()),
    isEmpty: !text.trim() && !select(`${BUTTON}, a, iframe, frame, canvas`).length,
    // A bare message, with at most a way back.
    isDeadEnd: text.length < 1000 && !select("iframe, frame").length && select(`${BUTTON}, a`).filter(isShown).length < 3,
    loadedAt: performance.timeOrigin,
    lines: text.split("\n", 200).map((line) => line.trim()).filter(Boolean),
    alerts: [...nativeAlerts, ...alerts].map(tidy).filter(Boolean),
  };
};

api.followSignInLink = async () => {
  beginAction();
  await click(signInLink());
};

// The origin is checked here, in the same turn as the typing, so that no navigation can come between.
api.typeSignIn = async (origins, values) => {
  const form = signInForm();
  if (!form || !origins.includes(window.origin)) return false;
  beginAction();
  window.alert = (text) => void nativeAlerts.push(String(text));
  for (const part of ["username", "password"]) {
    if (form[part] && values[part]) setValue(form[part], values[part]);
    await pause(0);
  }
  if (values.code)
    form.code.forEach((field, index) => setValue(field, form.code.length > 1 ? values.code[index] : values.code));
  return true;
};

api.submitSignIn = async () => {
  const form = signInForm();
  beginAction();
  if (form?.submit) await click(form.submit);
  else (form?.password ?? form?.code[0] ?? form?.username)?.focus();
  return !form || Boolean(form.submit);
};

api.showsAll = (selectors) => selectors.every((selector) => select(selector).some(isShown));

// One explicit step from sites.toml. Returns the origin if that is one to type nothing into.
api.signInStep = async (selector, kind, value, origins) => {
  const element = select(selector).find(isShown);
  if (kind === "fill" && !origins.includes(window.origin)) return window.origin;
  beginAction();
  if (kind === "fill") setValue(element, value);
  if (kind === "click") await click(element);
};

api.reload = () => location.reload();
