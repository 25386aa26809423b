// The tree of one step, as boxes that the browser measures and branches drawn between them.

const mark = (kind, background = "none") =>
  html("span", { class: `mark ${kind}`, style: `background: ${background}` });

// The darkest hues would vanish in the dark theme.
const lifted = (hue) => `color-mix(in srgb, ${hue}, white var(--lift))`;

function mixed(start, end, share) {
  const channel = (colour, at) => parseInt(colour.slice(at, at + 2), 16);
  const between = (at) => Math.round((1 - share) * channel(start, at) + share * channel(end, at));
  return `#${[1, 3, 5].map((at) => between(at).toString(16).padStart(2, "0")).join("")}`;
}

// The colour at a place from 0 to 1.
function hueAlong(ramp, place) {
  const along = place * (ramp.length - 1);
  const stop = Math.min(Math.floor(along), ramp.length - 2);
  return mixed(ramp[stop], ramp[stop + 1], along - stop);
}

// Each palette says how a node's stats look and read, and what each colour stands for.
function classPalette({ hues, key }) {
  return {
    hue: ({ label }) => hues[label],
    bar: ({ shares }) => shares.map(([label, share]) => [hues[label], share]),
    remarks: ({ n, remarks }, isLeaf) => (isLeaf ? remarks : [`n = ${n}`]),
    details: ({ details }) => details,
    key,
  };
}

function meanPalette(ramp, boxes) {
  const means = boxes.map((box) => box.stats.outcome).sort((a, b) => numberIn(a) - numberIn(b));
  const [low, high] = [means[0], means.at(-1)];
  const { measure } = boxes.find((box) => box.stats.outcome === low).stats;
  const above = (mean) => numberIn(mean) / 2 - numberIn(low) / 2; // halves cannot overflow
  const place = ({ outcome }) => (above(high) ? above(outcome) / above(high) : 0.5);
  const hue = (stats) => hueAlong(ramp, place(stats));
  const details = ({ measure, outcome }) => [`${measure} ${outcome}`];
  return {
    hue,
    bar: (stats) => [[hue(stats), 0.06 + 0.94 * place(stats)]],
    remarks: (stats, isLeaf) => [
      ...(isLeaf && !stats.equation ? [] : details(stats)),
      ...stats.support.split(", ", isLeaf ? undefined : 1),
    ],
    details,
    key: above(high) ? [[ramp[0], `${measure} ${low}`], [ramp.at(-1), high]] : [],
    ramp,
  };
}

function ratePalette(ramp, boxes, label) {
  const [highest, high] = boxes.map((box) => box.stats.rates[label]).sort((a, b) => b[1] - a[1])[0];
  const hue = ({ rates }) => hueAlong(ramp, rates[label][1] / high || 0);
  return {
    hue,
    heading: ({ rates }) => rates[label][0],
    bar: (stats) => [[hue(stats), stats.rates[label][1]]],
    remarks: ({ n, rates }, isLeaf) => [isLeaf ? `n = ${n}` : `${rates[label][0]} of ${n}`],
    details: ({ details }) => details,
    key: high ? [[ramp[0], "0%"], [ramp.at(-1), highest]] : [],
    ramp,
  };
}

// View 0 is of the predictions, and each later one is of a label's rate.
function paletteOf({ colours, ramp }, boxes, view) {
  if (view) return ratePalette(ramp, boxes, view - 1);
  return colours ? classPalette(colours) : meanPalette(ramp, boxes);
}

function headingOf({ node, kind, stats, leaves }, palette, prefix) {
  if (kind === "folded") return leavesText(leaves);
  return shortened(kind === "leaf" ? (palette.heading?.(stats) ?? prefix + stats.outcome) : node.name);
}

// The lines that stand in the place of a linear leaf's heading.
const summandsOf = ({ kind, stats }) =>
  kind === "leaf" ? stats.equation?.lines.map((line) => shortened(line, 100)) : undefined;

// A column's name breaks after an underscore, sooner than inside a word.
const breakable = (text) => text.split(/(?<=_)/).flatMap((part) => [html("wbr", {}), part]).slice(1);

// A tree without counts has no `support`, and only its leaves predict anything.
const predicts = ({ stats, children }) => Boolean(stats.support) || !children.length;
const detailsOf = (node, palette) => (predicts(node) ? palette.details(node.stats) : []);
const remarksOf = ({ stats, kind, interval }, palette) =>
  stats.support ? [...palette.remarks(stats, kind === "leaf"), ...interval] : [];

// What goes at the `next` step is marked, if one is given.
function cardOf(box, palette, { prefix, press, next }) {
  const { node, kind, stats, cuts } = box;
  const goesNext = (each) => each?.collapseStep === next;
  const status = goesNext(node.parent) ? "doomed" : goesNext(node) ? "cut" : "";
  const slice = ([hue, share]) =>
    html("span", { style: `width: ${100 * share}%; background: ${lifted(hue)}` });
  const summand = (line) => html("span", { class: "summand" }, ...breakable(line));
  const hidesCuts = next && kind === "folded" && !status && cuts;
  return html(
    "div",
    {
      class: `node ${kind} ${status}`,
      style: `--hue: ${lifted(palette.hue(stats))}`,
      title: [node.condition, ...detailsOf(node, palette)].join("\n").trim(),
      "data-position": node.index,
    },
    box.parent && html("span", { class: node.isDefault ? "label default" : "label" }, node.answer),
    html(
      "button",
      { class: "box", click: () => press(box) },
      ...(summandsOf(box)?.map(summand) ?? [html("b", {}, ...breakable(headingOf(box, palette, prefix)))]),
      ...remarksOf(box, palette).map((line) => small(shortened(line, 120))),
      hidesCuts && html("small", { class: "warning" }, counted(cuts, "cut next", "cuts next")),
      stats.support && html("span", { class: "bar" }, ...palette.bar(stats).map(slice)),
    ),
  );
}

const thicknessOf = (box, top) =>
  1 + 3 * Math.sqrt(Math.min(numberIn(box.stats.n) / numberIn(top.stats.n), 1) || 0);

// Fills the canvas, and gives the picture's size, where its top box is, and its palette. The cards
// go in as they are read, row by row and from left to right, since Tab follows their order.
function drawTree(canvas, boxes, palette, page) {
  for (const box of boxes) box.card = cardOf(box, palette, page);
  const asRead = [...boxes].sort((a, b) => a.depth - b.depth || a.node.index - b.node.index);
  canvas.replaceChildren(...asRead.map((box) => box.card));
  for (const box of boxes) {
    box.width = box.card.offsetWidth;
    box.height = box.card.offsetHeight;
    box.labelHeight = box.card.lastChild.offsetTop;
  }
  const size = layOut(boxes);
  for (const { card, x, y, width } of boxes) {
    Object.assign(card.style, { left: `${x - width / 2}px`, top: `${y}px` });
  }
  const branches = boxes.slice(1).map((box) =>
    svg("path", {
      d: branchInto(box),
      class: box.parent.node.collapseStep === page.next ? "cut" : "",
      "stroke-width": thicknessOf(box, boxes[0]),
    }),
  );
  canvas.prepend(svg("svg", {}, ...branches));
  return { ...size, centre: boxes[0].x, palette };
}
