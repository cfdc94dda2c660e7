#include "trace_schema/readers/pytorch/omissions.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

namespace commreplay::pytorch {
namespace {

constexpr std::string_view kOtherServerKernels = "an inference server's own operators";
constexpr std::string_view kBindingWithoutSizes =
    "an inference server's NCCL binding whose sizes are not recorded";
constexpr std::string_view kUnnamedGraphCalls = "CUDA graphs whose calls are not recorded";
constexpr std::string_view kStrayKernels = "NCCL kernels whose calls are not recorded";

bool IsEarlierOnThread(const Place& a, const Place& b) {
  return a.thread != b.thread ? a.thread < b.thread : Precedes(a, b);
}

// `place` does not precede `outer`.
bool LiesIn(const Place& place, const OmittedOperator& outer) {
  if (place.thread != outer.place.thread) return false;
  return place.time && outer.place.time ? place.time->start < outer.place.time->end
                                        : place.id <= outer.last_id;
}

// What lies between steps counts towards the one before, so that it goes where that step goes.
std::optional<int64_t> NearestStep(const std::vector<Step>& steps, const Place& place) {
  if (steps.empty()) return std::nullopt;
  const auto next = std::ranges::upper_bound(steps, place, Precedes, &Step::place);
  return (next == steps.begin() ? *next : next[-1]).number;
}

}  // namespace

OmissionCounter::OmissionCounter(std::vector<OmittedOperator> operators, const FoldedTrace& trace) {
  for (const Layer* layer : trace.unknown_calls) {
    operators.push_back({kUnknownCollectives, layer->place, layer->last_id});
  }
  for (const FoldedCall& call : trace.calls) {
    if (!call.is_through_binding()) continue;
    operators.push_back({kOtherServerKernels, call.issue, call.nests.front().outermost().last_id,
                         OmittedOperator::Sort::kServer});
  }
  std::ranges::stable_sort(operators, IsEarlierOnThread, &OmittedOperator::place);
  for (const OmittedOperator& op : operators) {
    // The innermost says most about the family.
    if (!operators_.empty() && LiesIn(op.place, operators_.back())) operators_.pop_back();
    operators_.push_back({op});
  }
}

OmissionCounter::Operator* OmissionCounter::Around(const Place& place) {
  const auto next =
      std::ranges::upper_bound(operators_, place, IsEarlierOnThread, &Operator::place);
  return next != operators_.begin() && LiesIn(place, next[-1]) ? &next[-1] : nullptr;
}

void OmissionCounter::Add(const DeviceEvent& event, const RuntimeCall* launch) {
  const bool is_named = event.is_nccl || event.bypass;
  if (!is_named && operators_.empty()) return;
  const Place place{.thread = launch ? launch->thread : 0,
                    .time = launch ? launch->span : event.span};
  const std::optional<Nanos> time =
      event.is_timed ? std::optional(event.span.duration()) : std::nullopt;
  Operator* op = launch ? Around(place) : nullptr;
  if (!is_named) {
    if (op && (event.is_device_copy || op->sort != OmittedOperator::Sort::kFused)) {
      op->time = op->time.value_or(Nanos(0)) + time.value_or(Nanos(0));
    }
    return;
  }
  if (op) op->is_covered = true;
  std::string_view family = kStrayKernels;
  if (event.bypass) {
    family = FamilyOf(*event.bypass);
  } else if (launch && launch->effect == RuntimeCall::Effect::kGraphLaunch) {
    family = kUnnamedGraphCalls;
  } else if (op) {
    family = op->sort == OmittedOperator::Sort::kServer ? kBindingWithoutSizes : op->family;
  }
  omissions_.push_back({family, place, time});
}

std::vector<OmittedCalls> OmissionCounter::Finish(const std::vector<FoldedCall>& calls,
                                                  const std::vector<Step>& steps) && {
  for (const FoldedCall& call : calls) {
    if (Operator* op = Around(call.issue)) op->is_covered = true;
  }
  for (const Operator& op : operators_) {
    if (!op.is_covered && (op.time || !saw_device_)) {
      omissions_.push_back({op.family, op.place, op.time});
    }
  }
  std::map<std::pair<std::optional<int64_t>, std::string_view>, OmittedCalls> totals;
  for (const Omission& omission : omissions_) {
    const std::optional<int64_t> step = NearestStep(steps, omission.place);
    OmittedCalls& total =
        totals
            .try_emplace({step, omission.family}, OmittedCalls{std::string(omission.family), step})
            .first->second;
    ++total.calls;
    if (omission.time) total.time = total.time.value_or(Nanos(0)) + *omission.time;
  }
  std::vector<OmittedCalls> omitted;
  for (auto& [key, total] : totals) omitted.push_back(std::move(total));
  return omitted;
}

}  // namespace commreplay::pytorch
