#include "trace_schema/readers/pytorch/execution_trace/execution_trace.h"

#include <algorithm>
#include <string>
#include <utility>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/readers/pytorch/calls/decode_layer.h"
#include "trace_schema/readers/pytorch/execution_trace/trace_node.h"
#include "trace_schema/readers/pytorch/execution_trace/use_tracker.h"
#include "trace_schema/readers/pytorch/names.h"
#include "trace_schema/readers/pytorch/recording.h"

namespace commreplay::pytorch {
namespace {

// What the batches of one file build up.
struct TraceState {
  Recording recording;
  UseTracker uses{recording.seen.layers};
  int64_t last_id = 0;
  bool saw_node = false;
};

absl::Status DeclareGroups(const std::string& text, Recording& recording) {
  absl::StatusOr<JsonDocument> table = JsonDocument::Parse(text);
  if (!table.ok()) {
    // Some releases cut the text at 8192 bytes.
    AddNote(recording.file.record.notes, NoteCode::kGroupTableCutShort,
            "The trace's table of process groups is cut short; its whole entries are used.");
    table = JsonDocument::Parse(text.substr(0, text.rfind('}') + 1) + "]");
  }
  return table.ok() ? recording.groups.Declare(table->root()) : absl::OkStatus();
}

class NodeBatch : public JsonBatch {
 public:
  explicit NodeBatch(TraceState& state) : state_(state) {}

  absl::Status Add(JsonView element) override {
    const TraceNode node(element);
    if (!node.id || !node.inputs.is_array()) {
      lost_layer_ |= IsLayerName(node.name);
      return absl::OkStatus();
    }
    saw_node_ = true;
    last_id_ = std::max(last_id_, *node.id);
    if (!node.category.empty() && IsDeviceCategory(node.category)) {
      AddDeviceNode(node);
      return absl::OkStatus();
    }
    if (node.time) AddHostTime(node);
    const OperatorName& name = DescribeOperator(node.name);
    if (name.step_sign)
      seen_.step_evidence.push_back({*name.step_sign, node.time, *node.id, last_id_});
    if (node.time && !name.step_number) seen_.host_events.push_back(node.time->start);
    if (name.is_layer) {
      AddLayer(node);
    } else if (name.step_number) {
      seen_.steps.push_back({*name.step_number, node.ToPlace(0), last_id_});
    } else if (node.name == "## process_group:init ##") {
      group_tables_.emplace_back(node.inputs[0].AsString().value_or("[]"));
    } else {
      AddScope(node, name);
      AddOperator(node, name);
    }
    return absl::OkStatus();
  }

  absl::Status Commit() override {
    Recording& recording = state_.recording;
    state_.saw_node |= saw_node_;
    if (lost_layer_) {
      AddNote(recording.file.record.notes, NoteCode::kUnknownRecords,
              "Communication nodes without an id or inputs are not replayed.");
    }
    for (const std::string& text : group_tables_)
      CR_RETURN_IF_ERROR(DeclareGroups(text, recording));
    for (Layer& layer : seen_.layers) layer.last_id = std::max(layer.last_id, state_.last_id);
    for (Step& step : seen_.steps) step.last_id = std::max(step.last_id, state_.last_id);
    for (StepEvidence& evidence : seen_.step_evidence) {
      evidence.last_id = std::max(evidence.last_id, state_.last_id);
    }
    seen_.scopes_by_id.EndNoEarlierThan(state_.last_id + 1);
    state_.last_id = std::max(state_.last_id, last_id_);

    auto next_layer = static_cast<int32_t>(recording.seen.layers.size());
    CR_RETURN_IF_ERROR(recording.seen.Append(std::move(seen_)));
    std::span<const Region> regions = regions_;
    for (const Toucher& toucher : touchers_) {
      if (toucher.is_layer) {
        state_.uses.SeeLayer(next_layer++);
        continue;
      }
      state_.uses.SeeOperator(toucher.place, regions.first(toucher.read),
                              regions.subspan(toucher.read, toucher.returned));
      regions = regions.subspan(toucher.read + toucher.returned);
    }
    return absl::OkStatus();
  }

 private:
  // The next of the batch's layers, or an operator with the next of its regions.
  struct Toucher {
    bool is_layer = false;
    Place place;
    size_t read = 0;
    size_t returned = 0;
  };

