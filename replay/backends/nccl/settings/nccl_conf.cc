#include "replay/backends/nccl/settings/nccl_conf.h"

#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "replay/backends/nccl/settings/nccl_variables.h"
#include "replay/backends/settings/secrets.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// NCCL cuts names and values to this.
constexpr size_t kLongestText = 1023;

struct IntendedName {
  std::string name;
  // What NCCL takes for a part of the name, if anything.
  std::optional<std::string_view> clutter;
};

IntendedName Unclutter(absl::string_view text) {
  IntendedName intended;
  if (absl::ConsumePrefix(&text, "\xEF\xBB\xBF")) intended.clutter = "the byte order mark";
  absl::string_view bare = absl::StripAsciiWhitespace(text);
  if (bare != text) intended.clutter = "the spaces around the name";
  if (absl::ConsumePrefix(&bare, "export ")) intended.clutter = "the word \"export\"";
  intended.name = std::string(absl::StripAsciiWhitespace(bare));
  return intended;
}

SettingFinding FindingAboutFile(const SettingsFile& file, std::string_view problem,
                                std::string remedy) {
  return {.message = Printable(fmt::format("{} {}", file.path, problem)),
          .remedy = std::move(remedy)};
}

// Why NCCL cannot see lines in the file at all.
std::optional<std::string_view> WrongEncoding(const std::string& text) {
  if (text.find('\0') != std::string::npos) return "is in UTF-16, or is not text";
  const size_t carriage_return = text.find('\r');
  if (text.find('\n') == std::string::npos && carriage_return != std::string::npos &&
      carriage_return + 1 < text.size()) {
    return "ends its lines with carriage returns alone";
  }
  return std::nullopt;
}

}  // namespace

NcclConf ParseNcclConf(const SettingsFile& file, NcclRelease release) {
  NcclConf conf;
  std::vector<SettingFinding>& findings = conf.lost.findings;
  if (const auto fault = WrongEncoding(file.text)) {
    findings.push_back(FindingAboutFile(file, fmt::format("{}, which NCCL cannot follow", *fault),
                                        "save it as UTF-8 with Unix line ends"));
    // Its first value would be all the other lines, secrets included.
    if (file.text.find('\0') == std::string::npos) return conf;
  }
  std::set<std::string> seen;
  int number = 0;
  for (absl::string_view line : absl::StrSplit(file.text, '\n')) {
    ++number;
    line = line.substr(0, line.find('\0'));
    if (release >= kPortableConf) absl::ConsumeSuffix(&line, "\r");
    const size_t equals = line.find('=');
    const IntendedName intended = Unclutter(line.substr(0, std::min(equals, kLongestText)));
    if (!LooksLikeNcclVariable(intended.name) || SuggestsSecret(intended.name)) continue;
    if (equals == absl::string_view::npos) {
      findings.push_back(FindingAboutFile(
          file, fmt::format("has no \"=\" on line {}, so NCCL skips that line", number),
          "write NAME=VALUE"));
      continue;
    }
    Setting setting = {
        .name = intended.name,
        .requested = ShownValue(intended.name, std::string(line.substr(equals + 1, kLongestText))),
        .source = file.path};
    if (intended.clutter) {
      findings.push_back(
          FindingAbout(setting, NoteCode::kSettingIneffective,
                       fmt::format("has no effect: NCCL takes {} on line {} for a part of the name",
                                   *intended.clutter, number),
                       "write NAME=VALUE and nothing else, in UTF-8 without a byte order mark"));
      conf.lost.settings.push_back(std::move(setting));
      continue;
    }
    if (!seen.insert(setting.name).second) {
      findings.push_back(FindingAbout(
          setting, NoteCode::kSettingIneffective,
          fmt::format("on line {} has no effect: NCCL keeps the first value in a file", number),
          "remove one of the lines"));
    }
    conf.settings.push_back(std::move(setting));
  }
  return conf;
}

}  // namespace commreplay
