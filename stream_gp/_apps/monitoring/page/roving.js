// A long list is one stop for the Tab key, and the arrow keys move within it.

const STEPS = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};

const linksOf = (list) => [...list.querySelectorAll("a")];

export function setTabStops() {
  for (const list of document.querySelectorAll("[data-roving]")) {
    const links = linksOf(list);
    const stop = list.querySelector("a:focus") ?? list.querySelector("[aria-current]") ?? links[0];
    for (const link of links) link.tabIndex = link === stop ? 0 : -1;
  }
}

addEventListener("keydown", (event) => {
  const list = event.target.closest?.("[data-roving]");
  if (!list || !(event.key in STEPS) || event.altKey || event.ctrlKey || event.metaKey) return;
  const links = linksOf(list);
  const wanted = links.indexOf(event.target) + STEPS[event.key];
  links[Math.min(Math.max(wanted, 0), links.length - 1)]?.focus();
  setTabStops();
  event.preventDefault();
});
