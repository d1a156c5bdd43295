// Draws each <canvas data-chart> with Chart.js when it comes into view. Python has done the sums.
"use strict";

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.plugins.legend.display = false;
Chart.defaults.plugins.tooltip.displayColors = false;
Chart.defaults.font = { ...Chart.defaults.font, family: getComputedStyle(document.body).fontFamily, size: 11 };

const percent = (share) => `${+(100 * share).toPrecision(3)}%`;

function palette() {
  const probe = document.body.appendChild(document.createElement("i"));
  const names = ["card", "soft", "line", "train", "test", "warn", "block"];
  const colours = names.map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  });
  probe.remove();
  return Object.fromEntries(colours);
}

function hatching(colour) {
  const pen = Object.assign(document.createElement("canvas"), { width: 5, height: 5 }).getContext("2d");
  pen.strokeStyle = colour;
  pen.globalAlpha = 0.7;
  pen.moveTo(0, 5);
  pen.lineTo(5, 0);
  pen.stroke();
  return pen.createPattern(pen.canvas, "repeat");
}

function sideBars(sides, colours, toPoint) {
  const looks = {
    train: { backgroundColor: colours.train, order: 1 },
    test: { backgroundColor: hatching(colours.test), borderColor: colours.test, borderWidth: 1 },
  };
  return Object.entries(sides).map(([side, shares]) => ({ label: side, data: shares.map(toPoint), ...looks[side] }));
}

// Positions count bars; `ticks` says which of them carry a label.
function barAxis(ticks, bars, title) {
  const labels = new Map(ticks);
  return {
    type: "linear",
    offset: false,
    min: -1,
    max: bars,
    grid: { offset: false, drawOnChartArea: false },
    title: { display: Boolean(title), text: title, padding: 0 },
    afterBuildTicks: (axis) => (axis.ticks = ticks.map(([value]) => ({ value }))),
    ticks: { callback: (value) => labels.get(value), maxRotation: 0, autoSkip: false },
  };
}

const shareAxis = () => ({ beginAtZero: true, border: { display: false }, ticks: { callback: percent, maxTicksLimit: 5 } });
const guide = (data, borderColor, borderDash) => ({
  type: "line", data, borderColor, borderDash, borderWidth: 1.5, pointRadius: 0, pointHitRadius: 0, order: 2,
});
const tooltip = (callbacks) => ({ tooltip: { callbacks, filter: (item) => item.dataset.order !== 2 } });

function againstDiagonal(sides, colours, [across, up], pointRadius, describe) {
  const looks = { train: { borderColor: colours.soft, borderDash: [6, 3] }, test: { borderColor: colours.test } };
  const curves = Object.entries(sides).map(([side, points]) => ({
    label: side, data: points, showLine: true, pointRadius, borderWidth: 2, clip: false, ...looks[side],
  }));
  const rateAxis = (text) => ({ ...shareAxis(), max: 1, title: { display: true, text } });
  return {
    type: "scatter",
    data: { datasets: [...curves, guide([[0, 0], [1, 1]], colours.train, [2, 3])] },
    options: {
      interaction: { mode: "nearest", intersect: false },
      scales: { x: rateAxis(across), y: rateAxis(up) },
      plugins: tooltip({ label: ({ dataset, raw }) => `${dataset.label}: ${describe(raw)}` }),
    },
  };
}

