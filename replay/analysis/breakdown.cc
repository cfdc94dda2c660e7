#include "replay/analysis/breakdown.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "trace_schema/model/folding.h"

namespace commreplay {
namespace {

constexpr size_t kMostOrigins = 1000;
constexpr size_t kMostAwaited = 16;

void AddTo(std::optional<double>& total, std::optional<double> more, double factor = 1) {
  if (more) total = total.value_or(0) + *more * factor;
}

void AddTo(CallsInStep& total, const CallsInStep& more, double factor = 1) {
  total.calls += more.calls * factor;
  total.bytes += more.bytes * factor;
  AddTo(total.transfer_us, more.transfer_us, factor);
  AddTo(total.exposed_us, more.exposed_us, factor);
  AddTo(total.wait_us, more.wait_us, factor);
}

template <typename Row>
void SortByTime(std::vector<Row>& rows) {
  std::ranges::stable_sort(rows, std::greater(), [](const CallsInStep& row) {
    return std::tuple(row.exposed_us.value_or(0) + row.wait_us.value_or(0), row.transfer_us,
                      row.bytes);
  });
}

// Where one of the things that a rank does begins or ends.
struct ActivityEdge {
  enum class Of : uint8_t { kStep, kCompute, kTransfer, kWait };

  Nanos time{0};
  int32_t call = kNoIndex;
  Of of = Of::kStep;
  bool begins = false;
};

class StepDivider {
 public:
  StepDivider(const MeasuredRun& run, const StepAverage& average, const RunTimes* times)
      : run_(run), average_(average), times_(times), dimensions_(run.dimensions.all.size()) {}

  StepBreakdown Divide() && {
    std::vector<int32_t> ranks;
    double in_all = 0;
    for (int32_t rank = 0; rank < std::ssize(run_.workload.ranks); ++rank) {
      if (run_.is_recording && run_.workload.ranks[rank].inferred) continue;
      ranks.push_back(rank);
      in_all += WeightOfRank(run_.workload, rank);
    }
    for (const int32_t rank : ranks) AddRank(rank, WeightOfRank(run_.workload, rank) / in_all);
    if (breakdown_.upper_bound && parts_.wait_us == 0) {
      parts_.wait_us.reset();
      for (CallsInStep& calls : dimensions_) calls.wait_us.reset();
      for (auto& [text, calls] : origins_) calls.wait_us.reset();
    }
    if (times_ != nullptr) breakdown_.parts = parts_;
    for (size_t index = 0; index < dimensions_.size(); ++index) {
      const Dimension& dimension = run_.dimensions.all[index];
      // A filter has dropped its calls.
      if (IsTransformed(run_.workload) && dimensions_[index].calls == 0) continue;
      dimensions_[index].name = dimension.name;
      breakdown_.dimensions.push_back({dimensions_[index], std::string(Name(dimension.parallelism)),
                                       std::ssize(dimension.groups),
                                       run_.workload.groups[dimension.groups.front()].size()});
    }
    SortByTime(breakdown_.dimensions);
    AddOrigins();
    AddAwaited();
    return std::move(breakdown_);
  }

 private:
  bool Counts(const Program& program, int32_t step) const {
    return step != kNoIndex && average_.counts(program.steps[step].number);
  }

  double CountedSteps(const Program& program) const {
    const auto counts = [&](const Step& step) { return average_.counts(step.number); };
    return static_cast<double>(std::max<int64_t>(std::ranges::count_if(program.steps, counts), 1));
  }

  void AddRank(int32_t rank, double share_of_ranks) {
    const RankTrace& trace = run_.workload.ranks[rank];
    const Program& program = *trace.program;
    calls_.assign(program.calls.size(), {});
    const double weight = share_of_ranks / CountedSteps(program);
    if (times_ != nullptr) DivideTime(rank, weight);
    for (int32_t index = 0; index < std::ssize(program.calls); ++index) {
      const Call& call = program.calls[index];
      const int32_t group = trace.MembershipOf(call).group;
      if (run_.dimensions.of_group[group] == kNoIndex) continue;
      CallsInStep own;
      if (times_ != nullptr)
        own = {.exposed_us = calls_[index].exposed_us, .wait_us = calls_[index].wait_us};
      if (Counts(program, call.step)) {
        own.calls = 1;
        for (const Op& op : call.ops) {
          own.bytes +=
              static_cast<double>(MessageSize(op, run_.workload.groups[group].size()).value());
        }
        if (const std::optional<CallFigures>& figures = FiguresOfCall({rank, index})) {
          own.transfer_us = figures->transfer_us;
          breakdown_.upper_bound |= figures->upper_bound;
        }
      }
      AddTo(dimensions_[run_.dimensions.of_group[group]], own, weight);
      AddTo(origins_[call.origin.text()], own, weight);
    }
  }

