#include "fmt/format.h"
#include "replay/report/comparison/comparison_report.h"
#include "replay/report/comparison/comparison_tables.h"
#include "replay/report/comparison/markup.h"

namespace commreplay {
namespace {

std::string NotesMarkdown(const Notes& notes) {
  std::string text = notes.empty() ? "" : "\n";
  for (const Note& note : notes) text += "- " + MarkdownText(note.message) + "\n";
  return text;
}

}  // namespace

std::string ComparisonsMarkdown(std::span<const NamedComparison> comparisons,
                                const Notes& more_notes) {
  const Notes shared = SharedNotes(comparisons, more_notes);
  std::string text = "## Replayed communication\n";
  for (const NamedComparison& named : comparisons) {
    text += fmt::format("\n**{}**: {}\n", named.error ? "failed" : Name(named.comparison.verdict),
                        MarkdownText(Answer(named)));
  }
  if (!comparisons.empty()) text += "\n" + MarkdownTable(VerdictTable(comparisons).rows);
  for (const NamedComparison& named : comparisons) {
    std::string details;
    for (const TitledTable& table : DetailTables(named.comparison, Detail::kSummary)) {
      details += fmt::format("\n**{}**\n\n{}", table.title, MarkdownTable(table.rows));
    }
    details += NotesMarkdown(OwnNotes(named.comparison, shared));
    if (!details.empty())
      text += fmt::format("\n### {}\n{}", MarkdownText(named.candidate), details);
  }
  return shared.empty() ? text : text + "\n### Notes\n" + NotesMarkdown(shared);
}

}  // namespace commreplay
