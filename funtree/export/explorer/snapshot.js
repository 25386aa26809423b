// A step's tree as an SVG file that stands alone, on white paper whatever the page's theme.

const FAMILY = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif";
const [INK, MUTED, LINE, WASH, PAPER] = ["#1c2430", "#525d6c", "#b3bcc8", "#e9edf2", "#ffffff"];
const BOLD = { "font-size": 12, "font-weight": "bold" };
const SMALL = { "font-size": 11, "font-weight": "normal" };
const EQUATION = { "font-size": 12, "font-weight": "normal", "text-anchor": "start" };
const LEADING = 16;
const ROOM = 190;

const measuring = document.createElement("canvas").getContext("2d");

// With a tenth to spare, since the file may be opened where the fonts are broader.
function widthOf(text, font) {
  measuring.font = `${font["font-weight"]} ${font["font-size"]}px ${FAMILY}`;
  return 1.1 * measuring.measureText(text).width;
}

function wrapped(text, font) {
  const words = text.split(/(?<=[ _/])/).flatMap((w) => (widthOf(w, font) > ROOM ? [...w] : [w]));
  const lines = [""];
  for (const word of words) {
    if (widthOf((lines.at(-1) + word).trimEnd(), font) > ROOM) lines.push("");
    lines[lines.length - 1] += word;
  }
  return lines.map((line) => line.trimEnd());
}

const widest = (lines, font) => Math.max(0, ...lines.map((line) => widthOf(line, font))) + 14;

const written = (lines, x, top, style) =>
  lines.map((line, row) => svg("text", { x, y: top + 12 + row * LEADING, ...style }, line));

function typeset(box, palette, prefix) {
  box.label = box.parent ? wrapped(box.node.answer, SMALL) : [];
  const summands = summandsOf(box);
  box.font = summands ? EQUATION : BOLD;
  box.heading = (summands ?? [headingOf(box, palette, prefix)]).flatMap((line) => wrapped(line, box.font));
  box.remarks = remarksOf(box, palette).flatMap((line) => wrapped(line, SMALL));
  box.inner = Math.max(54, widest(box.heading, box.font), widest(box.remarks, SMALL));
  box.width = Math.max(box.inner, widest(box.label, SMALL));
  box.labelHeight = box.parent ? box.label.length * LEADING + 3 : 0;
  box.height = box.labelHeight + (box.heading.length + box.remarks.length) * LEADING + 21;
}

function printed(box, palette) {
  const { x, y, inner, label, heading, kind, stats } = box;
  const [top, hue] = [y + box.labelHeight, palette.hue(stats)];
  const frame = (width, from, height, paint) =>
    svg("rect", { x: x - width / 2, y: from, width, height, rx: 6, ...paint });
  const paint =
    kind === "leaf"
      ? { fill: mixed(PAPER, hue, 0.15), stroke: hue }
      : { fill: kind === "folded" ? WASH : PAPER, stroke: LINE };
  let left = x - inner / 2 + 7;
  const bar = (stats.support ? palette.bar(stats) : []).map(([fill, share]) => {
    const width = share * (inner - 14);
    left += width;
    return svg("rect", { x: left - width, y: y + box.height - 13, width, height: 6, fill });
  });
  const ring = { fill: WASH, stroke: MUTED };
  return svg(
    "g",
    { class: `funtree-${kind}` },
    box.node.isDefault && frame(widest(label, SMALL), y, label.length * LEADING, ring),
    ...written(label, x, y, SMALL),
    frame(inner, top, box.height - box.labelHeight, paint),
    ...written(heading, box.font === BOLD ? x : x - inner / 2 + 7, top + 4, box.font),
    ...written(box.remarks, x, top + 4 + heading.length * LEADING, { ...SMALL, fill: MUTED }),
    ...bar,
  );
}

function snapshot(boxes, palette, { prefix, banner, defaultNote, notes }) {
  for (const box of boxes) typeset(box, palette, prefix);
  const size = layOut(boxes);
  const key = palette.key.map(([fill, name]) => [shortened(name), { fill }]);
  if (boxes.length > 1) key.push([`default: ${defaultNote}`, { fill: WASH, stroke: MUTED }]);
  key.push(...notes.map((note) => [note, { fill: "none" }]));
  const title = shortened(banner);
  const names = key.map(([name]) => name);
  const width = Math.ceil(Math.max(size.width, widest(names, SMALL) + 20, widest([title], BOLD)));
  const top = title ? 28 : 0;
  const height = Math.ceil(top + size.height + key.length * LEADING + 12);
  const branch = (box) =>
    svg("path", { d: branchInto(box), "stroke-width": thicknessOf(box, boxes[0]) });
  const entry = ([name, paint], row) => {
    const y = top + size.height + 4 + row * LEADING;
    const words = written([name], 24, y, { ...SMALL, fill: MUTED, "text-anchor": "start" });
    return [svg("rect", { x: 8, y: y + 2, width: 11, height: 11, rx: 2, ...paint }), ...words];
  };
  const style = { "font-family": FAMILY, fill: INK, "text-anchor": "middle" };
  const picture = svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, ...style },
    svg("rect", { width, height, fill: PAPER }),
    ...written(title ? [title] : [], width / 2, 8, BOLD),
    svg(
      "g",
      { transform: `translate(${(width - size.width) / 2} ${top})` },
      svg("g", { fill: "none", stroke: LINE }, ...boxes.slice(1).map(branch)),
      ...boxes.map((box) => printed(box, palette)),
    ),
    ...key.flatMap(entry),
  );
  return new XMLSerializer().serializeToString(picture);
}