  const std::optional<CallFigures>& FiguresOfCall(CallRef call) const {
    return run_.calls[run_.matching.MatchIndexOf(call)];
  }

  void ListEdges(int32_t rank) {
    using Of = ActivityEdge::Of;
    const RankTrace& trace = run_.workload.ranks[rank];
    const Program& program = *trace.program;
    const Fabric computes_on = ComputesOn(program);
    edges_.clear();
    const auto add = [&](Of of, TimeSpan span, int32_t call = kNoIndex) {
      if (span.end <= span.start) return;
      edges_.push_back({span.start, call, of, true});
      edges_.push_back({span.end, call, of, false});
    };
    const std::vector<TimeSpan> steps = ConsecutiveSteps(times_->steps_of(rank));
    for (int32_t step = 0; step < std::ssize(steps); ++step) {
      if (Counts(program, step)) add(Of::kStep, steps[step]);
    }
    for (int32_t index = 0; index < std::ssize(program.nodes); ++index) {
      const Node& node = program.nodes[index];
      if (!node.is_call()) {
        if (program.lanes[node.lane] == computes_on)
          add(Of::kCompute, times_->walk.SpanOfNode(rank, index));
        continue;
      }
      const std::optional<CallFigures>& figures = FiguresOfCall({rank, node.call});
      const std::optional<TimeSpan> span = times_->time_of({rank, node.call});
      const int32_t group = trace.MembershipOf(program.calls[node.call]).group;
      if (!figures || !span || run_.dimensions.of_group[group] == kNoIndex) continue;
      const Nanos split =
          std::max(span->start, span->end - Nanos(std::llround(figures->transfer_us * 1e3)));
      add(Of::kWait, {span->start, split}, node.call);
      add(Of::kTransfer, {split, span->end}, node.call);
    }
    std::ranges::sort(edges_, {}, &ActivityEdge::time);
  }

  // Calls that are under way together share the time equally.
  void DivideTime(int32_t rank, double weight) {
    ListEdges(rank);
    int steps = 0;
    int computing = 0;
    std::vector<int32_t> transferring;
    std::vector<int32_t> waiting;
    Nanos last{0};
    for (const ActivityEdge& edge : edges_) {
      const double time_us = steps > 0 ? ToMicros(edge.time - last) : 0;
      last = edge.time;
      const auto share = [&](const std::vector<int32_t>& calls, double TimeOfOwnCall::* part) {
        for (const int32_t call : calls)
          calls_[call].*part += time_us / static_cast<double>(calls.size());
      };
      if (computing > 0) {
        parts_.compute_us += weight * time_us;
      } else if (!transferring.empty()) {
        parts_.transfer_us += weight * time_us;
        share(transferring, &TimeOfOwnCall::exposed_us);
      } else {
        (waiting.empty() ? parts_.idle_us : *parts_.wait_us) += weight * time_us;
        share(waiting, &TimeOfOwnCall::wait_us);
      }
      if (edge.call == kNoIndex) {
        (edge.of == ActivityEdge::Of::kStep ? steps : computing) += edge.begins ? 1 : -1;
        continue;
      }
      std::vector<int32_t>& calls = edge.of == ActivityEdge::Of::kWait ? waiting : transferring;
      if (edge.begins) calls.push_back(edge.call);
      if (!edge.begins) std::erase(calls, edge.call);
    }
  }

  void AddOrigins() {
    if (origins_.size() == origins_.count("")) return;
    std::vector<CallsInStep>& origins = breakdown_.origins;
    for (const auto& [text, calls] : origins_) origins.emplace_back(calls).name = text;
    SortByTime(origins);
    if (origins.size() <= kMostOrigins) return;
    CallsInStep others{.name = "(others)"};
    for (; origins.size() >= kMostOrigins; origins.pop_back()) AddTo(others, origins.back());
    origins.push_back(std::move(others));
  }

