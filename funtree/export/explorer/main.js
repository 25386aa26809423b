// The page. All that it shows follows from the step, the node at the top of the picture, and
// which of that node's branches is the first shown.

const SMALLEST_SCALE = 0.7;
const MOST_ENDS = 128;
const NARROWEST_END = 45; // pixels that an end adds to a tidy tree, at the least
const LISTED_CUTS = 8;
const CRUMBS = 6;

const data = JSON.parse(byId("data").textContent);
const { validation } = data;
const nodes = unpack(data.tree);
const last = data.leaves.length - 1;
const slider = byId("slider");
let state = { step: data.opening, top: nodes[0], from: 0 };

function show(change) {
  state = { ...state, ...change };
  // The part on show may just have been cut off.
  while (state.top.parent && state.top.fall <= state.step) {
    state = { ...state, top: state.top.parent, from: 0 };
  }
  const tree = survey(nodes, state.step);
  showFacts(state.step);
  showCuts(tree);
  const picture = drawFitting(tree);
  showTrail(picture.boxes[0]);
  showLegend(picture, tree);
  scaleToFit(picture);
  for (const moveCursor of cursors) moveCursor(state.step);
}

const goTo = (step) => show({ step });
const link = (words, click) => html("button", { class: "link", click }, words);

// The control that was pressed is drawn anew, so the keyboard's focus needs another home.
function open(top, from = 0) {
  show({ top, from });
  byId("viewport").focus({ preventScroll: true });
  byId("viewport").scrollTop = 0;
}

// An interval's ends as decimals, with as many digits as it takes to tell them apart.
function decimalsOf(ends) {
  const bare = ends.map((end) => end.replace("≈", ""));
  const values = bare.map((end) => end.split("/")).map(([above, below = 1]) => above / below);
  if (values.some((value, i) => value === Infinity || (!value && bare[i] !== "0"))) return bare;
  const to = (digits) => values.map((value) => Number(value.toPrecision(digits)));
  return [4, 6, 8].map(to).find(([from, until]) => from !== until) ?? values;
}

function showFacts(step) {
  const leaves = counted(data.leaves[step], "leaf", "leaves");
  slider.value = step;
  slider.setAttribute("aria-valuetext", `T${step}, ${leaves}`);
  byId("back").disabled = step === 0;
  byId("forward").disabled = step === last;
  byId("step").textContent = `T${step} of T${last}`;
  byId("leaves").textContent = grouped(data.leaves[step]);
  byId("cost").textContent = data.costs[step];

  const ends = data.alphas.slice(step, step + 2);
  const interval = ([from, until = "∞"]) => `[${from}, ${until})`;
  const exact = interval(ends);
  const rough = interval(decimalsOf(ends));
  const small = (words) => html("small", {}, words);
  let alpha = [exact];
  if (ends[1] === "0") alpha = [exact, small(" empty")];
  else if (exact.length > 24) alpha = [`≈ ${rough}`];
  else if (exact !== rough && exact.includes("/")) alpha = [exact, small(` ≈ ${rough}`)];
  byId("alpha").replaceChildren(...alpha);
  byId("alpha").title = exact;

  if (validation) {
    const error = validation.errors[step];
    const scored = [grouped(error), small(` ± ${grouped(validation.ses[step])}`)];
    byId("error").replaceChildren(...(error === null ? ["not scored"] : scored));
  }
}

function showCuts({ step, leaves, cuts }) {
  const more = cuts.length - LISTED_CUTS;
  const entry = (node) =>
    html(
      "li",
      {},
      link(shortened(questionOf(node)), () => open(node)),
      html("span", {}, `${grouped(leaves[node.index])} leaves`),
    );
  byId("next-title").textContent =
    step === last
      ? "Only the root is left"
      : `${counted(cuts.length, "branch falls", "branches fall")} next, at T${step + 1}`;
  byId("next").replaceChildren(
    ...cuts.slice(0, LISTED_CUTS).map(entry),
    ...(more > 0 ? [html("li", {}, `and ${grouped(more)} more`)] : []),
  );
}

