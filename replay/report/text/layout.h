#ifndef COMMREPLAY_REPLAY_REPORT_TEXT_LAYOUT_H_
#define COMMREPLAY_REPLAY_REPORT_TEXT_LAYOUT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "trace_schema/model/note.h"

namespace commreplay {

// What all reports in the terminal share.

enum class Detail : uint8_t {
  kSummary,  // About one screen, with the worst deviations first.
  kAll,
};

// How many items a list may show.
inline size_t MostShown(Detail detail, size_t in_summary) {
  return detail == Detail::kAll ? SIZE_MAX : in_summary;
}

// The whole of a report: every warning, then `body`, then the other notes, most important first.
// A summary cuts only those.
std::string WithNotes(std::string_view body, const Notes& notes, Detail detail);

// A blank line, a heading, and `body`. Nothing if that is empty.
std::string Section(std::string_view title, std::string_view body);

enum class Style : uint8_t { kHeading, kGood, kWarning, kBad };

// Reports are plain unless a program turns this on, before it formats any.
void UseColour(bool wanted);
// In colour if that is on. Apply it after Wrapped, which would make the escapes printable.
std::string Styled(Style style, std::string_view text);
// In colour, always.
std::string Painted(Style style, std::string_view text);

// In characters.
size_t WidthOf(std::string_view text);

// Stands for a figure that was not measured.
inline constexpr std::string_view kMissing = "-";

std::string FormatTime(std::optional<double> micros);
// "1.25x".
std::string FormatRatio(std::optional<double> ratio);
// For the heading of a table that has room for `most` of `total` rows; empty if all fit.
std::string CutNotice(size_t most, size_t total);
// Keeps the start of a long name, such as a hash.
std::string Abbreviated(std::string_view name);

// `text` made printable and broken at spaces, with `prefix` before the first line and as many
// spaces before the others.
std::string Wrapped(std::string_view prefix, std::string_view text);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TEXT_LAYOUT_H_
