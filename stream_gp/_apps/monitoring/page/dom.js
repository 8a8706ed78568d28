// Builds and updates the page. Names come from the feed, so they enter it only as text nodes and
// attribute values, never as markup.

export const byId = (id) => document.getElementById(id);

function build(namespace, tag, content) {
  const node = document.createElementNS(namespace, tag);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== null && value !== false) node.setAttribute(name, value);
  }
  node.append(...content.flat(Infinity).filter(Boolean));
  return node;
}

// Each takes a tag, perhaps an object of attributes, and children, of which falsy ones are dropped.
export const html = (tag, ...content) => build("http://www.w3.org/1999/xhtml", tag, content);
export const svg = (tag, ...content) => build("http://www.w3.org/2000/svg", tag, content);

// A user's name for something. It is cut short where there is no room, and shown whole on hover.
export const userName = (text) => html("bdi", { class: "name", title: text }, text);
export const badge = (tone, text) => html("span", { class: `badge ${tone}` }, text);

// Sets a menu. A value that it lacks, as from an old link, gives its first.
export function choose(id, value) {
  const menu = byId(id);
  const index = Math.max(
    0,
    [...menu.options].findIndex((option) => option.value === value),
  );
  if (menu.selectedIndex !== index) menu.selectedIndex = index;
}

// Makes an element's content equal to `children` by editing the nodes that are there, so that the
// focus, a selection, a scroll position and a click in progress all survive a refresh.
export function fill(id, ...children) {
  patchChildren(byId(id), html("div", children));
}

// Nodes are paired by their data-key, or else by their place among the siblings of their kind.
function byIdentity(parent) {
  const counts = new Map();
  return new Map(
    [...parent.childNodes].map((node) => {
      const kind = `${node.nodeName} ${node.dataset?.key}`;
      counts.set(kind, (counts.get(kind) ?? 0) + 1);
      return [`${counts.get(kind)} ${kind}`, node];
    }),
  );
}

function patchChildren(live, fresh) {
  const old = byIdentity(live);
  const wanted = [...byIdentity(fresh)].map(([identity, node]) => {
    const kept = old.get(identity);
    old.delete(identity);
    return kept ? patch(kept, node) : node;
  });
  for (const node of old.values()) node.remove();
  wanted.forEach((node, place) => {
    if (live.childNodes[place] === node) return;
    if (node.contains(document.activeElement)) {
      // Moving a node takes the focus from it, so its neighbours move instead.
      while (live.childNodes[place] !== node) live.append(live.childNodes[place]);
    } else {
      live.insertBefore(node, live.childNodes[place] ?? null);
    }
  });
}

function patch(live, fresh) {
  if (live.nodeType === Node.TEXT_NODE) {
    if (live.data !== fresh.data) live.data = fresh.data;
    return live;
  }
  for (const name of live.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) live.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (live.getAttribute(name) !== value) live.setAttribute(name, value);
  }
  patchChildren(live, fresh);
  return live;
}
