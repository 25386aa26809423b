// The page. All that it shows follows from the step, the node at the top of the picture, which of
// that node's branches is the first shown, and the node that is picked. The address keeps them.

const SMALLEST_SCALE = 0.92; // which leaves the smallest text above 10 pixels
const MOST_ENDS = 128;
const NARROWEST_END = 45; // pixels that an end adds to a tidy tree, at the least

const data = await inflated(byId("data").textContent);
const { training, validation, isPath, kept, opening } = data;
const last = data.leaves.length - 1;
const slider = byId("slider");
const isKept = (step) => kept && step === opening;
const storedAt = (step) => (isKept(step) ? kept : data.trees[isPath ? 0 : step]);
const nodesAt = (step) => (storedAt(step).nodes ??= unpack(storedAt(step)));
const viewed = () => Number(byId("view").value);
let state, tree, picture, writing;

// The node that stands in the same place among some nodes, or else the nearest such above it.
function counterpart(node, nodes) {
  for (; node; node = node.parent) {
    const same = [node, node.twin].find((each) => each && nodes[each.index] === each);
    if (same) return same;
  }
}

function show(change) {
  const refocus = heldFocus(tree?.nodes);
  state = { ...state, ...change };
  const { step } = state;
  const nodes = nodesAt(step);
  let top = counterpart(state.top, nodes) ?? nodes[0];
  while (top.parent && top.collapseStep <= step) top = top.parent; // it may just have been cut off
  state = { ...state, top, from: [top, top.twin].includes(state.top) ? state.from : 0 };
  tree = { ...treeAt(nodes, step), ...remarksOn(storedAt(step), step, viewed()) };

  showControls(step);
  showQuality(data, step);
  if (isPath) showAlpha(data, step);
  if (isPath) showLinks(tree, data, (node) => open(node, node, node));
  showPicture();
  const picked = [state.picked, state.picked?.twin].find((each) => each && nodes[each.index] === each);
  pick(picked && isInStep(picked, step) ? picked : undefined);
  for (const moveCursor of cursors) moveCursor(step);
  refocus((node) => counterpart(node, nodes));
}

function showControls(step) {
  const { unsaved } = storedAt(step);
  slider.value = step;
  slider.setAttribute("aria-valuetext", `step ${step}, ${leavesText(data.leaves[step])}`);
  // A button that is really disabled would drop the focus.
  byId("back").setAttribute("aria-disabled", step === 0);
  byId("forward").setAttribute("aria-disabled", step === last);
  byId("leaves").textContent = leavesText(data.leaves[step]);
  byId("cost").textContent = training?.costs[step] ?? "";
  byId("kept").textContent = isKept(step) ? kept.note : "";
  Object.assign(byId("save-tree"), { disabled: Boolean(unsaved), title: unsaved ?? "" });
  byId("status").textContent = "";
}

function showPicture() {
  const isMarking = isPath && byId("marking").checked;
  picture = drawFitting(isMarking);
  const crumbs = crumbsOf(state.top, tree.nodes[0], open);
  byId("trail").replaceChildren(...crumbs, ...pagerOf(picture.boxes[0], state.from, turn));
  showLegend(picture, tree, data, isMarking);
  scaleToFit(picture);
}

// Folds more and more of the tree, until it fits the width at a size that can be read.
function drawFitting(isMarking) {
  const room = byId("fit").checked ? (byId("viewport").offsetWidth - 16) / SMALLEST_SCALE : Infinity;
  let budget = Math.min(MOST_ENDS, Math.floor(room / NARROWEST_END));
  for (;;) {
    const boxes = boxesUnder(state, tree, budget);
    const page = { ...data, press, next: isMarking && tree.step + 1 };
    const picture = drawTree(byId("canvas"), boxes, paletteOf(data, boxes, viewed()), page);
    const ends = Math.min(budget, boxes.filter((box) => !box.children.length).length);
    if (picture.width <= room || ends <= 2) return { ...picture, boxes };
    budget = Math.min(ends - 1, Math.ceil((ends * room) / picture.width));
  }
}

