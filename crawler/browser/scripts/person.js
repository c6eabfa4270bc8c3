// When a person browses, the gate learns of each control before the click takes effect.

function report(element, label = labelOf(element)) {
  const markup = markupOf(element, label);
  const alike = markup.column ? select("a").filter((one) => columnOf(one, labelOf(one)) === markup.column) : [];
  const click = {
    ...markup,
    acts: markup.acts || (element.form?.method === "post" && element.type === "submit"),
    page: document.title,
    foundOn: location.href,
    url: element.matches("a[href]") && !/^#($|[^/!])/.test(element.getAttribute("href")) ? element.href : "",
    columnTexts: alike.slice(0, 10).map(labelOf),
    signIn: signInForm() ? "form" : SIGN_IN_WORDS.test(label) || /\bsso\b/i.test(label) ? "link" : "",
  };
  const request = new XMLHttpRequest();
  request.open("GET", `${window.origin}/.har-crawler/click?click=${encodeURIComponent(toText(click))}`, false);
  try {
    request.send();
  } catch {} // the page's content policy may forbid it; requests are still judged by themselves
}

addEventListener(
  "click",
  (event) => {
    const target = event.composedPath()[0];
    if (target instanceof Element) report(closest(target, `${BUTTON}, a, [role^=menuitem], [onclick]`) ?? target);
  },
  true,
);
addEventListener("submit", (event) => event.submitter && report(event.submitter), true);

const realConfirm = window.confirm.bind(window);
window.confirm = (message) => realConfirm(message) && (report(document.body, "OK"), true);

api.whereabouts = () => ({ url: location.href, title: document.title });
