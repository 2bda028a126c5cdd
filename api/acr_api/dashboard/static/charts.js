// Draws each `[data-chart]` with uPlot. Every word in a tip comes from the server, and is set as text.
// Not a module: browsers fetch those with an Origin header, which a --keyless server refuses.
"use strict";

const FONT = `11px ${getComputedStyle(document.body).fontFamily}`;
const DURATION_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 12e4,
  3e5, 6e5, 18e5, 36e5, 72e5, 216e5, 864e5];
const COUNT_STEPS = [1, 2, 5].flatMap((step) => Array.from({ length: 12 }, (_, n) => step * 10 ** n))
  .sort((a, b) => a - b);
const LANE_HEIGHT = 32;
const RIGHT_PADDING = 20;
const SHORTEST_VIEW_MS = 20;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

function durationTick(ms) {
  const [size, unit] = [[36e5, "h"], [6e4, "m"], [1e3, "s"]].find(([size]) => ms >= size) ?? [1, "ms"];
  return ms ? `${+(ms / size).toFixed(2)}${unit}` : "0";
}

const TICKS = {
  duration: durationTick,
  percent: (share) => `${+(100 * share).toFixed(1)}%`,
  money: (dollars) => `$${compact.format(dollars)}`,
};

function axis(options) {
  const grid = { stroke: colour("line"), width: 1 };
  return { font: FONT, stroke: colour("soft"), grid, ticks: { show: false }, ...options };
}

function element(tag, parent, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function showTip(box, lines, x = 0, y = 0) {
  const tip = box.querySelector(".tip");
  tip.textContent = lines ? lines.join("\n") : "";
  if (!lines) return;
  const over = box.plot.over;
  const at = x + over.offsetLeft;
  const left = at + 14 + tip.offsetWidth > box.clientWidth ? at - 14 - tip.offsetWidth : at + 14;
  tip.style.left = `${Math.max(0, left)}px`;
  tip.style.top = `${y + over.offsetTop + 14}px`;
}

// Bars or lines over a list of labels.
function categories(box, { style, unit, labels, series, tips, marks = [] }) {
  const isDuration = unit === "duration";
  const tick = TICKS[unit] ?? compact.format;
  const widest = Math.max(...labels.map((label) => label.length)) * 6.5 + 14;
  // A few names cannot be skipped as days can, so they slant where they do not fit.
  const isNamed = style === "grouped" && labels.length <= 6;
  const isSlanted = (plot) => isNamed && widest > (plot.width - 66) / labels.length;

  function look({ colour: name }, index) {
    if (style === "lines") {
      const points = { show: true, size: 5, fill: colour(name) };
      return { stroke: colour(name), width: 2, spanGaps: true, points };
    }
    const isPaired = style === "grouped" && series.length === 2;
    const shape = isPaired ? { size: [0.4, 24], align: index ? 1 : -1 } : { size: [0.72, 44, 1] };
    return { fill: colour(name), width: 0, points: { show: false }, paths: uPlot.paths.bars(shape) };
  }

  function drawMarks(plot) {
    const { ctx, bbox } = plot;
    const pixel = devicePixelRatio;
    ctx.save();
    Object.assign(ctx, { fillStyle: colour("ink"), font: FONT.replace("11", 11 * pixel), textBaseline: "top" });
    marks.forEach(({ label, at }, n) => {
      const x = plot.valToPos(at, "x", true);
      const isLeft = x > bbox.left + bbox.width * 0.8;
      for (let y = 0; y < bbox.height; y += 7 * pixel) ctx.fillRect(x, bbox.top + y, pixel, 4 * pixel);
      ctx.textAlign = isLeft ? "right" : "left";
      ctx.fillText(label, x + (isLeft ? -5 : 5) * pixel, bbox.top + 14 * n * pixel);
    });
    ctx.restore();
  }

  let selected = -1;
  box.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    selected = clamp(selected + step, 0, labels.length - 1);
    box.plot.setCursor({ left: box.plot.valToPos(selected, "x"), top: 10 });
  };

  const options = {
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: {
      x: { time: false, range: () => [-0.5, labels.length - 0.5] },
      y: { range: (_, least, most) => [0, (most || 1) * (marks.length ? 1.25 : 1.08)] },
    },
    axes: [
      axis({
        grid: { show: false },
        rotate: (plot) => (isSlanted(plot) ? 35 : 0),
        size: (plot) => (isSlanted(plot) ? Math.min(20 + widest * 0.6, 100) : 26),
        splits: (plot) => {
          if (isNamed) return labels.map((_, n) => n);
          const step = plot.bbox.width / devicePixelRatio / labels.length;
          const every = Math.ceil(widest / step);
          // A label is centred on its bar, so one near the right edge would be cut.
          const fits = (n) => n === 0 || (labels.length - n - 0.5) * step + RIGHT_PADDING >= widest / 2 - 7;
          return labels.map((_, n) => n).filter((n) => n % every === Math.floor((every - 1) / 2) && fits(n));
        },
        values: (_, splits) => splits.map((n) => labels[n]),
      }),
      axis({
        size: 46,
        incrs: isDuration ? DURATION_STEPS : unit === "number" ? COUNT_STEPS : undefined,
        values: (_, splits) => splits.map((value) => tick(value)),
      }),
    ],
    series: [{}, ...series.map(look)],
    hooks: {
      draw: [drawMarks],
      setCursor: [({ cursor }) => showTip(box, tips[cursor.idx], cursor.left, cursor.top)],
    },
  };
  return [options, [labels.map((_, n) => n), ...series.map(({ values }) => values)]];
}

