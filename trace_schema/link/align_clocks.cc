#include "trace_schema/link/align_clocks.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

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
  // Some member ended such a call before another had started it.
  bool clocks_contradict = false;
  bool timed_on_devices = false;
};

void AddEvidence(const Workload& workload, std::span<const CallRef> members,
                 const std::vector<int32_t>& clocks, Evidence& evidence) {
  const Call& first_call = CallAt(workload, members.front());
  const Op& op = first_call.ops.front();
  const bool needs_all = Info(op.kind).synchronises && !op.splits;
  const bool on_devices =
      workload.GroupOf(workload.ranks[members.front().rank], first_call).fabric == Fabric::kDevice;
  std::optional<std::pair<int32_t, TimeSpan>> reference;
  for (const CallRef ref : members) {
    const RankTrace& trace = workload.ranks[ref.rank];
    const std::optional<TimeSpan>& work = CallAt(workload, ref).work;
    if (!work || trace.inferred || !trace.program->timed) continue;
    const TimeSpan span{trace.origin + work->start, trace.origin + work->end};
    if (!reference) reference = {clocks[ref.rank], span};
    const auto& [clock, other] = *reference;
    if (clock == clocks[ref.rank]) continue;
    auto& table = needs_all ? evidence.strong : evidence.weak;
    table[{clock, clocks[ref.rank]}].push_back(span.end - other.end);
    table[{clocks[ref.rank], clock}].push_back(other.end - span.end);
    evidence.timed_on_devices |= on_devices;
    evidence.clocks_contradict |= needs_all && (span.end < other.start || other.end < span.start);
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
  AddNote(workload.notes, note_kind::kTiming,
          fmt::format("The ranks' clocks, up to {} apart, are aligned on the ends of their calls.",
                      FormatMicros(ToMicros(most - least))));
  return workload;
}

}  // namespace commreplay
