// What the page opens with: how good the tree is, which size to take, and the columns that matter.

const LISTED_COLUMNS = 6;

// A figure in bold, before what follows it of its standard error and R².
function figureOf(id, text) {
  const [, figure, rest] = text.match(/^(.*?)( [±(].*)?$/);
  return html("span", { id }, html("b", {}, figure), rest);
}

// The step's error on rows that it did not grow on, if any is known.
function heldOutAt({ validation, heldBack, opening }, step) {
  if (heldBack && step === opening) return { ...heldBack, rows: `held-out rows (${heldBack.how})` };
  const rows = validation?.folds ? "rows that it did not see" : "the validation rows";
  return validation?.texts[step] && { ...validation, text: validation.texts[step], rows };
}

function showQuality(page, step) {
  const { leaves, training, validation, ranking, opening } = page;
  const [size, name] = [leavesText(leaves[step]), (validation ?? training)?.name];
  const sentence = (rows, figure, { against }) =>
    [`On ${rows}, the ${name} of this tree of ${size} is `, figure, against && `, against ${against}`, "."];
  const held = heldOutAt(page, step);
  const own = training?.texts && figureOf("training", training.texts[step]);
  let words = [`This tree has ${size}.`];
  if (held) {
    words = sentence(held.rows, figureOf("error", held.text), held);
    if (ranking && step === opening) words.push(` Its ${ranking[0]} is `, html("b", {}, ranking[1]), ".");
    if (own) words.push(` In training its ${name} is `, own, ".");
  } else if (own) {
    words = sentence(training.isHonest ? "its honest counts" : "its training rows", own, training);
    if (!training.isHonest) words.push(" It may do worse on new rows.");
  }
  byId("quality").replaceChildren(...words.filter(Boolean));
}

function showChoice({ leaves, validation: { folds, selected, smaller, withinSe } }, choose) {
  const offer = (step, id) => link(`the tree of ${leavesText(leaves[step])}`, () => choose(step), id);
  byId("choice").append(
    `${folds ? `${folds}-fold cross-validation` : "Validation"} chose `,
    offer(selected, "selected"),
    withinSe ? `, the smallest within ${withinSe} × the standard error of the best.` : ".",
  );
  if (smaller > selected) byId("choice").append(" But ", offer(smaller, "smaller"), " is nearly as good.");
}

function showImportances({ importances, leaves, opening }) {
  byId("columns").hidden = !importances;
  if (!importances) return;
  const { what, savings } = importances;
  const row = ([name, saved, text]) =>
    html("li", { style: `--share: ${(100 * saved) / savings[0][1]}%` }, shortened(name), html("b", {}, text));
  const more = link("", () => list(byId("importances").children.length < savings.length));
  function list(isWhole) {
    byId("importances").replaceChildren(...savings.slice(0, isWhole ? undefined : LISTED_COLUMNS).map(row));
    more.textContent = isWhole ? "Show fewer" : `Show all ${savings.length}`;
  }
  list(false);
  byId("importance-note").append(
    `Each figure is ${what} that a column saves on held-out rows.`,
    ` They are for a tree of about ${leavesText(leaves[opening])}. `,
    savings.length > LISTED_COLUMNS ? more : "",
  );
}
