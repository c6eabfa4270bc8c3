// When a person browses, the gate learns the label of each control before the click takes effect.

function report(label) {
  const request = new XMLHttpRequest();
  const signIn = signInForm() ? "form" : SIGN_IN_WORDS.test(label) || /\bsso\b/i.test(label) ? "link" : "";
  const query = new URLSearchParams({ label, page: document.title, signIn });
  request.open("GET", `${window.origin}/.har-crawler/click?${query}`, false);
  try {
    request.send();
  } catch {} // the page's content policy may forbid it; requests are still judged by their own words
}

addEventListener(
  "click",
  (event) => {
    const target = event.composedPath()[0];
    if (target instanceof Element)
      report(labelOf(closest(target, `${BUTTON}, a, [role^=menuitem], [onclick]`) ?? target));
  },
  true,
);
addEventListener("submit", (event) => event.submitter && report(labelOf(event.submitter)), true);

const realConfirm = window.confirm.bind(window);
window.confirm = (message) => realConfirm(message) && (report("OK"), true);

api.whereabouts = () => ({ url: location.href, title: document.title });
