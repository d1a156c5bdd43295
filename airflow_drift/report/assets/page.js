// Sorting, searching and unfolding. A table's unit is the <tbody>: a row, and any details under it.
"use strict";

const root = document.documentElement;

function sortBy(header) {
  const table = header.closest("table");
  const numbersFirst = header.classList.contains("number") && !header.ariaSort;
  const descending = numbersFirst || header.ariaSort === "ascending";
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = descending ? "descending" : "ascending";

  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const keyed = [...table.tBodies].map((body) => {
    const cell = body.rows[0].cells[header.cellIndex];
    return { body, key: "sort" in cell.dataset ? parseFloat(cell.dataset.sort) : cell.textContent.trim() };
  });
  keyed.sort(({ key: a }, { key: b }) => {
    if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b); // blanks go last
    return (typeof a === "number" ? a - b : compare(a, b)) * (descending ? -1 : 1);
  });
  table.append(...keyed.map(({ body }) => body));
}

// While there is a query, the page shows only the sections that it searches.
function search(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  root.classList.toggle("searching", input.value.trim() !== "");
  const bodies = [...document.querySelectorAll("[data-searched] > div > table > tbody, [data-searched] .heat > tbody")];
  for (const body of bodies) {
    const cells = [...body.rows[0].cells].map((cell) => cell.textContent);
    const text = [body.dataset.name, ...cells].join(" ").toLowerCase();
    body.hidden = !words.every((word) => text.includes(word));
  }
  document.querySelector(".no-match").hidden = bodies.some((body) => !body.hidden);
}

let unpacking;
async function unpack(holder) {
  const place = holder.dataset.packed;
  delete holder.dataset.packed;
  if (!unpacking) {
    const bytes = Uint8Array.from(atob(document.getElementById("packed").content.textContent), (c) => c.charCodeAt(0));
    unpacking = new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  }
  holder.innerHTML = (await unpacking)[place]; // our own templates wrote it, and escaped the data in it
  watchCharts(holder);
}

function unfold(body, open) {
  const button = body.querySelector("[aria-expanded]");
  if (!button) return;
  button.ariaExpanded = open;
  body.rows[1].hidden = !open;
  if (open) body.querySelectorAll("[data-packed]").forEach(unpack);
}

function reveal(id) {
  const body = document.getElementById(id);
  if (!body) return;
  body.hidden = false;
  if (body.rows) unfold(body, true);
  body.scrollIntoView();
}

addEventListener("input", ({ target }) => target.type === "search" && search(target));
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const header = event.target.closest("th:has(> .sort)");
  const row = event.target.closest("tr:has(> th > [aria-expanded])");
  if (link) {
    event.preventDefault(); // in a notebook's frame, the link would load the notebook
    reveal(link.getAttribute("href").slice(1));
  } else if (header) {
    sortBy(header);
  } else if (row) {
    unfold(row.parentElement, row.nextElementSibling.hidden);
  }
});

// Details fold here and not in the markup, so that they show where scripts are off.
for (const row of document.querySelectorAll(".details")) unfold(row.parentElement, false);
// A heat map that does not fit opens on its newest runs.
for (const map of document.querySelectorAll(".heat")) map.parentElement.scrollLeft = map.scrollWidth;
reveal(location.hash.slice(1));
