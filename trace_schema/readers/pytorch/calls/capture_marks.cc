#include "trace_schema/readers/pytorch/calls/capture_marks.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "trace_schema/readers/pytorch/calls/fold_calls.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::pytorch {
namespace {

// Takes the text up to the next `separator` off `text`.
std::string_view Take(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::string PercentDecoded(std::string_view text) {
  std::string plain(Take(text, '%'));
  while (!text.empty()) {
    const std::string_view part = Take(text, '%');
    const char* const digits_end = part.data() + std::min<size_t>(part.size(), 2);
    uint8_t byte = '%';
    const char* const rest = std::from_chars(part.data(), digits_end, byte, 16).ptr;
    plain.append(1, static_cast<char>(byte)).append(rest, part.data() + part.size());
  }
  return plain;
}

// Absent if any is no number.
std::optional<std::vector<int64_t>> MarkedSplits(std::string_view text) {
  std::vector<int64_t> splits;
  while (!text.empty()) {
    const std::optional<int64_t> split = ParseInteger(Take(text, ','));
    if (!split || *split < 0) return std::nullopt;
    splits.push_back(*split);
  }
  return splits;
}

void SetFact(std::string_view key, std::string_view value, Layer& mark) {
  if (key == "id") mark.marked_call = ParseInteger(value).value_or(0);
  if (key == "batch") mark.marked_batch = ParseInteger(value).value_or(0);
  if (key == "group") mark.group.name = PercentDecoded(value);
  if (key == "rank") mark.group.own_rank = ParseInteger(value);
  if (key == "size") mark.group.size = ParseInteger(value);
  if (key == "async") mark.asynchronous = value != "0";
  if (key == "op") mark.reduce_op = ReduceOpOf(value);
  if (key == "type") mark.type = DataTypeNamed(value);
  if (key == "in") mark.input_splits = MarkedSplits(value);
  if (key == "out") mark.output_splits = MarkedSplits(value);
}

// The mark of a call whose back end writes no records.
const Layer* HostMark(const FoldedCall& call) {
  const Nest& nest = call.nests.front();
  return nest.at(Level::kRecord) ? nullptr : nest.mark();
}

bool IsWaitedBefore(std::span<const FoldedCall> batch, const FoldedCall* next) {
  return std::ranges::all_of(batch, [&](const FoldedCall& call) {
    return call.wait && (next == nullptr || Precedes(*call.wait, next->issue));
  });
}

void Merge(std::span<FoldedCall> members) {
  FoldedCall& batch = members.front();
  batch.batching = Batching::kBatched;
  Nanos waited = batch.wait->time.value_or(TimeSpan()).duration();
  for (FoldedCall& member : members.subspan(1)) {
    batch.nests.push_back(member.nests.front());
    member.nests.clear();
    if (member.work) batch.AddWork(*member.work, std::nullopt);
    if (member.issue.time) batch.issue.time->end = member.issue.time->end;
    waited += member.wait->time.value_or(TimeSpan()).duration();
    if (Precedes(*batch.wait, *member.wait)) batch.wait = member.wait;
  }
  // One wait stands for them all, and whatever ran between them comes before it.
  if (batch.wait->time) batch.wait->time->start = batch.wait->time->end - waited;
}

}  // namespace

std::optional<Layer> DecodeMark(std::string_view name) {
  name.remove_prefix(kMarkPrefix.size());
  const std::string_view sort = Take(name, ' ');
  if (sort != "issue" && sort != "wait") return std::nullopt;
  Layer mark{.level = sort == "issue" ? Level::kIssueMark : Level::kWaitMark};
  while (!name.empty()) {
    std::string_view fact = Take(name, ' ');
    const std::string_view key = Take(fact, '=');
    SetFact(key, fact, mark);
  }
  if (mark.marked_call == 0) return std::nullopt;
  return mark;
}

std::optional<StreamMark> DecodeStreamMark(std::string_view name, TimeSpan span, int32_t thread) {
  using enum StreamMark::Action;
  static constexpr std::pair<std::string_view, StreamMark::Action> kActions[] = {
      {"op=record", kRecord},
      {"op=wait", kWait},
      {"op=sync", kSync},
      {"op=name", kName},
      {"op=call", kCall}};
  if (!name.starts_with(kMarkPrefix)) return std::nullopt;
  name.remove_prefix(kMarkPrefix.size());
  if (Take(name, ' ') != "stream") return std::nullopt;
  const auto action =
      std::ranges::find(kActions, Take(name, ' '), [](const auto& entry) { return entry.first; });
  if (action == std::end(kActions)) return std::nullopt;
  StreamMark mark{.action = action->second, .span = span, .thread = thread};
  while (!name.empty()) {
    std::string_view fact = Take(name, ' ');
    const std::string_view key = Take(fact, '=');
    const int64_t value = ParseInteger(fact).value_or(0);
    if (key == "event") mark.event = value;
    if (key == "stream" && value > 0 && std::in_range<int32_t>(value))
      mark.stream = static_cast<int32_t>(value);
  }
  return mark;
}

void AttachMarkedWaits(std::span<const MarkedWait> waits, FoldedTrace& trace) {
  std::map<int64_t, FoldedCall*> by_id;
  for (FoldedCall& call : trace.calls) {
    for (const Nest& nest : call.nests) {
      if (nest.mark()) by_id[nest.mark()->marked_call] = &call;
    }
  }
  for (const auto& [mark, record] : waits) {
    const auto found = by_id.find(mark->marked_call);
    if (found == by_id.end()) continue;
    FoldedCall& call = *found->second;
    if (call.wait || !Precedes(call.issue, mark->place)) continue;
    call.wait = (record ? record : mark)->place;
    call.wait_layer = record;
  }
}

void MergeHostBatches(std::vector<FoldedCall>& calls) {
  std::map<std::string, std::vector<std::span<FoldedCall>>> batches_of_group;
  std::set<std::string> loose_groups;
  for (auto begin = calls.begin(), end = begin; begin != calls.end(); begin = end) {
    ++end;
    const Layer* mark = HostMark(*begin);
    if (mark == nullptr || !IsPointToPoint(begin->kind())) continue;
    end = std::find_if_not(end, calls.end(), [&](const FoldedCall& call) {
      const Layer* other = HostMark(call);
      return other && mark->marked_batch != 0 && other->marked_batch == mark->marked_batch &&
             other->group.name == mark->group.name && IsPointToPoint(call.kind());
    });
    const std::span<FoldedCall> batch(begin, end);
    batches_of_group[mark->group.name].push_back(batch);
    if (batch.size() == 1 || !IsWaitedBefore(batch, end == calls.end() ? nullptr : &*end)) {
      loose_groups.insert(mark->group.name);
    }
  }
  for (const auto& [group, batches] : batches_of_group) {
    if (!loose_groups.contains(group)) std::ranges::for_each(batches, Merge);
  }
  std::erase_if(calls, [](const FoldedCall& call) { return call.nests.empty(); });
}

}  // namespace commreplay::pytorch
