// A curve over the steps. Size shrinks from left to right, as it does along the slider, on a log
// scale, because a path's few small trees matter as much as its many large ones.

const CHART = { width: 310, height: 160, left: 46, right: 298, top: 10, bottom: 128 };

// Round values that enclose a range.
function ticksOver(low, high) {
  const rough = (high - low || Math.abs(high) || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const unit = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / unit);
  const count = Math.max(Math.ceil(high / unit) - first, 1) + 1;
  return Array.from({ length: count }, (_, i) => (first + i) * unit);
}

function sizeTicks(most) {
  const factors = most > 200 ? [1] : [1, 2, 5];
  const sizes = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((power) => factors.map((f) => f * 10 ** power));
  return most <= 6 ? [1, 2, 3, 4, 5, 6].slice(0, most) : sizes.filter((size) => size <= most);
}

// Draws once, and gives the function that moves the cursor. A step without a value is skipped.
function drawChart(holder, { name, leaves, values, ses, limit, rule, selected }, choose) {
  const { width, height, left, right, top, bottom } = CHART;
  const steps = [...values.keys()].filter((step) => Number.isFinite(values[step]));
  if (!steps.length) return () => {};
  const lows = steps.map((step) => values[step] - (ses?.[step] ?? 0));
  const highs = steps.map((step) => values[step] + (ses?.[step] ?? 0));
  const ticks = ticksOver(
    lows.reduce((a, b) => Math.min(a, b)),
    highs.reduce((a, b) => Math.max(a, b), limit ?? -Infinity),
  );
  const xOf = (size) => right - (right - left - 8) * (Math.log(size) / Math.log(leaves[0]) || 0);
  const yOf = (value) => bottom - ((bottom - top) * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
  const at = (step, value) => `${xOf(leaves[step]).toFixed(1)},${yOf(value).toFixed(1)}`;
  const points = (ys) => [...new Set(steps.map((step, i) => at(step, ys[i])))];
  const level = (value, kind) =>
    svg("line", { class: kind, x1: left, x2: right, y1: yOf(value), y2: yOf(value) });
  const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  const dot = (step, kind, r) =>
    svg("circle", { class: kind, cx: xOf(leaves[step]), cy: yOf(values[step]), r });

  function point(event) {
    if (event.type === "pointermove" && !event.buttons) return;
    const frame = event.currentTarget.getBoundingClientRect();
    const x = ((event.clientX - frame.left) * width) / frame.width;
    const distance = (step) => Math.abs(xOf(leaves[step]) - x);
    choose(steps.reduce((a, b) => (distance(b) < distance(a) ? b : a)));
  }

  const cursor = svg("line", { class: "cursor", y1: top, y2: bottom });
  const chart = svg(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": `${name} against the number of leaves`,
      click: point,
      pointermove: point,
    },
    ...ticks.map((tick) => level(tick, "grid")),
    ...ticks.map((tick) => text(left - 5, yOf(tick) + 3, "end", brief(tick, 4, 0))),
    ...sizeTicks(leaves[0]).map((size) => text(xOf(size), bottom + 14, "middle", brief(size))),
    text((left + right) / 2, height - 3, "middle", "leaves"),
    ses && svg("polygon", { class: "band", points: [...points(highs), ...points(lows).reverse()] }),
    ses && limit !== null && level(limit, "limit"),
    ses && svg("line", { class: "limit", x1: right - 20, x2: right, y1: height - 6, y2: height - 6 }),
    ses && text(right - 24, height - 3, "end", rule),
    svg("polyline", { class: "curve", points: points(steps.map((step) => values[step])) }),
    ...(steps.length <= 40 ? steps.map((step) => dot(step, "dot", 2.4)) : []),
    cursor,
    ses && dot(selected, "selected", 5.5),
  );
  holder.replaceChildren(chart);
  return (step) => filled(cursor, { x1: xOf(leaves[step]), x2: xOf(leaves[step]) }, []);
}
