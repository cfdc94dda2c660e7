#include "replay/simulate/stragglers.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "absl/hash/hash.h"
#include "replay/analysis/statistics.h"
#include "replay/simulate/simulation.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/dimensions.h"

namespace commreplay {
namespace {

// Each takes a walk of the whole job.
constexpr size_t kMostPriced = 8;
// The median of these stands for that of all.
constexpr size_t kMostPeers = 31;
// Of the step. A rank that works less above its peers is no straggler.
constexpr double kLeastExtra = 0.005;

// The work of one rank, in microseconds: on its host, and on its GPU.
using HostAndGpu = std::array<double, 2>;

// Calls visit(index of the node, stretch, whether it is on the GPU) for the gaps within steps. A
// stretch ends at each call and with each step, so peers have the same ones, though not the same
// nodes.
template <typename Visit>
void ForEachGap(const Program& program, Visit visit) {
  size_t calls = 0;
  for (size_t index = 0; index < program.nodes.size(); ++index) {
    const Node& node = program.nodes[index];
    calls += node.is_call();
    if (node.is_call() || node.step == kNoIndex) continue;
    visit(index, calls + node.step, program.lanes[node.lane] == Fabric::kDevice);
  }
}

struct RankWork {
  explicit RankWork(const Program& program)
      : by_step(program.steps.size()), by_stretch(program.calls.size() + program.steps.size()) {
    ForEachGap(program, [&](size_t index, size_t stretch, bool on_gpu) {
      const Node& gap = program.nodes[index];
      by_step[gap.step][on_gpu] += ToMicros(gap.duration);
      by_stretch[stretch][on_gpu] += ToMicros(gap.duration);
    });
  }

  std::vector<HostAndGpu> by_step;
  std::vector<HostAndGpu> by_stretch;
};

// Ranks that make the same calls.
class Peers {
 public:
  Peers(const Workload& workload, const std::vector<int32_t>& recorded) : workload_(workload) {
    const size_t count = std::min(recorded.size(), kMostPeers);
    for (size_t place = 0; place < count; ++place) {
      const int32_t rank = recorded[place * recorded.size() / count];
      sample_.emplace_back(rank, RankWork(*workload.ranks[rank].program));
    }
  }

  // How much longer than its peers the rank works in a step.
  HostAndGpu ExtraUs(int32_t rank, const StepAverage& average) const {
    const Program& program = *workload_.ranks[rank].program;
    const RankWork own(program);
    HostAndGpu extra{};
    for (const bool on_gpu : {false, true}) {
      std::vector<double> steps;
      for (size_t step = 0; step < program.steps.size(); ++step) {
        if (!average.counts(program.steps[step].number)) continue;
        steps.push_back(own.by_step[step][on_gpu] - Usual(rank, &RankWork::by_step, step, on_gpu));
      }
      extra[on_gpu] = Mean(steps).value_or(0);
    }
    return extra;
  }

  // Gives `trace`, which is `rank`'s or a copy of it, the start of its peers, and their gaps where
  // it has `extra_us`.
  void MakeUsual(int32_t rank, HostAndGpu extra_us, RankTrace& trace) const {
    Program program = *trace.program;
    const RankWork own(program);
    std::vector<double> lengths_us(program.nodes.size());
    std::vector<HostAndGpu> by_step(program.steps.size());
    ForEachGap(program, [&](size_t index, size_t stretch, bool on_gpu) {
      const Node& gap = program.nodes[index];
      if (gap.duration == Nanos(0)) return;
      lengths_us[index] = ToMicros(gap.duration) / own.by_stretch[stretch][on_gpu] *
                          Usual(rank, &RankWork::by_stretch, stretch, on_gpu);
      by_step[gap.step][on_gpu] += lengths_us[index];
    });
    // The medians of the stretches need not add up to that of the step.
    ForEachGap(program, [&](size_t index, size_t /*stretch*/, bool on_gpu) {
      Node& gap = program.nodes[index];
      if (by_step[gap.step][on_gpu] == 0 || extra_us[on_gpu] <= 0) return;
      gap.duration = FromMicros(lengths_us[index] / by_step[gap.step][on_gpu] *
                                Usual(rank, &RankWork::by_step, gap.step, on_gpu));
      gap.recording_cost = std::min(gap.recording_cost, gap.duration);
    });
    trace.program = std::make_shared<const Program>(std::move(program));
    // Work at the end of the step before the recording has made it start late.
    std::vector<Nanos> starts;
    for (const auto& [peer, work] : sample_) {
      if (peer != rank) starts.push_back(workload_.ranks[peer].origin);
    }
    std::ranges::sort(starts);
    trace.origin = std::min(trace.origin, starts[starts.size() / 2]);
  }

 private:
  // The median of the others.
  double Usual(int32_t rank, std::vector<HostAndGpu> RankWork::* part, size_t index,
               bool on_gpu) const {
    std::vector<double> others;
    for (const auto& [peer, work] : sample_) {
      if (peer != rank) others.push_back((work.*part)[index][on_gpu]);
    }
    return *Median(std::move(others));
  }

