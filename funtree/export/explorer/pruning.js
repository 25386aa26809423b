// Why a step is what it is: the alphas that select it, and the weakest links that end it.

const LISTED_LINKS = 5;

// To four digits and upwards, as an alpha is, so that no g(t) seems less than the least one.
function likeAlpha(g) {
  if (!Number.isFinite(g)) return "–";
  const rounding = { maximumSignificantDigits: 4, roundingMode: "ceil", useGrouping: false };
  const rounded = Number(Number(g.toPrecision(12)).toLocaleString("en", rounding));
  return Math.abs(rounded) < 1e9 ? String(rounded) : rounded.toExponential();
}

const costText = (cost) => (Math.abs(cost) >= 1e7 ? cost.toExponential(4) : brief(cost, 6, 1e7));

// A weakest link's g(t) is exactly the next step's alpha, and so is written as that is.
const gText = ({ g, isCut }, { alphas }, step) => (isCut ? alphas[step + 1][0] : likeAlpha(g));

function showAlpha({ alphas, call, command, training, leaves }, step) {
  const [[alpha, cp, fraction], next] = [alphas[step] ?? [], alphas[step + 1]];
  const code = ([before, after]) => html("code", {}, before + alpha + after);
  const selecting = [
    "Pruning gives this tree for any alpha from ", html("span", {}, alpha), fraction && ` (exactly ${fraction})`,
    ...(next ? [" up to, but not including, ", html("b", {}, next[0]), "."] : [" upwards."]),
    cp && ` Its cp is ${alpha} / ${training.costs.at(-1)} ≈ ${cp}.`,
  ];
  const none = "No alpha selects this tree: some of its splits save no cost, so even alpha 0 cuts them.";
  const again = [
    "To get it, call ", code(call), ` on T0, the tree of ${leavesText(leaves[0])} at step 0`,
    ...(command ? [", or give funtree fit ", code(command), " as its way of pruning."] : ["."]),
  ];
  byId("step").textContent = `step ${step} of ${alphas.length - 1}`;
  byId("alpha").replaceChildren(...(alpha ? selecting.filter(Boolean) : [none]));
  byId("again").replaceChildren(...(alpha ? again : []));
}

// Many links test one feature, so each is told by the last turns on the way to it.
function placeOf(node) {
  if (!node.parent) return "at the root";
  const turns = [node.parent, node].filter((each) => each.parent);
  const plain = ({ condition }) => shortened(condition.replace(/\*$/, ""), 48);
  const last = new Map(turns.map((each) => [each.parent.name, plain(each)]));
  return `where ${node.parent.parent?.parent ? "… " : ""}${[...last.values()].join(" and ")}`;
}

function showLinks({ step, links }, page, open) {
  byId("why").hidden = !links.length;
  if (!links.length) return;
  const cuts = links.filter((each) => each.isCut);
  const others = links.filter((each) => !each.isCut).sort((a, b) => a.g - b.g || 0);
  const listed = cuts.slice(0, LISTED_LINKS - Math.min(others.length, 2));
  const unlisted = cuts.length - listed.length;
  const rows = (each) => {
    const { node, below, leaves, isCut, goesNext } = each;
    const status = isCut ? "is cut" : goesNext ? "goes with a node above it" : "";
    const name = link(shortened(node.name, 40), () => open(node));
    const title = [name, " ", small(placeOf(node)), status && html("em", {}, ` ${status}`)];
    const figures = [costText(node.cost), costText(below), grouped(leaves), gText(each, page, step)];
    return html(
      "tbody",
      { class: isCut ? "weakest" : "" },
      html("tr", {}, html("th", { colspan: 4, scope: "rowgroup" }, ...title)),
      html("tr", {}, ...figures.map((text) => html("td", {}, text))),
    );
  };
  const note = (words) => html("tbody", {}, html("tr", {}, html("th", { colspan: 4 }, words)));
  byId("next-title").textContent = `The next step cuts ${counted(cuts.length, "node", "nodes")}`;
  byId("reason").textContent =
    `The least g(t) is ${gText(cuts[0], page, step)}. ` +
    `When alpha reaches that, ${cuts.length > 1 ? "each" : "the"} node that has it becomes a leaf.`;
  byId("next").replaceChildren(
    byId("next").tHead,
    ...listed.map(rows),
    ...(unlisted ? [note(`and ${grouped(unlisted)} more, tied with these`)] : []),
    ...others.slice(0, LISTED_LINKS - listed.length).map(rows),
  );
}
