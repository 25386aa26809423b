// The stored tree, and the part of it that one step shows.

async function inflated(base64) {
  const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

const NEVER = 2 ** 30; // the step at which a family's splits are collapsed

// The nodes in preorder. A node splits in the steps before its `collapseStep`.
function unpack(stored) {
  const { stats, costs, statsOf, arities, conditions, questions, collapseSteps } = stored;
  const parents = [];
  let inner = 0;
  return arities.map((arity, index) => {
    const parent = parents.pop();
    const node = { index, parent, children: [], collapseStep: 0, condition: conditions[index] };
    node.stats = stats[statsOf[index]];
    node.cost = costs?.[statsOf[index]] ?? NaN;
    if (parent) {
      const place = parent.children.push(node) - 1;
      node.answer = parent.answers[place];
      node.isDefault = place === parent.default;
    }
    if (arity) {
      [node.name, node.answers, node.default] = questions[inner];
      node.collapseStep = collapseSteps?.[inner] ?? NEVER;
      node.answers.forEach(() => parents.push(node));
      inner++;
    }
    return node;
  });
}

// No node is collapsed later than its parent, so only the parent need be asked.
const isInStep = (node, step) => !node.parent || node.parent.collapseStep > step;

// Puts a Model's nodes in the place of a step's, which have the same questions. Each is then the
// other's `twin`, and is pruned alike.
function standIn(nodes, whole, step) {
  whole.filter((node) => isInStep(node, step)).forEach((twin, index) => {
    Object.assign(nodes[index], { twin, collapseStep: twin.collapseStep, cost: twin.cost });
    twin.twin = nodes[index];
  });
}

// A step's intervals by node, and its notes. Pruning a tree ends its guarantees.
function remarksOn({ collapseSteps, intervals, sources, prunedSources, notes }, step, view) {
  if (collapseSteps && step > 0) return { notes, intervals: {}, sources: prunedSources };
  return { notes, intervals: intervals[view], sources: sources[view] };
}

// One condition for each feature on the way to a node, in the order first asked.
function conditionsOf(node) {
  const way = [];
  for (; node.parent; node = node.parent) way.push([node.parent.name, node.condition]);
  return [...new Map(way.reverse()).values()];
}

// `length` is "brief" or "whole", and says how many of an equation's terms to give.
function ruleOf(node, length) {
  const premise = node.parent ? `if ${conditionsOf(node).join(" and ")} then` : "always";
  const { equation, outcome, support } = node.stats;
  return `${premise} ${equation?.[length] ?? outcome}${support ? `  [${support}]` : ""}`;
}

// The step's tree. Under each node: its leaves, their cost, and how many branches are cut next.
function treeAt(nodes, step) {
  const leaves = new Int32Array(nodes.length);
  const costs = new Float64Array(nodes.length);
  const cutsUnder = new Int32Array(nodes.length);
  const links = [];
  for (let index = nodes.length - 1; index >= 0; index--) {
    const node = nodes[index];
    if (!isInStep(node, step)) continue;
    if (node.collapseStep <= step) [leaves[index], costs[index]] = [1, node.cost];
    else links.push(linkOf(node, step, leaves[index], costs[index]));
    if (node.collapseStep > step && links.at(-1).isCut) cutsUnder[index] = 1;
    if (node.parent) {
      for (const sums of [leaves, costs, cutsUnder]) sums[node.parent.index] += sums[index];
    }
  }
  return { nodes, step, leaves, cutsUnder, links: links.reverse() };
}

// `isCut` comes from the exact path. The floats here only explain it.
function linkOf(node, step, leaves, below) {
  const saved = node.cost - below;
  const g = Math.abs(saved) <= 1e-12 * Math.abs(below) ? 0 : saved / (leaves - 1);
  const goesNext = node.collapseStep === step + 1;
  const isCut = goesNext && node.parent?.collapseStep !== node.collapseStep;
  return { node, leaves, below, g, goesNext, isCut };
}

const PAGE = 12; // the most branches shown at once, of a split that has too many

// The boxes to draw from `top` down, parents first, of which about `budget` may be ends. The splits
// that last longest are opened first, so that the overview holds still while the slider moves.
function boxesUnder({ top, from }, { step, leaves, cutsUnder, intervals }, budget) {
  const boxOf = (node, parent) => ({
    node,
    parent,
    stats: node.stats,
    interval: intervals[node.index] ?? [],
    children: [],
    depth: parent ? parent.depth + 1 : 0,
    kind: node.collapseStep > step ? "folded" : "leaf",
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

  const room = Math.max(budget, 2);
  const paged = from > 0 || top.children.length > room;
  open(boxes[0], paged ? top.children.slice(from, from + Math.min(room, PAGE)) : top.children);
  let ends = boxes[0].children.length;
  for (;;) {
    const [next] = boxes
      .filter((box) => box.kind === "folded" && ends + box.node.children.length - 1 <= budget)
      .sort((a, b) => b.node.collapseStep - a.node.collapseStep || a.depth - b.depth);
    if (!next) return boxes;
    open(next, next.node.children);
    ends += next.children.length - 1;
  }
}
