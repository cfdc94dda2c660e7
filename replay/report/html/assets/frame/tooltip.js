// The one tooltip. Its content is a list of lines, of which the first is the title.

const tooltip = el("div", {class: "tooltip", role: "tooltip", hidden: ""});

function hideTooltip() {
  tooltip.hidden = true;
}

function showTooltip(event, lines) {
  if (!lines) return hideTooltip();
  replaceContent(tooltip, lines.filter(Boolean).map((line) => el("div", {}, line)));
  tooltip.hidden = false;
  const beside = (pointer, size, room) =>
    Math.max(0, pointer + 14 + size > room ? pointer - 14 - size : pointer + 14);
  tooltip.style.left = `${beside(event.clientX, tooltip.offsetWidth, innerWidth - 16)}px`;
  tooltip.style.top = `${beside(event.clientY, tooltip.offsetHeight, innerHeight)}px`;
}

// linesAt(event) gives the lines, or null for no tooltip.
function withTooltip(node, linesAt) {
  node.addEventListener("pointermove", (event) => showTooltip(event, linesAt(event)));
  node.addEventListener("pointerleave", hideTooltip);
  return node;
}
