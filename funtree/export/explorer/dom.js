// Making elements. Text only ever goes in as text nodes, so it is never read as markup.

const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const link = (words, click, id) => html("button", { class: "link", click, ...(id && { id }) }, words);

const small = (words) => html("small", {}, words);

const grouped = (count) => count.toLocaleString("en");

const counted = (count, one, many) => `${grouped(count)} ${count === 1 ? one : many}`;

const leavesText = (count) => counted(count, "leaf", "leaves");

const numberIn = (text) => Number(text.replaceAll(",", ""));

// For the figures that the page works out itself, which must fit a tick or a narrow column.
function brief(value, digits = 4, compactFrom = 1e4) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e15)) return Number(value.toPrecision(3)).toExponential();
  const notation = size < compactFrom ? "standard" : "compact";
  return value.toLocaleString("en", { notation, maximumSignificantDigits: digits });
}

// Both ends of a long text stay, since long names often differ only at one of them.
function shortened(text, room = 80) {
  const all = [...text];
  if (all.length <= room) return text;
  const [start, end] = [all.slice(0, 0.6 * room).join(""), all.slice(-0.4 * room).join("")];
  return `${start.replace(/ \S*$/, "")} … ${end.replace(/^\S* /, "")}`;
}