  void AddLayer(const TraceNode& node) {
    std::optional<Layer> layer = node.ToLayer();
    if (!layer) return;
    layer->last_id = last_id_;
    seen_.layers.push_back(*std::move(layer));
    touchers_.push_back({.is_layer = true});
  }

  void AddScope(const TraceNode& node, const OperatorName& name) {
    // PyTorch's RecordScope::USER_SCOPE.
    constexpr int64_t kUserScope = 7;
    if (!name.scope && (!name.may_be_origin || node.Attribute("scope").AsInt() != kUserScope))
      return;
    const ScopeSort sort = name.scope.value_or(ScopeSort::kAnnotation);
    const int32_t thread = node.ToPlace(0).thread;
    // A node is written as it ends, so all that have been entered since lie inside it.
    seen_.scopes_by_id.Add(sort, node.name, {thread, *node.id}, last_id_ + 1);
    if (!node.time) return;
    seen_.scopes_by_time.Add(sort, node.name, {thread, node.time->start.count()},
                             node.time->end.count());
  }

  void AddOperator(const TraceNode& node, const OperatorName& name) {
    if (name.access == Access::kNone) return;
    if (name.bypass) seen_.AddBypass(name, node.ToPlace(name.hash));
    const size_t first = regions_.size();
    if (name.access == Access::kComputes) AppendRegions(node.inputs, regions_);
    const size_t read = regions_.size() - first;
    AppendRegions(node.outputs, regions_);
    // Only an operator that reads can be a use, and need be found again.
    const Place place = read > 0 ? node.ToPlace(name.hash)
                                 : Place{.id = *node.id, .time = node.time, .name_hash = name.hash};
    touchers_.push_back({.place = place, .read = read, .returned = regions_.size() - first - read});
  }

  // The linker keeps no runtime calls, and hangs a kernel under the operator that launched it.
  void AddHostTime(const TraceNode& node) {
    if (node.name.starts_with("[pytorch|")) return;
    seen_.CoverHostSpan(*node.time);
    seen_.device.runtime_calls.push_back({*node.time, *node.id, node.ToPlace(0).thread});
  }

  void AddDeviceNode(const TraceNode& node) {
    if (!node.time) return;
    DeviceEvent event = NewDeviceEvent(node.name, *node.time);
    event.correlation = node.parent_id.value_or(-1);
    event.stream = node.whole.Find("stream").AsInt().value_or(
        node.whole.Find("args").Find("stream").AsInt().value_or(0));
    seen_.device.events.push_back(event);
  }

  TraceState& state_;
  Observations seen_;
  std::vector<Toucher> touchers_;
  std::vector<Region> regions_;
  std::vector<std::string> group_tables_;
  int64_t last_id_ = 0;
  bool saw_node_ = false;
  bool lost_layer_ = false;
};

class ExecutionTraceReader : public JsonReader {
 public:
  Handling OnKey(std::string_view key) override {
    if (key == "nodes") return Handling::kStream;
    return key == "schema" || key == "pid" ? Handling::kWhole : Handling::kSkip;
  }

  absl::Status OnValue(std::string_view key, JsonView value) override {
    if (key == "pid") state_.recording.file.summary.pid = value.AsInt();
    if (key == "schema") has_schema_ = value.AsString().has_value();
    return absl::OkStatus();
  }

  std::unique_ptr<JsonBatch> NewBatch() override { return std::make_unique<NodeBatch>(state_); }

  bool Recognised() const override {
    return state_.saw_node || (has_schema_ && state_.recording.file.summary.pid);
  }

  absl::StatusOr<std::vector<FileRecord>> Finish() override {
    FileSummary& summary = state_.recording.file.summary;
    summary.format = "execution trace";
    summary.role = Role::kOperators;
    std::vector<FileRecord> records(1);
    CR_ASSIGN_OR_RETURN(records.front(), Assemble(std::move(state_.recording)));
    return records;
  }

 private:
  TraceState state_;
  bool has_schema_ = false;
};

}  // namespace

std::unique_ptr<JsonReader> NewExecutionTraceReader() {
  return std::make_unique<ExecutionTraceReader>();
}

}  // namespace commreplay::pytorch
