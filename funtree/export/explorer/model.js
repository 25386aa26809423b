// The stored tree, and the part of it that one step shows.

// The nodes in preorder. A node splits in the steps before its `fall`.
function unpack({ forms, stats, formOf, statsOf, tests, falls }) {
  const awaited = [];
  let inner = 0;
  return formOf.map((form, index) => {
    const parent = awaited.pop();
    const node = { index, parent, children: [], fall: 0, stats: stats[statsOf[index]] };
    if (parent) {
      const place = parent.children.push(node) - 1;
      node.answer = parent.answers[place];
      node.isDefault = place === parent.default;
    }
    if (forms[form]) {
      [node.name, node.answers, node.default] = forms[form];
      node.test = tests[inner];
      node.fall = falls[inner++];
      node.answers.forEach(() => awaited.push(node));
    }
    return node;
  });
}

// `prediction` is a mean, or the number of a class.
function statsOf(node) {
  const [n, prediction, ...present] = node.stats.split(" ");
  return { n, prediction, present: present.map((pair) => pair.split(":")) };
}

const questionOf = (node) => (node.test ? `${node.name} ${node.test}` : node.name);

// The step's tree: under each node, how many leaves it has and how many branches fall next.
function survey(nodes, step) {
  const leaves = new Int32Array(nodes.length);
  const cutsUnder = new Int32Array(nodes.length);
  const cuts = [];
  for (let index = nodes.length - 1; index >= 0; index--) {
    const node = nodes[index];
    if (node.fall <= step) leaves[index] = 1;
    if (node.fall === step + 1 && node.parent?.fall !== node.fall) {
      cutsUnder[index] = 1;
      cuts.push(node);
    }
    if (node.parent) {
      leaves[node.parent.index] += leaves[index];
      cutsUnder[node.parent.index] += cutsUnder[index];
    }
  }
  return { step, leaves, cutsUnder, cuts: cuts.reverse() };
}

const PAGE = 12; // of branches, for a split that has too many

// The boxes to draw from `top` down, parents first, of which about `budget` may be ends. The splits
// that last longest are opened first, so that the overview holds still while the slider moves.
function boxesUnder({ top, from }, { step, leaves, cutsUnder }, budget) {
  const boxOf = (node, parent) => ({
    node,
    parent,
    children: [],
    depth: parent ? parent.depth + 1 : 0,
    kind: node.fall > step ? "folded" : "leaf",
    leaves: leaves[node.index],
    cuts: cutsUnder[node.index],
  });
  const boxes = [boxOf(top)];
  const open = (box, children) => {
    box.kind = "question";
    box.children = children.map((child) => boxOf(child, box));
    boxes.push(...box.children);
  };
  if (boxes[0].kind === "leaf") return boxes;

  const paged = from > 0 || top.children.length > Math.max(budget, PAGE);
  open(boxes[0], paged ? top.children.slice(from, from + PAGE) : top.children);
  let ends = boxes[0].children.length;
  for (;;) {
    const [next] = boxes
      .filter((box) => box.kind === "folded" && ends + box.node.children.length - 1 <= budget)
      .sort((a, b) => b.node.fall - a.node.fall || a.depth - b.depth);
    if (!next) return boxes;
    open(next, next.node.children);
    ends += next.children.length - 1;
  }
}
