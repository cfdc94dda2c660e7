#include "trace_schema/readers/pytorch/kineto/kineto.h"

#include <string>
#include <utility>

#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/readers/pytorch/calls/decode_layer.h"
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

enum class Category { kHost, kPython, kRuntime, kDevice, kSync, kOverhead, kIgnored };

Category CategoryOf(std::string_view name) {
  // The most frequent of those that are ignored.
  if (Equals(name, "ac2g")) return Category::kIgnored;
  if (Equals(name, "python_function")) return Category::kPython;
  if (Equals(name, "cpu_op") || Equals(name, "user_annotation") || Equals(name, "Operator")) {
    return Category::kHost;
  }
  if (Equals(name, "cuda_runtime") || Equals(name, "cuda_driver") || Equals(name, "Runtime")) {
    return Category::kRuntime;
  }
  if (IsDeviceCategory(name)) return Category::kDevice;
  if (Equals(name, "overhead")) return Category::kOverhead;
  return Equals(name, "cuda_sync") ? Category::kSync : Category::kIgnored;
}

class EventBatch : public JsonBatch {
 public:
  explicit EventBatch(Recording& recording) : recording_(recording) {}

  absl::Status Add(JsonView element) override {
    const Category category = CategoryOf(element.Find("cat").AsString().value_or(""));
    if (category == Category::kIgnored) return absl::OkStatus();
    const Event event(element);
    const std::optional<TimeSpan> span = SpanOf(event.start, event.duration);
    if (!span) {
      lost_layer_ |= category == Category::kHost && IsLayerName(event.name);
    } else if (category == Category::kHost) {
      AddHostEvent(event, *span);
    } else if (category == Category::kPython) {
      seen_.host_events.push_back(span->start);
    } else if (category == Category::kRuntime) {
      thread_local NameMemo<std::optional<RuntimeCall::Effect>> effects(EffectOf);
      if (const auto& effect = effects.Of(event.name)) {
        seen_.device.runtime_calls.Add({*span, event.Arg("correlation"), event.Thread(), *effect});
      }
    } else if (category == Category::kDevice) {
      AddDeviceEvent(event, *span);
    } else if (category == Category::kOverhead) {
      if (event.name == "Command Buffer Full") seen_.device.full_queue.push_back(*span);
    } else {
      seen_.device.sync_details.push_back(
          {event.Arg("correlation"), event.name == "Stream Wait Event", event.Arg("stream"),
           event.Arg("wait_on_stream"), event.Arg("wait_on_cuda_event_record_corr_id"),
           event.Arg("wait_on_cuda_event_id")});
    }
    return absl::OkStatus();
  }

  absl::Status Commit() override {
    FileRecord& file = recording_.file;
    if (!file.summary.pid) file.summary.pid = pid_;
    if (lost_layer_) {
      AddNote(file.record.notes, NoteCode::kUnknownRecords,
              "Communication events without a valid time are not replayed.");
    }
    return recording_.seen.Append(std::move(seen_));
  }

 private:
  void AddHostEvent(const Event& event, TimeSpan span) {
    if (!pid_) pid_ = event.pid.AsInt();
    seen_.CoverHostSpan(span);
    const OperatorName& name = DescribeOperator(event.name);
    if (name.step_number) {
      seen_.steps.push_back({*name.step_number, Place{.time = span}});
      return;
    }
    seen_.host_events.push_back(span.start);
    if (name.step_sign)
      seen_.step_evidence.push_back({.sign = *name.step_sign,
                                     .time = span,
                                     .name_hash = name.hash,
                                     .thread = event.Thread()});
    if (!name.is_layer && name.access != Access::kComputes) return;
    const HostOperator op{span, event.args.Find("Record function id").AsInt().value_or(0),
                          name.hash, event.Thread()};
    if (!name.is_layer) {
      seen_.operators.push_back(op);
      if (name.bypass) seen_.bypasses.insert(*name.bypass);
    } else if (const auto mark = DecodeStreamMark(event.name, span, op.thread)) {
      seen_.device.stream_marks.push_back(*mark);
    } else if (std::optional<Layer> layer = KinetoLayer(event.name, event.args)) {
      layer->place = {
          .thread = op.thread, .time = span, .record_function_id = op.record_function_id};
      const bool is_operator =
          layer->level != Level::kAnnotation && layer->level < Level::kIssueMark;
      if (is_operator) seen_.operators.push_back(op);
      seen_.layers.push_back(*std::move(layer));
    }
  }

  void AddDeviceEvent(const Event& event, TimeSpan span) {
    DeviceEvent& device = seen_.device.events.Add(NewDeviceEvent(event.name, span));
    const std::optional<int64_t> stream = event.args.Find("stream").AsInt();
    device.stream = stream ? *stream : event.Thread();
    device.correlation = event.Arg("correlation");
    if (device.is_nccl) {
      device.external_id = event.Arg("External id");
    } else if (const auto family = BypassOf(event.name)) {
      seen_.bypasses.insert(*family);
    }
  }

  Recording& recording_;
  Observations seen_;
  std::optional<int64_t> pid_;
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
    const bool wanted = describes_job || key == "baseTimeNanoseconds" || key == "host_name";
    return wanted ? Handling::kWhole : Handling::kSkip;
  }

  absl::Status OnValue(std::string_view key, JsonView value) override {
    RankRecord& record = recording_.file.record;
    if (key == "distributedInfo") return ReadDistributedInfo(value);
    if (key == "deviceProperties") record.device = value[0].Find("name").AsString().value_or("");
    if (key == "host_name") record.host = value.AsString().value_or("");
    if (key == "baseTimeNanoseconds") base_nanos_ = value.AsInt().value_or(0);
    return absl::OkStatus();
  }

  std::unique_ptr<JsonBatch> NewBatch() override {
    return std::make_unique<EventBatch>(recording_);
  }

  // Other tools write "traceEvents" too.
  bool Recognised() const override {
    return recording_.seen.host_extent || has_events_ + has_schema_version_ + describes_job_ >= 2;
  }

  absl::StatusOr<std::vector<FileRecord>> Finish() override {
    if (base_nanos_ > 0 && base_nanos_ < kMaxBaseNanos) recording_.seen.Shift(Nanos(base_nanos_));
    recording_.file.summary.format = "profiler trace";
    recording_.file.summary.role = Role::kProfile;
    if (!recording_.seen.host_extent) {
      AddNote(
          recording_.file.record.notes, NoteCode::kProfileWithoutOperators,
          "A profile without CPU operators shows no calls; record ProfilerActivity.CPU as well.");
    }
    std::vector<FileRecord> records(1);
    CR_ASSIGN_OR_RETURN(records.front(), Assemble(std::move(recording_)));
    if (!records.front().summary.rank) records.front().summary.rank = doubtful_rank_;
    return records;
  }

 private:
  absl::Status ReadDistributedInfo(JsonView info) {
    FileSummary& summary = recording_.file.summary;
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
    if (backend == "gloo" || backend == "mpi") recording_.backend = Fabric::kHost;
    recording_.file.record.library_version = info.Find("nccl_version").AsString().value_or("");
    return recording_.groups.Declare(config);
  }

  Recording recording_;
  int64_t base_nanos_ = 0;
  std::optional<GlobalRank> doubtful_rank_;
  bool has_events_ = false;
  bool has_schema_version_ = false;
  bool describes_job_ = false;
};

}  // namespace

std::unique_ptr<JsonReader> NewKinetoReader() { return std::make_unique<KinetoReader>(); }

}  // namespace commreplay::pytorch