function showTrail({ node: top, children }) {
  const crumbs = [];
  let node = top;
  for (; node.parent && crumbs.length < CRUMBS; node = node.parent) {
    const { parent } = node;
    const [question, answer] = [questionOf(parent), node.answer].map(shortened);
    crumbs.unshift([" › ", link(question, () => open(parent)), `: ${answer}`]);
  }
  const trail = crumbs.length ? [link("Whole tree", () => open(nodes[0]))] : [];
  if (node.parent) trail.push(" › …");
  trail.push(...crumbs.flat());

  const [from, until, all] = [state.from, state.from + children.length, top.children.length];
  if (children.length && children.length < all) {
    trail.push(trail.length ? " · " : "", `branches ${from + 1} to ${until} of ${grouped(all)}`);
    if (from) trail.push(" · ", link("previous", () => open(top, from - PAGE)));
    if (until < all) trail.push(" · ", link("next", () => open(top, until)));
  }
  byId("trail").replaceChildren(...trail);
}

// Folds more and more of the tree, until it fits the width at a size that can be read.
function drawFitting(tree) {
  const room = byId("fit").checked ? (0.98 * byId("viewport").offsetWidth) / SMALLEST_SCALE : Infinity;
  let budget = Math.min(MOST_ENDS, room / NARROWEST_END);
  for (;;) {
    const boxes = boxesUnder(state, tree, budget);
    const picture = drawTree(byId("canvas"), boxes, tree.step, data.colours, open);
    const ends = Math.min(budget, boxes.filter((box) => !box.children.length).length);
    if (picture.width <= room || ends <= 2) return { ...picture, boxes };
    budget = Math.min(ends - 1, Math.ceil((ends * room) / picture.width));
  }
}

function showLegend({ boxes, key }, { step, leaves }) {
  const hidden = leaves[0] - boxes.filter((box) => box.kind === "leaf").length;
  const hint = boxes.some((box) => box.kind === "folded") ? "; press a grey box to open it" : "";
  const entries = [
    ...key,
    boxes.length > 1 && [html("span", { class: "label default" }, "default"), data.defaultNote],
    step < last && [mark("cut"), "becomes a leaf next"],
    step < last && [mark("doomed"), "falls with it"],
    hidden && [`${grouped(hidden)} of ${grouped(leaves[0])} leaves are hidden${hint}`],
  ];
  byId("legend").replaceChildren(...entries.filter(Boolean).map((e) => html("li", {}, ...e)));
}

function scaleToFit({ width, height, centre }) {
  const [viewport, frame, canvas] = ["viewport", "frame", "canvas"].map(byId);
  const fitting = Math.min(viewport.offsetWidth / width, viewport.offsetHeight / height) * 0.98;
  const scale = Math.max(SMALLEST_SCALE, Math.min(fitting, 1.25));
  canvas.style.transform = `scale(${scale})`;
  Object.assign(frame.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  viewport.scrollLeft = centre * scale - viewport.clientWidth / 2;
}

const costs = data.costs.map((cost) => Number(cost.replaceAll(",", "")));
const cursors = [
  drawChart(byId("cost-chart"), { name: "Cost", leaves: data.leaves, values: costs }, goTo),
];
byId("cost-name").textContent = `Training cost (${data.costName})`;
for (const part of document.querySelectorAll(".scored")) part.hidden = !validation;
if (validation) {
  const curve = { ...validation, leaves: data.leaves, values: validation.errors };
  cursors.push(drawChart(byId("error-chart"), curve, goTo));
  byId("error-name").textContent = `Validation ${validation.name}`;
  filled(byId("selected"), { click: () => goTo(validation.selected) }, [
    `selected: T${validation.selected}`,
  ]);
}

slider.max = last;
// A steady width, or the slider would move under the pointer as the number grows.
byId("step").style.minWidth = `${2 * String(last).length + 6}ch`;
slider.addEventListener("input", () => goTo(slider.valueAsNumber));
byId("back").addEventListener("click", () => goTo(state.step - 1));
byId("forward").addEventListener("click", () => goTo(state.step + 1));
byId("fit").addEventListener("change", () => show({}));
addEventListener("resize", () => show({}));
show({});
