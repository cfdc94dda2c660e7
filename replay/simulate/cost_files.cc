#include "replay/simulate/cost_files.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <initializer_list>
#include <set>

#include "trace_schema/io/input_files.h"
#include "trace_schema/io/json/view.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr int kNewestResultFormat = 1;

template <typename T>
absl::StatusOr<T> ReadJsonFile(const std::string& path, size_t most_bytes,
                               absl::StatusOr<T> (*decode)(JsonView)) {
  std::error_code error;
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path, error));
  std::string text;
  CR_RETURN_IF_ERROR(
      ForEachStream({path, std::max<int64_t>(size, 0), true}, [&](const InputStream& stream) {
        const absl::Status status = ReadUpTo(stream.bytes, most_bytes, text);
        if (text.size() <= most_bytes) return InContext(status, path);
        return InputError("{} passes the limit of {} bytes; is it the right file?", path,
                          most_bytes);
      }));
  const absl::StatusOr<JsonDocument> document = JsonDocument::Parse(text);
  if (!document.ok()) return InputError("{} is not JSON: {}", path, Message(document.status()));
  absl::StatusOr<T> value = decode(document->root());
  CR_RETURN_IF_ERROR(InContext(value.status(), path));
  value->source = path;
  return value;
}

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
  CR_RETURN_IF_ERROR(CheckKeys(root, {"nodes", "gpus_per_node", "within_node", "between_nodes"}));
  Cluster cluster;
  CR_ASSIGN_OR_RETURN(cluster.nodes, Count(root, "nodes"));
  CR_ASSIGN_OR_RETURN(cluster.gpus_per_node, Count(root, "gpus_per_node"));
  if (cluster.gpus_per_node > 1) {
    CR_ASSIGN_OR_RETURN(cluster.within_node, DecodeLink(root, "within_node"));
  }
  if (cluster.nodes > 1) {
    CR_ASSIGN_OR_RETURN(cluster.between_nodes, DecodeLink(root, "between_nodes"));
  }
  return cluster;
}

absl::StatusOr<Kind> KindAt(JsonView object, std::string_view key) {
  const std::optional<Kind> kind = KindNamed(object.Find(key).AsString().value_or(""));
  if (kind) return *kind;
  return InputError("\"{}\" must name a kind of call, such as all_reduce", key);
}

absl::StatusOr<TimedCall> DecodeClass(JsonView entry, const std::vector<Group>& groups) {
  const int64_t group = entry.Find("group").AsInt().value_or(kNoIndex);
  if (group < 0 || group >= std::ssize(groups)) return InputError("a class of calls has no group");
  CR_ASSIGN_OR_RETURN(const Kind kind, KindAt(entry, "kind"));
  CR_ASSIGN_OR_RETURN(const double bytes, Number(entry, "bus_bytes", 0, 1e18));
  CR_ASSIGN_OR_RETURN(const double time, Number(entry.Find("replayed"), "transfer_us", 0, 1e12));
  return TimedCall{ShapeOf(kind, groups[group]), Bytes(std::llround(bytes)), time};
}

// A sweep written by hand has no groups, and only one collective and the world's size.
absl::StatusOr<TimedCall> DecodeRow(JsonView row, JsonView sweep,
                                    const std::vector<Group>& groups) {
  CR_ASSIGN_OR_RETURN(const Kind kind,
                      KindAt(row.Find("collective").exists() ? row : sweep, "collective"));
  CallShape shape{.kind = IsPointToPoint(kind) ? Kind::kSend : kind};
  if (groups.empty()) {
    CR_ASSIGN_OR_RETURN(shape.group_size, Count(sweep, "world_size"));
  } else {
    shape = ShapeOf(kind, groups.front());
  }
  const bool has_bus_size = row.Find("bus_bytes").exists();
  CR_ASSIGN_OR_RETURN(const double bytes,
                      Number(row, has_bus_size ? "bus_bytes" : "bytes", 0, 1e18));
  CR_ASSIGN_OR_RETURN(const double time, Number(row, "p50_us", 0, 1e12));
  const double factor = has_bus_size ? 1 : BusFactor(kind, shape.group_size);
  return TimedCall{shape, Bytes(std::llround(bytes * factor)), time};
}

