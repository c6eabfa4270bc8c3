// Finds, fills in and submits a login form, whatever its fields are called.

// The Python side of this vocabulary is in har_to_tools/words/sign_in.py.
const SIGN_IN_WORDS = /log ?[io]n|sign ?[io]n|authenticate|로그인/i;
const NEXT_WORDS = /^(next|continue|submit|verify|enter|ok|go|unlock|다음|확인|계속)\b/i;
// Buttons on a login page that do something other than submit its form.
const NOT_SUBMIT_WORDS =
  /google|github|gitlab|microsoft|apple|facebook|okta|sso|passkey|forgot|reset|register|sign ?up|create|cancel|show|hide|\bout\b/i;
const CODE_WORDS =
  /one-time|otp|2fa|mfa|two.?factor|authenticat\w+ code|verification|passcode|^code$|security code|인증/i;
const USER_WORDS = /user|e-?mail|login|account|identifier|아이디|이메일|사번/i;
// The button of a form that has a password field, but changes an account.
const ACCOUNT_CHANGE_WORDS = /^(save|create|add|update|change|delete|set)\b|저장|등록|변경/i;
// "Login history" and the like are pages about signing in.
const ABOUT_SIGN_IN_WORDS = /history|log[s ]*$|attempt|setting/i;
const TEXT_FIELD = "input:not([type]), [type=text], [type=email], [type=tel], [type=number]";
const ALERT = "[role=alert], [class*=error i], [id*=error i], [class*=danger], [class*=negative], [class*=warn]";

const LOGIN_LIMITS = {
  hiddenFieldWidth: 8, // a field that is no wider is not meant to be seen
  codeDigits: 6,
  buttonLabelLength: 30,
  linkLabelLength: 40,
  // A login page has little on it besides the form.
  sparseTextFields: 3,
  sparseLinks: 12,
  bareControls: 12,
  // A page that only shows a message.
  deadEndTextLength: 1000,
  deadEndControls: 3,
  reportedLines: 200,
};

const loginFieldHint = (field) => `${fieldLabel(field)} ${field.name} ${field.id} ${field.autocomplete}`.trim();
const isSignInLinkLabel = (label) => SIGN_IN_WORDS.test(label) || /\bsso\b/i.test(label);

// Returns the fields for the user, the password and the one-time code. A code may have one field for each digit.
function findLoginFields(elements) {
  const inputs = elements.filter(
    (element) =>
      element.matches("input") &&
      isShown(element) &&
      !element.disabled &&
      element.getBoundingClientRect().width > LOGIN_LIMITS.hiddenFieldWidth,
  );
  const passwords = inputs.filter((field) => field.type === "password" && !CODE_WORDS.test(loginFieldHint(field)));
  // Beside a sign-up form, take the form that asks for a password only once.
  const password = passwords.find((field) => passwords.filter((other) => other.form === field.form).length === 1);
  const textFields = inputs.filter(
    (field) =>
      field.matches(TEXT_FIELD) &&
      !field.readOnly &&
      !SEARCH_WORDS.test(loginFieldHint(field)) &&
      (!password || field.form === password.form),
  );

  const digitFields = textFields.filter((field) => field.maxLength === 1);
  const isCodeField = (field) =>
    field.matches(`${TEXT_FIELD}, [type=password]`) &&
    (CODE_WORDS.test(field.name) || CODE_WORDS.test(loginFieldHint(field)));
  const code = digitFields.length >= LOGIN_LIMITS.codeDigits ? digitFields : inputs.filter(isCodeField).slice(0, 1);

  const userCandidates = textFields.filter(
    (field) => !code.includes(field) && (!password || inputs.indexOf(field) < inputs.indexOf(password)),
  );
  const namedUser = userCandidates.findLast(
    (field) => field.type === "email" || USER_WORDS.test(loginFieldHint(field)),
  );
  let username = null;
  if (password) username = namedUser ?? userCandidates.at(-1);
  else if (textFields.length === 1 && !passwords.length) username = namedUser; // the first of two steps

  const hasFewFields = textFields.length <= (digitFields.length || LOGIN_LIMITS.sparseTextFields);
  return { username, password, code, hasFewFields };
}

// Returns the buttons that may submit a field: those of its <form>, or else those that follow it.
function loginButtonsFor(field, elements) {
  const buttons = elements.filter(
    (element) =>
      element.matches(`${BUTTON}, a, [onclick]`) && isShown(element) && !NOT_SUBMIT_WORDS.test(labelOf(element)),
  );
  return buttons.filter((button) =>
    field.form && button.form ? button.form === field.form : elements.indexOf(button) > elements.indexOf(field),
  );
}

function loginButtonLabelled(pattern, buttons) {
  return buttons.find(
    (button) => pattern.test(labelOf(button)) && labelOf(button).length < LOGIN_LIMITS.buttonLabelLength,
  );
}

function findLoginSubmitButton(buttons) {
  return (
    buttons.find((button) => button.form && button.matches("[type=submit]") && SIGN_IN_WORDS.test(labelOf(button))) ??
    loginButtonLabelled(SIGN_IN_WORDS, buttons) ??
    loginButtonLabelled(NEXT_WORDS, buttons) ??
    buttons.find((button) => button.form && button.type === "submit")
  );
}

// Outside a <form>, and in a language that the patterns above lack, the only button under the fields submits them.
function onlyButtonBelow(field, buttons) {
  const bottom = field.getBoundingClientRect().bottom;
  const below = buttons.filter((button) => button.matches(BUTTON) && button.getBoundingClientRect().top >= bottom);
  return below.length === 1 ? below[0] : null;
}

