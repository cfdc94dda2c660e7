#include "trace_schema/link/join/join_rank.h"

#include <algorithm>
#include <map>
#include <span>

namespace commreplay {
namespace {

using Calls = std::span<const RecordedCall>;
using Partners = std::vector<int32_t>;

// Bounds the search for one recording in another, which can take the product of their lengths.
constexpr int64_t kMaxComparisons = 200'000'000;

// 0 if unknown.
Bytes InputOf(const RecordedCall& call) {
  Bytes total(0);
  for (const Op& op : call.ops)
    total += op.kind == Kind::kRecv ? op.output_bytes() : op.input_bytes();
  return total;
}

bool Agree(const RecordedCall& a, const RecordedCall& b) {
  const Op& op = a.ops.front();
  if (op.kind != b.ops.front().kind) return false;
  // A profile misreports the size of an uneven reduce_scatter.
  if (op.kind == Kind::kReduceScatter && op.splits) return true;
  const Bytes size = InputOf(a);
  return size == Bytes(0) || InputOf(b) == Bytes(0) || size == InputOf(b);
}

Partners ById(const FileRecord& trace, const FileRecord& profile) {
  std::map<int64_t, int32_t> index_by_id;
  for (size_t i = 0; i < profile.keys.size(); ++i) {
    const int64_t id = profile.keys[i].record_function_id;
    if (id != 0) index_by_id[id] = static_cast<int32_t>(i);
  }
  Partners partners;
  for (size_t i = 0; i < trace.keys.size(); ++i) {
    const auto found = index_by_id.find(trace.keys[i].record_function_id);
    if (found == index_by_id.end()) {
      partners.push_back(kNoIndex);
    } else if (Agree(trace.record.calls[i], profile.record.calls[found->second])) {
      partners.push_back(found->second);
      index_by_id.erase(found);
    } else {
      return {};
    }
  }
  return partners;
}

std::map<int64_t, std::vector<int32_t>> IndicesByStep(Calls calls) {
  std::map<int64_t, std::vector<int32_t>> steps;
  for (size_t i = 0; i < calls.size(); ++i) {
    if (calls[i].step_number) steps[*calls[i].step_number].push_back(static_cast<int32_t>(i));
  }
  return steps;
}

Partners ByStep(Calls trace, Calls profile) {
  Partners partners(trace.size(), kNoIndex);
  const auto profile_steps = IndicesByStep(profile);
  for (const auto& [step, indices] : IndicesByStep(trace)) {
    const auto other = profile_steps.find(step);
    if (other == profile_steps.end()) continue;
    if (other->second.size() != indices.size()) return {};
    for (size_t k = 0; k < indices.size(); ++k) {
      if (!Agree(trace[indices[k]], profile[other->second[k]])) return {};
      partners[indices[k]] = other->second[k];
    }
  }
  return partners;
}

Partners ByOrder(Calls trace, Calls profile) {
  const bool trace_is_longer = trace.size() > profile.size();
  const size_t length = std::min(trace.size(), profile.size());
  const size_t slack = std::max(trace.size(), profile.size()) - length;
  int64_t comparisons = 0;
  for (size_t offset = 0; offset <= slack && comparisons < kMaxComparisons; ++offset) {
    const size_t in_trace = trace_is_longer ? offset : 0;
    const size_t in_profile = offset - in_trace;
    size_t k = 0;
    while (k < length && Agree(trace[in_trace + k], profile[in_profile + k])) ++k;
    comparisons += static_cast<int64_t>(k) + 1;
    if (k < length) continue;
    Partners partners(trace.size(), kNoIndex);
    for (k = 0; k < length; ++k) partners[in_trace + k] = static_cast<int32_t>(in_profile + k);
    return partners;
  }
  return {};
}

// Whether some calls are paired, with none unpaired between them: those could be given no times.
bool IsOneRun(const Partners& partners) {
  int runs = 0;
  for (size_t i = 0; i < partners.size(); ++i) {
    if (partners[i] != kNoIndex && (i == 0 || partners[i - 1] == kNoIndex)) ++runs;
  }
  return runs == 1;
}

}  // namespace

CallPairing PairCalls(const FileRecord& trace, const FileRecord& profile) {
  Partners partners = ById(trace, profile);
  if (IsOneRun(partners)) return {std::move(partners), true};
  partners = ByStep(trace.record.calls, profile.record.calls);
  if (!IsOneRun(partners)) partners = ByOrder(trace.record.calls, profile.record.calls);
  if (!IsOneRun(partners)) partners.clear();
  return {std::move(partners), false};
}

}  // namespace commreplay
