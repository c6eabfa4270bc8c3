// Makes a part of the page like a fresh copy of it. Nodes are kept, and with them the focus and what is being typed.
const keyOf = (node) => node.id || `${node.nodeName} ${node.getAttribute?.("href")}`;
// The user opens a <details>, and `morph` sets `tabindex`.
const isServers = (name) => name !== "open" && name !== "tabindex";

function update(current, fresh) {
  if (current.isEqualNode(fresh)) return;
  if (current.nodeType !== Node.ELEMENT_NODE) {
    current.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of current.getAttributeNames().filter(isServers)) {
    if (!fresh.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (isServers(name) && current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  updateChildren(current, fresh);
}

function updateChildren(current, fresh) {
  const unused = Map.groupBy(current.childNodes, keyOf);
  const children = [...fresh.childNodes].map((child) => {
    const kept = unused.get(keyOf(child))?.shift();
    if (kept) update(kept, child);
    return kept ?? child;
  });
  for (const child of [...unused.values()].flat()) child.remove();
  let next = current.firstChild;
  for (const child of children) {
    // Moving a node would take its focus away, so the others move around it.
    if (child === next || child.contains(document.activeElement)) next = child.nextSibling;
    else current.insertBefore(child, next);
  }
}

export function morph(current, fresh) {
  const aroundFocus = [];
  for (let node = document.activeElement; current.contains(node); node = node.parentElement) aroundFocus.push(node);
  updateChildren(current, fresh);
  // If the focused control is gone, Tab goes on from where it was.
  const nearest = aroundFocus.find((node) => node.isConnected);
  if (nearest !== aroundFocus[0]) {
    nearest.tabIndex = -1;
    nearest.focus({ preventScroll: true });
  }
}