function pageSaysSignIn() {
  const heading = document.querySelector("h1, h2")?.textContent;
  return SIGN_IN_WORDS.test(`${document.title} ${location.href.replace(/[-_]/g, "")} ${heading}`);
}

// Whether a page shows little but the form of this field: no other table with headers, and few buttons or links.
function isBarePage(elements, field) {
  const shown = (selector) => elements.filter((element) => element.matches(selector) && isShown(element));
  const hasRecords = shown("th, [role=columnheader]").some((header) => !header.closest("table")?.contains(field));
  return !hasRecords && shown(`${BUTTON}, a[href]`).length < LOGIN_LIMITS.bareControls;
}

// Returns the login form among the elements, or null. `isNamed` means that its button says "sign in", and
// `isWholePage` that the page says that it exists to show the form. `mayBeWholePage` needs no words, so it holds in any
// language, but also for a bare form that creates a user.
function signInForm(elements = allElements()) {
  const { username, password, code, hasFewFields } = findLoginFields(elements);
  const mainField = password ?? code[0] ?? username;
  if (!mainField) return null;

  const buttons = loginButtonsFor(mainField, elements);
  const submit = findLoginSubmitButton(buttons);
  const submitLabel = submit ? labelOf(submit) : "";
  if (ACCOUNT_CHANGE_WORDS.test(submitLabel)) return null;

  const isNamed = SIGN_IN_WORDS.test(submitLabel);
  const isOnLoginPage = pageSaysSignIn();
  const isSparse =
    hasFewFields &&
    elements.filter((element) => element.matches("a[href]") && isShown(element)).length < LOGIN_LIMITS.sparseLinks;
  const looksLikeLogin = isSparse && (password || code.length || loginButtonLabelled(NEXT_WORDS, buttons));
  if (!isNamed && !isOnLoginPage && !looksLikeLogin) return null;
  const isWholePage = Boolean(password || username) && (isOnLoginPage || (isNamed && isSparse));
  const asksForPassword = password && password.autocomplete !== "new-password" && hasFewFields;
  return {
    username,
    password,
    code,
    submit: submit ?? onlyButtonBelow(mainField, buttons),
    isNamed,
    isWholePage,
    mayBeWholePage: isWholePage || Boolean(asksForPassword && isBarePage(elements, password)),
  };
}

function findSignInLink() {
  return select(`a, ${BUTTON}`).find((element) => {
    if (!isShown(element)) return false;
    const label = labelOf(element);
    return label.length < LOGIN_LIMITS.linkLabelLength && isSignInLinkLabel(label) && !ABOUT_SIGN_IN_WORDS.test(label);
  });
}

const nativeAlerts = []; // what the page has passed to `alert()` since the credentials were typed

// A web component gets its text through slots, which `innerText` leaves out.
function alertText(alert) {
  const slotted = [...alert.querySelectorAll("slot")].flatMap((slot) => slot.assignedNodes({ flatten: true }));
  return [alert.innerText ?? "", ...slotted.map((node) => node.textContent)].join(" ");
}

// Returns a `LoginPageState`; see crawler/login/submission.py.
api.signInState = () => {
  const form = signInForm();
  const asks = [];
  if (form?.username) asks.push("username");
  if (form?.password) asks.push("password");
  if (form?.code.length) asks.push("code");
  const text = document.body?.innerText ?? "";
  const lines = text.split("\n", LOGIN_LIMITS.reportedLines).map((line) => line.trim());
  const alerts = select(ALERT).filter(isShown).map(alertText);
  return {
    origin: window.origin,
    asks,
    isWholePage: Boolean(form?.mayBeWholePage), // an app does not start with a form that creates a user
    hasLink: Boolean(findSignInLink()),
    isEmpty: !text.trim() && !select(`${BUTTON}, a, iframe, frame, canvas`).length,
    isDeadEnd:
      text.length < LOGIN_LIMITS.deadEndTextLength &&
      !select("iframe, frame").length &&
      select(`${BUTTON}, a`).filter(isShown).length < LOGIN_LIMITS.deadEndControls,
    loadedAt: performance.timeOrigin,
    lines: lines.filter(Boolean),
    alerts: [...nativeAlerts, ...alerts].map(tidy).filter(Boolean),
  };
};

api.followSignInLink = async () => {
  beginAction();
  await click(findSignInLink());
};

// Types the credentials. The origin is checked here, in the same call, so that no navigation can come between.
api.typeSignIn = async (origins, values) => {
  const form = signInForm();
  if (!form || !origins.includes(window.origin)) return false;
  beginAction();
  window.alert = (text) => void nativeAlerts.push(String(text));
  for (const name of ["username", "password"]) {
    if (form[name] && values[name]) setValue(form[name], values[name]);
    await pause(0);
  }
  if (values.code) {
    const hasFieldPerDigit = form.code.length > 1;
    form.code.forEach((field, index) => setValue(field, hasFieldPerDigit ? values.code[index] : values.code));
  }
  return true;
};

// Clicks the form's button. If it has none, this focuses a field and returns false, so that the caller presses Enter.
api.submitSignIn = async () => {
  const form = signInForm();
  beginAction();
  if (!form) return true;
  if (form.submit) {
    await click(form.submit);
    return true;
  }
  (form.password ?? form.code[0] ?? form.username).focus();
  return false;
};

api.showsAll = (selectors) => selectors.every((selector) => select(selector).some(isShown));

// Runs one step of `login.steps`. If the page's origin is not trusted, it types nothing and returns that origin.
api.signInStep = async (selector, action, value, origins) => {
  const element = select(selector).find(isShown);
  if (action === "fill" && !origins.includes(window.origin)) return window.origin;
  beginAction();
  if (action === "fill") setValue(element, value);
  if (action === "click") await click(element);
};

api.reload = () => location.reload();
