#include "trace_schema/readers/pytorch/kineto/kineto.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/readers/pytorch/calls/decode_layer.h"
#include "trace_schema/readers/pytorch/kineto/merged_profile.h"
#include "trace_schema/readers/pytorch/kineto/name_memo.h"
#include "trace_schema/readers/pytorch/names.h"
#include "trace_schema/readers/pytorch/recording.h"

namespace commreplay::pytorch {
namespace {

// With the bound on event times, this keeps their sum inside 64 bits.
constexpr int64_t kMaxBaseNanos = 4'000'000'000'000'000'000;

struct Event {
  explicit Event(JsonView event) {
    event.ForEachField([this](std::string_view key, JsonView value) {
      if (Equals(key, "name")) {
        name = value.AsString().value_or("");
      } else if (Equals(key, "pid")) {
        pid = value;
      } else if (Equals(key, "tid")) {
        tid = value;
      } else if (Equals(key, "ts")) {
        start = value;
      } else if (Equals(key, "dur")) {
        duration = value;
      } else if (Equals(key, "args")) {
        args = value;
      }
    });
  }

  // Old releases write it as text.
  int32_t Thread() const {
    if (const std::optional<int64_t> number = tid.AsInt()) return static_cast<int32_t>(*number);
    const std::string_view text = tid.AsString().value_or("");
    return static_cast<int32_t>(ParseInteger(text).value_or(NameHash(text)));
  }

  [[gnu::always_inline]] int64_t Arg(std::string_view key) const {
    return args.Find(key).AsInt().value_or(-1);
  }

  std::string_view name;
  JsonView pid;
  JsonView tid;
  JsonView start;
  JsonView duration;
  JsonView args;
};

enum class Category { kHost, kAnnotation, kPython, kRuntime, kDevice, kSync, kOverhead, kIgnored };

Category CategoryOf(std::string_view name) {
  // The most frequent of those that are ignored.
  if (Equals(name, "ac2g")) return Category::kIgnored;
  if (Equals(name, "python_function")) return Category::kPython;
  if (Equals(name, "cpu_op") || Equals(name, "Operator")) return Category::kHost;
  if (Equals(name, "user_annotation")) return Category::kAnnotation;
  if (Equals(name, "cuda_runtime") || Equals(name, "cuda_driver") || Equals(name, "Runtime")) {
    return Category::kRuntime;
  }
  if (IsDeviceCategory(name)) return Category::kDevice;
  if (Equals(name, "overhead")) return Category::kOverhead;
  return Equals(name, "cuda_sync") ? Category::kSync : Category::kIgnored;
}

// Its name in RankRecord::environment, for a key of the profile that belongs there.
std::string_view NameInEnvironment(std::string_view key) {
  constexpr std::pair<std::string_view, std::string_view> kNames[] = {
      {"cuda_driver_version", "CUDA driver"},
      {"cuda_runtime_version", "CUDA runtime"},
      {"hip_driver_version", "HIP driver"},
      {"hip_runtime_version", "HIP runtime"},
      {"cupti_version", "CUPTI"},
      {"record_shapes", "profiler's record_shapes"},
      {"with_stack", "profiler's with_stack"},
      {"profile_memory", "profiler's profile_memory"}};
  const auto* const found =
      std::ranges::find(kNames, key, [](const auto& each) { return each.first; });
  return found == std::end(kNames) ? "" : found->second;
}

// What the batches of one file build up.
struct ProfileState {
  // Without observations.
  Recording common;
  ObservationsByPid seen;
  bool has_host_events = false;
};

class EventBatch : public JsonBatch {
 public:
  explicit EventBatch(ProfileState& state) : state_(state) {}

  absl::Status Add(JsonView element) override {
    const Category category = CategoryOf(element.Find("cat").AsString().value_or(""));
    if (category == Category::kIgnored) return absl::OkStatus();
    const Event event(element);
    Observations& seen = SeenBy(event.pid);
    const std::optional<TimeSpan> span = SpanOf(event.start, event.duration);
    const bool is_on_host = category == Category::kHost || category == Category::kAnnotation;
    if (category == Category::kDevice) {
      AddDeviceEvent(event, span, seen.device);
    } else if (!span) {
      lost_layer_ |= is_on_host && IsLayerName(event.name);
    } else if (is_on_host) {
      AddHostEvent(event, *span, category == Category::kAnnotation, seen);
    } else if (category == Category::kPython) {
      seen.host_events.push_back(span->start);
      thread_local NameMemo<std::optional<ScopeSort>> sorts(SortOfPythonEvent);
      if (const auto& sort = sorts.Of(event.name)) AddScope(*sort, event, *span, seen);
    } else if (category == Category::kRuntime) {
      thread_local NameMemo<std::optional<RuntimeCall::Effect>> effects(EffectOf);
      if (const auto& effect = effects.Of(event.name)) {
        seen.device.runtime_calls.push_back(
            {*span, event.Arg("correlation"), event.Thread(), *effect});
      }
    } else if (category == Category::kOverhead) {
      if (event.name == "Command Buffer Full") seen.device.full_queue.push_back(*span);
    } else {
      seen.device.sync_details.push_back(
          {event.Arg("correlation"), event.name == "Stream Wait Event", event.Arg("stream"),
           event.Arg("wait_on_stream"), event.Arg("wait_on_cuda_event_record_corr_id"),
           event.Arg("wait_on_cuda_event_id")});
    }
    return absl::OkStatus();
  }

