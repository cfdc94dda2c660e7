#include <algorithm>
#include <map>

#include "replay/simulate/simulation.h"
#include "trace_schema/model/folding.h"

namespace commreplay {
namespace {

using Spans = std::vector<TimeSpan>;

// Leaves them sorted and disjoint.
void Merge(Spans& spans) {
  if (!std::ranges::is_sorted(spans, {}, &TimeSpan::start))
    std::ranges::sort(spans, {}, &TimeSpan::start);
  size_t kept = 0;
  for (const TimeSpan span : spans) {
    if (kept > 0 && span.start <= spans[kept - 1].end) {
      spans[kept - 1].end = std::max(spans[kept - 1].end, span.end);
    } else {
      spans[kept++] = span;
    }
  }
  spans.resize(kept);
}

Nanos Overlap(TimeSpan span, const Spans& merged) {
  Nanos overlap{0};
  for (auto other = std::ranges::upper_bound(merged, span.start, {}, &TimeSpan::end);
       other != merged.end() && other->start < span.end; ++other) {
    overlap += std::min(other->end, span.end) - std::max(other->start, span.start);
  }
  return overlap;
}

}  // namespace

std::vector<Exposure> MeasureExposure(const Workload& workload, const Walk& finished) {
  std::vector<Exposure> exposures(workload.groups.size());
  for (int32_t rank = 0; rank < std::ssize(workload.ranks); ++rank) {
    const RankTrace& trace = workload.ranks[rank];
    const Program& program = *trace.program;
    std::map<Fabric, Spans> compute;
    std::map<int32_t, Spans> calls_of_group;
    for (int32_t index = 0; index < std::ssize(program.nodes); ++index) {
      const Node& node = program.nodes[index];
      (node.is_call() ? calls_of_group[trace.MembershipOf(program.calls[node.call]).group]
                      : compute[program.lanes[node.lane]])
          .push_back(finished.SpanOfNode(rank, index));
    }
    for (auto& [fabric, spans] : compute) Merge(spans);
    for (auto& [index, calls] : calls_of_group) {
      const Group& group = workload.groups[index];
      const double weight = WeightOfMember(workload, index, trace.rank);
      Merge(calls);
      for (const TimeSpan call : calls) {
        exposures[index].in_flight_us += weight * ToMicros(call.duration()) / group.size();
        exposures[index].exposed_us +=
            weight * ToMicros(call.duration() - Overlap(call, compute[group.fabric])) /
            group.size();
      }
    }
  }
  return exposures;
}

}  // namespace commreplay
