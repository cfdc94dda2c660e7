#include "trace_schema/link/join/assign_ranks.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "trace_schema/model/limits.h"

namespace commreplay {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Whether the number from `start` to `end` is part of something like "1.0.2". One before a
// timestamp, as in "3.1694128201549", is not.
bool InVersion(std::string_view text, size_t start, size_t end) {
  if (start >= 2 && text[start - 1] == '.' && absl::ascii_isdigit(text[start - 2])) return true;
  if (end == text.size() || text[end] != '.') return false;
  const size_t next_length =
      std::min(text.find_first_not_of(kDigits, end + 1), text.size()) - end - 1;
  return next_length == 1 || next_length == 2;
}

// Steps, and the places in a parallel layout that SGLang writes after the tensor-parallel rank.
bool CountsSomethingElse(std::string_view word) {
  for (const std::string_view ending :
       {"step", "iter", "iteration", "cycle", "-dp", "-pp", "-ep"}) {
    if (word.ends_with(ending)) return true;
  }
  return false;
}

// Removes a run of digits, without its leading zeros, or else one character.
std::string_view TakeNamePart(std::string_view& name) {
  while (name.size() > 1 && name[0] == '0' && absl::ascii_isdigit(name[1])) name.remove_prefix(1);
  const std::string_view part =
      name.substr(0, std::max<size_t>(name.find_first_not_of(kDigits), 1));
  name.remove_prefix(part.size());
  return part;
}

// As with a folder for each rank.
bool AreLabelledApart(std::span<const std::string_view> paths) {
  std::set<GlobalRank> ranks;
  return std::ranges::all_of(paths, [&](std::string_view path) {
    const std::optional<GlobalRank> rank = RankInName(path, 0);
    return rank && ranks.insert(*rank).second;
  });
}

// For the text before and after a glued number, the paths that have it, with their numbers.
using GluedNumbers = std::map<std::pair<std::string, std::string>, std::map<size_t, int32_t>>;

GluedNumbers FindGluedNumbers(std::span<const std::string_view> paths) {
  GluedNumbers found;
  for (size_t index = 0; index < paths.size(); ++index) {
    std::string name(paths[index].substr(paths[index].find_last_of("/:") + 1));
    absl::AsciiStrToLower(&name);
    if (RankInName(name, 0)) continue;
    for (size_t start = name.find_first_of(kDigits); start != std::string::npos;) {
      const size_t end = std::min(name.find_first_not_of(kDigits, start), name.size());
      // One that is too large for its type leaves this as it is.
      int32_t number = kMaxRanks;
      std::from_chars(name.data() + start, name.data() + end, number);
      const std::string before = name.substr(0, start);
      if (start > 0 && absl::ascii_isalpha(before.back()) && !InVersion(name, start, end) &&
          !CountsSomethingElse(before)) {
        found[{before, name.substr(end)}][index] = number;
      }
      start = name.find_first_of(kDigits, end);
    }
  }
  return found;
}

}  // namespace

std::optional<GlobalRank> RankInName(std::string_view path, int64_t limit) {
  std::string lower(path);
  absl::AsciiStrToLower(&lower);
  const std::string_view text = lower;
  const size_t name_start = text.find_last_of("/:") + 1;
  std::optional<GlobalRank> labelled;
  bool labelled_in_name = false;
  std::optional<GlobalRank> bare;
  for (size_t start = text.find_first_of(kDigits); start != std::string_view::npos;) {
    const size_t end = std::min(text.find_first_not_of(kDigits, start), text.size());
    int32_t number = 0;
    const bool fits =
        std::from_chars(text.data() + start, text.data() + end, number).ec == std::errc();
    const std::string_view before = text.substr(0, start);
    const std::string_view word = before.substr(0, before.find_last_not_of("-_ .=") + 1);
    const bool is_word = (start == 0 || !absl::ascii_isalpha(text[start - 1])) &&
                         (end == text.size() || !absl::ascii_isalpha(text[end]));
    if (fits && number < kMaxRanks && (word.ends_with("rank") || word.ends_with("worker"))) {
      labelled = GlobalRank(number);
      labelled_in_name = start >= name_start;
    } else if (fits && number < limit && start >= name_start && is_word &&
               !InVersion(text, start, end) && !CountsSomethingElse(word)) {
      bare = GlobalRank(number);
    }
    start = text.find_first_of(kDigits, end);
  }
  // A folder may be named after the worker that holds several ranks.
  return labelled_in_name || !bare ? labelled : bare;
}

std::vector<std::optional<GlobalRank>> RanksGluedToNames(std::span<const std::string_view> paths,
                                                         int64_t limit, bool limit_is_world_size) {
  std::vector<std::optional<GlobalRank>> ranks(paths.size());
  if (AreLabelledApart(paths)) return ranks;
  for (const auto& [around, numbers] : FindGluedNumbers(paths)) {
    std::set<int32_t> distinct;
    for (const auto& [index, number] : numbers) distinct.insert(number);
    const int32_t highest = *distinct.rbegin();
    if (distinct.size() < 2 || highest >= std::min<int64_t>(limit, kMaxRanks)) continue;
    // PyTorch ends a dump's name with the rank.
    const bool ends_name = around.second.empty();
    const bool counts_files = distinct.contains(0) && highest < 2 * std::ssize(distinct);
    if (!limit_is_world_size && !ends_name && !counts_files) continue;
    for (const auto& [index, number] : numbers) ranks[index] = GlobalRank(number);
  }
  return ranks;
}

bool NameComesBefore(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    const std::string_view of_a = TakeNamePart(a);
    const std::string_view of_b = TakeNamePart(b);
    if (of_a == of_b) continue;
    const bool are_numbers = absl::ascii_isdigit(of_a[0]) && absl::ascii_isdigit(of_b[0]);
    return are_numbers && of_a.size() != of_b.size() ? of_a.size() < of_b.size() : of_a < of_b;
  }
  return !b.empty();
}

}  // namespace commreplay