  absl::Status Commit() override {
    if (lost_layer_) {
      AddNote(state_.common.file.record.notes, NoteCode::kUnknownRecords,
              "Communication events without a valid time are not replayed.");
    }
    for (auto& [pid, seen] : seen_) {
      state_.has_host_events |= seen.host_extent.has_value();
      CR_RETURN_IF_ERROR(state_.seen[pid].Append(std::move(seen)));
    }
    return absl::OkStatus();
  }

 private:
  // A process's events alternate with those of its GPU.
  Observations& SeenBy(JsonView pid) {
    const std::optional<int64_t> number = pid.AsInt();
    if (!number) return seen_[PidOf(pid)];
    if (recent_[0].second == nullptr || recent_[0].first != number)
      std::swap(recent_[0], recent_[1]);
    if (recent_[0].second == nullptr || recent_[0].first != number) {
      recent_[0] = {*number, &seen_[PidOf(pid)]};
    }
    return *recent_[0].second;
  }

  static void AddScope(ScopeSort sort, const Event& event, TimeSpan span, Observations& seen) {
    seen.scopes_by_time.Add(sort, event.name, {event.Thread(), span.start.count()},
                            span.end.count());
  }

  static void AddHostEvent(const Event& event, TimeSpan span, bool is_annotation,
                           Observations& seen) {
    seen.CoverHostSpan(span);
    const OperatorName& name = DescribeOperator(event.name);
    if (name.step_number) {
      seen.steps.push_back({*name.step_number, Place{.time = span}});
      return;
    }
    seen.host_events.push_back(span.start);
    if (name.step_sign)
      seen.step_evidence.push_back({.sign = *name.step_sign,
                                    .time = span,
                                    .name_hash = name.hash,
                                    .thread = event.Thread()});
    if (name.scope || (is_annotation && name.may_be_origin)) {
      AddScope(name.scope.value_or(ScopeSort::kAnnotation), event, span, seen);
    }
    if (!name.is_layer && name.access != Access::kComputes) return;
    const HostOperator op{span, event.args.Find("Record function id").AsInt().value_or(0),
                          name.hash, event.Thread()};
    if (!name.is_layer) {
      seen.operators.push_back(op);
      if (name.bypass) seen.AddBypass(name, {.thread = op.thread, .time = span});
    } else if (const auto mark = DecodeStreamMark(event.name, span, op.thread)) {
      seen.device.stream_marks.push_back(*mark);
    } else if (std::optional<Layer> layer = KinetoLayer(event.name, event.args)) {
      layer->place = {
          .thread = op.thread, .time = span, .record_function_id = op.record_function_id};
      const bool is_operator =
          layer->level != Level::kAnnotation && layer->level < Level::kIssueMark;
      if (is_operator) seen.operators.push_back(op);
      seen.layers.push_back(*std::move(layer));
    }
  }

  static void AddDeviceEvent(const Event& event, std::optional<TimeSpan> span,
                             DeviceActivity& activity) {
    const bool is_timed = span && span->start != Nanos(0);
    DeviceEvent device = NewDeviceEvent(event.name, is_timed ? *span : TimeSpan());
    device.is_timed = is_timed;
    std::optional<int64_t> stream;
    // PyTorch can move a graph's kernels to other streams for display.
    std::optional<int64_t> original_stream;
    event.args.ForEachField([&](std::string_view key, JsonView value) {
      if (Equals(key, "stream")) stream = value.AsInt();
      if (Equals(key, "original_stream")) original_stream = value.AsInt();
      if (Equals(key, "correlation")) device.correlation = value.AsInt().value_or(-1);
    });
    device.stream = original_stream ? *original_stream : stream ? *stream : event.Thread();
    if (device.is_nccl || device.is_device_copy) AddDetail(event, device, activity);
    activity.events.push_back(device);
  }

  static void AddDetail(const Event& event, DeviceEvent& device, DeviceActivity& activity) {
    std::optional<Layer> annotation = KernelAnnotation(event.args);
    if (!device.is_nccl && !annotation) return;
    device.detail = static_cast<int32_t>(activity.details.size());
    activity.details.push_back(
        {event.Arg("External id"), event.Arg("graph id"), event.Arg("graph node id"),
         KindInKernelName(event.name),
         annotation ? std::make_shared<const Layer>(*std::move(annotation)) : nullptr});
  }

