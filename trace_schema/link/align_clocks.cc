#include "trace_schema/link/link.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include <set>
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// Members of a collective on GPUs end up to this far apart; a smaller offset is no evidence.
constexpr Nanos kEndScatter = std::chrono::microseconds(50);

// For each rank, the first rank of its host; itself where the host is unknown.
std::vector<int32_t> ClockOfRank(const Workload& workload) {
  std::map<std::string, int32_t> first_of_host;
  std::vector<int32_t> clocks;
  for (const RankTrace& trace : workload.ranks) {
    const auto own = static_cast<int32_t>(clocks.size());
    clocks.push_back(trace.host.empty() ? own
                                        : first_of_host.try_emplace(trace.host, own).first->second);
  }
  return clocks;
}

struct Evidence {
  // For two clocks, how much later the second reads the end of each call that they share. Calls
  // that need all their members are the better witnesses.
  std::map<std::pair<int32_t, int32_t>, std::vector<Nanos>> strong;
  std::map<std::pair<int32_t, int32_t>, std::vector<Nanos>> weak;
  // The pairs in `weak` for which data arrived before it was sent. A small message is buffered, so
  // nothing else shows that two clocks differ.
  std::set<std::pair<int32_t, int32_t>> weak_but_wrong;
  // Some member ended a call before one that it needs had started it.
  bool clocks_contradict = false;
  bool timed_on_devices = false;
};

// Whether `from` must have started for `to` to end.
bool Feeds(const Workload& workload, CallRef from, CallRef to) {
  const auto is_root = [&](CallRef ref) {
    const Call& call = CallAt(workload, ref);
    return call.ops.front().root_or_peer == workload.ranks[ref.rank].MembershipOf(call).own_rank;
  };
  const Call& call = CallAt(workload, from);
  const Kind kind = call.ops.front().kind;
  if (call.is_point_to_point()) return call.ops.size() > 1 || kind == Kind::kSend;
  if (Info(kind).direction == Direction::kFromRoot) return is_root(from);
  return Info(kind).direction != Direction::kToRoot || is_root(to);
}

void AddEvidence(const Workload& workload, std::span<const CallRef> members,
                 const std::vector<int32_t>& clocks, Evidence& evidence) {
  // More than NCCL's buffers hold, so that the sender must wait for the receiver.
  constexpr Bytes kUnbuffered{int64_t{8} << 20};
  const Call& first_call = CallAt(workload, members.front());
  const Op& op = first_call.ops.front();
  const bool on_devices =
      workload.GroupOf(workload.ranks[members.front().rank], first_call).fabric == Fabric::kDevice;
  const bool needs_all = (Info(op.kind).synchronises() && !op.splits) ||
                         (on_devices && members.size() == 2 && MessageSize(op, 1) >= kUnbuffered);
  // In a longer chain of batches, the first rank need not have waited for the others.
  if (first_call.is_point_to_point() && members.size() > 2) return;
  std::optional<std::pair<CallRef, TimeSpan>> reference;
  for (const CallRef ref : members) {
    const RankTrace& trace = workload.ranks[ref.rank];
    const std::optional<TimeSpan>& work = CallAt(workload, ref).work;
    if (!work || trace.inferred || !trace.program->timed) continue;
    const TimeSpan span{trace.origin + work->start, trace.origin + work->end};
    if (!reference) reference = {ref, span};
    const auto& [other_ref, other] = *reference;
    const std::pair forth(clocks[other_ref.rank], clocks[ref.rank]);
    const std::pair back(forth.second, forth.first);
    if (forth == back) continue;
    auto& table = needs_all ? evidence.strong : evidence.weak;
    table[forth].push_back(span.end - other.end);
    table[back].push_back(other.end - span.end);
    evidence.timed_on_devices |= on_devices;
    const bool is_impossible =
        (span.end < other.start && (needs_all || Feeds(workload, other_ref, ref))) ||
        (other.end < span.start && (needs_all || Feeds(workload, ref, other_ref)));
    evidence.clocks_contradict |= is_impossible;
    if (is_impossible && !needs_all) evidence.weak_but_wrong.insert({forth, back});
  }
}

// How far each clock is ahead of the first one that it is linked to.
std::vector<Nanos> SolveOffsets(Evidence evidence, size_t clock_count) {
  std::vector<std::optional<Nanos>> offsets(clock_count);
  std::vector<Nanos> solved;
  for (int32_t root = 0; root < std::ssize(offsets); ++root) {
    std::vector<int32_t> reached;
    if (!offsets[root]) {
      offsets[root] = Nanos(0);
      reached.push_back(root);
    }
    const auto spread = [&](auto& table, int32_t from) {
      for (auto link = table.lower_bound({from, 0});
           link != table.end() && link->first.first == from; ++link) {
        if (offsets[link->first.second]) continue;
        std::vector<Nanos>& differences = link->second;
        const auto median = differences.begin() + std::ssize(differences) / 2;
        std::ranges::nth_element(differences, median);
        offsets[link->first.second] = *offsets[from] + *median;
        reached.push_back(link->first.second);
      }
    };
    for (size_t strong = 0, weak = 0; weak < reached.size();) {
      strong < reached.size() ? spread(evidence.strong, reached[strong++])
                              : spread(evidence.weak, reached[weak++]);
    }
    solved.push_back(*offsets[root]);
  }
  return solved;
}

}  // namespace

Workload AlignClocks(Workload workload, const Matching& matching) {
  const std::vector<int32_t> clocks = ClockOfRank(workload);
  Evidence evidence;
  for (const Match& match : matching.matches) {
    AddEvidence(workload, matching.ParticipantsOf(match), clocks, evidence);
  }
  std::erase_if(evidence.weak,
                [&](const auto& link) { return !evidence.weak_but_wrong.contains(link.first); });
  // Gloo's members end far apart, so its ends are worse than the clocks unless those are off.
  if (!evidence.timed_on_devices && !evidence.clocks_contradict) return workload;
  const std::vector<Nanos> offsets = SolveOffsets(std::move(evidence), clocks.size());
  const auto [least, most] = std::ranges::minmax(offsets);
  const bool hosts_known =
      std::ranges::none_of(workload.ranks, &std::string::empty, &RankTrace::host);
  if (most - least <= (hosts_known ? Nanos(0) : kEndScatter)) return workload;
  for (size_t rank = 0; rank < clocks.size(); ++rank) {
    workload.ranks[rank].origin -= offsets[clocks[rank]];
  }
  AddNote(workload.notes, NoteCode::kClocksAligned,
          fmt::format("The ranks' clocks, up to {} apart, are aligned on the ends of their calls.",
                      FormatMicros(ToMicros(most - least))));
  return workload;
}

}  // namespace commreplay
