"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const [filter, matches, theme, zoom] = ["filter", "matches", "theme", "zoom"].map((id) => document.getElementById(id));
const items = all(".item");
document.querySelector(".tools").hidden = false;

// Each image is in the file once. Its other places get it when they are opened.
const sources = new Map(all("img[src]").map((image) => [image.alt, image.src]));
function showImages(within) {
  for (const image of within.querySelectorAll("img:not([src])")) image.src = sources.get(image.alt);
}
all("details[open]").forEach(showImages);
document.addEventListener("toggle", (event) => event.target.open && showImages(event.target), true);

let texts;
function applyFilter() {
  texts ??= items.map((item) => item.textContent.toLowerCase());
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  items.forEach((item, index) => (item.hidden = !words.every((word) => texts[index].includes(word))));
  for (const section of all("section")) section.hidden = !section.querySelector(".item:not([hidden])");
  matches.textContent = words.length ? `${items.filter((item) => !item.hidden).length} of ${items.length} match` : "";
}

function reveal(id) {
  const target = document.getElementById(id);
  if (!target) return;
  if (target.closest("[hidden]")) {
    filter.value = "";
    applyFilter();
  }
  for (let box = target.closest("details"); box; box = box.parentElement.closest("details")) box.open = true;
  target.querySelector("summary")?.focus({ preventScroll: true });
  target.scrollIntoView();
}

function step(by) {
  const stops = all("details.item:not([hidden]) > summary");
  const here = stops.indexOf(document.activeElement.closest("details.item")?.firstElementChild);
  const stop = stops[Math.max(here + by, 0)];
  stop?.focus({ preventScroll: true });
  stop?.parentElement.scrollIntoView({ block: "nearest" });
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

const keys = { j: () => step(1), k: () => step(-1), t: switchTheme, "/": () => filter.focus() };
document.addEventListener("keydown", (event) => {
  const action = event.target === filter ? { Enter: keys.j }[event.key] : keys[event.key];
  if (!action || zoom.open || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
document.addEventListener("click", (event) => {
  const [link, thumb] = ["a", "button.thumb"].map((selector) => event.target.closest(selector));
  if (link) {
    // The browser's own jump would come last, and take the focus away again.
    event.preventDefault();
    location.hash = link.hash;
    reveal(link.hash.slice(1));
  }
  if (thumb) {
    zoom.replaceChildren(zoom.firstElementChild, thumb.firstElementChild.cloneNode());
    zoom.showModal();
  }
  if (event.target === zoom) zoom.close();
});
filter.addEventListener("input", applyFilter);
theme.addEventListener("click", switchTheme);
reveal(location.hash.slice(1));
