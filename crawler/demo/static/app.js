// The demo's entry point: signing in, and rendering the page for the current URL.
import { SECTIONS } from "./pages.js";
import { api, bar, button, form, go, h, link } from "./ui.js";

let user = null;

function signIn() {
  const problem = h("p", { role: "alert", className: "danger" });
  const fields = [
    ["username", "User"],
    ["password", "Password", "password"],
  ];
  const loginForm = form(fields, {}, [h("button", { className: "primary" }, "Sign in")], async (values) => {
    try {
      localStorage.token = (await api("POST", "/login", values)).accessToken;
      render();
    } catch {
      problem.textContent = "Wrong user or password.";
    }
  });
  loginForm.className = "card";
  loginForm.prepend(h("h1", null, "Birchwood"), problem);
  document.title = "Sign in · Birchwood";
  document.body.replaceChildren(loginForm);
}

async function signOut() {
  await api("POST", "/logout");
  localStorage.clear();
  go("/");
}

async function render() {
  const [, section, key] = location.pathname.split("/");
  const [title, list, record] = SECTIONS[section] ?? SECTIONS[""];
  let content;
  try {
    user ??= await api("GET", "/me");
    content = await (key && record ? record(key) : list());
  } catch (error) {
    if (error.status === 401) return signIn();
    content = [bar("Not found"), error.message];
  }
  const links = Object.entries(SECTIONS).map(([name, [text]]) =>
    link(`/${name}`, text, name === section ? { ariaCurrent: "page" } : {}),
  );
  document.title = `${title} · Birchwood`;
  document.body.replaceChildren(
    h("nav", null, h("strong", null, "Birchwood"), links, button("Sign out", signOut)),
    h("main", null, content),
  );
}

addEventListener("popstate", render);
render();
