// Keys, and the focus. Parts of the page are drawn anew at each step, and would take it with them.

const boxAt = (node) => document.querySelector(`.node[data-position="${node.index}"] .box`);

// The box of a node, or of the nearest one above it that has a box.
function focusOn(node) {
  while (node && !boxAt(node)) node = node.parent;
  (node ? boxAt(node) : byId("viewport")).focus();
}

// A browser leaves a box where it is if any part of it shows.
byId("canvas").addEventListener("focusin", ({ target }) => {
  if (target.matches(":focus-visible")) target.scrollIntoView({ block: "nearest", inline: "nearest" });
});

// Gives a function that puts the focus back where it is now, or as near as the page then allows.
function heldFocus(nodes) {
  const active = document.activeElement;
  const node = nodes?.[active.closest(".node")?.dataset.position];
  const part = active.closest("#trail, #next");
  const place = part && [...part.querySelectorAll("button")].indexOf(active);
  const wasLink = part?.id === "next";
  return (counterpart) => {
    if (active === document.body || active.offsetParent) return;
    const same = (active.id && byId(active.id)) || part?.querySelectorAll("button")[place];
    if (same?.offsetParent) same.focus({ preventScroll: !wasLink });
    else if (wasLink) byId("slider").focus();
    else focusOn(counterpart(node));
  };
}

// A list, and a picture that is wider than its frame, keep the keys that move within them.
function keepsKeys(element) {
  const isWide = element.id === "viewport" && element.scrollWidth > element.clientWidth;
  return isWide || element.matches("select, #equation");
}

// The step that a key asks for, if any.
function stepAsked(event, step, last) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return undefined;
  const steps = { ArrowLeft: step - 1, ArrowRight: step + 1, Home: 0, End: last };
  return keepsKeys(event.target) ? undefined : steps[event.key];
}
