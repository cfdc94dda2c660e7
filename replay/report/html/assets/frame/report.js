// The page around each kind of document: navigation and warnings above, the other notes and the
// command below.
//
// All scripts share one scope, in which a name may be declared only once.

const pageMakers = new Map();

// makePage(view, report) gives the page's nodes: answer(), banners and tiles(), then section()s.
// `view` is what C++ made of the document; `report` also has kind, version, command and notes,
// which are ranked.
function registerPage(kind, makePage) {
  pageMakers.set(kind, makePage);
}

function notesSection(notes) {
  return notes.length > 0 && section("Notes", el("ul", {class: "notes"}, notes.map((note) =>
    el("li", {}, badge("plain", note.kind), el("span", {}, note.message)))));
}

function commandSection(command) {
  return section("Reproduce", command.length > 0 ? copyable(command.map(shellWord).join(" "))
    : caption("This result does not hold the command that made it."));
}

function warningsBanner(warnings) {
  const isPartial = warnings.some((note) => note.code === "partial_result");
  return warnings.length > 0 && el("div", {id: "warnings"},
    banner(isPartial ? "bad" : "warn", warnings.length === 1 ? "Warning" : "Warnings",
      el("ul", {}, warnings.map((note) => el("li", {"data-code": note.code}, note.message)))));
}

function pageContent(report) {
  try {
    return pageMakers.get(report.kind)(report.view, report);
  } catch (error) {
    reportError(error);
    return banner("bad", "This result cannot be shown.", `It may be damaged: ${error.message}`);
  }
}

function showReport(report) {
  document.title = `commreplay ${report.kind}`;
  const warnings = report.notes.filter((note) => note.severity === "warning");
  const others = report.notes.filter((note) => note.severity !== "warning");
  const main = el("main", {}, warningsBanner(warnings), pageContent(report),
                  notesSection(others), commandSection(report.command));
  const links = [...main.querySelectorAll("section")].map((part) =>
    el("a", {href: `#${part.id}`}, part.firstChild.textContent,
      part.id === "notes" && ` (${others.length})`));
  append(document.body,
    el("header", {}, el("b", {}, document.title), el("nav", {}, links)), main,
    el("footer", {}, `Result of commreplay ${report.version}. ${MISSING} is a missing figure.`),
    tooltip);
}
