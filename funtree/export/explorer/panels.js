// The words beside the picture: a step's figures, its weakest links, and one node's details.

const LISTED_LINKS = 8;

const small = (words) => html("small", {}, words);

function showFigure(id, text) {
  const [, figure, aside] = text.match(/^(.*?)( [±(].*)?$/);
  byId(id).replaceChildren(figure, ...(aside ? [small(aside)] : []));
}

function showFacts({ leaves, training, alphas, validation }, step) {
  byId("leaves").textContent = grouped(leaves[step]);
  if (training) showFigure("cost", training.texts[step]);
  if (alphas) {
    const [alpha, cp] = alphas[step] ?? ["none"];
    const aside = alphas[step] ? cp && ` cp ${cp}` : ` alpha 0 selects T${step + 1}`;
    byId("alpha").replaceChildren(html("span", {}, alpha), small(aside));
  }
  if (validation) showFigure("error", validation.texts[step] ?? "not scored");
}

// Many links test one feature, so each is told by the last turns on the way to it.
function placeOf(node) {
  if (!node.parent) return "at the root";
  const turns = [node.parent, node].filter((each) => each.parent);
  const plain = ({ condition }) => shortened(condition.replace(/\*$/, ""), 48);
  const last = new Map(turns.map((each) => [each.parent.name, plain(each)]));
  return `where ${node.parent.parent?.parent ? "… " : ""}${[...last.values()].join(" and ")}`;
}

const figuresOf = ({ node, below, leaves, g }) =>
  [brief(node.cost, 5, 1e5), brief(below, 5, 1e5), grouped(leaves), brief(g, 5, 1e5)];

function showLinks({ step, links }, open) {
  const cuts = links.filter((each) => each.isCut);
  const others = links.filter((each) => !each.isCut).sort((a, b) => a.g - b.g || 0);
  const listed = cuts.slice(0, LISTED_LINKS - Math.min(others.length, 2));
  const unlisted = cuts.length - listed.length;
  const rows = (each) => {
    const status = each.isCut ? "falls" : each.goesNext ? "goes with its ancestor" : "";
    const name = link(shortened(each.node.name, 40), () => open(each.node));
    const title = [name, " ", small(placeOf(each.node)), status && html("em", {}, ` ${status}`)];
    return html(
      "tbody",
      { class: each.isCut ? "weakest" : "" },
      html("tr", {}, html("th", { colspan: 4, scope: "rowgroup" }, ...title)),
      html("tr", {}, ...figuresOf(each).map((text) => html("td", {}, text))),
    );
  };
  const note = (words) => html("tbody", {}, html("tr", {}, html("th", { colspan: 4 }, words)));
  byId("next-title").textContent = links.length
    ? `${counted(cuts.length, "branch falls", "branches fall")} next, at T${step + 1}`
    : "Only the root is left";
  byId("why").hidden = byId("next").hidden = !links.length;
  byId("next").replaceChildren(
    byId("next").tHead,
    ...listed.map(rows),
    ...(unlisted ? [note(`and ${grouped(unlisted)} more, tied with these`)] : []),
    ...others.slice(0, LISTED_LINKS - listed.length).map(rows),
  );
}

// A term, over what it says in brackets of its range and its missing cells.
function summandOf(text) {
  const [, term, limits] = text.match(/^(.*) \((.* if missing)\)$/) ?? [, text];
  return html("li", {}, term, limits && small(limits));
}

function showDetails(node, { step, links }, palette, markNote) {
  byId("details").hidden = !node;
  for (const card of document.querySelectorAll(".node")) {
    card.classList.toggle("picked", Number(card.dataset.position) === node?.index);
  }
  if (!node) return;
  const gone = node.collapseStep;
  const splits = gone > step;
  const rule = ruleOf(node, "brief");
  const { equation, outcome } = node.stats;
  const branches = splits ? node.children.slice(0, PAGE).map((child) => child.condition) : [];
  const own = links.find((each) => each.node === node);
  const lines = [
    ...detailsOf(node, palette),
    ...intervalAt(node, step),
    ...branches.map((condition) => `→ ${condition}`),
    node.children.length > branches.length && splits && "→ …",
    own && gone !== NEVER && `g(t) = ${figuresOf(own).at(-1)}; gone at T${gone}`,
    [...branches, ...conditionsOf(node)].some((c) => c.endsWith("*")) && markNote,
  ];
  byId("details-title").textContent = splits ? `Asks ${node.name}` : `Predicts ${equation ? "by an equation" : outcome}`;
  byId("rule").textContent = predicts(node) ? `${splits ? "As a leaf: " : ""}${rule}` : "";
  byId("counts").replaceChildren(...lines.filter(Boolean).map((line) => html("li", {}, line)));
  byId("equation").hidden = !equation;
  byId("equation").replaceChildren(...(equation?.inFull ?? []).map(summandOf));
}
