#include "trace_schema/readers/pytorch/calls/fold_calls.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "trace_schema/model/nearly_sorted.h"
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

// A stream goes on within this time of the end of what it waited for.
constexpr Nanos kResumeLatency = std::chrono::microseconds(20);

struct ThreadLaunch {
  int32_t thread = 0;
  Nanos at{0};
  Nanos device_start{0};
};

}  // namespace
}  // namespace commreplay::pytorch

template <>
struct commreplay::Packing<commreplay::pytorch::ThreadLaunch> {
  using Row = std::array<int64_t, 3>;
  static Row ToRow(const pytorch::ThreadLaunch& launch) {
    return {launch.at.count(), (launch.device_start - launch.at).count(), launch.thread};
  }
  static pytorch::ThreadLaunch FromRow(const Row& row) {
    const auto [at, delay, thread] = row;
    return {static_cast<int32_t>(thread), Nanos(at), Nanos(at + delay)};
  }
};

namespace commreplay::pytorch {
namespace {

// When the device began what each thread launched.
class Launches {
 public:
  Launches(const PackedList<DeviceOp>& device_ops, std::span<const FoldedCall> calls) {
    for (const DeviceOp& op : device_ops) {
      if (op.launch) launches_.push_back({op.thread, op.launch->start, op.span.start});
    }
    for (const FoldedCall& call : calls) {
      if (call.work && call.issue.time) {
        launches_.push_back({call.issue.thread, call.issue.time->start, call.work->start});
      }
    }
    SortNearlySorted(launches_, KeyOf);
  }

  std::optional<Nanos> NextStartAfter(const Place& wait) const {
    const auto next = std::ranges::lower_bound(
        launches_, KeyOf({wait.thread, wait.time->start, Nanos::min()}), {}, KeyOf);
    if (next == launches_.end() || (*next).thread != wait.thread) return std::nullopt;
    return (*next).device_start;
  }

 private:
  static std::tuple<int32_t, Nanos, Nanos> KeyOf(const ThreadLaunch& launch) {
    return {launch.thread, launch.at, launch.device_start};
  }

  PackedList<ThreadLaunch> launches_;
};

// Keeps those that pass, unless none does.
template <typename Predicate>
void Prefer(std::vector<FoldedCall*>& calls, Predicate passes) {
  if (std::ranges::any_of(calls, passes)) std::erase_if(calls, std::not_fn(passes));
}

bool HoldsCallersStream(const FoldedCall& call) {
  return call.on_callers_stream || call.nests.front().First(&Layer::asynchronous) == false;
}

bool OutputWasUsedBefore(const FoldedCall& call, const Layer& wait) {
  const Layer* record = call.nests.front().at(Level::kRecord);
  return record->first_use && record->first_use_layer == kNoIndex &&
         Precedes(*record->first_use, wait.place);
}

class WaitMatcher {
 public:
  WaitMatcher(const FoldedTrace& trace, const PackedList<DeviceOp>& device_ops, Notes& notes)
      : trace_(trace), device_ops_(device_ops), notes_(notes) {}

  void AddCall(FoldedCall& call) {
    if (call.in_graph) return;
    issued_.push_back(&call);
    if (const Layer* record = call.nests.front().at(Level::kRecord)) {
      Communicator& communicator = communicators_[{record->group.name, record->group.pair}];
      communicator.calls.push_back(&call);
      communicator.is_nccl2 |= record->dialect == Dialect::kNccl2;
    }
    for (const Nest& nest : call.nests) {
      const Layer* record = nest.at(Level::kRecord);
      if (record && record->sequence) by_sequence_[*record->sequence].push_back(&call);
      const Tensors& outputs = nest.First(&Layer::outputs);
      if (!outputs) continue;
      for (const Tensor& tensor : *outputs) by_storage_[tensor.storage] = &call;
    }
  }

  void AddWait(const Layer& wait) {
    if (wait.level == Level::kTensorWait) return AddTensorWait(wait);
    const bool is_inner = tensor_wait_ != nullptr && Encloses(*tensor_wait_, wait);
    const auto communicator = communicators_.find({wait.group.name, wait.group.pair});
    if (communicator != communicators_.end() && communicator->second.is_nccl2) {
      Give(wait, AmongOpenCalls(wait, communicator->second.calls, is_inner));
    } else if (wait.sequence) {
      Give(wait, BySequence(wait));
    } else if (wait.place.time && !is_inner) {
      Give(wait, ByDeviceTimes(wait));
    }
  }

