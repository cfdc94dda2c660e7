#include "replay/experiment/launch_outcome.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "replay/experiment/network_advice.h"
#include "replay/experiment/rank_process.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using Outcome = RankReport::Outcome;

constexpr size_t kMostPositions = 12;
constexpr size_t kMostLogLines = 12;

// The rank that reported `outcome` first, since later troubles tend to follow from the first.
std::optional<size_t> FirstWith(const LaunchRemains& remains, Outcome outcome) {
  std::optional<size_t> first;
  for (size_t rank = 0; rank < remains.reports.size(); ++rank) {
    const std::optional<RankReport>& report = remains.reports[rank];
    if (!report || report->outcome != outcome) continue;
    if (!first || report->written_at < remains.reports[*first]->written_at) first = rank;
  }
  return first;
}

// One line for each position, with the ranks that are there.
std::string ListPositions(const LaunchRemains& remains) {
  std::vector<std::pair<std::string, std::vector<GlobalRank>>> positions;
  for (int32_t rank = 0; rank < remains.reports.size(); ++rank) {
    const std::optional<RankReport>& report = remains.reports[rank];
    std::string text = "does not answer; it may be suspended, or its host down";
    if (report) text = report->outcome == Outcome::kFinished ? "has finished" : report->text;
    auto found = std::ranges::find(positions, text, [](const auto& entry) { return entry.first; });
    if (found == positions.end()) found = positions.insert(found, {text, {}});
    found->second.emplace_back(rank);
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

// From mpirun's "... noticed that process rank 1 with PID 0 on node a exited on signal 9 (Killed)".
std::optional<std::string> FindKilledRank(const std::string& log) {
  const size_t at = log.find("noticed that process rank ");
  int rank = 0;
  int signal = 0;
  if (at == std::string::npos ||
      std::sscanf(&log[at],
                  "noticed that process rank %d with PID %*d on node %*s exited on signal %d",
                  &rank, &signal) != 2) {
    return std::nullopt;
  }
  return fmt::format("rank {} was lost: it was killed by signal {} ({}){}", rank, signal,
                     strsignal(signal), signal == SIGKILL ? ", perhaps for want of memory" : "");
}

absl::Status ExplainLoss(const LaunchRemains& remains) {
  if (const auto killed = FindKilledRank(remains.launcher_log)) return RunError("{}", *killed);
  const std::string advice = AdviseOnNetwork(remains.networks);
  std::vector<GlobalRank> silent;
  for (int32_t rank = 0; rank < remains.reports.size(); ++rank) {
    if (!remains.reports[rank]) silent.emplace_back(rank);
  }
  if (silent.size() == remains.reports.size()) {
    return RunError("no rank reported back, and {}{}{}", remains.launcher_end,
                    QuoteLog(remains.launcher_log), advice);
  }
  if (silent.empty())
    return RunError("the ranks were ended by SIGTERM, and {}", remains.launcher_end);
  return RunError("{} {} lost, and {}{}", FormatRanks(silent), silent.size() == 1 ? "was" : "were",
                  remains.launcher_end,
                  advice.empty() ? "" : QuoteLog(remains.launcher_log) + advice);
}

}  // namespace

// Without its rules and blank lines, or only our own first line if it has one.
std::string QuoteLog(const std::string& log) {
  std::vector<std::string> lines;
  for (const absl::string_view untrimmed : absl::StrSplit(log, '\n')) {
    const std::string line(absl::StripAsciiWhitespace(untrimmed));
    if (line.starts_with("commreplay: ")) return "\n  " + Printable(line);
    if (line.find_first_not_of('-') != std::string::npos) lines.push_back(Printable(line));
  }
  lines.resize(std::min(lines.size(), kMostLogLines));
  std::string quoted;
  for (const std::string& line : lines) quoted += "\n  " + line;
  return quoted;
}

absl::StatusOr<std::vector<RankTimings>> LaunchOutcome(LaunchRemains remains, Nanos timeout) {
  if (const auto rank = FirstWith(remains, Outcome::kBadInput)) {
    return InputError("{}", remains.reports[*rank]->text);
  }
  if (const auto rank = FirstWith(remains, Outcome::kFailed)) {
    // Over a network, a rank's death shows first as an error on its peers.
    const std::optional<std::string> killed = FindKilledRank(remains.launcher_log);
    const std::string& text = remains.reports[*rank]->text;
    if (killed) return RunError("{}; {}", *killed, text);
    return RunError("{}{}", text, IsMpiFailure(text) ? AdviseOnNetwork(remains.networks) : "");
  }
  if (FirstWith(remains, Outcome::kStuck)) {
    return RunError("the run is stuck, with {}:{}{}", DescribeTimeout(timeout),
                    ListPositions(remains), AdviseOnNetwork(remains.networks));
  }
  const auto finished = [](const auto& report) {
    return report && report->outcome == Outcome::kFinished;
  };
  if (!std::ranges::all_of(remains.reports, finished)) return ExplainLoss(remains);
  std::vector<RankTimings> timings;
  for (auto& report : remains.reports) timings.push_back(std::move(report->timings));
  return timings;
}

}  // namespace commreplay
