#include "replay/launch/launcher/launch_outcome.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "replay/launch/rank_process.h"
#include "replay/os/failure.h"
#include "replay/os/host_resources.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using Outcome = RankReport::Outcome;

constexpr size_t kMostPositions = 12;
constexpr size_t kMostLogLines = 12;

// The earliest, since later troubles tend to follow from the first. Null if there is none.
const RankReport* FirstWith(const RankReports& reports, Outcome outcome) {
  const RankReport* first = nullptr;
  for (const auto& [rank, report] : reports) {
    if (!report || report->outcome != outcome) continue;
    if (first == nullptr || report->written_at < first->written_at) first = &*report;
  }
  return first;
}

// With no `outcome`, those that left no word.
std::vector<GlobalRank> RanksWith(const RankReports& reports, std::optional<Outcome> outcome) {
  std::vector<GlobalRank> ranks;
  for (const auto& [rank, report] : reports) {
    if (report ? report->outcome == outcome : !outcome) ranks.push_back(rank);
  }
  return ranks;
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

// What a rank printed because it could leave no report.
std::optional<std::string> FindOwnError(const std::string& log) {
  constexpr std::string_view kLabel = "commreplay: error: ";
  const size_t at = log.find(kLabel);
  if (at == std::string::npos) return std::nullopt;
  const size_t start = at + kLabel.size();
  return log.substr(start, log.find('\n', start) - start);
}

// The launcher resumes a suspended rank before it ends it, and that rank then finds its peers gone.
// What counts is that it did not answer in time.
RankReports WithoutLateErrors(RankReports reports) {
  const RankReport* stuck = FirstWith(reports, Outcome::kStuck);
  if (stuck == nullptr) return reports;
  for (auto& [rank, report] : reports) {
    if (report && report->outcome == Outcome::kFailed && report->written_at > stuck->written_at) {
      report.reset();
    }
  }
  return reports;
}

// OK unless some rank has an error.
absl::Status ReportedError(const RankReports& reports, const std::string& network_advice) {
  if (const RankReport* report = FirstWith(reports, Outcome::kBadInput)) {
    return InputError("{}", report->text);
  }
  const RankReport* report = FirstWith(reports, Outcome::kFailed);
  if (report == nullptr) return absl::OkStatus();
  return RunError("{}{}", report->text, IsMpiFailure(report->text) ? network_advice : "");
}

absl::Status Stuck(const RankReports& reports, Nanos timeout, const std::string& network_advice) {
  return RunError("the run is stuck, with no progress for {:g} s (--timeout):{}{}",
                  std::chrono::duration<double>(timeout).count(), ListPositions(reports),
                  network_advice);
}

std::string WereLost(const std::vector<GlobalRank>& ranks) {
  return fmt::format("{} {} lost", FormatRanks(ranks), ranks.size() == 1 ? "was" : "were");
}

absl::Status ExplainLoss(const LaunchRemains& remains) {
  const std::string& advice = remains.network_advice;
  const std::vector<GlobalRank> silent = RanksWith(remains.reports, std::nullopt);
  if (silent.size() == remains.reports.size()) {
    return RunError("no rank reported back, and {}{}{}", remains.launcher_end,
                    QuoteLog(remains.launcher_log), advice);
  }
  if (silent.empty())
    return RunError("the ranks were ended by SIGTERM, and {}", remains.launcher_end);
  return RunError("{}, and {}{}", WereLost(silent), remains.launcher_end,
                  advice.empty() ? "" : QuoteLog(remains.launcher_log) + advice);
}

}  // namespace

bool AnyReports(const RankReports& reports, Outcome outcome) {
  return FirstWith(reports, outcome) != nullptr;
}

std::string ListPositions(const RankReports& reports) {
  std::vector<std::pair<std::string, std::vector<GlobalRank>>> positions;
  for (const auto& [rank, report] : reports) {
    std::string text = "does not answer; it may be suspended, or its host down";
    if (report) text = report->outcome == Outcome::kFinished ? "has finished" : report->text;
    auto found = std::ranges::find(positions, text, [](const auto& entry) { return entry.first; });
    if (found == positions.end()) found = positions.insert(found, {text, {}});
    found->second.push_back(rank);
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

absl::Status LaunchOutcome(const LaunchRemains& remains, Nanos timeout) {
  const RankReports reports = WithoutLateErrors(remains.reports);
  if (RanksWith(reports, Outcome::kFinished).size() == reports.size()) return absl::OkStatus();
  const std::optional<std::string> killed = FindKilledRank(remains.launcher_log);
  const absl::Status error = ReportedError(reports, killed ? "" : remains.network_advice);
  // Over a network, a rank's death shows first as an error on its peers.
  if (killed && absl::IsInternal(error)) return RunError("{}; {}", *killed, Message(error));
  CR_RETURN_IF_ERROR(error);
  if (const auto own = FindOwnError(remains.launcher_log)) return RunError("{}", *own);
  if (AnyReports(reports, Outcome::kStuck)) return Stuck(reports, timeout, remains.network_advice);
  return killed ? RunError("{}", *killed) : ExplainLoss(remains);
}

absl::Status HostOutcome(const RankReports& heard, Nanos timeout,
                         const std::string& network_advice) {
  const RankReports reports = WithoutLateErrors(heard);
  if (const auto lost = RanksWith(reports, Outcome::kLost); !lost.empty()) {
    return RunError("{} on {}: killed, perhaps for want of memory, or crashed", WereLost(lost),
                    HostName());
  }
  CR_RETURN_IF_ERROR(ReportedError(reports, network_advice));
  if (AnyReports(reports, Outcome::kStuck)) return Stuck(reports, timeout, network_advice);
  int signal = 0;
  for (const auto& [rank, report] : reports) {
    if (report && signal == 0) signal = report->signal;
  }
  if (signal == SIGINT || signal == SIGHUP) return Interrupted(signal);
  return RunError("{}, from a scheduler, or from the launcher after Ctrl-C or the loss of a rank",
                  Message(Interrupted(SIGTERM)));
}

}  // namespace commreplay
