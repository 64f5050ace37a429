"use strict";
const root = document.documentElement;
const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

// A sandboxed frame or a strict browser has no storage, and then the theme lasts for one visit.
function withStorage(use) {
  try {
    return use(localStorage, "wiretest-theme");
  } catch {}
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = theme;
  withStorage((storage, key) => (theme === system ? storage.removeItem(key) : storage.setItem(key, theme)));
}

// Each image is in the file once. Its other places get it when they are opened.
let sources;
function showImages(within) {
  sources ??= new Map(all("img[src]").map((image) => [image.alt, image.src]));
  for (const image of within.querySelectorAll("img:not([src])")) image.src = sources.get(image.alt);
}

let texts;
function applyFilter() {
  const items = all(".item");
  texts ??= items.map((item) => `${item.textContent} ${item.dataset.wires ?? ""}`.toLowerCase());
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  items.forEach((item, index) => (item.hidden = !words.every((word) => texts[index].includes(word))));
  for (const section of all("section")) section.hidden = !section.querySelector(".item:not([hidden])");
  const shown = items.filter((item) => !item.hidden).length;
  byId("matches").textContent = words.length ? `${shown} of ${items.length} match` : "";
}

function clearFilter() {
  byId("filter").value = "";
  applyFilter();
}

function enterFilter() {
  // A sticky bar is in sight already, and the browser would scroll to where it began.
  byId("filter").focus({ preventScroll: measureBar() > 0 });
  byId("filter").select();
}

let lastFocused;
function leaveFilter() {
  const hadText = byId("filter").value !== "";
  clearFilter();
  byId("filter").blur();
  lastFocused?.focus({ preventScroll: !hadText });
}

// The bar wraps on some widths, so only it can say how much it covers.
function measureBar() {
  const bar = document.querySelector("nav");
  const height = getComputedStyle(bar).position === "sticky" ? bar.offsetHeight : 0;
  root.style.setProperty("--bar", `${height}px`);
  return height;
}

function reveal(id) {
  const target = byId(id);
  if (!target) return;
  if (target.closest("[hidden]")) clearFilter();
  for (let box = target.closest("details"); box; box = box.parentElement.closest("details")) box.open = true;
  (target.querySelector("summary, .item a") ?? target).focus({ preventScroll: true });
  target.scrollIntoView();
}

/** Shows as much of an entry as fits, and its head in any case. */
function bringIntoView(head) {
  head.focus({ preventScroll: true });
  for (const part of [head.parentElement, head]) part.scrollIntoView({ block: "nearest" });
}

const stops = () => all("details.item:not([hidden]) > summary, li.item:not([hidden]) > a");

/** Goes on from the focus while that is in sight, else from where the reader has scrolled to. */
function step(by) {
  const heads = stops();
  const edge = measureBar();
  const focused = document.activeElement;
  const { top, bottom } = focused.getBoundingClientRect();
  const here = bottom > edge && top < innerHeight ? heads.findIndex((head) => head.parentElement.contains(focused)) : -1;
  const passed = heads.filter((head) => head.getBoundingClientRect().top < edge).length;
  const isInside = here >= 0 && focused !== heads[here];
  const next = here < 0 ? passed - (by < 0) : isInside && by < 0 ? here : here + by;
  if (next < heads.length && heads.length) bringIntoView(heads[Math.max(next, 0)]);
}

function zoomIn(image) {
  byId("canvas").replaceChildren(image.cloneNode());
  fit(false);
  byId("zoom").showModal();
  byId("canvas").focus();
  byId("canvas").scrollTo(0, 0);
}

function fit(isFitted) {
  byId("fit").setAttribute("aria-pressed", isFitted);
  byId("zoom").classList.toggle("fitted", isFitted);
}

const pageKeys = { j: () => step(1), k: () => step(-1), t: switchTheme, "/": enterFilter };
const filterKeys = { Escape: leaveFilter, Enter: () => stops().slice(0, 1).forEach(bringIntoView) };

function onKey(event) {
  const action = (event.target.id === "filter" ? filterKeys : pageKeys)[event.key];
  if (!action || byId("zoom").open || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  event.preventDefault();
  action();
}

function onClick(event) {
  const [link, thumb, head] = ["a", "button.thumb", "summary"].map((selector) => event.target.closest(selector));
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    // The browser's own jump would come last, and take the focus away again.
    event.preventDefault();
    location.hash = link.hash;
    reveal(link.hash.slice(1));
  }
  // A click with no count is a key's. Under a pointer, the page must stay where it is.
  if (head && !event.detail && !head.parentElement.open) {
    event.preventDefault();
    head.parentElement.open = true;
    showImages(head.parentElement);
    bringIntoView(head);
    // An image that is still loading has no height yet.
    for (const image of head.parentElement.querySelectorAll("img"))
      if (!image.complete) image.onload = () => document.activeElement === head && bringIntoView(head);
  }
  if (thumb) zoomIn(thumb.firstElementChild);
  if (event.target.id === "zoom") event.target.close();
  if (event.target.id === "fit") fit(!byId("zoom").classList.contains("fitted"));
  if (event.target.id === "theme") switchTheme();
}

// This runs in the head, so that the other theme never shows first.
root.dataset.theme = withStorage((storage, key) => storage.getItem(key)) ?? "";

addEventListener("DOMContentLoaded", () => {
  document.querySelector(".tools").hidden = false;
  measureBar();
  new ResizeObserver(measureBar).observe(document.querySelector("nav"));
  all("details[open]").forEach(showImages);
  document.addEventListener("toggle", (event) => event.target.open && showImages(event.target), true);
  document.addEventListener("keydown", onKey);
  document.addEventListener("click", onClick);
  document.querySelector("main").addEventListener("focusin", (event) => (lastFocused = event.target));
  byId("filter").addEventListener("input", () => {
    applyFilter();
    byId("matches").scrollIntoView({ block: "nearest" });
  });
  reveal(location.hash.slice(1));
});