 private:
  struct Communicator {
    std::vector<FoldedCall*> calls;
    bool is_nccl2 = false;
  };

  static void Give(const Layer& wait, FoldedCall* call) {
    if (call == nullptr || call->wait) return;
    call->wait = wait.place;
    call->wait_layer = &wait;
  }

  void AddTensorWait(const Layer& wait) {
    const size_t count = wait.inputs ? wait.inputs->size() : 0;
    for (size_t i = 0; i < std::max<size_t>(count, 1); ++i) {
      FoldedCall* call = ByTensor(i < count ? &(*wait.inputs)[i] : nullptr);
      if (call) tensor_wait_ = &wait;
      Give(wait, call);
    }
  }

  FoldedCall* ByTensor(const Tensor* tensor) {
    if (tensor && tensor->storage != 0) {
      const auto found = by_storage_.find(tensor->storage);
      return found == by_storage_.end() ? nullptr : found->second;
    }
    // A profile shows no more than the tensor's size.
    for (FoldedCall* call : Latest(issued_)) {
      const Layer* functional = call->nests.front().at(Level::kFunctional);
      if (call->wait || !functional || functional->is_server_operator) continue;
      const Tensors& outputs = call->nests.front().First(&Layer::outputs);
      if (!tensor || !outputs ||
          std::ranges::count(*outputs, tensor->elements, &Tensor::elements) > 0) {
        return call;
      }
    }
    return nullptr;
  }

  // In NCCL2 sends and receives repeat the number of the collective before them, and torchcomms'
  // numbers say nothing. A wait inside one for a tensor is not worth a guess.
  FoldedCall* AmongOpenCalls(const Layer& wait, const std::vector<FoldedCall*>& calls,
                             bool is_inner) {
    std::vector<FoldedCall*> open;
    for (FoldedCall* call : Latest(calls)) {
      const std::optional<int64_t> sequence = call->sequence();
      if (call->wait || (sequence && wait.sequence && sequence != wait.sequence)) continue;
      if (is_inner && (!sequence || IsPointToPoint(call->kind()))) continue;
      // A synchronous call is waited for at once, or never.
      if (HoldsCallersStream(*call) && call == calls.back()) return call;
      if (!HoldsCallersStream(*call) && !OutputWasUsedBefore(*call, wait)) open.push_back(call);
    }
    if (open.size() <= 1) return open.empty() ? nullptr : open.front();
    if (wait.place.time) NarrowByTimes(wait, *calls.back(), open);
    AddNote(notes_, NoteCode::kWaitAmbiguous,
            "The trace does not say which send or receive some waits are for. Each is given to the "
            "oldest open call that the recorded times, if any, allow.");
    open.front()->wait_is_guessed = true;
    return open.front();
  }

  void NarrowByTimes(const Layer& wait, const FoldedCall& latest, std::vector<FoldedCall*>& open) {
    // Each call finds which earlier ones are over, and a wait for those leaves no record.
    Prefer(open, [&](const FoldedCall* call) {
      return !call->work || call->work->end > latest.issue.time->start;
    });
    // A later call would follow them all on their stream anyway.
    if (!kernels_) kernels_.emplace(device_ops_, std::span<const FoldedCall>());
    const std::optional<Nanos> resumed = kernels_->NextStartAfter(wait.place);
    if (!resumed) return;
    Prefer(open,
           [&](const FoldedCall* call) { return !call->work || call->work->end <= *resumed; });
    Prefer(open, [&](const FoldedCall* call) {
      return call->work && *resumed - call->work->end <= kResumeLatency;
    });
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

  // The wait held back the thread's next device work, so its call had ended by then. Of the calls
  // that had, the last to end is the one that mattered.
  FoldedCall* ByDeviceTimes(const Layer& wait) {
    if (!launches_) launches_.emplace(device_ops_, trace_.calls);
    const std::optional<Nanos> resumed = launches_->NextStartAfter(wait.place);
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
  const PackedList<DeviceOp>& device_ops_;
  Notes& notes_;
  // With the calls and without. Few profiles need these, and they are many.
  std::optional<Launches> launches_;
  std::optional<Launches> kernels_;
  std::map<std::pair<std::string_view, std::optional<RankPair>>, Communicator> communicators_;
  std::vector<FoldedCall*> issued_;
  std::map<int64_t, std::vector<FoldedCall*>> by_sequence_;
  std::map<int64_t, FoldedCall*> by_storage_;
  const Layer* tensor_wait_ = nullptr;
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

void MatchWaits(FoldedTrace& trace, const PackedList<DeviceOp>& device_ops, Notes& notes) {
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
