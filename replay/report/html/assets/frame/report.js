// The page around each kind of document: navigation above, notes and the command below.
//
// All scripts share one scope, in which a name may be declared only once.

const pageMakers = new Map();

// makePage(view, report) gives the page's nodes: answer(), banners and tiles(), then section()s.
// `view` is what C++ made of the document; `report` also has kind, version, notes and command.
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

function partialBanners(notes) {
  return notes.filter((note) => note.kind === "partial")
      .map((note) => banner("bad", "Partial result.", note.message.replace(/^Partial result: /, "")));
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
  const main = el("main", {}, partialBanners(report.notes), pageContent(report),
                  notesSection(report.notes), commandSection(report.command));
  const links = [...main.querySelectorAll("section")].map((part) =>
    el("a", {href: `#${part.id}`}, part.firstChild.textContent,
      part.id === "notes" && ` (${report.notes.length})`));
  append(document.body,
    el("header", {}, el("b", {}, document.title), el("nav", {}, links)), main,
    el("footer", {}, `Result of commreplay ${report.version}. ${MISSING} is a missing figure.`),
    tooltip);
}