  const Workload& workload_;
  std::vector<std::pair<int32_t, RankWork>> sample_;
};

// Each list has ranks that make the same calls.
std::vector<std::vector<int32_t>> RanksByCalls(const Workload& workload) {
  const Dimensions dimensions = FindDimensions(workload);
  std::map<std::tuple<size_t, size_t, size_t>, size_t> index_of;
  std::vector<std::vector<int32_t>> lists;
  for (int32_t rank = 0; rank < std::ssize(workload.ranks); ++rank) {
    const RankTrace& trace = workload.ranks[rank];
    size_t hash = 0;
    for (const Call& call : trace.calls()) {
      hash = absl::HashOf(hash, call.step, call.ops.front().kind,
                          dimensions.of_group[trace.MembershipOf(call).group]);
    }
    const auto [entry, is_new] = index_of.try_emplace(
        {hash, trace.calls().size(), trace.program->steps.size()}, lists.size());
    if (is_new) lists.emplace_back();
    lists[entry->second].push_back(rank);
  }
  return lists;
}

struct Straggler {
  int32_t rank = 0;
  HostAndGpu extra_us{};
  // The rank, and the inferred ones that are modelled on it.
  std::vector<int32_t> copies;
  std::shared_ptr<const Peers> peers;

  double MostExtraUs() const { return std::max(extra_us[0], extra_us[1]); }
};

// Those with the most extra work first.
std::vector<Straggler> FindStragglers(const Workload& workload, const Prediction& prediction) {
  std::vector<Straggler> found;
  for (const std::vector<int32_t>& ranks : RanksByCalls(workload)) {
    std::vector<int32_t> recorded = ranks;
    std::erase_if(recorded, [&](int32_t rank) { return workload.ranks[rank].inferred; });
    if (recorded.size() < 2) continue;
    const auto peers = std::make_shared<const Peers>(workload, recorded);
    std::map<std::vector<HostAndGpu>, size_t> index_of_work;
    const auto work_of = [&](int32_t rank) {
      return RankWork(*workload.ranks[rank].program).by_step;
    };
    for (const int32_t rank : recorded) {
      Straggler straggler{rank, peers->ExtraUs(rank, prediction.step_average), {rank}, peers};
      if (straggler.MostExtraUs() < kLeastExtra * *prediction.predicted.step_us) continue;
      index_of_work.emplace(work_of(rank), found.size());
      found.push_back(std::move(straggler));
    }
    for (const int32_t rank : ranks) {
      if (!workload.ranks[rank].inferred) continue;
      const auto model = index_of_work.find(work_of(rank));
      if (model != index_of_work.end()) found[model->second].copies.push_back(rank);
    }
  }
  std::ranges::stable_sort(found, std::greater(), &Straggler::MostExtraUs);
  return found;
}

}  // namespace

std::vector<StragglerPrice> PriceStragglers(const CheckedJob& job, const JobBasis& basis,
                                            CostModel& costs, const Prediction& prediction,
                                            Notes& notes) {
  const Workload& workload = job.workload;
  if (!prediction.predicted.step_us || !workload.IsTimed() ||
      HasNote(workload.notes, NoteCode::kGeneratedJob))
    return {};
  const std::vector<Straggler> stragglers = FindStragglers(workload, prediction);
  const auto price_of = [&](std::span<const Straggler> some) {
    StragglerPrice price;
    Workload changed = workload;
    for (const Straggler& each : some) {
      price.ranks.push_back(workload.ranks[each.rank].rank);
      for (const int32_t copy : each.copies)
        each.peers->MakeUsual(each.rank, each.extra_us, changed.ranks[copy]);
    }
    std::ranges::sort(price.ranks);
    const auto step_at = [&](End end) {
      const Walk finished =
          SimulateWithGaps(job, changed, costs, prediction.transfer_scale, basis.HostCutAt(end));
      // Evening out a rank's gaps can also delay it, and then it is better left as it is.
      const Bounds& unchanged = prediction.predicted_step_us;
      return std::min(*StepsOf(changed, finished).Overall(prediction.step_average),
                      *(end == End::kLow ? unchanged.low : unchanged.high));
    };
    const double high_us = step_at(End::kHigh);
    const bool has_one_end = basis.HostCutAt(End::kLow) == basis.HostCutAt(End::kHigh);
    price.step_us = {has_one_end ? high_us : std::min(step_at(End::kLow), high_us), high_us};
    price.saving = FractionSaved(price.step_us, prediction.predicted_step_us);
    return price;
  };
  int64_t copies = 0;
  for (const Straggler& each : stragglers) {
    for (const int32_t copy : each.copies) copies += WeightOfRank(workload, copy);
    --copies;
  }
  if (copies > 0) {
    AddNote(notes, NoteCode::kStragglersCopied,
            fmt::format("The job has {} modelled on its stragglers, and as slow as those. Each "
                        "saving is that of mending a straggler and all its copies.",
                        Counted(copies, "rank")));
  }
  std::vector<StragglerPrice> prices;
  for (const Straggler& each :
       std::span(stragglers).first(std::min(stragglers.size(), kMostPriced))) {
    StragglerPrice& price = prices.emplace_back(price_of({&each, 1}));
    const RankTrace& trace = workload.ranks[each.rank];
    price.host = trace.host;
    price.extra_host_us = each.extra_us[0];
    if (ComputesOn(*trace.program) == Fabric::kDevice) price.extra_gpu_us = each.extra_us[1];
  }
  std::ranges::stable_sort(prices, std::greater(),
                           [](const StragglerPrice& price) { return price.saving.high; });
  if (stragglers.size() > 1) prices.push_back(price_of(stragglers));
  return prices;
}

}  // namespace commreplay
