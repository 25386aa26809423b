// A tidy layout of measured boxes: subtrees slide together until their outlines touch.
// An outline holds, for each level, how far a subtree reaches to the left and to the right.

const GAP = 10;
const BEND = 28;
const MARGIN = 8;

function packed(outlines) {
  const wall = [];
  return outlines.map((outline) => {
    const clear = outline.slice(0, wall.length).map(([left], level) => wall[level] + left + GAP);
    const x = Math.max(0, ...clear);
    outline.forEach(([, right], level) => (wall[level] = x + right));
    return x;
  });
}

// Sets each descendant's `offset` from its parent. Only the few boxes on screen are laid out.
function outlineOf(box) {
  const below = box.children.map(outlineOf);
  const mirrored = below.map((outline) => outline.map(([left, right]) => [right, left]));
  const backwards = packed(mirrored.reverse()).reverse();
  const xs = packed(below).map((x, i) => (x - backwards[i]) / 2);
  const outline = [[box.width / 2, box.width / 2]];
  box.children.forEach((child, i) => {
    child.offset = xs[i] - (xs[0] + xs.at(-1)) / 2;
    below[i].forEach(([left, right], level) => {
      const [l, r] = outline[level + 1] ?? [-Infinity, -Infinity];
      outline[level + 1] = [Math.max(l, left - child.offset), Math.max(r, right + child.offset)];
    });
  });
  return outline;
}

// Sets each box's `x`, `y` and `row`, and gives the size of the whole.
function layOut(boxes) {
  const outline = outlineOf(boxes[0]);
  const [left, right] = [0, 1].map((side) => MARGIN + Math.max(...outline.map((o) => o[side])));
  for (const box of boxes) box.x = box.parent ? box.parent.x + box.offset : left;
  let start = MARGIN;
  outline.forEach((_, depth) => {
    const level = boxes.filter((box) => box.depth === depth);
    const top = start + Math.max(...level.map((box) => box.labelHeight));
    const row = { start, end: top + Math.max(...level.map((box) => box.height - box.labelHeight)) };
    for (const box of level) Object.assign(box, { row, y: top - box.labelHeight });
    start = row.end + BEND;
  });
  return { width: left + right, height: start - BEND + MARGIN };
}

function branchInto({ parent, x, y, row }) {
  const middle = (parent.row.end + row.start) / 2;
  const down = `M${parent.x} ${parent.y + parent.height}V${parent.row.end}`;
  return `${down}C${parent.x} ${middle} ${x} ${middle} ${x} ${row.start}V${y}`;
}
