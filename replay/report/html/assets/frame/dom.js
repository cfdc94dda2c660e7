// Building elements. Strings only ever become text nodes, so text from a trace stays text.

// Control, direction and other invisible characters, as escapes that a reader can see.
function printable(text) {
  return String(text).replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0).toString(16);
    return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u${code.padStart(4, "0")}`;
  });
}

// Children are nodes, strings, numbers or lists of them; null, undefined and false are skipped.
function append(node, ...children) {
  for (const child of children.flat(Infinity)) {
    if (child == null || child === false) continue;
    node.append(child instanceof Node ? child : printable(child));
  }
  return node;
}

function replaceContent(node, ...children) {
  node.replaceChildren();
  return append(node, children);
}

// A function is a listener, as in {click: handler}. Null and false set nothing.
function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, printable(value));
  }
  return node;
}

function el(tag, attributes, ...children) {
  return append(withAttributes(document.createElement(tag), attributes), children);
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return append(withAttributes(node, attributes), children);
}

// A part of the page, which the navigation lists.
function section(title, ...children) {
  const id = title.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  return el("section", {id}, el("h2", {}, title), children);
}

// How to read what follows, or what was left out of it.
function caption(...children) {
  return el("p", {class: "caption"}, children);
}

// Figures side by side, as many as fit.
function figures(...children) {
  return el("div", {class: "figures"}, children);
}

function figure(title, ...children) {
  return el("figure", {}, el("figcaption", {}, title), children);
}

function folded(title, ...children) {
  return el("details", {}, el("summary", {}, title), children);
}

// A word with a sign before it. The tone is "good", "bad", "warn" or "plain".
function badge(tone, text) {
  return el("span", {class: `badge ${tone}`}, text);
}

// What a reader must not overlook. The tone is "bad" or "warn".
function banner(tone, title, ...children) {
  return el("div", {class: `banner ${tone}`, role: "note"}, el("strong", {}, title), " ", children);
}

// The answer in a sentence.
function answer(...children) {
  return el("h1", {}, children);
}

// The main figures, each {label, value, detail}.
function tiles(items) {
  return el("div", {class: "tiles"}, items.filter(Boolean).map(({label, value, detail}) =>
    el("div", {}, el("span", {}, label), el("b", {}, value), el("span", {}, detail))));
}

// Pairs of a name and a value. Those without a value are left out.
function facts(pairs) {
  const known = pairs.filter(([, value]) => value != null && value !== "");
  return el("dl", {class: "facts"}, known.map(([name, value]) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, String(value)))));
}

// A drop-down list, which calls onChoice with the index of the chosen label.
function chooser(label, labels, onChoice) {
  return el("label", {}, label, " ",
    el("select", {change: (event) => onChoice(event.target.selectedIndex)},
      labels.map((text) => el("option", {}, text))));
}

function controls(...children) {
  return el("div", {class: "controls"}, children);
}

// Lines of text with a button that copies them.
function copyable(text) {
  const block = el("pre");
  block.textContent = text.split("\n").map(printable).join("\n");
  const button = el("button", {type: "button", click: async () => {
    getSelection().selectAllChildren(block);
    try {
      await navigator.clipboard.writeText(block.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected";
    }
  }}, "Copy");
  return el("div", {class: "copyable"}, block, button);
}
