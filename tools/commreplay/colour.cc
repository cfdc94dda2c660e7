#include "tools/commreplay/colour.h"

#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"

namespace commreplay {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "33";

std::string Styled(std::string_view style, std::string_view text) {
  return fmt::format("\x1b[{}m{}\x1b[0m", style, text);
}

// Outcomes stand in a column of a table: at the margin or after two spaces, and before two.
void ColourOutcomes(std::string& line) {
  constexpr std::pair<std::string_view, std::string_view> kOutcomes[] = {
      {"ok", kGreen},     {"warning", kYellow},      {"problem", kRed},
      {"faster", kGreen}, {"inconclusive", kYellow}, {"slower", kRed}};
  for (const auto& [word, style] : kOutcomes) {
    const size_t at = ("  " + line).find(fmt::format("  {}  ", word));
    if (at != std::string::npos) line.replace(at, word.size(), Styled(style, word));
  }
  absl::StrReplaceAll({{"WRONG DATA", InRed("WRONG DATA")}}, &line);
}

}  // namespace

bool WantsColour(int descriptor) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) == 1 && (no_colour == nullptr || *no_colour == '\0') &&
         terminal != nullptr && std::string_view(terminal) != "dumb";
}

std::string InRed(std::string_view text) { return Styled(kRed, text); }

std::string Coloured(std::string_view report) {
  std::vector<std::string> lines = absl::StrSplit(std::string(report), '\n');
  for (size_t index = 0; index < lines.size(); ++index) {
    std::string& line = lines[index];
    const bool is_heading = index > 0 && index + 1 < lines.size() && lines[index - 1].empty() &&
                            !line.empty() && line.front() != ' ' &&
                            lines[index + 1].starts_with("  ");
    if (is_heading) {
      line = Styled(kBold, line);
    } else {
      ColourOutcomes(line);
    }
  }
  return absl::StrJoin(lines, "\n");
}

}  // namespace commreplay
