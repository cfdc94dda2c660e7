#include "replay/simulate/cost_files.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <initializer_list>
#include <set>

#include "replay/backends/registry/registry.h"
#include "replay/result/nccl_tests/run.h"
#include "replay/result/run_result.h"
#include "trace_schema/io/json/view.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr size_t kMostClusterBytes = size_t{1} << 20;

absl::StatusOr<double> Number(JsonView object, std::string_view key, double least, double most) {
  const std::optional<double> value = object.Find(key).AsDouble();
  if (value && *value >= least && *value <= most) return *value;
  return InputError("\"{}\" must be a number from {} to {}; see docs/predict.md", key, least, most);
}

absl::StatusOr<int32_t> Count(JsonView object, std::string_view key) {
  const std::optional<int64_t> value = object.Find(key).AsInt();
  if (value && *value >= 1 && *value <= kMaxRanks) return static_cast<int32_t>(*value);
  return InputError("\"{}\" must be a whole number from 1 to {}; see docs/predict.md", key,
                    kMaxRanks);
}

absl::Status CheckKeys(JsonView object, std::initializer_list<std::string_view> known) {
  absl::Status status;
  object.ForEachField([&](std::string_view key, JsonView) {
    if (std::ranges::find(known, key) != known.end()) return;
    status.Update(
        InputError("\"{}\" is no key of a cluster description; see docs/predict.md", key));
  });
  return status;
}

absl::StatusOr<Cluster::Link> DecodeLink(JsonView cluster, std::string_view key) {
  const JsonView link = cluster.Find(key);
  if (!link.is_object()) return InputError("\"{}\" is missing; see docs/predict.md", key);
  CR_RETURN_IF_ERROR(CheckKeys(link, {"latency_us", "gigabytes_per_second"}));
  CR_ASSIGN_OR_RETURN(const double latency, Number(link, "latency_us", 0, 1e7));
  CR_ASSIGN_OR_RETURN(const double bandwidth, Number(link, "gigabytes_per_second", 1e-6, 1e9));
  return Cluster::Link{latency, bandwidth};
}

absl::StatusOr<Cluster> DecodeCluster(JsonView root) {
  CR_RETURN_IF_ERROR(
      CheckKeys(root, {"machine", "nodes", "gpus_per_node", "within_node", "between_nodes"}));
  Cluster cluster;
  if (root.Find("machine").exists()) {
    const Machine* const machine = MachineNamed(root.Find("machine").AsString().value_or(""));
    if (machine == nullptr) return InputError("\"machine\" must be one of {}", MachineNames());
    if (root.Find("within_node").exists()) {
      return InputError("\"machine\" and \"within_node\" both describe a node; leave one out");
    }
    cluster = ClusterOf(*machine);
  }
  // A machine brings a value for every key.
  const auto needs = [&](std::string_view key) {
    return cluster.machine == nullptr || root.Find(key).exists();
  };
  if (needs("nodes")) {
    CR_ASSIGN_OR_RETURN(cluster.nodes, Count(root, "nodes"));
  }
  if (needs("gpus_per_node")) {
    CR_ASSIGN_OR_RETURN(cluster.gpus_per_node, Count(root, "gpus_per_node"));
  }
  if (cluster.gpus_per_node > 1 && needs("within_node")) {
    CR_ASSIGN_OR_RETURN(cluster.within_node, DecodeLink(root, "within_node"));
  }
  if (cluster.nodes > 1 && needs("between_nodes")) {
    CR_ASSIGN_OR_RETURN(cluster.between_nodes, DecodeLink(root, "between_nodes"));
    cluster.network_gbit.reset();
  }
  return cluster;
}

absl::StatusOr<Calibration> CalibrationOf(std::span<const NcclTestsRun> runs, const Notes& notes) {
  CR_RETURN_IF_ERROR(CheckRightData(runs));
  Calibration calibration{.calls_ran_alone = true};
  std::ranges::copy_if(notes, std::back_inserter(calibration.warnings),
                       [](const Note& note) { return note.code != NoteCode::kFileSkipped; });
  for (const NcclTestsRun& run : runs) {
    if (!run.ranks)
      return InputError(
          "{}: it does not show its number of ranks; keep the lines that list the devices",
          run.Place());
    for (const NcclTestsRow& row : run.rows) {
      calibration.calls.push_back(
          {{.kind = run.call().kind, .group_size = *run.ranks}, run.BusSizeOf(row), row.time_us});
    }
  }
  return calibration;
}

Calibration CalibrationOf(const Result& result) {
  Calibration calibration{.calls_ran_alone = result.pace == Pace::kIsolated};
  for (const ClassResult& row : result.classes) {
    if (!row.replayed) continue;
    const CallClass& each = row.call_class;
    calibration.calls.push_back(
        {ShapeOf(each.kind, result.groups[each.group]), each.bus_size, row.replayed->transfer_us});
  }
  for (const BackendInfo* backend : BackendsOf(result.ranks.front().environment)) {
    calibration.ran_on_doubles |= backend->is_double;
  }
  return calibration;
}

