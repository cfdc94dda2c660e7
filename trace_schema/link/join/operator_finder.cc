#include "trace_schema/link/join/operator_finder.h"

#include <algorithm>
#include <utility>

#include "trace_schema/model/nearly_sorted.h"

namespace commreplay {

OperatorFinder::OperatorFinder(const FileRecord& trace, const FileRecord& profile, bool by_id)
    : profile_(profile) {
  for (const CallKeys& keys : trace.keys) {
    for (const std::optional<OperatorKey>& key : {keys.wait, keys.first_use}) {
      if (key) by_name_.try_emplace(key->name_hash);
      if (key && by_id && key->record_function_id != 0) by_id_.try_emplace(key->record_function_id);
    }
  }
  for (const HostOperator& op : profile.operators) {
    const auto named = by_name_.find(op.name_hash);
    if (named == by_name_.end()) continue;
    named->second.push_back(op);
    if (const auto wanted = by_id_.find(op.record_function_id); wanted != by_id_.end()) {
      wanted->second = op;
    }
  }
  // An execution trace lists an operator when it ends, and so after those inside it.
  for (auto& [name, named] : by_name_) {
    SortNearlySorted(named,
                     [](const HostOperator& op) { return std::pair(op.span.end, -op.span.start); });
  }
}

void OperatorFinder::PairThreads(const RecordedCall& traced, const RecordedCall& timed) {
  thread_in_profile_.try_emplace(traced.issue.thread, timed.issue.thread);
  known_threads_.insert(timed.issue.thread);
  if (timed.stream && profile_.record.groups[timed.group].fabric == Fabric::kHost) {
    known_threads_.insert(*timed.stream);
  }
}

bool OperatorFinder::IsOnThread(const HostOperator& op, int32_t traced_thread) const {
  const auto paired = thread_in_profile_.find(traced_thread);
  return paired == thread_in_profile_.end() ? !known_threads_.contains(op.thread)
                                            : paired->second == op.thread;
}

std::optional<Mark> OperatorFinder::Find(const OperatorKey& key, const Mark& mark,
                                         int32_t anchor) const {
  if (const auto found = by_id_.find(key.record_function_id); found != by_id_.end()) {
    if (!found->second) return std::nullopt;
    return Mark{.thread = found->second->thread, .time = found->second->span};
  }
  if (anchor == kNoIndex) return std::nullopt;
  const Mark& issue = profile_.record.calls[anchor].issue;
  if (key.ordinal == kNoIndex) return issue;
  const PackedList<HostOperator>& named = by_name_.at(key.name_hash);
  auto next = std::ranges::upper_bound(named, issue.time->end, {},
                                       [](const HostOperator& op) { return op.span.end; });
  for (int32_t passed = 0; next != named.end(); ++next) {
    const HostOperator op = *next;
    if (IsOnThread(op, mark.thread) && passed++ == key.ordinal) {
      return Mark{.thread = op.thread, .time = op.span};
    }
  }
  return std::nullopt;
}

}  // namespace commreplay
