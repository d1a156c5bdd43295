// What a page does only when Airflow serves it, often inside a frame of its UI.
"use strict";

function followTheme() {
  const theme = localStorage.getItem("theme");
  root.style.colorScheme = ["light", "dark"].includes(theme) ? theme : "";
  dispatchEvent(new Event("themechange"));
}
followTheme();
addEventListener("storage", followTheme);

// The frame's own links may not replace the page around it, so that page gets a link of its own.
addEventListener("click", (event) => {
  const link = event.target.closest("[data-opens-airflow]");
  if (!link || !frameElement) return;
  event.preventDefault();
  Object.assign(parent.document.createElement("a"), { href: link.href }).click();
});

// Airflow keeps one frame for all tasks, and Back then turns only the frame. Only its tabs name a task.
addEventListener("pageshow", () => {
  const isTab = frameElement && new URLSearchParams(location.search).has("task_id");
  if (isTab && frameElement.src !== location.href) location.replace(frameElement.src);
});

function showAges() {
  const words = new Intl.RelativeTimeFormat("en");
  for (const time of document.querySelectorAll("time")) {
    const minutes = Math.max((Date.now() - Date.parse(time.dateTime)) / 60_000, 0);
    const [unit, length] = minutes < 120 ? ["minute", 1] : minutes < 2880 ? ["hour", 60] : ["day", 1440];
    time.title ||= time.textContent;
    time.textContent = minutes < 1 ? "just now" : words.format(-Math.floor(minutes / length), unit);
  }
}

async function reloadIfOutdated() {
  if (!root.dataset.watch || document.hidden) return;
  const answer = await fetch(root.dataset.watch);
  if (answer.ok && (await answer.text()) !== root.dataset.version) location.reload();
}

showAges();
setInterval(() => {
  showAges();
  reloadIfOutdated();
}, 5000);
