#include "trace_schema/link/graph/build_program.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "trace_schema/link/graph/activity.h"

namespace commreplay {
namespace {

// The position after which the rank needs the call's result, if it ever does.
std::optional<int64_t> NeededAfter(const RecordedCall& call) {
  if (CompletesOnPosting(call)) return std::nullopt;
  if (call.synchronous) return call.issue.position;
  if (const Mark* need = FirstNeed(call)) return need->position;
  if (call.ops.front().kind == Kind::kBarrier) return call.issue.position;
  return std::nullopt;
}

class UntimedBuilder {
 public:
  explicit UntimedBuilder(const RankRecord& record)
      : record_(record), has_steps_(std::ranges::any_of(record.calls, [](const RecordedCall& call) {
          return call.step_number.has_value();
        })) {}

  Program Build() && {
    if (!has_steps_) StartStep(std::nullopt);
    for (const RecordedCall& call : record_.calls) {
      WaitForThoseNeededBefore(call.issue.position);
      if (call.step_number) StartStepsUpTo(*call.step_number);
      Issue(call);
    }
    if (has_steps_ && !record_.step_numbers.empty()) StartStepsUpTo(record_.step_numbers.back());
    return std::move(program_);
  }

 private:
  int32_t step() const { return static_cast<int32_t>(program_.steps.size()) - 1; }
  int32_t last_node() const { return static_cast<int32_t>(program_.nodes.size()) - 1; }
  Fabric FabricOf(const RecordedCall& call) const { return record_.groups[call.group].fabric; }

  void StartStep(std::optional<int64_t> number) {
    program_.steps.push_back({.number = number});
    program_.nodes.push_back({.step = step()});
  }

  void StartStepsUpTo(int64_t last) {
    const auto start_if_new = [&](int64_t number) {
      if (program_.steps.empty() || number > program_.steps.back().number) StartStep(number);
    };
    for (; !steps_to_come_.empty() && steps_to_come_.front() < last;
         steps_to_come_ = steps_to_come_.subspan(1)) {
      start_if_new(steps_to_come_.front());
    }
    start_if_new(last);
  }

  void Issue(const RecordedCall& recorded) {
    Node node{.lane = kCommunicatorLane,
              .call = static_cast<int32_t>(program_.calls.size()),
              .step = step()};
    if (FabricOf(recorded) == Fabric::kDevice && current_stream_ != kNoIndex) {
      node.after.push_back(current_stream_);
    }
    program_.nodes.push_back(std::move(node));
    Call& call = program_.calls.emplace_back(MakeCall(recorded, step()));
    // Without a timeline only its length means anything.
    if (recorded.work) call.work = TimeSpan{.end = recorded.work->duration()};
    if (const std::optional<int64_t> position = NeededAfter(recorded)) {
      needed_.emplace(*position, last_node());
    }
  }

  // A wait holds up the host on gloo, and for a barrier. Otherwise it holds up the current stream,
  // which every later call on the device follows.
  void WaitForThoseNeededBefore(int64_t position) {
    NodeList on_host;
    NodeList on_stream;
    for (; !needed_.empty() && needed_.begin()->first < position; needed_.erase(needed_.begin())) {
      const int32_t node = needed_.begin()->second;
      const RecordedCall& call = record_.calls[program_.nodes[node].call];
      const bool blocks_host =
          FabricOf(call) == Fabric::kHost || call.ops.front().kind == Kind::kBarrier;
      (blocks_host ? on_host : on_stream).push_back(node);
    }
    if (!on_host.empty()) program_.nodes.push_back({.step = step(), .after = std::move(on_host)});
    if (on_stream.empty()) return;
    if (current_stream_ == kNoIndex) program_.lanes.push_back(Fabric::kDevice);
    program_.nodes.push_back({.lane = kStreamLane, .step = step(), .after = std::move(on_stream)});
    current_stream_ = last_node();
  }

  static constexpr int32_t kStreamLane = 1;

  const RankRecord& record_;
  const bool has_steps_;
  std::span<const int64_t> steps_to_come_ = record_.step_numbers;
  Program program_;
  // Call nodes not yet waited for, by the position of their wait.
  std::multimap<int64_t, int32_t> needed_;
  // The last node of the current stream.
  int32_t current_stream_ = kNoIndex;
};

}  // namespace

Program BuildUntimedProgram(const RankRecord& record) { return UntimedBuilder(record).Build(); }

}  // namespace commreplay
