#include "trace_schema/readers/chakra/graph.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>
#include <tuple>
#include <utility>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay::chakra {
namespace {

using Dependants = std::vector<absl::InlinedVector<int32_t, 4>>;

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

Dependants FindDependants(const Graph& graph, Notes& notes) {
  Dependants dependants(graph.nodes.size());
  bool dangling = false;
  for (int32_t node = 0; node < std::ssize(graph.nodes); ++node) {
    for (const uint64_t id : graph.nodes[node].needs) {
      const int32_t needed = graph.IndexOf(id);
      dangling |= needed == kNoIndex;
      if (needed != kNoIndex) dependants[needed].push_back(node);
    }
  }
  if (dangling) {
    AddNote(notes, NoteCode::kChakraDependenciesDropped,
            "Some Chakra nodes depend on nodes that are not in the file. Those dependencies are "
            "dropped.");
  }
  return dependants;
}

// `unmet` counts each node's dependencies that could not be ordered.
absl::Status CycleError(const Graph& graph, const std::vector<int32_t>& unmet) {
  auto node = static_cast<int32_t>(
      std::ranges::find_if(unmet, [](int32_t count) { return count > 0; }) - unmet.begin());
  // Going back through such nodes must come round to one that is on a cycle.
  std::vector<bool> seen(unmet.size());
  while (!seen[node]) {
    seen[node] = true;
    node = graph.IndexOf(*std::ranges::find_if(graph.nodes[node].needs, [&](uint64_t id) {
      const int32_t needed = graph.IndexOf(id);
      return needed != kNoIndex && unmet[needed] > 0;
    }));
  }
  return InputError(
      "Chakra node {} depends on itself through a cycle of data_deps; convert or generate the "
      "trace again, or give the PyTorch traces that it came from",
      graph.nodes[node].id);
}

// Lowest id first. A generator's nodes go as late as the receives that lead to them, since a rank
// that waited for a receive too early could keep back the very send that brings it about.
absl::StatusOr<std::vector<int32_t>> SortNodes(const Graph& graph, const Dependants& dependants,
                                               const std::vector<bool>& receives) {
  std::vector<int32_t> unmet(graph.nodes.size());
  for (const auto& list : dependants) {
    for (const int32_t node : list) ++unmet[node];
  }
  std::vector<int32_t> receives_before(graph.nodes.size());
  using Ready = std::tuple<int32_t, uint64_t, int32_t>;
  std::priority_queue<Ready, std::vector<Ready>, std::greater<>> ready;
  const auto offer = [&](int32_t node) {
    if (unmet[node] == 0) ready.emplace(receives_before[node], graph.nodes[node].id, node);
  };
  for (int32_t node = 0; node < std::ssize(unmet); ++node) offer(node);
  std::vector<int32_t> order;
  while (!ready.empty()) {
    const int32_t node = order.emplace_back(std::get<2>(ready.top()));
    ready.pop();
    const int32_t count = receives_before[node] + (receives[node] && !graph.ids_follow_issue);
    for (const int32_t next : dependants[node]) {
      receives_before[next] = std::max(receives_before[next], count);
      --unmet[next];
      offer(next);
    }
  }
  if (order.size() < graph.nodes.size()) return CycleError(graph, unmet);
  return order;
}

// Such calls run in order without a wait.
bool ShareCommunicator(const RankRecord& record, const RecordedCall& a, const RecordedCall& b) {
  const auto on_group = [](const RecordedCall& call) {
    return !IsPointToPoint(call.ops.front().kind) || call.batching == Batching::kBatched;
  };
  return a.group == b.group && on_group(a) && on_group(b) &&
         record.groups[a.group].fabric == Fabric::kDevice;
}

}  // namespace

absl::Status OrderCalls(const Graph& graph, const CallNodes& nodes, RankRecord& record) {
  const std::vector<int32_t>& call_of_node = nodes.call_of_node;
  std::vector<RecordedCall>& calls = record.calls;
  std::vector<bool> receives(graph.nodes.size());
  for (const Transfer& transfer : graph.transfers) {
    receives[transfer.node] = transfer.op.kind == Kind::kRecv;
  }
  const Dependants dependants = FindDependants(graph, record.notes);
  CR_ASSIGN_OR_RETURN(const std::vector<int32_t> order, SortNodes(graph, dependants, receives));
  // Even positions, which leaves the odd ones for waits. A call stands at its last node.
  std::vector<int64_t> position_of(order.size());
  for (int64_t place = 0; place < std::ssize(order); ++place) {
    position_of[order[place]] = 2 * place;
    const int32_t call = call_of_node[order[place]];
    if (call != kNoIndex) calls[call].issue.position = 2 * place;
  }
  for (const auto& [call, node] : nodes.wait_of_call) {
    calls[call].wait =
        Mark{.position = std::max(position_of[node], calls[call].issue.position) + 1};
  }
  // For each node, the position of the first call that depends on it.
  std::vector<int64_t> needed_at(graph.nodes.size(), kNever);
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    const int32_t own = call_of_node[*node];
    int64_t& first = needed_at[*node];
    for (const int32_t next : dependants[*node]) {
      const int32_t other = call_of_node[next];
      if (other == kNoIndex) {
        first = std::min(first, needed_at[next]);
      } else if (own == kNoIndex || !ShareCommunicator(record, calls[own], calls[other])) {
        first = std::min(first, calls[other].issue.position);
      }
    }
    if (own == kNoIndex || first == kNever || first <= calls[own].issue.position) continue;
    std::optional<Mark>& wait = calls[own].wait;
    if (!wait || first - 1 < wait->position) wait = Mark{.position = first - 1};
  }
  std::ranges::sort(calls, {}, [](const RecordedCall& call) { return call.issue.position; });
  return absl::OkStatus();
}

}  // namespace commreplay::chakra