absl::StatusOr<std::vector<TimedCall>> DecodeSweep(JsonView sweep,
                                                   const std::vector<Group>& groups) {
  std::vector<TimedCall> calls;
  std::vector<TimedCall> uneven;
  std::set<Kind> even_kinds;
  absl::Status status;
  sweep.Find("rows").ForEachElement([&](JsonView row) {
    const absl::StatusOr<TimedCall> call = DecodeRow(row, sweep, groups);
    status.Update(call.status());
    if (call.ok()) (row.Find("uneven").AsBool() == true ? uneven : calls).push_back(*call);
  });
  CR_RETURN_IF_ERROR(status);
  // Uneven shares take another path through the library, so they stay off the curve of even ones.
  for (const TimedCall& call : calls) even_kinds.insert(call.shape.kind);
  for (const TimedCall& call : uneven) {
    if (!even_kinds.contains(call.shape.kind)) calls.push_back(call);
  }
  // MPI carries the calls of both fabrics alike.
  if (sweep.Find("ranks")[0].Find("device_backend").Find("name").AsString() == "mpi") {
    for (TimedCall call : std::vector(calls)) {
      call.shape.fabric = Fabric::kHost;
      calls.push_back(call);
    }
  }
  return calls;
}

absl::StatusOr<Calibration> DecodeCalibration(JsonView root) {
  if (root.Find("format_version").AsInt() > kNewestResultFormat) {
    return InputError("it was written by a later commreplay; upgrade this one");
  }
  if (root.Find("verified").AsBool() == false ||
      root.Find("summary").Find("verified").AsBool() == false) {
    return InputError("its run gave wrong data, so its times mean nothing; run it again");
  }
  std::vector<Group> groups;
  root.Find("groups").ForEachElement([&](JsonView entry) {
    Group& group = groups.emplace_back();
    group.fabric = entry.Find("fabric").AsString() == "host" ? Fabric::kHost : Fabric::kDevice;
    entry.Find("ranks").ForEachElement([&](JsonView rank) {
      group.members.emplace_back(
          static_cast<int32_t>(std::clamp<int64_t>(rank.AsInt().value_or(0), 0, kMaxRanks)));
    });
  });
  Calibration calibration{.calls_ran_alone =
                              root.Find("rows").exists() ||
                              root.Find("settings").Find("pace").AsString() == "isolated"};
  absl::Status status;
  const auto add = [&](const absl::StatusOr<TimedCall>& call) {
    status.Update(call.status());
    // A group of one moves nothing.
    if (call.ok() && call->shape.group_size > 1) calibration.calls.push_back(*call);
  };
  CR_ASSIGN_OR_RETURN(const std::vector<TimedCall> swept, DecodeSweep(root, groups));
  std::ranges::for_each(swept, add);
  if (root.Find("document").AsString() == "replay") {
    root.Find("classes").ForEachElement([&](JsonView entry) { add(DecodeClass(entry, groups)); });
  }
  CR_RETURN_IF_ERROR(status);
  if (calibration.calls.empty()) {
    return InputError(
        "it holds no measured calls; give the result.json of a replay or a bench on the target "
        "cluster");
  }
  for (const std::string_view backend : {"device_backend", "host_backend"}) {
    calibration.ran_on_mocks |=
        root.Find("ranks")[0].Find(backend).Find("is_double").AsBool() == true;
  }
  return calibration;
}

}  // namespace

absl::StatusOr<Cluster> ReadCluster(const std::string& path) {
  return ReadJsonFile(path, size_t{1} << 20, DecodeCluster);
}

absl::StatusOr<Calibration> ReadCalibration(const std::string& path) {
  return ReadJsonFile(path, size_t{1} << 30, DecodeCalibration);
}

}  // namespace commreplay
