"use strict";
// Users' text only ever goes into text nodes and attribute values.
const [FIRST_CARDS, MORE_CARDS] = [12, 36];
const SVG = "http://www.w3.org/2000/svg";

function element(tag, attributes, ...children) {
  const isDrawn = ["svg", "rect"].includes(tag);
  const made = isDrawn ? document.createElementNS(SVG, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function several(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// Each line lies on a dark one, so that it shows on a background of its own colour.
function outlines(marks) {
  const shapes = marks.flatMap(([kind, x, y, right, bottom]) => {
    const box = { x, y, width: right - x, height: bottom - y };
    if (kind === "ring") box.rx = box.width;
    return ["casing", kind].map((name) => element("rect", { ...box, class: name }));
  });
  return element("svg", { viewBox: "0 0 100 100" }, ...shapes);
}

function setUpGallery(form) {
  const { cards, pictures } = JSON.parse(form.querySelector("script").textContent);
  const [grid, more, back] = [".cards", ".more", ".back"].map((name) => form.querySelector(name));
  const chosen = (name) => form.elements.namedItem(name)?.value;
  const painters = new WeakMap();
  let listed = [];
  let opened = null;

  function figure([, title, caption, picture, marks]) {
    const image = element("img", { alt: "", src: `data:image/jpeg;base64,${pictures[picture]}` });
    const words = element("figcaption", {}, element("b", {}, title), caption && `: ${caption}`);
    return element("figure", {}, element("div", { class: "frame" }, image, outlines(marks)), words);
  }

  function panelsOf(card, isFlipped) {
    let view = chosen("view");
    if (view === "side by side") return card.panels;
    if (isFlipped) view = view === "clean" ? "perturbed" : "clean";
    const named = (name) => card.panels.find(([own]) => own === name);
    return [named(view) ?? named("perturbed") ?? named(chosen("side"))];
  }

  function flipper(card) {
    const button = element("button", { type: "button", class: "panels" });
    const paint = (isFlipped) => {
      button.setAttribute("aria-pressed", isFlipped);
      button.disabled = chosen("view") === "side by side";
      const hint = element("span", { class: "flip" }, isFlipped ? "⇄ Flip back" : "⇄ Flip");
      button.replaceChildren(...panelsOf(card, isFlipped).map(figure), ...(button.disabled ? [] : [hint]));
    };
    button.onclick = () => paint(button.getAttribute("aria-pressed") !== "true");
    painters.set(button, paint);
    paint(false);
    return button;
  }

  function article({ card, copies }) {
    const { class: name, verdict, fault, ...others } = card.tags;
    // Of two models, the heading already gives the status.
    if (card.heading !== verdict) delete others.status;
    const chips = Object.values(others).map((tag) => element("span", { class: "chip" }, tag));
    const made = element(
      "article",
      { class: "card", tabindex: -1 },
      element("h3", {}, element("span", { class: `chip status ${card.tone}` }, card.heading), element("span", {}, name)),
      card.panels.length ? flipper(card) : element("p", { class: "none" }, "Not drawn, to keep this file small. Its command draws it."),
      element("p", { class: "what" }, card.strength, ...chips.flatMap((chip) => [" ", chip])),
      element("p", { class: "source" }, card.image),
      element("div", { class: "command" }, element("code", { title: card.command }, card.command), element("button", { type: "button", class: "copy" }, "Copy")),
    );
    made.querySelector(".command").hidden = !card.command;
    Object.assign(made.dataset, card.tags, { id: card.id });
    if (copies) {
      const open = element("button", { type: "button", class: "copies" }, `${copies} more on this object`);
      open.onclick = () => openObject(card.place);
      made.append(open);
    }
    return made;
  }

  function openObject(place) {
    const left = opened;
    opened = place;
    select();
    if (place) return back.focus();
    const position = listed.findIndex(({ card }) => card.place === left);
    while (grid.children.length <= position) showMore();
    (grid.children[position]?.querySelector(".copies") ?? grid.firstChild)?.focus();
  }

  function showMore() {
    const shown = grid.children.length;
    grid.append(...listed.slice(shown, shown + (shown ? MORE_CARDS : FIRST_CARDS)).map(article));
    more.hidden = grid.children.length === listed.length;
    return grid.children[shown];
  }

  function select() {
    const filters = [...form.querySelectorAll(".filter")].filter((one) => one.value);
    const matching = cards.filter(
      (card) => filters.every((one) => card.tags[one.name] === one.value) && (!opened || card.place === opened),
    );
    // The cards come worst first, and sorting is stable.
    const order = chosen("order");
    const { compare } = new Intl.Collator();
    if (order === "mildness") matching.sort((a, b) => a.mildness - b.mildness);
    else if (order) matching.sort((a, b) => compare(a.tags[order] ?? "", b.tags[order] ?? ""));
    const isGrouped = form.elements.grouped.checked && !opened;
    const groups = new Map();
    for (const card of matching) {
      const key = (isGrouped && card.place) || card;
      if (groups.has(key)) groups.get(key).copies += 1;
      else groups.set(key, { card, copies: 0 });
    }
    listed = [...groups.values()];
    const objects = listed.length < matching.length ? `, on ${several(listed.length, "object")}` : "";
    const all = matching.length < cards.length ? `${matching.length.toLocaleString("en")} of ` : "";
    form.querySelector("output").value = `${all}${several(cards.length, "failure")}${objects}`;
    back.hidden = !opened;
    grid.replaceChildren();
    showMore();
  }

  function repaint() {
    grid.classList.toggle("wide", chosen("view") === "side by side");
    for (const button of grid.querySelectorAll(".panels")) painters.get(button)(false);
  }

  // The address keeps each gallery's choices, so that a reload or a link shows the same cards.
  const controls = [...form.querySelectorAll("select, input")];
  const keyOf = (control) => `${form.closest("section").id}.${control.name}`;

  function remember(control) {
    const address = new URL(location);
    address.searchParams.set(keyOf(control), control.type === "checkbox" ? control.checked : control.value);
    history.replaceState(null, "", address);
  }

  for (const control of controls) {
    const kept = new URLSearchParams(location.search).get(keyOf(control));
    if (kept === null) continue;
    if (control.type === "checkbox") control.checked = kept === "true";
    else if (control.type === "radio") control.checked ||= kept === control.value;
    else if ([...control.options].some((option) => option.value === kept)) control.value = kept;
  }

  form.addEventListener("change", ({ target }) => {
    remember(target);
    if (target.type === "radio") return repaint();
    if (target.matches(".filter")) opened = null;
    select();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  more.onclick = () => showMore().focus();
  back.onclick = () => openObject(null);
  repaint();
  select();
}

document.querySelectorAll(".gallery").forEach(setUpGallery);
document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const code = target.previousElementSibling;
  getSelection().selectAllChildren(code);
  // A page that is served over plain HTTP has no clipboard, and then the command stays selected.
  const copied = navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
  target.textContent = (await copied) ? "Copied" : "Selected";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});