  void AddAwaited() {
    std::map<std::pair<int32_t, GlobalRank>, AwaitedRank> by_member;
    for (size_t index = 0; index < run_.calls.size(); ++index) {
      const std::optional<CallFigures>& figures = run_.calls[index];
      if (!figures || figures->mean_wait_us <= 0 || figures->last_is_inferred) continue;
      const Match& match = run_.matching.matches[index];
      const CallRef first = run_.matching.ParticipantsOf(match).front();
      const Program& program = *run_.workload.ranks[first.rank].program;
      if (!Counts(program, program.calls[first.call].step)) continue;
      AwaitedRank& awaited =
          by_member[{run_.matching.GroupIndexOf(match), figures->last_to_arrive}];
      const double steps = CountedSteps(program);
      awaited = {figures->last_to_arrive, awaited.calls + 1 / steps,
                 awaited.wait_us + figures->mean_wait_us / steps};
    }
    std::map<GlobalRank, AwaitedRank> by_rank;
    for (const auto& [member, more] : by_member) {
      for (const GlobalRank rank : CounterpartsOf(run_.workload, member.first, member.second)) {
        AwaitedRank& awaited = by_rank[rank];
        awaited = {rank, awaited.calls + more.calls, awaited.wait_us + more.wait_us};
      }
    }
    std::vector<AwaitedRank>& worst = breakdown_.awaited;
    for (const auto& [rank, awaited] : by_rank) worst.push_back(awaited);
    std::ranges::stable_sort(worst, std::greater(), &AwaitedRank::wait_us);
    worst.resize(std::min(worst.size(), kMostAwaited));
  }

  struct TimeOfOwnCall {
    double exposed_us = 0;
    double wait_us = 0;
  };

  const MeasuredRun& run_;
  const StepAverage& average_;
  const RunTimes* const times_;
  StepBreakdown breakdown_;
  StepParts parts_{.wait_us = 0};
  std::vector<CallsInStep> dimensions_;
  std::map<std::string_view, CallsInStep> origins_;
  // Of the rank at hand.
  std::vector<ActivityEdge> edges_;
  std::vector<TimeOfOwnCall> calls_;
};

// As in "layers.2", "Block_2" and "all_gather (2)", but not the line of "model.py(2)".
std::string WithoutLayerNumbers(std::string_view origin) {
  std::string text;
  for (size_t at = 0; at < origin.size();) {
    const size_t end = std::min(origin.find_first_not_of("0123456789", at), origin.size());
    const bool is_layer = end > at &&
                          (text.ends_with('.') || text.ends_with('_') || text.ends_with(" (")) &&
                          (end == origin.size() || !absl::ascii_isalpha(origin[end]));
    text += is_layer ? "*" : origin.substr(at, std::max<size_t>(end - at, 1));
    at = std::max(end, at + 1);
  }
  return text;
}

}  // namespace

Walk WalkAsMeasured(const MeasuredRun& run, double host_cut, TimeOfCall time_of) {
  Walk walk(run.workload, run.matching, host_cut);
  walk.Advance([&](const Walk::Exchange& exchange) {
    const std::optional<TimeSpan> span = time_of(exchange.call);
    walk.Finish(exchange.call, span ? std::max(span->end, exchange.arrived) : exchange.all_arrived);
  });
  return walk;
}

StepBreakdown BreakDownStep(const MeasuredRun& run, const StepAverage& average,
                            const RunTimes* times) {
  return StepDivider(run, average, times).Divide();
}

std::vector<CallsInStep> MergeLayers(const std::vector<CallsInStep>& origins) {
  std::map<std::string, CallsInStep> by_pattern;
  for (const CallsInStep& origin : origins) {
    const std::string pattern = WithoutLayerNumbers(origin.name);
    const auto [entry, is_new] = by_pattern.try_emplace(pattern, CallsInStep{.name = origin.name});
    if (!is_new) entry->second.name = pattern;
    AddTo(entry->second, origin);
  }
  std::vector<CallsInStep> merged;
  for (auto& [pattern, calls] : by_pattern) merged.push_back(std::move(calls));
  SortByTime(merged);
  return merged;
}

}  // namespace commreplay
