#include "replay/launch/supervisor.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "replay/launch/network/host_network.h"
#include "replay/os/failure.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kMostPositions = 12;
constexpr size_t kMostQuotedLines = 12;
// Launchers, like shells, add this to the signal that killed a process.
constexpr int kSignalStatusBase = 128;

// By rank.
using Reports = std::vector<RankReport>;

bool IsTimeout(const absl::Status& error) { return CodeOf(error) == ErrorCode::kTimeout; }

// As opposed to what other ranks, or the launcher, did to this one.
bool IsOwnError(const absl::Status& error) {
  return !IsTimeout(error) && CodeOf(error) != ErrorCode::kInterrupted;
}

// The earliest, since later troubles tend to follow from the first. Null if there is none.
const RankReport* FirstFailure(const Reports& reports, bool (*counts)(const absl::Status&)) {
  const RankReport* first = nullptr;
  for (const RankReport& report : reports) {
    if (!report.outcome || report.outcome->ok() || !counts(*report.outcome)) continue;
    if (first == nullptr || report.written_at < first->written_at) first = &report;
  }
  return first;
}

// This and QuoteLauncher are indented, with a line feed before each line.
std::string ListPositions(const Reports& reports) {
  std::vector<std::pair<std::string, std::vector<GlobalRank>>> positions;
  for (const RankReport& report : reports) {
    std::string text = report.outcome && report.outcome->ok() ? "has finished" : report.position;
    if (text.empty()) text = "does not answer; it may be suspended, or its host down";
    auto found = std::ranges::find(positions, text, [](const auto& entry) { return entry.first; });
    if (found == positions.end()) found = positions.insert(found, {text, {}});
    found->second.push_back(report.rank);
  }
  // The odd ones out are the likely cause.
  std::ranges::sort(positions, {}, [](const auto& entry) {
    return std::pair(entry.second.size(), entry.second.front());
  });
  std::string lines;
  for (size_t i = 0; i < std::min(positions.size(), kMostPositions); ++i) {
    const auto& [text, ranks] = positions[i];
    lines +=
        fmt::format("\n  {}{} {}", ranks.size() > 1 ? "each of " : "", FormatRanks(ranks), text);
  }
  if (positions.size() > kMostPositions) {
    lines += fmt::format("\n  and {} more", positions.size() - kMostPositions);
  }
  return lines;
}

// The start of what it printed, without rules and blank lines.
std::string QuoteLauncher(const WorkersEnd& end) {
  std::string quoted;
  size_t count = 0;
  for (const absl::string_view untrimmed : absl::StrSplit(end.launcher.errors, '\n')) {
    const std::string line(absl::StripAsciiWhitespace(untrimmed));
    if (line.find_first_not_of({'-', '\0'}) == std::string::npos) continue;
    if (count++ < kMostQuotedLines) quoted += "\n  " + Printable(line);
  }
  return quoted;
}

// For ranks that did not get as far as a report.
std::string SharedPathsAdvice(const WorkersEnd& end) {
  if (!end.needed_folder) return "";
  return "\n  if they did not start, check that every host sees the program and the output folder "
         "at the same paths";
}

// 0 unless the launcher's status says that a signal killed a rank.
int KillingSignal(const WorkersEnd& end) {
  const int signal = end.launcher.exit_status.value_or(0) - kSignalStatusBase;
  return signal > 0 && signal < NSIG && !end.hung ? signal : 0;
}

absl::Status RanksLost(const std::vector<GlobalRank>& lost, const WorkersEnd& end) {
  std::string cause = ", and " + end.launcher.description;
  if (const int signal = KillingSignal(end)) {
    cause = fmt::format(": {} killed by signal {} ({}){}", lost.size() == 1 ? "it was" : "one was",
                        signal, strsignal(signal),
                        signal == SIGKILL ? ", perhaps for want of memory" : "");
  }
  return WithCode(
      end.hung ? ErrorCode::kTimeout : ErrorCode::kRankLost,
      RunError("{} {} lost{}", FormatRanks(lost), lost.size() == 1 ? "was" : "were", cause));
}

}  // namespace

absl::Status LaunchOutcome(const WorkersEnd& end, int32_t world_size, bool network_works) {
  Reports reports;
  std::vector<HostNetwork> networks;
  std::vector<GlobalRank> lost;
  for (GlobalRank rank(0); rank.value() < world_size; rank += GlobalRank(1)) {
    const auto found = end.reports.find(rank);
    reports.push_back(found != end.reports.end() ? found->second : RankReport{rank});
    networks.push_back(reports.back().info.network);
    if (!reports.back().outcome) lost.push_back(rank);
  }
  const auto finished = [](const RankReport& report) {
    return report.outcome && report.outcome->ok();
  };
  if (std::ranges::all_of(reports, finished)) return absl::OkStatus();
  CR_RETURN_IF_ERROR(end.cut_short);
  if (end.reports.empty()) return NoRankReported(end);
  if (const RankReport* refusal = FirstFailure(reports, IsInputError)) return *refusal->outcome;

  const bool killed = !lost.empty() && KillingSignal(end) != 0;
  const std::string advice = network_works || killed ? "" : AdviseOnNetwork(networks);
  const RankReport* failed = FirstFailure(reports, IsOwnError);
  const RankReport* stuck = FirstFailure(reports, IsTimeout);
  // The launcher resumes a suspended rank before it ends it, and that rank then finds its peers
  // gone. What counts is that it did not answer in time.
  if (failed != nullptr && (stuck == nullptr || failed->written_at <= stuck->written_at)) {
    const absl::Status& error = *failed->outcome;
    // Over a network, a rank's death shows first as an error on its peers.
    if (killed) return Followed(RanksLost(lost, end), "; " + Message(error));
    return Followed(error, CodeOf(error) == ErrorCode::kMpiFailed ? advice : "");
  }
  if (stuck != nullptr) return Followed(*stuck->outcome, ":" + ListPositions(reports) + advice);
  if (lost.empty()) {
    return WithCode(ErrorCode::kInterrupted,
                    RunError("the ranks were ended by a signal, and {}", end.launcher.description));
  }
  const bool explained = killed && lost.size() == 1;
  if (explained) return RanksLost(lost, end);
  const bool all_started = std::ssize(end.reports) == world_size;
  return Followed(RanksLost(lost, end),
                  QuoteLauncher(end) + (all_started ? "" : SharedPathsAdvice(end)) + advice);
}

absl::Status NoRankReported(const WorkersEnd& end) {
  return WithCode(end.hung ? ErrorCode::kTimeout : ErrorCode::kRankLost,
                  RunError("no rank reported back, and {}{}{}", end.launcher.description,
                           QuoteLauncher(end), SharedPathsAdvice(end)));
}

}  // namespace commreplay
