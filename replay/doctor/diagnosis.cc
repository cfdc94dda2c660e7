#include "replay/doctor/diagnosis.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "fmt/ranges.h"
#include "replay/engine/rank_differences.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kMostHostNames = 4;

Finding DescribeHosts(const std::vector<Survey>& surveys) {
  std::set<std::string> hosts;
  for (const Survey& survey : surveys) {
    if (survey.was_heard()) hosts.insert(survey.network.host);
  }
  const auto named =
      std::next(hosts.begin(), std::ssize(hosts) > kMostHostNames ? kMostHostNames : hosts.size());
  return {
      Topic::kHosts, Health::kOk,
      fmt::format(
          "{}{}", fmt::join(hosts.begin(), named, ", "),
          named == hosts.end() ? "" : fmt::format(" and {} more", hosts.size() - kMostHostNames))};
}

Findings MergeAlike(const std::vector<Survey>& surveys) {
  const Findings unheard = {{Topic::kHosts, Health::kProblem, "not heard from",
                             "run commreplay doctor on their hosts alone"}};
  Findings merged;
  std::map<std::tuple<Topic, Health, std::string>, size_t> index_of;
  for (int32_t rank = 0; rank < std::ssize(surveys); ++rank) {
    for (const Finding& finding : surveys[rank].was_heard() ? surveys[rank].findings : unheard) {
      const auto [entry, is_new] =
          index_of.try_emplace({finding.topic, finding.health, finding.text}, merged.size());
      if (is_new) merged.push_back(finding);
      std::vector<GlobalRank>& ranks = merged[entry->second].ranks;
      if (ranks.empty() || ranks.back() != GlobalRank(rank)) ranks.emplace_back(rank);
    }
  }
  for (Finding& finding : merged) {
    if (finding.ranks.size() == surveys.size()) finding.ranks.clear();
  }
  return merged;
}

// The lines above it show which rank has which.
void WarnOfDifference(Topic topic, std::string text, Findings& findings) {
  const bool differs =
      std::ranges::count_if(findings, [&](const Finding& finding) {
        return finding.topic == topic && finding.health == Health::kOk && !finding.ranks.empty();
      }) > 1;
  if (differs)
    findings.push_back({topic, Health::kWarning, std::move(text), "make the hosts alike"});
}

}  // namespace

int Diagnosis::Count(Health health) const {
  return static_cast<int>(std::ranges::count(findings, health, &Finding::health));
}

bool Diagnosis::ExchangeFailed() const {
  return std::ranges::any_of(findings, [](const Finding& finding) {
    return finding.topic == Topic::kExchange && finding.health == Health::kProblem;
  });
}

Diagnosis Diagnose(std::vector<Survey> by_rank) {
  Findings findings = MergeAlike(by_rank);
  if (std::ranges::any_of(by_rank, &Survey::was_heard)) {
    findings.insert(findings.begin(), DescribeHosts(by_rank));
  }
  WarnOfDifference(Topic::kDriver, "the ranks have different drivers", findings);
  WarnOfDifference(Topic::kNccl, "the ranks load different libraries", findings);
  WarnOfDifference(Topic::kPlugins, "the ranks load different plugins", findings);
  WarnOfDifference(Topic::kMpi, "the ranks load different libraries", findings);
  if (std::ranges::all_of(by_rank, &Survey::was_heard)) {
    std::vector<SharedSettings> settings;
    for (const Survey& survey : by_rank) {
      settings.push_back(SelectSharedSettings(survey.network.host, survey.settings));
    }
    std::ranges::transform(FindRankDifferences(settings), std::back_inserter(findings), ToFinding);
  }
  return {.surveys = std::move(by_rank), .findings = std::move(findings)};
}

std::string_view Name(Topic topic) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"hosts", "driver", "GPUs", "NCCL", "plugins", "MPI", "network", "settings", "exchange"});
  return kNames.at(static_cast<size_t>(topic));
}

std::string_view Name(Health health) {
  return health == Health::kOk ? "ok" : health == Health::kWarning ? "warning" : "problem";
}

}  // namespace commreplay
