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

const THOUSANDS = new Intl.NumberFormat("en");

const grouped = (number) => String(number).replace(/^\d+/, (digits) => THOUSANDS.format(BigInt(digits)));

const counted = (count, one, many) => `${grouped(count)} ${count === 1 ? one : many}`;
