#include "replay/backends/settings/requests.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "replay/backends/settings/secrets.h"
#include "trace_schema/io/whole_file.h"

namespace commreplay {
namespace {

constexpr size_t kLongestFile = size_t{1} << 20;
constexpr size_t kMostSlips = 3;

// Insertions, deletions, replacements and swaps of neighbours, whatever the case.
size_t EditDistance(std::string_view a, std::string_view b) {
  const auto same = [&](size_t i, size_t j) {
    return absl::ascii_tolower(a[i - 1]) == absl::ascii_tolower(b[j - 1]);
  };
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  std::vector<size_t> above = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    const std::vector<size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

bool SuggestsSecret(std::string_view name) {
  // Underscores at both ends let "_KEY" match API_KEY and not InfiniBand's PKEY.
  std::string words = "_" + absl::AsciiStrToUpper(std::string(name)) + "_";
  // The shell's working directory, unlike MYSQL_PWD, and words that only look like a sign.
  if (name == "PWD") return false;
  absl::StrReplaceAll({{"_AUTHOR_", "_"}, {"TOKENIZER", ""}}, &words);
  constexpr auto kSigns = std::to_array<std::string_view>(
      {"_KEY", "APIKEY", "TOKEN", "SECRET", "PASSW", "_PASS_", "CREDENTIAL", "AUTH", "COOKIE",
       "JWT", "BEARER", "PASSPHRASE", "_PWD_", "_PW_"});
  return std::ranges::any_of(
      kSigns, [&](std::string_view sign) { return words.find(sign) != std::string::npos; });
}

std::vector<Setting> SettingsAmong(const RequestedVariables& variables,
                                   const std::function<bool(std::string_view)>& wanted) {
  std::vector<Setting> settings;
  for (const auto& [name, value] : variables.values) {
    if (!wanted(name) || SuggestsSecret(name)) continue;
    const bool flagged = std::ranges::count(variables.from_flag, name) > 0;
    settings.push_back({.name = name,
                        .requested = ShownValue(name, value),
                        .source = std::string(flagged ? kFromFlag : kFromEnvironment)});
  }
  return settings;
}

const Setting* FindSetting(std::span<const Setting> settings, std::string_view name) {
  const auto found = std::ranges::find(settings, name, &Setting::name);
  return found == settings.end() ? nullptr : &*found;
}

std::optional<SettingsFile> ReadSettingsFile(const std::string& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return std::nullopt;
  absl::StatusOr<std::string> text = ReadFile(path, kLongestFile);
  if (!text.ok()) return std::nullopt;
  return SettingsFile{path, *std::move(text)};
}

std::optional<std::string> NearestSpelling(std::string_view word,
                                           std::span<const std::string> known) {
  std::optional<std::string> nearest;
  size_t allowed = std::clamp<size_t>(word.size() / 4, 1, kMostSlips);
  for (const std::string& candidate : known) {
    const auto [shorter, longer] = std::minmax({word.size(), candidate.size()});
    if (longer - shorter > allowed) continue;
    const size_t distance = EditDistance(word, candidate);
    if (distance == 0) return candidate;
    if (distance > allowed) continue;
    nearest = candidate;
    allowed = distance - 1;
  }
  return nearest;
}

}  // namespace commreplay
