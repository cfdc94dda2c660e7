#include "trace_schema/readers/pytorch/calls/fold_calls.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "trace_schema/model/note_codes.h"

namespace commreplay::pytorch {
namespace {

// How far back a wait looks among the calls that it could be for.
constexpr size_t kMaxCandidates = 1024;

std::span<FoldedCall* const> Latest(const std::vector<FoldedCall*>& calls) {
  return std::span(calls).last(std::min(calls.size(), kMaxCandidates));
}

// Until late 2024 a wait names no group, and then fits any.
bool GroupsAgree(const Layer& wait, const FoldedCall& call) {
  const Layer* record = call.nests.front().at(Level::kRecord);
  if (record == nullptr) return true;
  if (!wait.group.name.empty()) return wait.group.name == record->group.name;
  return wait.group.handle.value_or(0) == 0 || wait.group.handle == record->group.handle;
}

// The thread, the time of the launch, and the start on the device.
using Launch = std::tuple<int32_t, Nanos, Nanos>;

std::vector<Launch> SortedLaunches(const FoldedTrace& trace, std::span<const DeviceOp> device_ops) {
  std::vector<Launch> launches;
  launches.reserve(device_ops.size() + trace.calls.size());
  for (const DeviceOp& op : device_ops) {
    if (op.launch) launches.emplace_back(op.thread, op.launch->start, op.span.start);
  }
  for (const FoldedCall& call : trace.calls) {
    if (call.work && call.issue.time) {
      launches.emplace_back(call.issue.thread, call.issue.time->start, call.work->start);
    }
  }
  std::ranges::sort(launches);
  return launches;
}

class WaitMatcher {
 public:
  WaitMatcher(const FoldedTrace& trace, std::span<const DeviceOp> device_ops, Notes& notes)
      : trace_(trace), device_ops_(device_ops), notes_(notes) {}

  void AddCall(FoldedCall& call) {
    issued_.push_back(&call);
    for (const Nest& nest : call.nests) {
      const Layer* record = nest.at(Level::kRecord);
      if (record && record->sequence) by_sequence_[*record->sequence].push_back(&call);
      const Tensors& outputs = nest.First(&Layer::outputs);
      if (!outputs) continue;
      for (const Tensor& tensor : *outputs) by_storage_[tensor.storage] = &call;
    }
  }

  void AddWait(const Layer& wait) {
    FoldedCall* call = nullptr;
    if (wait.level == Level::kTensorWait) {
      call = ByTensor(wait);
      if (call) tensor_wait_ = wait.place;
    } else if (wait.sequence) {
      call = BySequence(wait);
    } else if (wait.place.time && !InsideTensorWait(wait)) {
      call = ByDeviceTimes(wait);
    }
    if (call == nullptr || call->wait) return;
    call->wait = wait.place;
    call->wait_layer = &wait;
  }

 private:
  bool InsideTensorWait(const Layer& wait) const {
    return tensor_wait_.time && tensor_wait_.thread == wait.place.thread &&
           wait.place.time->end <= tensor_wait_.time->end;
  }

  FoldedCall* ByTensor(const Layer& wait) {
    const bool has_tensor = wait.inputs && !wait.inputs->empty();
    if (has_tensor && wait.inputs->front().storage != 0) {
      const auto found = by_storage_.find(wait.inputs->front().storage);
      return found == by_storage_.end() ? nullptr : found->second;
    }
    // A profile shows no more than the tensor's size.
    for (FoldedCall* call : Latest(issued_)) {
      if (call->wait || !call->nests.front().at(Level::kFunctional)) continue;
      const Tensors& outputs = call->nests.front().First(&Layer::outputs);
      if (!has_tensor || !outputs ||
          std::ranges::count(*outputs, wait.inputs->front().elements, &Tensor::elements) > 0) {
        return call;
      }
    }
    return nullptr;
  }

  FoldedCall* BySequence(const Layer& wait) {
    FoldedCall* latest = nullptr;
    for (FoldedCall* call : Latest(by_sequence_[*wait.sequence])) {
      if (call->wait || !GroupsAgree(wait, *call)) continue;
      if (wait.counts_point_to_point &&
          *wait.counts_point_to_point != IsPointToPoint(call->kind())) {
        continue;
      }
      if (latest != nullptr && latest != call) {
        AddNote(
            notes_, NoteCode::kWaitAmbiguous,
            "Some waits fit several calls with one sequence number; each is given to the latest.");
      }
      latest = call;
    }
    return latest;
  }

  // When the device began the next thing that the waiting thread launched.
  std::optional<Nanos> NextDeviceStart(const Place& wait) {
    if (!launches_) launches_ = SortedLaunches(trace_, device_ops_);
    const auto next =
        std::ranges::lower_bound(*launches_, Launch(wait.thread, wait.time->start, Nanos::min()));
    if (next == launches_->end() || std::get<0>(*next) != wait.thread) return std::nullopt;
    return std::get<2>(*next);
  }

  // The wait held back the thread's next device work, so its call had ended by then. Of the calls
  // that had, the last to end is the one that mattered.
  FoldedCall* ByDeviceTimes(const Layer& wait) {
    const std::optional<Nanos> resumed = NextDeviceStart(wait.place);
    FoldedCall* best = nullptr;
    for (FoldedCall* call : Latest(issued_)) {
      if (call->wait || call->nests.front().fabric() == Fabric::kHost ||
          !GroupsAgree(wait, *call)) {
        continue;
      }
      if (!resumed || !call->work) {
        if (call == issued_.back()) best = call;
      } else if (call->work->end <= *resumed && (!best || call->work->end >= best->work->end)) {
        best = call;
      }
    }
    if (best != nullptr) {
      AddNote(notes_, NoteCode::kWaitsInferred,
              "The profile does not say which call a wait is for; this is inferred from when the "
              "GPU went on.");
    }
    return best;
  }

  const FoldedTrace& trace_;
  std::span<const DeviceOp> device_ops_;
  Notes& notes_;
  // Only old profiles need these, and they are many.
  std::optional<std::vector<Launch>> launches_;
  std::vector<FoldedCall*> issued_;
  std::map<int64_t, std::vector<FoldedCall*>> by_sequence_;
  std::map<int64_t, FoldedCall*> by_storage_;
  Place tensor_wait_;
};

// An execution trace writes gloo's annotation of a send or receive when its wait returns.
void AddUntimedHostWait(FoldedCall& call) {
  const Layer* annotation = call.nests.front().at(Level::kAnnotation);
  if (call.wait || call.issue.time || !IsPointToPoint(call.kind()) || annotation == nullptr ||
      annotation->fabric != Fabric::kHost) {
    return;
  }
  call.wait = Place{.id = annotation->last_id, .thread = call.issue.thread};
}

}  // namespace

void MatchWaits(FoldedTrace& trace, std::span<const DeviceOp> device_ops, Notes& notes) {
  WaitMatcher matcher(trace, device_ops, notes);
  auto call = trace.calls.begin();
  for (const Layer* wait : trace.waits) {
    for (; call != trace.calls.end() && Precedes(call->issue, wait->place); ++call) {
      matcher.AddCall(*call);
    }
    matcher.AddWait(*wait);
  }
  std::ranges::for_each(trace.calls, AddUntimedHostWait);
}

}  // namespace commreplay::pytorch
