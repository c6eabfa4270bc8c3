import { api, badge, bar, button, dialog, facts, form, go, h, link, money, table } from "./ui.js";

const PRODUCT_FIELDS = [
  ["name", "Name"],
  ["category", "Category", ["furniture", "lighting", "textiles"]],
  ["price", "Price in cents", "number"],
  ["stock", "Stock", "number"],
];
const CUSTOMER_FIELDS = [
  ["name", "Company"],
  ["email", "Email", "email"],
];

const orderTable = (orders) =>
  table(
    {
      Order: (order) => link(`/orders/${order.id}`, `#${order.id}`),
      Placed: (order) => order.placedAt.slice(0, 10),
      State: (order) => badge(order.state),
      Total: (order) => money(order.total),
    },
    orders,
  );

const deleteButton = (what, path) =>
  button("Delete", () => dialog(`Delete ${what}?`, "Delete", () => api("DELETE", path)), "danger");
const editButton = (what, path, fields, record) =>
  button("Edit", () => dialog(`Edit ${what}`, "Save", (sent) => api("PATCH", path, sent), fields, record));

async function dashboard() {
  const [stats, recent, forecast] = await Promise.all([
    api("GET", "/stats"),
    api("POST", "/orders/search", { page: 1 }),
    api("POST", "/orders/forecast", { days: 30 }),
  ]);
  const card = (name, value) => h("div", { className: "card" }, h("span", null, name), h("b", null, value ?? "–"));
  return [
    bar("Dashboard"),
    h(
      "div",
      { className: "cards" },
      card("Revenue", money(stats.revenue)),
      card("Awaiting payment", stats.ordersByState.pending),
      card("Low on stock", stats.lowStock),
      card("30-day forecast", forecast.orders),
    ),
    h("h2", null, "Recent orders"),
    orderTable(recent.items.slice(0, 6)),
  ];
}

async function orders() {
  const query = { page: 1 };
  const results = h("div");
  async function show(change) {
    const { items, total } = await api("POST", "/orders/search", Object.assign(query, change));
    const pager = (text, step, disabled) =>
      Object.assign(
        button(text, () => show({ page: query.page + step })),
        { disabled },
      );
    results.replaceChildren(
      orderTable(items),
      h(
        "div",
        { className: "bar" },
        pager("Previous", -1, query.page === 1),
        pager("Next", 1, query.page * 10 >= total),
      ),
    );
  }
  await show({});
  const states = ["pending", "paid", "shipped", "cancelled"].map((state) => h("option", null, state));
  const filter = h(
    "select",
    { "aria-label": "State", onchange: () => show({ state: filter.value, page: 1 }) },
    h("option", { value: "" }, "All states"),
    states,
  );
  return [bar("Orders", filter), results];
}

async function order(id) {
  const found = await api("GET", `/orders/${id}`);
  const customer = await api("GET", `/customers/${found.customerId}`).catch(() => null);
  const ship = async () => confirm("Ship this order?") && (await api("POST", `/orders/${id}/ship`), go());
  const cancel = () =>
    dialog("Cancel this order", "Confirm", (sent) => api("POST", `/orders/${id}/cancel`, sent), [["reason", "Reason"]]);
  return [
    bar(`Order #${id}`, button("Cancel order", cancel, "danger"), button("Ship", ship, "primary")),
    facts({
      Customer: customer ? link(`/customers/${customer.id}`, customer.name) : "–",
      State: badge(found.state),
      Total: money(found.total),
    }),
    table(
      {
        Product: (line) => link(`/products/${line.productSlug}`, line.productSlug),
        Quantity: (line) => line.quantity,
        Price: (line) => money(line.price),
      },
      found.lines,
    ),
  ];
}

const searchable = (title, kind, fields, columns) => async () => {
  const results = h("div");
  const show = async (text) =>
    results.replaceChildren(
      table(columns, (await api("GET", `/${kind}s${text ? `?q=${encodeURIComponent(text)}` : ""}`)).items),
    );
  await show();
  const search = h("input", { type: "search", placeholder: "Search", oninput: () => show(search.value) });
  const create = () => dialog(`New ${kind}`, "Create", (sent) => api("POST", `/${kind}s`, sent), fields);
  return [bar(title, search, button(`New ${kind}`, create, "primary")), results];
};

const products = searchable("Products", "product", PRODUCT_FIELDS, {
  Name: (one) => link(`/products/${one.slug}`, one.name),
  Category: (one) => one.category,
  Price: (one) => money(one.price),
  Stock: (one) => one.stock,
  "": (one) => deleteButton(one.name, `/products/${one.slug}`),
});

const customers = searchable("Customers", "customer", CUSTOMER_FIELDS, {
  Company: (one) => link(`/customers/${one.id}`, one.name),
  Email: (one) => one.email,
  "": (one) => deleteButton(one.name, `/customers/${one.id}`),
});

async function product(slug) {
  const path = `/products/${slug}`;
  const found = await api("GET", path);
  const duplicate = async () => (await api("GET", `${path}/duplicate`), go("/products"));
  return [
    bar(found.name, button("Duplicate", duplicate), editButton("product", path, PRODUCT_FIELDS, found)),
    facts({ Category: found.category, Price: money(found.price), Stock: found.stock }),
  ];
}

async function customer(id) {
  const path = `/customers/${id}`;
  const found = await api("GET", path);
  const panel = h("div");
  const views = {
    Profile: async () => facts({ Email: found.email, Terms: found.note ?? "Prepaid" }),
    Orders: async () => orderTable((await api("GET", `${path}/orders`)).items),
  };
  const tabs = Object.keys(views).map((name) => h("button", { role: "tab", onclick: () => show(name) }, name));
  async function show(name) {
    for (const tab of tabs) tab.ariaSelected = tab.textContent === name;
    panel.replaceChildren(await views[name]());
  }
  await show("Profile");
  return [
    bar(found.name, editButton("customer", path, CUSTOMER_FIELDS, found)),
    h("div", { role: "tablist" }, tabs),
    panel,
  ];
}

async function settings() {
  const fields = [
    ["shopName", "Shop name"],
    ["currency", "Currency", ["EUR", "USD", "KRW"]],
    ["lowStockAt", "Low stock at", "number"],
  ];
  const save = async (sent) => (await api("PUT", "/settings", sent), go());
  return [
    bar("Settings"),
    form(fields, await api("GET", "/settings"), [h("button", { className: "primary" }, "Save")], save),
  ];
}

// Each section's title, its list page, and its page for one record.
export const SECTIONS = {
  "": ["Dashboard", dashboard],
  orders: ["Orders", orders, order],
  products: ["Products", products, product],
  customers: ["Customers", customers, customer],
  settings: ["Settings", settings],
};
