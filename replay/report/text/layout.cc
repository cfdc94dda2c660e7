#include "replay/report/text/layout.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kLineWidth = 100;
constexpr size_t kSummaryNotes = 5;

bool in_colour = false;

bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

}  // namespace

std::string WithNotes(std::string_view body, const Notes& notes, Detail detail) {
  const size_t most = MostShown(detail, kSummaryNotes);
  std::string warnings;
  std::string others;
  size_t count = 0;
  const Notes ranked = Ranked(notes);
  for (auto note = ranked.begin(); note != ranked.end();) {
    if (note->severity() != Severity::kWarning) {
      if (++count <= most) others += Wrapped("  - ", note->message);
      ++note;
      continue;
    }
    // One for each of a thousand files would push all else off the screen.
    const size_t alike = std::count_if(note, ranked.end(),
                                       [&](const Note& each) { return each.code == note->code; });
    const size_t shown = std::min(alike, MostShown(detail, kSummaryNotes));
    for (size_t index = 0; index < shown; ++index) warnings += Wrapped("  - ", note[index].message);
    if (shown < alike) warnings += fmt::format("  and {} more like these (--all)\n", alike - shown);
    note += alike;
  }
  if (count > most) others += fmt::format("  and {} more (--all)\n", count - most);
  if (!warnings.empty()) {
    warnings = fmt::format("{}\n{}\n", Styled(Style::kWarning, "Warnings"), warnings);
  }
  return fmt::format("{}{}{}", warnings, body, Section("Notes", others));
}

std::string Section(std::string_view title, std::string_view body) {
  return body.empty() ? "" : fmt::format("\n{}\n{}", Styled(Style::kHeading, title), body);
}

void UseColour(bool wanted) { in_colour = wanted; }

std::string Styled(Style style, std::string_view text) {
  return in_colour ? Painted(style, text) : std::string(text);
}

std::string Painted(Style style, std::string_view text) {
  // In the order of Style: bold, green, yellow, bold red.
  constexpr std::string_view kCodes[] = {"1", "32", "33", "1;31"};
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(style)], text);
}

size_t WidthOf(std::string_view text) { return std::ranges::count_if(text, StartsCharacter); }

std::string FormatTime(std::optional<double> micros) {
  return micros ? FormatMicros(*micros) : std::string(kMissing);
}

std::string FormatRatio(std::optional<double> ratio) {
  if (!ratio) return std::string(kMissing);
  return fmt::format("{:.{}f}x", *ratio, *ratio >= 99.95 ? 0 : *ratio >= 9.995 ? 1 : 2);
}

std::string CutNotice(size_t most, size_t total) {
  return most < total ? fmt::format(" ({} of {}; --all for the rest)", most, total) : "";
}

std::string Abbreviated(std::string_view name) {
  constexpr size_t kLongest = 16;
  if (name.size() <= kLongest) return std::string(name);
  return std::string(name.substr(0, CharacterBoundary(name, kLongest - 3))) + "...";
}

std::string Wrapped(std::string_view prefix, std::string_view text) {
  std::string wrapped(prefix);
  size_t column = prefix.size();
  const std::vector<std::string> words = absl::StrSplit(Printable(text), ' ');
  for (const std::string& word : words) {
    if (column > prefix.size()) {
      const bool fits = column + 1 + WidthOf(word) <= kLineWidth;
      wrapped += fits ? " " : "\n" + std::string(prefix.size(), ' ');
      column = fits ? column + 1 : prefix.size();
    }
    wrapped += word;
    column += WidthOf(word);
  }
  return wrapped + "\n";
}

}  // namespace commreplay
