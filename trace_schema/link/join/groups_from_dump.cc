#include "trace_schema/link/join/join_rank.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

using CallPointers = std::vector<RecordedCall*>;
using Entries = std::span<const RecordedCall* const>;
// The entry of each call. A monitored barrier has none.
using Pairing = std::vector<const RecordedCall*>;

Kind KindOf(const RecordedCall& call) { return call.ops.front().kind; }

// In bytes, and from the side that both a trace and a dump have on every member.
Bytes SizeOf(const RecordedCall& call, bool by_output) {
  Bytes total(0);
  for (const Op& op : call.ops) total += by_output ? op.output_bytes() : op.input_bytes();
  return total;
}

// How many of the first `entries` stand for `call`; 0 if they are of other calls.
size_t EntriesFor(const RecordedCall& call, Entries entries) {
  if (entries.empty()) return 0;
  const Kind kind = KindOf(call);
  const bool any_size = call.ops.front().size_unknown;
  if (KindOf(*entries.front()) == kind) {
    const bool by_output = Info(kind).scatters();
    return any_size || SizeOf(call, by_output) == SizeOf(*entries.front(), by_output) ? 1 : 0;
  }
  if (kind != Kind::kReduceScatter) return 0;
  // Gloo runs it as one all_reduce for each input tensor.
  const Bytes wanted = SizeOf(call, false);
  Bytes reduced(0);
  for (size_t i = 0; i < entries.size() && KindOf(*entries[i]) == Kind::kAllReduce; ++i) {
    reduced += SizeOf(*entries[i], false);
    if (any_size || reduced == wanted) return i + 1;
    if (reduced > wanted) break;
  }
  return 0;
}

// An entry is made inside the operator of its call.
std::optional<Pairing> PairByTime(const CallPointers& calls, Entries entries) {
  if (!std::ranges::all_of(entries, [](const auto* entry) { return !!entry->issue.time; })) {
    return std::nullopt;
  }
  const auto created = [](const RecordedCall* entry) { return entry->issue.time->start; };
  std::vector<const RecordedCall*> sorted(entries.begin(), entries.end());
  std::ranges::stable_sort(sorted, {}, created);
  Pairing pairing;
  for (const RecordedCall* call : calls) {
    if (!call->issue.time) return std::nullopt;
    const auto first = std::ranges::lower_bound(sorted, call->issue.time->start, {}, created);
    const auto last =
        std::ranges::upper_bound(first, sorted.end(), call->issue.time->end, {}, created);
    Entries inside(first, last);
    while (!inside.empty() && EntriesFor(*call, inside) == 0) inside = inside.subspan(1);
    if (inside.empty() && KindOf(*call) != Kind::kBarrier) return std::nullopt;
    pairing.push_back(inside.empty() ? nullptr : inside.front());
  }
  return pairing;
}

// Pairs the calls with the first of `entries`, as far as they fit.
Pairing PairFromStart(const CallPointers& calls, Entries entries) {
  Pairing pairing;
  for (const RecordedCall* call : calls) {
    const size_t count = EntriesFor(*call, entries);
    if (count == 0 && KindOf(*call) != Kind::kBarrier) break;
    pairing.push_back(count == 0 ? nullptr : entries.front());
    entries = entries.subspan(count);
  }
  return pairing;
}

// Steps repeat, so the calls may fit in several places. All must give the same groups.
std::optional<Pairing> PairByOrder(const CallPointers& calls, Entries entries) {
  const auto group_of = [](const RecordedCall* entry) { return entry ? entry->group : kNoIndex; };
  // The search is quadratic, and gives up after about a second.
  int64_t comparisons_left = int64_t{1} << 26;
  std::optional<Pairing> found;
  for (; !entries.empty(); entries = entries.subspan(1)) {
    Pairing pairing = PairFromStart(calls, entries);
    comparisons_left -= std::ssize(pairing);
    if (comparisons_left < 0) return std::nullopt;
    // A leading barrier would otherwise also fit, as a monitored one, just after its own entry.
    if (pairing.size() < calls.size() || (found && !pairing.front() && found->front())) continue;
    if (found && !std::ranges::equal(*found, pairing, {}, group_of, group_of)) return std::nullopt;
    found = std::move(pairing);
  }
  return found;
}

// The slot in `record` for a group of the dump. The trace may know its members better.
int32_t SlotFor(const RecordedGroup& dumped, RankRecord& record) {
  RecordedGroup group = dumped;
  for (size_t slot = 0; slot < record.groups.size(); ++slot) {
    const RecordedGroup& own = record.groups[slot];
    if (own.name != dumped.name) continue;
    if (own.fabric == dumped.fabric) return static_cast<int32_t>(slot);
    if (group.members.empty()) group = own;
  }
  group.fabric = dumped.fabric;
  record.groups.push_back(std::move(group));
  return static_cast<int32_t>(record.groups.size()) - 1;
}

void TakeGroupsOn(Fabric fabric, const RankRecord& dump, RankRecord& record) {
  const auto counts = [&](const RankRecord& owner, const RecordedCall& call) {
    return !IsPointToPoint(KindOf(call)) && owner.groups[call.group].fabric == fabric;
  };
  const auto is_unnamed = [&](const RecordedCall* call) {
    return record.groups[call->group].name.empty();
  };
  CallPointers calls;
  for (RecordedCall& call : record.calls) {
    if (counts(record, call)) calls.push_back(&call);
  }
  std::vector<const RecordedCall*> entries;
  for (const RecordedCall& entry : dump.calls) {
    if (counts(dump, entry) && !dump.groups[entry.group].name.empty()) entries.push_back(&entry);
  }
  if (entries.empty() || std::ranges::none_of(calls, is_unnamed)) return;

  std::optional<Pairing> pairing = PairByTime(calls, entries);
  const bool by_time = pairing.has_value();
  if (!by_time) pairing = PairByOrder(calls, entries);
  if (!pairing) {
    AddNote(
        record.notes, NoteCode::kDumpNotLocated,
        "A flight recorder dump does not show the traced calls in one clear place, so it cannot "
        "name their groups. Take the dumps right after the traced steps.");
    return;
  }
  std::vector<int32_t> slots(dump.groups.size(), kNoIndex);
  for (size_t index = 0; index < calls.size(); ++index) {
    const RecordedCall* entry = (*pairing)[index];
    if (entry == nullptr) continue;
    // By order the entry may be of another step, and so have another number.
    if (by_time && !calls[index]->sequence) calls[index]->sequence = entry->sequence;
    if (!is_unnamed(calls[index])) continue;
    int32_t& slot = slots[entry->group];
    if (slot == kNoIndex) slot = SlotFor(dump.groups[entry->group], record);
    calls[index]->group = slot;
  }
  AddNote(record.notes, NoteCode::kGroupsFromDump,
          fmt::format("The groups of collectives are taken from the flight recorder dumps, whose "
                      "entries are found by {}.",
                      by_time ? "time" : "order, kind and size"));
}

}  // namespace

void TakeGroupsFromDump(const RankRecord& dump, RankRecord& record) {
  for (const Fabric fabric : {Fabric::kHost, Fabric::kDevice}) TakeGroupsOn(fabric, dump, record);
}

}  // namespace commreplay
