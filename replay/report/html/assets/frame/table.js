// Tables that sort by a click on a heading.

function compareCells(left, right) {
  if (typeof left === "number" && typeof right === "number") return left - right;
  return String(left).localeCompare(String(right), "en", {numeric: true});
}

// Missing values come last in either direction.
function sortedRows(rows, column, descending) {
  const key = column.sortKey ?? column.value;
  return [...rows].sort((first, second) => {
    const [left, right] = [key(first), key(second)];
    if (left == null || right == null) return (left == null) - (right == null);
    return descending ? compareCells(right, left) : compareCells(left, right);
  });
}

function tableCell(column, row) {
  const value = column.value(row);
  const content = value == null ? MISSING : column.format ? column.format(value, row) : value;
  return el("td", {class: column.text ? "text" : "number"}, content);
}

// A column is {title, value(row), format(value, row), sortKey(row), text, help, optional}; only the
// first two are needed. `text` aligns it left, and an `optional` one is left out if it is empty.
// The options are {sortBy: a title, descending, pageRows, onRow(row): for a click}.
function table(allColumns, rows, {sortBy, descending = true, pageRows = 15, onRow} = {}) {
  const columns = allColumns.filter((column) =>
    column && (!column.optional || rows.some((row) => column.value(row) != null)));
  let sorted = columns.find((column) => column.title === sortBy);
  let shown = pageRows;
  const body = el("tbody");
  const more = el("button", {type: "button", class: "more", click: () => {
    shown *= 4;
    draw();
  }});
  const headings = columns.map((column) =>
    el("th", {scope: "col", class: column.text ? "text" : "number", title: column.help},
      el("button", {type: "button", click: () => {
        descending = column === sorted ? !descending : !column.text;
        sorted = column;
        draw();
      }}, column.title)));

  function draw() {
    const ordered = sorted ? sortedRows(rows, sorted, descending) : rows;
    replaceContent(body, ordered.slice(0, shown).map((row) =>
      el("tr", onRow && {class: "clickable", click: () => onRow(row)},
        columns.map((column) => tableCell(column, row)))));
    headings.forEach((heading, index) => heading.setAttribute("aria-sort",
      columns[index] !== sorted ? "none" : descending ? "descending" : "ascending"));
    more.hidden = shown >= rows.length;
    more.textContent = `Show more (${formatCount(shown)} of ${formatCount(rows.length)})`;
  }

  draw();
  return el("div", {class: "table"},
    el("table", {}, el("thead", {}, el("tr", {}, headings)), body), more);
}