// A session. Each span is [start, end, lane, colour, index of its tip], in order of start. Long idle
// stretches are cut out of the axis: `bursts` says where each stretch of work begins, and when that was.
function timeline(box, { spans, lanes, bursts, length, tips, calls }) {
  const laneCount = lanes.reduce((sum, lane) => sum + lane.rows, 0);
  const height = clamp(Math.floor(520 / laneCount), 4, LANE_HEIGHT);
  box.style.minHeight = `${laneCount * height + 62}px`;
  const names = new Set(spans.map((span) => span[3]));
  const fills = Object.fromEntries([...names].map((name) => [name, colour(name)]));
  const [wash, line, ink] = ["page", "other", "ink"].map(colour);
  const clock = (options) =>
    new Intl.DateTimeFormat("en-GB", { timeZone: document.documentElement.dataset.zone, ...options });
  const minutes = { hour: "2-digit", minute: "2-digit" };
  const seconds = { ...minutes, second: "2-digit" };
  const clocks = [clock(minutes), clock(seconds), clock({ ...seconds, fractionalSecondDigits: 3 })];
  const days = clock({ day: "numeric", month: "short" });
  let selected = -1;

  function draw({ ctx, bbox, scales: { x } }) {
    const scale = bbox.width / (x.max - x.min);
    const row = bbox.height / laneCount;
    const least = 2 * devicePixelRatio;
    const gap = row > 8 * devicePixelRatio ? 2 * devicePixelRatio : 0.5;
    const place = ([start, end, lane]) => {
      const left = Math.max(-least, (start - x.min) * scale);
      const width = Math.max(least, Math.min(bbox.width, (end - x.min) * scale) - left - 1);
      return [bbox.left + left, bbox.top + lane * row + gap, width, row - 2 * gap];
    };
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width + least, bbox.height);
    ctx.clip();
    ctx.fillStyle = line;
    for (const [at] of bursts.slice(1)) {
      for (let y = 0; y < bbox.height; y += 4 * least) {
        ctx.fillRect(bbox.left + (at - x.min) * scale - least, bbox.top + y, least / 2, 2 * least);
      }
    }
    // Failures go on top: zoomed out, many calls share a pixel.
    for (const isFailure of [false, true]) {
      for (const span of spans) {
        if (span[1] < x.min || span[0] > x.max || (span[3] === "failed") !== isFailure) continue;
        ctx.fillStyle = fills[span[3]];
        ctx.fillRect(...place(span));
      }
    }
    if (selected >= 0) {
      Object.assign(ctx, { strokeStyle: ink, lineWidth: least });
      ctx.strokeRect(...place(spans[selected]));
    }
    ctx.restore();
  }

  function stripes({ ctx, bbox }) {
    ctx.save();
    ctx.fillStyle = wash;
    const row = bbox.height / laneCount;
    lanes.forEach(({ first, rows }, n) => n % 2 || ctx.fillRect(bbox.left, bbox.top + first * row, bbox.width, rows * row));
    ctx.restore();
  }

  function point(plot) {
    const { left, top } = plot.cursor;
    if (left < 0) return showSelected();
    const at = plot.posToVal(left, "x");
    const reach = plot.posToVal(left + 4, "x") - at;
    const lane = Math.floor(plot.posToVal(top, "y"));
    const near = spans.filter((span) => span[2] === lane && span[0] - reach <= at && at <= span[1] + reach);
    const span = near.find((s) => s[3] === "failed") ?? near.find((s) => s[0] <= at && at <= s[1]) ?? near[0];
    if (span) showTip(box, tips[span[4]], left, top);
    else showSelected();
  }

  function showSelected() {
    const [start, end, lane, , tip] = spans[selected] ?? [];
    const { min, max } = box.plot?.scales.x ?? {};
    if (document.activeElement !== box || !(start <= max && end >= min)) return showTip(box, null);
    showTip(box, tips[tip], box.plot.valToPos(Math.max(start, min), "x"), box.plot.valToPos(lane + 0.5, "y"));
  }

  function view(from, width) {
    const min = clamp(from, 0, length - width);
    box.plot.setScale("x", { min, max: min + width });
  }

  function zoom(factor, anchor) {
    const { min, max } = box.plot.scales.x;
    const width = clamp((max - min) * factor, Math.min(SHORTEST_VIEW_MS, length), length);
    anchor ??= selected >= 0 ? clamp(spans[selected][0], min, max) : (min + max) / 2;
    view(anchor - ((anchor - min) * width) / (max - min), width);
  }

  function pan(share) {
    const { min, max } = box.plot.scales.x;
    view(min + share * (max - min), max - min);
  }

  function select(step) {
    selected = clamp(selected + step, 0, spans.length - 1);
    const [start] = spans[selected];
    const { min, max } = box.plot.scales.x;
    box.plot.batch(() => view(start < min || start > max ? start - (max - min) / 2 : min, max - min));
    showSelected();
  }

  // A link to a call ends in its receipt's id.
  function reveal(hash) {
    const found = spans.findLastIndex((span) => span[4] === calls[hash.slice(1)]);
    if (found < 0) return;
    const [start, end] = spans[(selected = found)];
    const width = Math.min(Math.max(5 * (end - start), 6e4), length);
    box.closest(".panel").scrollIntoView({ block: "nearest" });
    box.focus({ preventScroll: true });
    box.plot.batch(() => view((start + end - width) / 2, width));
    showSelected();
  }
  onhashchange = () => reveal(location.hash);
  // The link that was followed last changes no hash when it is followed again.
  document.onclick = ({ target }) => {
    if (target.closest("a")?.href === location.href) setTimeout(onhashchange);
  };

  // uPlot's own dragging is for a mouse.
  function zoomByTouch(plot) {
    let from = 0;
    const stretch = ({ offsetX }) => ({ left: Math.min(from, offsetX), width: Math.abs(offsetX - from) });
    const mark = (part) => plot.setSelect({ top: 0, height: plot.over.clientHeight, ...part }, false);
    const onTouch = (name, act) => plot.over.addEventListener(name, (e) => e.pointerType === "touch" && act(e));
    onTouch("pointerdown", (event) => (from = event.offsetX));
    onTouch("pointermove", (event) => mark(stretch(event)));
    onTouch("pointercancel", () => mark({ left: 0, width: 0 }));
    onTouch("pointerup", (event) => {
      const { left, width } = stretch(event);
      const [start, end] = [left, left + width].map((x) => clamp(plot.posToVal(x, "x"), 0, length));
      mark({ left: 0, width: 0 });
      if (width > 10) view(start, Math.max(end - start, Math.min(SHORTEST_VIEW_MS, length)));
    });
  }

  const keys = {
    ArrowLeft: () => select(-1),
    ArrowRight: () => select(1),
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    0: () => view(0, length),
  };
  box.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  box.onwheel = (event) => {
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!isSideways && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    if (isSideways) pan(event.deltaX / box.clientWidth);
    else zoom(Math.exp(event.deltaY / 200), box.plot.posToVal(Math.max(0, box.plot.cursor.left), "x"));
  };
  const buttons = element("div", box, { className: "zoom" });
  for (const [textContent, ariaLabel, onclick] of [
    ["←", "Earlier", () => pan(-0.5)],
    ["→", "Later", () => pan(0.5)],
    ["+", "Zoom in", keys["+"]],
    ["−", "Zoom out", keys["-"]],
    ["Fit", "Fit the whole session", keys[0]],
  ]) element("button", buttons, { textContent, ariaLabel, onclick });

  const options = {
    cursor: { y: false, points: { show: false } },
    scales: { x: { time: false }, y: { dir: -1, range: () => [0, laneCount] } },
    axes: [
      axis({
        size: 40,
        space: 90,
        grid: { show: false },
        incrs: DURATION_STEPS.slice(3),
        // The date stands below the first time of each day.
        values: (_plot, splits, _axis, _space, step) => {
          const times = splits.map((at) => {
            const [start, time] = bursts.findLast(([start]) => start <= at) ?? bursts[0];
            return time + at - start;
          });
          const dates = times.map((time) => days.format(time));
          const hours = clocks[(step < 6e4) + (step < 1e3)];
          return times.map((time, n) => `${hours.format(time)}\n${dates[n] === dates[n - 1] ? "" : dates[n]}`);
        },
      }),
      axis({
        size: 84,
        grid: { show: false },
        splits: () => lanes.map(({ first, rows }) => first + rows / 2),
        values: () => lanes.map(({ name, rows }) => (rows * height < 11 ? "" : name)),
      }),
    ],
    series: [{}, { paths: () => null, points: { show: false } }],
    hooks: { drawClear: [stripes], draw: [draw], setCursor: [point], ready: [zoomByTouch, onhashchange] },
  };
  return [options, [[0, length], [0, 0]]];
}

function render(box) {
  box.plot?.destroy();
  box.replaceChildren();
  const drawing = JSON.parse(box.dataset.chart);
  element("div", box, { className: "tip", role: "status" });
  const [options, data] = (drawing.style === "timeline" ? timeline : categories)(box, drawing);
  const frame = { width: box.clientWidth, height: box.clientHeight, legend: { show: false }, padding: [8, RIGHT_PADDING, 0, 0] };
  box.plot = new uPlot({ ...frame, ...options }, data, box);
  box.onblur = () => showTip(box, null);
}

const boxes = document.querySelectorAll("[data-chart]");
const sizes = new ResizeObserver((entries) => {
  for (const { target: box } of entries) box.plot.setSize({ width: box.clientWidth, height: box.clientHeight });
});
for (const box of boxes) {
  render(box);
  sizes.observe(box);
}
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => boxes.forEach(render));
