// The words around the picture: the way back to the root, the legend, and one node's details.

const CRUMBS = 4;

function crumbsOf(top, root, open) {
  if (!top.parent) return [];
  const way = [];
  let node = top;
  for (; node.parent && way.length < CRUMBS; node = node.parent) {
    const { parent } = node;
    const [question, answer] = [parent.name, node.answer].map((text) => shortened(text, 40));
    way.unshift([" › ", link(question, () => open(parent, top)), ` ${answer}`]);
  }
  const up = html("button", { id: "up", click: () => open(top.parent, top) }, "↑ Up");
  const whole = link("Whole tree", () => open(root, top));
  return [up, html("span", {}, whole, node.parent && " › …", ...way.flat())];
}

// For a split that has more branches than fit. `turn` shows them from one on, or up to one.
function pagerOf({ node, children }, from, turn) {
  const [until, all] = [from + children.length, node.children.length];
  if (!children.length || children.length === all) return [];
  const button = (id, words, isLive, click) =>
    html("button", { id, "aria-disabled": !isLive, click: () => isLive && click() }, words);
  const option = (child, place) => new Option(shortened(child.answer, 40), place, false, place === from);
  const change = (event) => turn({ from: Number(event.target.value) });
  const list = html("select", { id: "branch", "aria-label": "The first branch to show", change });
  for (const each of node.children.map(option)) list.add(each);
  return [
    html("b", {}, `Branches ${from + 1} to ${until} of ${grouped(all)}`),
    button("previous", "‹ Previous", from > 0, () => turn({ until: from })),
    button("later", "Next ›", until < all, () => turn({ from: until })),
    list,
  ];
}

function keyOf({ key, ramp }) {
  if (!ramp) return key.map(([hue, name]) => [mark("", lifted(hue)), shortened(name)]);
  const scale = mark("ramp", `linear-gradient(to right, ${ramp.map(lifted)})`);
  return key.length ? [[key[0][1], scale, key[1][1]]] : [];
}

// Lines on what the boxes' figures are of, and on the leaves that have no box.
function notesOn(boxes, { leaves, notes, sources }) {
  const hidden = leaves[0] - boxes.filter((box) => box.kind === "leaf").length;
  const missing = `${grouped(hidden)} of ${grouped(leaves[0])} leaves are hidden`;
  return [...notes, ...sources, ...(hidden ? [missing] : [])];
}

function showLegend({ boxes, palette }, tree, { defaultNote }, isMarking) {
  const marks = isMarking && tree.links.length;
  const entries = [
    ...keyOf(palette),
    boxes.length > 1 && [html("span", { class: "label default" }, "default"), defaultNote],
    marks && [mark("cut"), "becomes a leaf in the next step"],
    marks && [mark("doomed"), "is removed then"],
    ...notesOn(boxes, tree).map((note) => [note]),
    [boxes.some((box) => box.kind === "folded") ? "press a grey box to open it" : "press a box for its rule"],
  ];
  byId("legend").replaceChildren(...entries.filter(Boolean).map((e) => html("li", {}, ...e)));
}

// A term, over what it says in brackets of its range and its missing cells.
function summandOf(text) {
  const [, term, limits] = text.match(/^(.*) \((.* if missing)\)$/) ?? [, text];
  return html("li", {}, term, limits && small(limits));
}

function showDetails(node, { step, links, intervals }, palette, page) {
  byId("details").hidden = !node;
  for (const card of document.querySelectorAll(".node")) {
    card.classList.toggle("picked", Number(card.dataset.position) === node?.index);
  }
  if (!node) return;
  const splits = node.collapseStep > step;
  const rule = ruleOf(node, "brief");
  const { equation, outcome } = node.stats;
  const branches = splits ? node.children.slice(0, PAGE).map((child) => child.condition) : [];
  const unlisted = splits && node.children.length - branches.length;
  const own = page.isPath && links.find((each) => each.node === node);
  const lines = [
    ...detailsOf(node, palette),
    ...(intervals[node.index] ?? []),
    ...branches.map((condition) => `→ ${condition}`),
    unlisted && `→ and ${grouped(unlisted)} more`,
    own && `g(t) is ${gText(own, page, step)}, and this split is gone from step ${node.collapseStep}`,
    [...branches, ...conditionsOf(node)].some((c) => c.endsWith("*")) && page.markNote,
  ];
  byId("details-title").textContent = splits ? `Asks ${node.name}` : `Predicts ${equation ? "by an equation" : outcome}`;
  byId("rule").textContent = predicts(node) ? `${splits ? "As a leaf: " : ""}${rule}` : "";
  byId("counts").replaceChildren(...lines.filter(Boolean).map((line) => html("li", {}, line)));
  byId("equation").hidden = !equation;
  byId("equation").replaceChildren(...(equation?.inFull ?? []).map(summandOf));
}