function scaleToFit({ width, height, centre }) {
  const [viewport, frame, canvas] = ["viewport", "frame", "canvas"].map(byId);
  const fitting = Math.min(viewport.offsetWidth / width, viewport.offsetHeight / height) * 0.98;
  const scale = Math.max(SMALLEST_SCALE, Math.min(fitting, 1.25));
  canvas.style.transform = `scale(${scale})`;
  Object.assign(frame.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  viewport.scrollLeft = centre * scale - viewport.clientWidth / 2;
  // Many systems hide scroll bars, and a tree that is cut off between two boxes looks whole.
  const isWide = viewport.scrollWidth > viewport.clientWidth + 8;
  const isTall = viewport.scrollHeight > viewport.clientHeight + 8;
  const hint = `${isWide ? "↔ " : ""}${isTall ? "↓ " : ""}scroll for the rest of the tree`;
  if (isWide || isTall) byId("legend").prepend(html("li", { class: "hint" }, hint));
}

function pick(picked) {
  state = { ...state, picked };
  showDetails(picked, tree, picture.palette, data);
}

function unpick() {
  const { picked } = state;
  const hadFocus = byId("details").contains(document.activeElement);
  pick(undefined);
  if (hadFocus) focusOn(picked);
}

function press({ node, kind }) {
  if (kind === "folded") return open(node, node);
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

// Shows the part under `top`, at the branch that leads to the node that gets the focus.
function open(top, focus, picked = undefined) {
  let child = focus;
  while (child && child.parent !== top) child = child.parent;
  if (writing) remember("replaceState");
  show({ top, from: 0, picked });
  if (child && !boxAt(child)) show({ from: top.children.indexOf(child) });
  remember("pushState");
  byId("viewport").scrollTop = 0;
  document.querySelector("main").scrollIntoView({ block: "nearest" });
  focusOn(focus);
}

// Shows the branches `from` one on, or as many as fit `until` one.
function turn({ from, until = 0 }) {
  const shown = () => picture.boxes[0].children.length;
  show({ from: from ?? Math.max(0, until - PAGE) });
  while (state.from + shown() < until) show({ from: until - shown() });
  remember("replaceState");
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
  const step = upTo("step", last) ?? opening;
  const top = nodesAt(step)[upTo("node", nodesAt(step).length - 1) ?? 0];
  show({ step, top, from: upTo("from", top.children.length - 1) ?? 0, picked: undefined });
}

function onKey(event) {
  if (event.key === "Escape") return unpick();
  const step = stepAsked(event, state.step, last);
  if (step === undefined) return;
  event.preventDefault();
  goTo(step);
}

// A phone's height changes as it scrolls, and that needs no new picture.
let frameSize;
function onResize() {
  const size = `${innerWidth} ${getComputedStyle(document.body).display === "grid" && innerHeight}`;
  if (size !== frameSize) show({});
  frameSize = size;
}

function savePicture() {
  const boxes = boxesUnder({ top: tree.nodes[0], from: 0 }, tree, MOST_ENDS);
  const view = viewed();
  const notes = [...(view ? [] : data.priceNotes), ...notesOn(boxes, tree)];
  const banner = view ? data.rateTitles[view - 1] : data.banner;
  const picture = snapshot(boxes, paletteOf(data, boxes, view), { ...data, banner, notes });
  download(fileName("svg"), "image/svg+xml", picture);
}

const fileName = (ending) => `tree-${data.leaves[state.step]}-leaves.${ending}`;
const actions = {
  back: () => goTo(state.step - 1),
  forward: () => goTo(state.step + 1),
  close: unpick,
  "save-tree": () =>
    download(fileName("json"), "application/json", fileOf(storedAt(state.step), tree)),
  "save-picture": savePicture,
  "copy-rules": async () => {
    byId("status").textContent = await copy(fileName("txt"), rulesOf(tree, data));
  },
};

if (kept && isPath) standIn(nodesAt(opening), (data.trees[0].nodes = unpack(data.trees[0])), opening);
const cursors = [];
if (training) {
  const costs = { name: "Cost", leaves: data.leaves, values: data.costs };
  cursors.push(drawChart(byId("cost-chart"), costs, goTo));
  for (const each of document.querySelectorAll(".cost-name")) each.textContent = training.costName;
}
if (validation) {
  cursors.push(drawChart(byId("error-chart"), { ...validation, leaves: data.leaves }, goTo));
  byId("error-name").textContent = `Held-out ${validation.name}, by the size of the tree`;
  showChoice(data, (step) => jump({ step }));
}
showImportances(data);
if (data.prices.length) byId("prices").append(html("b", {}, "Prices: "), `${data.prices.join("; ")}.`);
data.rateTitles.forEach((title, place) => byId("view").add(new Option(shortened(title, 40), place + 1)));
byId("marking").checked = !validation && !kept; // a page that has chosen a tree opens on that alone
const parts = { ".counted": training, ".scored": validation, ".pruned": isPath, "#controls": last, "#viewing": data.rateTitles.length };
for (const [selector, isNeeded] of Object.entries(parts)) {
  for (const part of document.querySelectorAll(selector)) part.hidden = !isNeeded;
}

slider.max = last;
// A steady width, or the slider would move under the pointer as the number grows.
byId("leaves").style.minWidth = `${leavesText(data.leaves[0]).length}ch`;
slider.addEventListener("input", () => goTo(slider.valueAsNumber));
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
for (const id of ["fit", "view", "marking"]) byId(id).addEventListener("change", () => show({}));
addEventListener("keydown", onKey);
addEventListener("popstate", recall);
addEventListener("resize", onResize);
recall();
