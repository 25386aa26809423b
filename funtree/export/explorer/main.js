// The page. All that it shows follows from the step, the node at the top of the picture, which of
// that node's branches is the first shown, and the node that is picked. The address keeps them.

const SMALLEST_SCALE = 0.92; // which leaves the smallest text above 10 pixels
const MOST_ENDS = 128;
const NARROWEST_END = 45; // pixels that an end adds to a tidy tree, at the least
const CRUMBS = 6;

const data = await inflated(byId("data").textContent);
const { training, validation, isPath } = data;
const last = data.leaves.length - 1;
const slider = byId("slider");
const storedAt = (step) => data.trees[isPath ? 0 : step];
const nodesAt = (step) => (storedAt(step).nodes ??= unpack(storedAt(step)));
const nameOf = (step) => (isPath ? `T${step}` : counted(data.leaves[step], "leaf", "leaves"));
let state, tree, picture, writing;

function show(change) {
  state = { ...state, ...change };
  const nodes = nodesAt(state.step);
  const holds = (node) => node && nodes[node.index] === node;
  if (!holds(state.top)) state = { ...state, top: nodes[0], from: 0 };
  // The part on show may just have been cut off.
  while (state.top.parent && state.top.collapseStep <= state.step) {
    state = { ...state, top: state.top.parent, from: 0 };
  }
  tree = treeAt(nodes, state.step);
  showControls(state.step);
  showFacts(data, state.step);
  if (isPath) showLinks(tree, (node) => open(node, 0, node));
  picture = drawFitting(tree);
  showTrail(picture.boxes[0]);
  showLegend(picture, tree);
  scaleToFit(picture);
  pick(holds(state.picked) && isInStep(state.picked, state.step) ? state.picked : undefined);
  for (const moveCursor of cursors) moveCursor(state.step);
}

function pick(picked) {
  state = { ...state, picked };
  showDetails(picked, tree, picture.palette, data.markNote);
}

function press({ node, kind }) {
  if (kind === "folded") return open(node);
  pick(node === state.picked ? undefined : node);
  if (state.picked) byId("details").scrollIntoView({ block: "nearest" });
}

// Browsers limit how often the address may change, and a slider moves faster than that.
function goTo(step) {
  show({ step: Math.max(0, Math.min(step, last)) });
  writing ??= setTimeout(() => remember("replaceState"), 100);
}

// A move that Back undoes.
function jump(change) {
  if (writing) remember("replaceState");
  show(change);
  remember("pushState");
}

// The control that was pressed is drawn anew, so the keyboard's focus needs another home.
function open(top, from = 0, picked = undefined) {
  jump({ top, from, picked });
  byId("viewport").focus({ preventScroll: true });
  byId("viewport").scrollTop = 0;
}

function remember(method) {
  writing = clearTimeout(writing);
  const { step, top, from } = state;
  const place = { step, ...(top.index && { node: top.index }), ...(from && { from }) };
  try {
    history[method](null, "", `#${new URLSearchParams(place)}`);
  } catch {
    // A page that is embedded in a notebook has no address of its own.
  }
}

function recall() {
  writing = clearTimeout(writing);
  const given = new URLSearchParams(location.hash.slice(1));
  const upTo = (name, most) =>
    /^\d+$/.test(given.get(name)) && given.get(name) <= most ? Number(given.get(name)) : undefined;
  const step = upTo("step", last) ?? data.opening;
  const top = nodesAt(step)[upTo("node", nodesAt(step).length - 1) ?? 0];
  show({ step, top, from: upTo("from", top.children.length - 1) ?? 0, picked: undefined });
}

function showControls(step) {
  const { unsaved } = storedAt(step);
  slider.value = step;
  slider.setAttribute("aria-valuetext", `step ${step}, ${counted(data.leaves[step], "leaf", "leaves")}`);
  byId("back").disabled = step === 0;
  byId("forward").disabled = step === last;
  byId("step").textContent = isPath ? `T${step} of T${last}` : nameOf(step);
  Object.assign(byId("save-tree"), { disabled: Boolean(unsaved), title: unsaved ?? "" });
  byId("status").textContent = "";
}