Calibration CalibrationOf(const SweepResult& sweep) {
  Calibration calibration{.calls_ran_alone = true};
  std::set<Kind> even_kinds;
  for (const RowResult& row : sweep.rows) {
    if (!row.uneven) even_kinds.insert(row.row.series.call.kind);
  }
  const std::optional<BackendInfo>& backend = sweep.ranks.front().device_backend;
  calibration.ran_on_doubles = backend && backend->is_double;
  for (const RowResult& row : sweep.rows) {
    const Kind kind = row.row.series.call.kind;
    // Uneven shares take another path through the library, so they stay off the curve of even ones.
    if (row.uneven && even_kinds.contains(kind)) continue;
    TimedCall call{ShapeOf(kind, sweep.groups.front()), row.bus_size, row.time_us.p50};
    calibration.calls.push_back(call);
    // A back end for CPUs carries the calls of both fabrics alike.
    if (!backend || TraitsOf(backend->name).on_gpus()) continue;
    call.shape.fabric = Fabric::kHost;
    calibration.calls.push_back(call);
  }
  return calibration;
}

// But for those on the source's steps and recording, which a calibration does not use, and that on
// mocks, which it has of its own.
Notes WarningsOnCalls(Notes notes) {
  using enum NoteCode;
  constexpr NoteCode kOnOtherThings[] = {
      kMockLibraries,        kPaceWithoutCompute,   kRecordedUpperBound,
      kHostLimitsRecording,  kModelMissesRecording, kOwnStepMissed,
      kRecordingCostUnknown, kOwnStepUnexplained,   kPartialCycle};
  std::erase_if(notes, [&](const Note& note) {
    return note.severity() != Severity::kWarning ||
           std::ranges::count(kOnOtherThings, note.code) > 0;
  });
  return notes;
}

// It has only a collective, the world's size, and rows of sizes and times.
void ReadSweepWrittenByHand(Codec& json, Calibration& calibration) {
  if (!json.Has("rows")) return;
  calibration.calls_ran_alone = true;
  int32_t world_size = 1;
  json("world_size", world_size);
  json.Require(world_size >= 1 && world_size <= kMaxRanks, "world_size");
  json("rows", calibration.calls, [&](Codec& row, TimedCall& call) {
    Kind kind{};
    (row.Has("collective") ? row : json)("collective", kind);
    call.shape = {.kind = IsPointToPoint(kind) ? Kind::kSend : kind, .group_size = world_size};
    double bytes = 0;
    const bool has_bus_size = row.Has("bus_bytes");
    const std::string_view key = has_bus_size ? "bus_bytes" : "bytes";
    row(key, bytes);
    row.Require(bytes >= 0 && bytes <= 1e18, key);
    call.bus_size = Bytes(std::llround(bytes * (has_bus_size ? 1 : BusFactor(kind, world_size))));
    MapTime(row, "p50_us", call.transfer_us);
  });
}

absl::StatusOr<Calibration> ReadStoredCalibration(const std::string& path) {
  CR_ASSIGN_OR_RETURN(const StoredDocument stored, StoredDocument::Read(path));
  Calibration calibration;
  bool is_whole_result = false;
  std::optional<bool> verified;
  CR_RETURN_IF_ERROR(stored.ReadFields([&](Codec& json) {
    is_whole_result = !stored.kind().empty() && (json.Has("command") || !json.Has("rows"));
    if (is_whole_result) return;
    json.IfPresent("verified", verified);
    ReadSweepWrittenByHand(json, calibration);
  }));
  if (is_whole_result) {
    CR_ASSIGN_OR_RETURN(const RunResult result, DecodeRunResult(stored));
    verified = Verified(result);
    calibration = std::visit([](const auto& each) { return CalibrationOf(each); }, result);
    calibration.warnings =
        std::visit([](const auto& each) { return WarningsOnCalls(each.notes); }, result);
  }
  if (verified == false) {
    return InputError("{}: its run gave wrong data, so its times mean nothing; run it again", path);
  }
  return calibration;
}

}  // namespace

absl::StatusOr<Cluster> ReadCluster(const std::string& path) {
  const Machine* const machine = MachineNamed(path);
  std::error_code error;
  if (machine != nullptr && !std::filesystem::is_regular_file(path, error))
    return ClusterOf(*machine);
  if (!std::filesystem::exists(path, error) && !error) {
    return InputError("{}: No such file or directory, and no preset; those are {}", path,
                      MachineNames());
  }
  CR_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path, kMostClusterBytes));
  const absl::StatusOr<JsonDocument> document = JsonDocument::Parse(text);
  if (!document.ok()) return InputError("{} is not JSON: {}", path, Message(document.status()));
  absl::StatusOr<Cluster> cluster = DecodeCluster(document->root());
  CR_RETURN_IF_ERROR(InContext(cluster.status(), path));
  cluster->source = path;
  return cluster;
}

absl::StatusOr<Calibration> ReadCalibration(const std::string& path) {
  Notes notes;
  CR_ASSIGN_OR_RETURN(const std::vector<NcclTestsRun> runs, ReadNcclTests({&path, 1}, notes));
  CR_ASSIGN_OR_RETURN(Calibration calibration,
                      runs.empty() ? ReadStoredCalibration(path) : CalibrationOf(runs, notes));
  calibration.source = path;
  // A group of one moves nothing.
  std::erase_if(calibration.calls,
                [](const TimedCall& call) { return call.shape.group_size <= 1; });
  if (calibration.calls.empty()) {
    return InputError(
        "{}: it holds no measured calls; give the result.json of a replay or a bench on the target "
        "cluster, or the output of nccl-tests",
        path);
  }
  return calibration;
}

}  // namespace commreplay
