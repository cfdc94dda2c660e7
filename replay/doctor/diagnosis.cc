#include "replay/doctor/diagnosis.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "fmt/ranges.h"
#include "replay/engine/rank_settings.h"
#include "replay/report/html/analysis_view.h"
#include "replay/report/text/layout.h"
#include "replay/result/document.h"
#include "trace_schema/model/text.h"
#include "trace_schema/model/workload.h"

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

// The other findings of its topic show which rank has which.
void WarnOfDifference(Topic topic, std::string text, Findings& findings) {
  const bool differs =
      std::ranges::count_if(findings, [&](const Finding& finding) {
        return finding.topic == topic && finding.health == Health::kOk && !finding.ranks.empty();
      }) > 1;
  if (differs)
    findings.push_back({topic, Health::kWarning, std::move(text), "make the hosts alike"});
}

std::string FormatFinding(const Finding& finding) {
  std::string margin = fmt::format("{:<9}{:<10}", Name(finding.health), Name(finding.topic));
  std::vector<std::string> lines = absl::StrSplit(finding.text, '\n');
  if (!finding.ranks.empty() && finding.topic != Topic::kLinks)
    lines.front().insert(0, FormatRanks(finding.ranks) + ": ");
  if (!finding.remedy.empty()) lines.push_back("Remedy: " + finding.remedy);
  std::string text;
  for (const std::string& line : lines) {
    const size_t indent = std::min(line.find_first_not_of(' '), line.size());
    text += Wrapped(margin + line.substr(0, indent), line.substr(indent));
    margin.assign(margin.size(), ' ');
  }
  return text;
}

std::string Conclusion(const Diagnosis& diagnosis) {
  const int problems = diagnosis.Count(Health::kProblem);
  const int64_t warnings = diagnosis.Count(Health::kWarning) +
                           std::ranges::count(diagnosis.notes, Severity::kWarning, &Note::severity);
  return fmt::format("{}{}{}.",
                     diagnosis.working.empty()
                         ? ""
                         : fmt::format("{} replays work. ", fmt::join(diagnosis.working, " and ")),
                     problems == 0 ? "No problems" : Counted(problems, "problem"),
                     warnings == 0 ? "" : ", " + Counted(warnings, "warning"));
}

Findings UrgentFirst(Findings findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::pair(-static_cast<int>(finding.health), finding.topic);
  });
  return findings;
}

void MapPairTimes(Codec& json, PairTimes& times) {
  json("library", times.library);
  json("hosts", times.hosts);
  json("rounds", times.rounds);
  json("bytes", times.size);
  json("median_gbps", times.gigabytes_per_second);
  MapFields(json, times.pairs);
}

std::string LowerCase(std::string_view name) { return absl::AsciiStrToLower(std::string(name)); }

void MapLibrary(Codec& json, LoadedLibrary& library) {
  json("path", library.path);
  json("version", library.version);
}

void MapSurvey(Codec& json, Survey& survey) {
  json("rank", survey.rank);
  json("host", survey.network.host);
  json("gpus", survey.gpus);
  json("nccl", survey.nccl, MapLibrary);
  json("interfaces", survey.network.addresses, [](Codec& each, InterfaceAddress& own) {
    each("name", own.interface);
    each("address", own.address);
    each.Derived("subnet", own.Subnet());
  });
}

}  // namespace

std::string PairTimes::Describe() const {
  return fmt::format(
      "{}: {} of ranks on {} hosts each exchanged {}, in {}, at a median of {:.3g} GB/s each way.",
      library, Counted(pairs.compared, "pair"), hosts, FormatBytes(size), Counted(rounds, "round"),
      gigabytes_per_second);
}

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
  constexpr auto kNames =
      std::to_array<std::string_view>({"hosts", "driver", "GPUs", "NCCL", "plugins", "MPI",
                                       "network", "settings", "exchange", "transport", "links"});
  return kNames.at(static_cast<size_t>(topic));
}

std::string_view Name(Health health) {
  return health == Health::kOk ? "ok" : health == Health::kWarning ? "warning" : "problem";
}

std::string FormatDiagnosis(const Diagnosis& diagnosis) {
  std::string urgent;
  std::string rest;
  for (const Finding& finding : UrgentFirst(diagnosis.findings)) {
    (finding.health == Health::kOk ? rest : urgent) += FormatFinding(finding);
  }
  return urgent + (urgent.empty() ? "" : "\n") + WithNotes(rest, diagnosis.notes, Detail::kAll) +
         "\n" + Conclusion(diagnosis) + "\n";
}

std::string DiagnosisDocument(const Diagnosis& diagnosis) {
  const std::vector<GlobalRank> all = FirstRanks(static_cast<int32_t>(diagnosis.surveys.size()));
  std::vector<Survey> heard;
  std::ranges::copy_if(diagnosis.surveys, std::back_inserter(heard), &Survey::was_heard);
  std::vector<std::string> working;
  std::ranges::transform(diagnosis.working, std::back_inserter(working), LowerCase);
  return WriteDocument("doctor", diagnosis.notes, [&](Codec& json) {
    json.Derived("nccl", heard.empty() ? std::nullopt : heard.front().nccl, MapLibrary);
    json("working_backends", working);
    json.Derived("findings", diagnosis.findings, [&](Codec& each, Finding& finding) {
      each.Derived("topic", LowerCase(Name(finding.topic)));
      each.Derived("status", std::string(Name(finding.health)));
      each("message", finding.text);
      each.NullIfEmpty("remedy", finding.remedy);
      each.Derived("ranks", finding.ranks.empty() ? all : finding.ranks);
    });
    json.Derived("pairs", diagnosis.pairs, MapPairTimes);
    json("ranks", heard, MapSurvey);
  });
}

std::string PageOf(const Diagnosis& diagnosis) {
  constexpr size_t kMostFindings = 500;
  constexpr size_t kLongestFinding = 4000;
  Findings findings = UrgentFirst(diagnosis.findings);
  findings.resize(std::min(findings.size(), kMostFindings));
  Json view = {{"conclusion", Conclusion(diagnosis)},
               {"findings", ListOf(findings, [](const Finding& finding) {
                  return Json{{"status", Name(finding.health)},
                              {"topic", Name(finding.topic)},
                              {"ranks", finding.ranks.empty() ? "" : FormatRankList(finding.ranks)},
                              {"text", Clipped(finding.text, kLongestFinding)},
                              {"remedy", finding.remedy}};
                })}};
  if (diagnosis.pairs) {
    view["pairs"] = LikeGroupsView(diagnosis.pairs->pairs, "pair");
    view["pairs"]["description"] = diagnosis.pairs->Describe();
  }
  return MakePage("doctor", Provenance(), diagnosis.notes, std::move(view));
}

}  // namespace commreplay
