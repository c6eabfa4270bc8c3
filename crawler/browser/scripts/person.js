// While a person browses, this tells the gate about each click before the click takes effect.

const MAX_REPORTED_COLUMN_TEXTS = 10;
const MAX_REPORTED_FORM_LENGTH = 50000;

// Returns "form" on a page with a login form, "link" for a control that leads to one, and otherwise "".
function signInRole(label) {
  if (signInForm()) return "form";
  return isSignInLinkLabel(label) ? "link" : "";
}

// The form or filter that a click may send. Whatever goes wrong here, the gate must still learn of the click.
function fieldsOfClick(element) {
  try {
    const form = element.matches(BUTTON) && (element.form ?? closest(element, `form, ${DIALOG}`));
    const fields = form
      ? describeFieldsIn(form)
      : fieldsSentBy(element, element.matches("select") ? "choose" : "click");
    return toText(fields).length <= MAX_REPORTED_FORM_LENGTH ? fields : [];
  } catch {
    return [];
  }
}

// crawler/gate/triggers.py reads this report.
function reportClick(element, label = labelOf(element)) {
  const markup = markupOf(element, label);
  const sameColumn = markup.column ? select("a").filter((link) => columnOf(link, labelOf(link)) === markup.column) : [];
  // A hash counts as a URL only if it is a route, such as `#/orders` or `#!orders`.
  const hasUrl = element.matches("a[href]") && !/^#($|[^/!])/.test(element.getAttribute("href"));
  const report = {
    ...markup,
    acts: markup.acts || (element.form?.method === "post" && element.type === "submit"),
    page: document.title,
    foundOn: location.href,
    url: hasUrl ? element.href : "",
    columnTexts: sameColumn.slice(0, MAX_REPORTED_COLUMN_TEXTS).map(labelOf),
    signIn: signInRole(label),
    fields: signInRole(label) ? [] : fieldsOfClick(element),
  };
  // The request is synchronous, so that it reaches the gate before any request that the click causes.
  const request = new XMLHttpRequest();
  request.open("GET", `${window.origin}/.har-crawler/click?click=${encodeURIComponent(toText(report))}`, false);
  try {
    request.send();
  } catch {
    // The page's content security policy may forbid it. The gate still classifies each request by itself.
  }
}

addEventListener(
  "click",
  (event) => {
    const target = event.composedPath()[0];
    if (target instanceof Element) reportClick(closest(target, `${BUTTON}, a, [role^=menuitem], [onclick]`) ?? target);
  },
  true,
);
addEventListener("submit", (event) => event.submitter && reportClick(event.submitter), true);

// Accepting a confirmation dialog counts as a click on "OK".
const realConfirm = window.confirm.bind(window);
window.confirm = (message) => {
  const isConfirmed = realConfirm(message);
  if (isConfirmed) reportClick(document.body, "OK");
  return isConfirmed;
};

api.pageInfo = () => ({ url: location.href, title: document.title });
