// The demo's pages. Each returns the elements to show.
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
  button("Edit", () => dialog(`Edit ${what}`, "Save", (values) => api("PATCH", path, values), fields, record));

async function dashboardPage() {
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

async function ordersPage() {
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

async function orderPage(id) {
  const order = await api("GET", `/orders/${id}`);
  const customer = await api("GET", `/customers/${order.customerId}`).catch(() => null);
  const ship = async () => confirm("Ship this order?") && (await api("POST", `/orders/${id}/ship`), go());
  const cancel = () =>
    dialog("Cancel this order", "Confirm", (body) => api("POST", `/orders/${id}/cancel`, body), [["reason", "Reason"]]);
  return [
    bar(`Order #${id}`, button("Cancel order", cancel, "danger"), button("Ship", ship, "primary")),
    facts({
      Customer: customer ? link(`/customers/${customer.id}`, customer.name) : "–",
      State: badge(order.state),
      Total: money(order.total),
    }),
    table(
      {
        Product: (line) => link(`/products/${line.productSlug}`, line.productSlug),
        Quantity: (line) => line.quantity,
        Price: (line) => money(line.price),
      },
      order.lines,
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
  const create = () => dialog(`New ${kind}`, "Create", (values) => api("POST", `/${kind}s`, values), fields);
  return [bar(title, search, button(`New ${kind}`, create, "primary")), results];
};

const productsPage = searchable("Products", "product", PRODUCT_FIELDS, {
  Name: (product) => link(`/products/${product.slug}`, product.name),
  Category: (product) => product.category,
  Price: (product) => money(product.price),
  Stock: (product) => product.stock,
  "": (product) => deleteButton(product.name, `/products/${product.slug}`),
});

const customersPage = searchable("Customers", "customer", CUSTOMER_FIELDS, {
  Company: (customer) => link(`/customers/${customer.id}`, customer.name),
  Email: (customer) => customer.email,
  "": (customer) => deleteButton(customer.name, `/customers/${customer.id}`),
});

async function productPage(slug) {
  const path = `/products/${slug}`;
  const product = await api("GET", path);
  const duplicate = async () => (await api("GET", `${path}/duplicate`), go("/products"));
  return [
    bar(product.name, button("Duplicate", duplicate), editButton("product", path, PRODUCT_FIELDS, product)),
    facts({ Category: product.category, Price: money(product.price), Stock: product.stock }),
  ];
}

async function customerPage(id) {
  const path = `/customers/${id}`;
  const customer = await api("GET", path);
  const panel = h("div");
  const views = {
    Profile: async () => facts({ Email: customer.email, Terms: customer.note ?? "Prepaid" }),
    Orders: async () => orderTable((await api("GET", `${path}/orders`)).items),
  };
  const tabs = Object.keys(views).map((name) => h("button", { role: "tab", onclick: () => show(name) }, name));
  async function show(name) {
    for (const tab of tabs) tab.ariaSelected = tab.textContent === name;
    panel.replaceChildren(await views[name]());
  }
  await show("Profile");
  return [
    bar(customer.name, editButton("customer", path, CUSTOMER_FIELDS, customer)),
    h("div", { role: "tablist" }, tabs),
    panel,
  ];
}

async function settingsPage() {
  const fields = [
    ["shopName", "Shop name"],
    ["currency", "Currency", ["EUR", "USD", "KRW"]],
    ["lowStockAt", "Low stock at", "number"],
  ];
  const save = async (values) => (await api("PUT", "/settings", values), go());
  return [
    bar("Settings"),
    form(fields, await api("GET", "/settings"), [h("button", { className: "primary" }, "Save")], save),
  ];
}

// Each section's title, its list page, and its page for one record.
export const SECTIONS = {
  "": ["Dashboard", dashboardPage],
  orders: ["Orders", ordersPage, orderPage],
  products: ["Products", productsPage, productPage],
  customers: ["Customers", customersPage, customerPage],
  settings: ["Settings", settingsPage],
};
