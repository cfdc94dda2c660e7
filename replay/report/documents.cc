#include "replay/report/documents.h"

#include "replay/analysis/comparison/stored_files.h"
#include "replay/report/command_line.h"
#include "replay/report/json_parts.h"

namespace commreplay {
namespace {

Json ToJson(const RankInspection& rank) {
  Json ops = Json::object();
  for (const auto& [kind, totals] : rank.ops) {
    ops[std::string(Name(kind))] = {{"count", totals.count},
                                    {"in_elements", totals.input.value()},
                                    {"in_bytes", totals.input_bytes.value()}};
  }
  return {{"rank", rank.rank.value()}, {"file", rank.source}, {"ops", std::move(ops)}};
}

void AddFindings(const Inspection& inspection, Json& document) {
  Json& sizes = document["sizes"] = Json::array();
  for (const SizeBand& band : inspection.sizes) {
    sizes.push_back({{"kind", Name(band.kind)},
                     {"smallest_bytes", band.smallest.value()},
                     {"largest_bytes", band.largest.value()},
                     {"count", band.count},
                     {"bytes", band.bytes.value()}});
  }
  document["late_ranks"] = commreplay::ToJson(inspection.late_ranks);
  document["uneven_all_to_all_calls"] = inspection.uneven_all_to_all.value_or(Imbalance()).calls;
  document["misaligned_calls"] = inspection.misaligned.value_or(Misalignment()).calls;
  document["problem"] = OrNull(inspection.problem);
}

}  // namespace

std::string ProgramVersion() { return COMMREPLAY_VERSION; }

Json NewDocument(std::string_view name, const Notes& notes) {
  Json document = {{"format_version", kDocumentFormatVersion},
                   {"document", name},
                   {"commreplay_version", ProgramVersion()}};
  if (StoresResult(name)) document["command"] = OwnCommandLine();
  document["notes"] = ToJson(notes);
  return document;
}

Json ToJson(const std::vector<GlobalRank>& ranks) {
  Json list = Json::array();
  for (const GlobalRank rank : ranks) list.push_back(rank.value());
  return list;
}

Json ToJson(const Group& group) {
  return {{"name", group.name},
          {"description", group.description},
          {"fabric", group.fabric == Fabric::kDevice ? "device" : "host"},
          {"ranks", ToJson(group.members)}};
}

Json ToJson(const std::optional<Totals>& totals) {
  if (!totals) return nullptr;
  return {{"transfer_us", OrNull(totals->transfer_us)}, {"step_us", OrNull(totals->step_us)}};
}

Json ToJson(const RecordedSetup& setup) {
  return {{"hosts", setup.hosts},
          {"devices", setup.devices},
          {"library_versions", setup.library_versions}};
}

Json ToJson(const std::vector<LateRank>& ranks) {
  return ListOf(ranks, [](const LateRank& late) {
    return Json{{"rank", late.rank.value()},
                {"times_last", late.times_last},
                {"wait_caused_us", late.wait_caused_us}};
  });
}

std::string InspectionDocument(const Inspection& inspection) {
  Json document = NewDocument("inspect", inspection.notes);
  document["world_size"] = inspection.world_size;
  document["absent_ranks"] = ToJson(inspection.absent_ranks);
  document["steps"] = inspection.steps;
  document["recorded"] = ToJson(inspection.recorded);
  document["recorded_on"] = ToJson(inspection.recorded_on);
  document["groups"] = Json::array();
  for (const GroupInspection& group : inspection.groups) {
    Json entry = ToJson(group.group);
    entry["calls"] = group.calls;
    entry["bytes"] = group.bytes.value();
    entry["likely_role"] = group.likely_role.empty() ? Json() : Json(group.likely_role);
    document["groups"].push_back(std::move(entry));
  }
  document["ranks"] = Json::array();
  for (const RankInspection& rank : inspection.ranks) document["ranks"].push_back(ToJson(rank));
  AddFindings(inspection, document);
  return Serialise(document);
}

std::string CheckDocument(const CheckedJob& job, const MemoryNeed& need) {
  Json document = NewDocument("check", job.workload.notes);
  document["world_size"] = job.workload.world_size;
  document["matched_ops"] = job.matching.matches.size();
  document["memory_bytes"] = need.size.value();
  document["neediest_rank"] = need.rank.value();
  return Serialise(document);
}

std::string WrittenFilesDocument(std::string_view command, const Notes& notes,
                                 const std::string& path, Bytes size) {
  Json document = NewDocument(command, notes);
  document["path"] = path;
  document["bytes"] = size.value();
  return Serialise(document);
}

std::string ErrorDocument(const std::string& message) {
  Json document = NewDocument("error", {});
  document["error"] = message;
  return Serialise(document);
}

}  // namespace commreplay
