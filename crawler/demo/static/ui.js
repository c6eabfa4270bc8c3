// Helpers that build elements, call the API and navigate.

// Creates an element.
export function h(tag, props, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(props ?? {})) {
    if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  element.append(...children.flat());
  return element;
}

export async function api(method, path, body) {
  const headers = {
    Authorization: `Bearer ${localStorage.token ?? ""}`,
    ...(body && { "Content-Type": "application/json" }),
  };
  const response = await fetch(`/api${path}`, { method, headers, body: body && JSON.stringify(body) });
  const { status } = response;
  if (!response.ok) throw Object.assign(new Error(`The server responded with status ${status}.`), { status });
  return status === 204 ? null : response.json();
}

export function go(path = location.pathname) {
  history.pushState(null, "", path);
  dispatchEvent(new PopStateEvent("popstate"));
}

export const link = (href, text, props) =>
  h("a", { href, onclick: (event) => (event.preventDefault(), go(href)), ...props }, text);
export const button = (text, onclick, className = "") => h("button", { type: "button", onclick, className }, text);
export const bar = (title, ...controls) => h("div", { className: "bar" }, h("h1", null, title), ...controls);
export const badge = (state) => h("span", { className: `badge ${state}` }, state);
export const money = (cents) => (cents / 100).toLocaleString("en", { style: "currency", currency: "EUR" });
export const facts = (pairs) =>
  h(
    "dl",
    null,
    Object.entries(pairs).flatMap(([name, value]) => [h("dt", null, name), h("dd", null, value)]),
  );

export function table(columns, rows) {
  const cells = (row) => Object.values(columns).map((cell) => h("td", null, cell(row)));
  return h(
    "table",
    null,
    h(
      "thead",
      null,
      h(
        "tr",
        null,
        Object.keys(columns).map((name) => h("th", null, name)),
      ),
    ),
    h(
      "tbody",
      null,
      rows.map((row) => h("tr", null, cells(row))),
    ),
  );
}

// Each field is [name, label, type], where a list of options as the type makes a <select>.
export function form(fields, values, buttons, save) {
  const inputs = fields.map(([name, , type = "text"]) =>
    Array.isArray(type)
      ? h(
          "select",
          { name },
          type.map((option) => h("option", { selected: option === values[name] }, option)),
        )
      : h("input", { name, type, required: true, value: values[name] ?? "" }),
  );
  const read = () =>
    Object.fromEntries(
      inputs.map((input) => [input.name, input.type === "number" ? Number(input.value) : input.value]),
    );
  return h(
    "form",
    { onsubmit: (event) => (event.preventDefault(), save(read())) },
    inputs.map((input, index) => h("label", null, fields[index][1], input)),
    h("div", { className: "bar" }, buttons),
  );
}

export function dialog(title, action, save, fields = [], values = {}) {
  const buttons = [button("Cancel", () => modal.close()), h("button", { className: "primary" }, action)];
  const content = form(fields, values, buttons, async (entered) => {
    await save(entered);
    modal.close();
    go();
  });
  content.prepend(h("h2", null, title), ...(fields.length ? [] : [h("p", null, "This cannot be undone.")]));
  const modal = h("dialog", { onclose: () => modal.remove() }, content);
  document.body.append(modal);
  modal.showModal();
}