const CHARTS = {
  histogram: ({ sides, ticks, labels }, colours) => ({
    type: "bar",
    data: { datasets: sideBars(sides, colours, (y, x) => ({ x, y })) },
    options: {
      datasets: { bar: { grouped: false, categoryPercentage: 1, barPercentage: labels.length < 8 ? 0.7 : 0.94 } },
      interaction: { mode: "index", intersect: false },
      scales: { x: barAxis(ticks, labels.length), y: shareAxis() },
      plugins: tooltip({
        title: ([item]) => labels[item.dataIndex],
        label: (item) => `${item.dataset.label}: ${percent(item.raw.y)}`,
      }),
    },
  }),

  levels: ({ sides, labels }, colours) => ({
    type: "bar",
    data: { labels, datasets: sideBars(sides, colours, (share) => share).map((set) => ({ ...set, order: 0 })) },
    options: {
      indexAxis: "y",
      datasets: { bar: { barPercentage: 1, maxBarThickness: 22 } },
      interaction: { mode: "index", axis: "y", intersect: false },
      scales: { x: shareAxis(), y: { grid: { display: false }, ticks: { autoSkip: false } } },
      plugins: tooltip({ label: (item) => `${item.dataset.label}: ${percent(item.raw)}` }),
    },
  }),

  quantiles: ({ points, ticks, bars }, colours) => ({
    type: "scatter",
    data: {
      datasets: [
        { data: points.map(([, x, , y]) => ({ x, y })), backgroundColor: colours.test, pointRadius: 2.5 },
        guide([{ x: -1, y: -1 }, { x: bars, y: bars }], colours.train, [4, 4]),
      ],
    },
    options: {
      interaction: { mode: "nearest", intersect: false },
      scales: { x: barAxis(ticks, bars, "train"), y: barAxis(ticks, bars, "test") },
      plugins: tooltip({
        label: ({ dataIndex }) => {
          const [rank, , train, , test] = points[dataIndex];
          return `percentile ${rank}: train ${train}, test ${test}`;
        },
      }),
    },
  }),

  trend: ({ values, statuses, warn = [], block = [], band, times }, colours) => {
    times ??= JSON.parse(document.querySelector("[data-times]").dataset.times);
    const isHourly = new Set(times.map((time) => time.slice(0, 10))).size < times.length;
    const warned = ["triangle", 4.5, colours.warn];
    const looks = { block: ["rectRot", 5.5, colours.block], warn: warned, waived: warned, usual: warned, inconclusive: warned };
    const look = (part) => statuses.map((status) => (looks[status] ?? ["circle", 2.5, colours.test])[part]);
    const points = { pointStyle: look(0), pointRadius: look(1), pointBackgroundColor: look(2), pointBorderWidth: 0 };
    return {
      type: "line",
      data: {
        labels: times,
        datasets: [
          { data: values, borderColor: colours.test, borderWidth: 1.5, clip: false, ...points },
          { ...guide(warn, colours.warn, [2, 3]), stepped: "middle" },
          { ...guide(block, colours.block, [7, 4]), stepped: "middle" },
          ...(band ?? []).map((end, upper) => ({
            ...guide(times.map(() => end), colours.train),
            fill: upper ? "-1" : false,
            backgroundColor: colours.line,
          })),
        ],
      },
      options: {
        layout: { padding: { top: 6, right: 8 } },
        interaction: { mode: "index", intersect: false },
        scales: {
          x: {
            grid: { display: false },
            ticks: { maxRotation: 0, autoSkipPadding: 16, callback: (index) => times[index].slice(0, isHourly ? 16 : 10) },
          },
          y: { beginAtZero: !band, grace: "5%", border: { display: false }, ticks: { maxTicksLimit: 5 } },
        },
        plugins: tooltip({ label: (item) => `${item.raw} (${statuses[item.dataIndex]})` }),
      },
    };
  },

  roc: ({ sides }, colours) =>
    againstDiagonal(sides, colours, ["false positive rate", "true positive rate"], 0, ([x, y]) => `${percent(y)} true at ${percent(x)} false`),

  calibration: ({ sides }, colours) =>
    againstDiagonal(sides, colours, ["mean score", "share that is positive"], 3, ([x, y, rows]) => `${percent(y)} of ${rows} rows scored about ${percent(x)}`),
};

function draw(canvas) {
  const spec = JSON.parse(canvas.dataset.chart);
  const colours = palette();
  Chart.defaults.color = colours.soft;
  Chart.defaults.borderColor = colours.line;
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, CHARTS[spec.type](spec, colours));
}

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      watcher.unobserve(target);
      draw(target);
    }
  },
  { rootMargin: "2000px" },
);
const watchCharts = (within) => within.querySelectorAll("[data-chart]").forEach((canvas) => watcher.observe(canvas));
watchCharts(document);

const redraw = () => Object.values(Chart.instances).forEach((chart) => draw(chart.canvas));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
addEventListener("themechange", redraw);
