#include <algorithm>

#include "absl/strings/ascii.h"
#include "replay/doctor/diagnosis.h"
#include "replay/report/json_parts.h"
#include "trace_schema/model/workload.h"

namespace commreplay {
namespace {

Json LibraryJson(const std::optional<LoadedLibrary>& library) {
  return library ? Json{{"path", library->path}, {"version", library->version}} : Json();
}

Json RankJson(const Survey& survey) {
  return {{"rank", survey.rank.value()},
          {"host", survey.network.host},
          {"gpus", survey.gpus},
          {"nccl", LibraryJson(survey.nccl)},
          {"interfaces", ListOf(survey.network.addresses, [](const InterfaceAddress& own) {
             return Json{
                 {"name", own.interface}, {"address", own.address}, {"subnet", own.Subnet()}};
           })}};
}

}  // namespace

std::string DiagnosisDocument(const Diagnosis& diagnosis) {
  const auto lower = [](std::string_view name) { return absl::AsciiStrToLower(std::string(name)); };
  const auto first = std::ranges::find_if(diagnosis.surveys, &Survey::was_heard);
  const std::vector<GlobalRank> all = FirstRanks(static_cast<int32_t>(diagnosis.surveys.size()));
  Json document = NewDocument("doctor", diagnosis.notes);
  document["nccl"] = first != diagnosis.surveys.end() ? LibraryJson(first->nccl) : Json();
  document["working_backends"] = ListOf(diagnosis.working, lower);
  document["findings"] = ListOf(diagnosis.findings, [&](const Finding& finding) {
    return Json{{"topic", lower(Name(finding.topic))},
                {"status", Name(finding.health)},
                {"message", finding.text},
                {"remedy", TextOrNull(finding.remedy)},
                {"ranks", ToJson(finding.ranks.empty() ? all : finding.ranks)}};
  });
  document["ranks"] = Json::array();
  for (const Survey& survey : diagnosis.surveys) {
    if (survey.was_heard()) document["ranks"].push_back(RankJson(survey));
  }
  return Serialise(document);
}

}  // namespace commreplay