  ProfileState& state_;
  ObservationsByPid seen_;
  std::array<std::pair<int64_t, Observations*>, 2> recent_ = {};
  bool lost_layer_ = false;
};

class KinetoReader : public JsonReader {
 public:
  Handling OnKey(std::string_view key) override {
    if (key == "traceEvents") {
      has_events_ = true;
      return Handling::kStream;
    }
    has_schema_version_ |= key == "schemaVersion";
    const bool describes_job = key == "distributedInfo" || key == "deviceProperties";
    describes_job_ |= describes_job;
    const bool wanted = describes_job || key == "baseTimeNanoseconds" || key == "host_name" ||
                        !NameInEnvironment(key).empty();
    return wanted ? Handling::kWhole : Handling::kSkip;
  }

  absl::Status OnValue(std::string_view key, JsonView value) override {
    RankRecord& record = state_.common.file.record;
    if (key == "distributedInfo") return ReadDistributedInfo(value);
    if (key == "deviceProperties") record.device = value[0].Find("name").AsString().value_or("");
    if (key == "host_name") record.host = value.AsString().value_or("");
    if (const std::string_view name = NameInEnvironment(key); !name.empty() && value.AsInt()) {
      record.environment.emplace(name, std::to_string(*value.AsInt()));
    }
    if (key == "baseTimeNanoseconds") base_nanos_ = value.AsInt().value_or(0);
    return absl::OkStatus();
  }

  std::unique_ptr<JsonBatch> NewBatch() override { return std::make_unique<EventBatch>(state_); }

  // Other tools write "traceEvents" too.
  bool Recognised() const override {
    return state_.has_host_events || has_events_ + has_schema_version_ + describes_job_ >= 2;
  }

  absl::StatusOr<std::vector<FileRecord>> Finish() override {
    FileRecord& file = state_.common.file;
    file.summary.format = "profiler trace";
    file.summary.role = Role::kProfile;
    if (!state_.has_host_events) {
      AddNote(file.record.notes, NoteCode::kProfileWithoutOperators,
              "A profile without CPU operators lacks the records of calls; record "
              "ProfilerActivity.CPU as well.");
    }
    CR_ASSIGN_OR_RETURN(std::vector<Recording> recordings,
                        SplitByProcess(std::move(state_.seen), state_.common));
    std::vector<FileRecord> records;
    for (Recording& recording : recordings) {
      if (!recording.seen.host_extent) {
        // Its kernels can still be counted, and those of a graph may be annotated.
        for (const RuntimeCall& call : recording.seen.device.runtime_calls)
          recording.seen.CoverHostSpan(call.span);
      }
      if (base_nanos_ > 0 && base_nanos_ < kMaxBaseNanos) recording.seen.Shift(Nanos(base_nanos_));
      CR_ASSIGN_OR_RETURN(records.emplace_back(), Assemble(std::move(recording)));
    }
    if (records.size() > 1) CR_RETURN_IF_ERROR(SettleMergedRanks(records));
    if (!records.front().summary.rank) records.front().summary.rank = doubtful_rank_;
    return records;
  }

 private:
  absl::Status ReadDistributedInfo(JsonView info) {
    FileSummary& summary = state_.common.file.summary;
    const std::optional<int64_t> rank = info.Find("rank").AsInt();
    const std::optional<int64_t> world_size = info.Find("world_size").AsInt();
    if (rank.value_or(0) >= kMaxRanks || world_size.value_or(0) > kMaxRanks) {
      return InputError(
          "distributedInfo goes beyond the limit of {} ranks; the file is damaged, so "
          "record it again",
          kMaxRanks);
    }
    if (world_size > 0) summary.world_size = static_cast<int32_t>(*world_size);
    // An on-demand profile, which lists members as text, may give a root or a peer as its rank.
    const JsonView config = info.Find("pg_config");
    const bool on_demand = config[0].Find("ranks").AsString().has_value();
    if (rank >= 0)
      (on_demand ? doubtful_rank_ : summary.rank) = GlobalRank(static_cast<int32_t>(*rank));
    const std::string_view backend = info.Find("backend").AsString().value_or("");
    if (!backend.empty()) state_.common.file.record.environment.emplace("back end", backend);
    if (backend == "gloo" || backend == "mpi") state_.common.backend = Fabric::kHost;
    state_.common.file.record.library_version = info.Find("nccl_version").AsString().value_or("");
    return state_.common.groups.Declare(config);
  }

  ProfileState state_;
  int64_t base_nanos_ = 0;
  std::optional<GlobalRank> doubtful_rank_;
  bool has_events_ = false;
  bool has_schema_version_ = false;
  bool describes_job_ = false;
};

}  // namespace

std::unique_ptr<JsonReader> NewKinetoReader() { return std::make_unique<KinetoReader>(); }

}  // namespace commreplay::pytorch