function showTrail({ node: top, children }) {
  const crumbs = [];
  let node = top;
  for (; node.parent && crumbs.length < CRUMBS; node = node.parent) {
    const { parent } = node;
    const [question, answer] = [parent.name, node.answer].map((text) => shortened(text, 40));
    crumbs.unshift([" › ", link(question, () => open(parent)), ` ${answer}`]);
  }
  const trail = crumbs.length ? [link("Whole tree", () => open(tree.nodes[0]))] : [];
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
  const room = byId("fit").checked ? (byId("viewport").offsetWidth - 16) / SMALLEST_SCALE : Infinity;
  let budget = Math.min(MOST_ENDS, room / NARROWEST_END);
  for (;;) {
    const boxes = boxesUnder(state, tree, budget);
    const picture = drawTree(byId("canvas"), boxes, tree.step, { ...data, press });
    const ends = Math.min(budget, boxes.filter((box) => !box.children.length).length);
    if (picture.width <= room || ends <= 2) return { ...picture, boxes };
    budget = Math.min(ends - 1, Math.ceil((ends * room) / picture.width));
  }
}

function keyOf({ key, ramp }) {
  if (!ramp) return key.map(([hue, name]) => [mark("", lifted(hue)), shortened(name)]);
  const scale = mark("ramp", `linear-gradient(to right, ${ramp.map(lifted)})`);
  return key.length ? [[key[0][1], scale, key[1][1]]] : [];
}

const sourceAt = (step) => data.sources[Math.min(step, 1)];

function showLegend({ boxes, palette }, { step, leaves }) {
  const hidden = leaves[0] - boxes.filter((box) => box.kind === "leaf").length;
  const hint = boxes.some((box) => box.kind === "folded") ? "; press a grey box to open it" : "";
  const entries = [
    ...keyOf(palette),
    boxes.length > 1 && [html("span", { class: "label default" }, "default"), data.defaultNote],
    ...data.equationNotes.map((note) => [note]),
    isPath && step < last && [mark("cut"), "becomes a leaf next"],
    isPath && step < last && [mark("doomed"), "falls with it"],
    boxes.length > 1 && sourceAt(step).length && sourceAt(step),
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
  // Many systems hide scroll bars, and a tree that is cut off between two rows looks whole.
  if (viewport.scrollHeight > viewport.clientHeight + 8) {
    byId("legend").append(html("li", {}, "↓ scroll for the rest of the tree"));
  }
}

function onKey(event) {
  if (event.key === "Escape") return pick(undefined);
  const steps = { ArrowLeft: state.step - 1, ArrowRight: state.step + 1, Home: 0, End: last };
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!(event.key in steps) || modified) return;
  event.preventDefault();
  const hadFocus = byId("canvas").contains(document.activeElement);
  goTo(steps[event.key]);
  if (hadFocus) byId("viewport").focus({ preventScroll: true });
}

const fileName = (ending) => `tree-${data.leaves[state.step]}-leaves.${ending}`;
const whole = () => boxesUnder({ top: tree.nodes[0], from: 0 }, tree, MOST_ENDS);
const actions = {
  back: () => goTo(state.step - 1),
  forward: () => goTo(state.step + 1),
  selected: () => jump({ step: validation.selected }),
  fit: () => show({}),
  close: () => pick(undefined),
  "save-tree": () =>
    download(fileName("json"), "application/json", fileOf(storedAt(state.step), tree)),
  "save-picture": () =>
    download(fileName("svg"), "image/svg+xml", snapshot(whole(), data, sourceAt(state.step))),
  "copy-rules": async () => {
    byId("status").textContent = await copy(fileName("txt"), rulesOf(tree, data));
  },
};

const cursors = [];
if (training) {
  const costs = { name: "Cost", leaves: data.leaves, values: data.costs };
  cursors.push(drawChart(byId("cost-chart"), costs, goTo));
  byId("cost-name").textContent = `Training ${training.name}`;
}
for (const part of document.querySelectorAll(".counted")) part.hidden = !training;
for (const part of document.querySelectorAll(".scored")) part.hidden = !validation;
for (const part of document.querySelectorAll(".pruned")) part.hidden = !isPath;
if (validation) {
  cursors.push(drawChart(byId("error-chart"), { ...validation, leaves: data.leaves }, goTo));
  for (const id of ["error-name", "error-title"]) {
    byId(id).textContent = `Validation ${validation.name}`;
  }
  byId("selected").textContent = `selected: ${nameOf(validation.selected)}`;
}

slider.max = last;
// A steady width, or the slider would move under the pointer as the number grows.
byId("step").style.minWidth = `${2 * String(last).length + 6}ch`;
slider.addEventListener("input", () => goTo(slider.valueAsNumber));
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
addEventListener("keydown", onKey);
addEventListener("popstate", recall);
addEventListener("resize", () => show({}));
recall();
