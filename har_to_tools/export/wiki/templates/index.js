const search = document.getElementById("search");
const onlyReads = document.getElementById("only-reads");
const links = document.querySelectorAll("nav a");
const textOf = (article) => article.textContent.normalize().toLowerCase();
const typesOf = (article) => [...article.querySelectorAll('a[href^="#type-"]')].map((link) => link.hash.slice(1));

// An operation is also found by the fields of the types that it names.
const operations = [...document.querySelectorAll("article[data-effect]")].map((article, index) => ({
  article,
  link: links[index],
  text: [article, ...typesOf(article).map((id) => document.getElementById(id))].map(textOf).join(" "),
}));

function filter() {
  const words = search.value.normalize().toLowerCase().split(/\s+/);
  for (const { article, link, text } of operations) {
    const hasWords = words.every((word) => text.includes(word));
    const hasEffect = !onlyReads.checked || article.dataset.effect === "read";
    article.hidden = link.hidden = !(hasWords && hasEffect);
  }
  for (const group of document.querySelectorAll(".group")) {
    group.hidden = !group.querySelector(":scope > :is(a, article):not([hidden])");
  }
  const visible = operations.filter(({ article }) => !article.hidden).map(({ article }) => article);
  // Show the types that the visible operations use, directly or through other types.
  const needed = new Set(visible.flatMap(typesOf));
  for (const id of needed) typesOf(document.getElementById(id)).forEach((inner) => needed.add(inner));
  const isFiltered = visible.length < operations.length;
  for (const type of document.querySelectorAll("#types article")) type.hidden = isFiltered && !needed.has(type.id);
  document.getElementById("types")?.toggleAttribute("hidden", isFiltered && !needed.size);
  const total = `${operations.length} operations`;
  document.querySelector("output").textContent = isFiltered ? `${visible.length} of ${total}` : total;
}

search.addEventListener("input", filter);
onlyReads.addEventListener("change", filter);
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
