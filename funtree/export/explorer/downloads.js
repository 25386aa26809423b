// A step's tree, as a file or as rules.

// The file has a line for each node, which ends in its stats. They are handled as text, because
// parsing would round their integers to floats.
function fileOf({ file, fillers, guarantees }, { nodes, step }) {
  const opening = '\n"nodes": [\n';
  const [start, end] = [file.lastIndexOf(opening) + opening.length, file.lastIndexOf("\n]")];
  const lines = file.slice(start, end).split(",\n");
  const asLeaf = (line) => `{"kind": "leaf", ${line.slice(line.indexOf('"stats": '))}`;
  const shown = nodes.filter((node) => isInStep(node, step));
  const kept = shown.map(({ collapseStep, index }) => (collapseStep > step ? lines[index] : asLeaf(lines[index])));
  const read = (node) => [node.collapseStep > step && node.name, ...(node.stats.equation?.features ?? [])];
  const asked = new Set(shown.flatMap(read));
  const records = fillers.filter(([name]) => asked.has(name)).map(([, record]) => record);
  const filling = records.length ? `\n"fillers": [\n${records.join(",\n")}\n],` : "";
  const claims = guarantees && kept.length === lines.length ? `\n"guarantees": ${guarantees},` : "";
  return file.slice(0, start - opening.length) + claims + filling + opening + kept.join(",\n") + file.slice(end);
}

function rulesOf({ nodes, step, notes }, { markNote, equationNotes }) {
  const ends = nodes.filter((node) => isInStep(node, step) && node.collapseStep <= step);
  return [...ends.map((node) => ruleOf(node, "whole")), ...(ends.length > 1 ? [markNote, ...notes] : equationNotes)].join("\n") + "\n";
}

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A notebook's frame, or a page on plain http, may have no clipboard. Then the text is saved.
async function copy(name, text) {
  try {
    await navigator.clipboard.writeText(text);
    return "Copied the rules";
  } catch {
    download(name, "text/plain", text);
    return `Saved ${name}`;
  }
}
