#include "replay/doctor/pair_rounds.h"

#include <algorithm>
#include <map>
#include <utility>

#include "replay/analysis/analyse.h"
#include "replay/analysis/statistics.h"
#include "replay/backends/registry/registry.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/synth/program_writer.h"

namespace commreplay {
namespace {

// Up to 16 hosts, every link is then tried. Beyond, every host still is.
constexpr int32_t kMostRounds = 15;
constexpr int kPassesOverRounds = 5;
// Long enough to fill a link of 800 Gbit/s, and on CPUs short enough for one of 100 Mbit/s.
constexpr Bytes kPairBytesOnGpus{32 << 20};
constexpr Bytes kPairBytesOnCpus{4 << 20};

// As in a round-robin tournament of an even number: the last stays, and the others go round.
int32_t PartnerIn(int32_t round, int32_t host, int32_t even_count) {
  const int32_t turning = even_count - 1;
  if (host == turning) return round;
  return host == round ? turning : (2 * round - host + turning) % turning;
}

// `partners` is by round, with kNoIndex where the rank sits out.
std::shared_ptr<const Program> ProgramOfRounds(const std::vector<int32_t>& partners, Bytes size) {
  ProgramWriter writer;
  writer.BeginStep();
  const Elements count(size.value());
  for (int pass = 0; pass < kPassesOverRounds; ++pass) {
    for (const int32_t partner : partners) {
      writer.Run(0, {Op{.kind = Kind::kBarrier}});
      if (partner == kNoIndex) continue;
      writer.Run(0, {Op{.kind = Kind::kSend, .root_or_peer = GroupRank(partner), .input = count},
                     Op{.kind = Kind::kRecv, .root_or_peer = GroupRank(partner), .output = count}});
    }
  }
  writer.EndStep();
  return std::make_shared<const Program>(std::move(writer).Take());
}

}  // namespace

PairRounds::PairRounds(const std::vector<std::string>& hosts, RunOptions run)
    : options_(std::move(run)) {
  options_.verify = false;
  std::map<std::string_view, size_t> numbers;
  std::vector<std::vector<int32_t>> ranks_on;
  for (int32_t rank = 0; rank < std::ssize(hosts); ++rank) {
    const auto [entry, is_new] = numbers.try_emplace(hosts[rank], ranks_on.size());
    if (is_new) ranks_on.emplace_back();
    ranks_on[entry->second].push_back(rank);
  }
  const auto count = static_cast<int32_t>(ranks_on.size());
  if (count < 2) return;
  // Ranks may share an adapter, so all hosts use as many.
  const size_t places = std::ranges::min(ranks_on, {}, &std::vector<int32_t>::size).size();
  if (count == 2 && places == 1) return;
  const int32_t even_count = count + count % 2;
  const BackendTraits& traits = TypeOf(options_.backend).traits();
  times_ = {.library = std::string(traits.title),
            .hosts = count,
            .rounds = std::min(even_count - 1, kMostRounds),
            .size = traits.on_gpus() ? kPairBytesOnGpus : kPairBytesOnCpus};
  std::vector partners(hosts.size(), std::vector<int32_t>(times_.rounds, kNoIndex));
  for (int32_t round = 0; round < times_.rounds; ++round) {
    for (int32_t host = 0; host < count; ++host) {
      const int32_t other = PartnerIn(round, host, even_count);
      for (size_t place = 0; place < places && other < count; ++place) {
        partners[ranks_on[host][place]][round] = ranks_on[other][place];
      }
    }
  }
  absl::StatusOr<CheckedJob> job = JobOnWorld(
      static_cast<int32_t>(hosts.size()),
      [&](GlobalRank rank) { return ProgramOfRounds(partners[rank.value()], times_.size); });
  fault_ = job.status();
  if (!job.ok()) return;
  job_ = *std::move(job);
  plan_ = PlanJob(job_, Pace::kAsap);
  needs_launch_ = true;
}

void PairRounds::Add(absl::StatusOr<std::vector<RankTimings>> timings) {
  needs_launch_ = false;
  fault_ = timings.status();
  if (!timings.ok()) return;
  const Result result = Analyse(job_, plan_, options_, *std::move(timings));
  on_mocks_ =
      std::ranges::any_of(BackendsOf(result.ranks.front().environment), &BackendInfo::is_double);
  std::vector<double> rates;
  for (const CallResult& call : result.calls) {
    if (const std::optional<Bandwidth> bandwidth = BandwidthOf(call, RunSide::kReplayed))
      rates.push_back(bandwidth->bus);
  }
  times_.gigabytes_per_second = Median(rates).value_or(0);
  const std::vector<SlowPart> earlier = std::move(times_.pairs.slow);
  times_.pairs =
      result.analysis.replayed.value_or(RunAnalysis()).like_groups.value_or(LikeGroups());
  needs_launch_ = ++launches_ == 1 && !on_mocks_ && !times_.pairs.slow.empty();
  if (needs_launch_) return;
  std::erase_if(times_.pairs.slow, [&](const SlowPart& part) {
    return std::ranges::none_of(earlier, [&](const SlowPart& each) {
      return std::ranges::find_first_of(each.ranks, part.ranks) != each.ranks.end();
    });
  });
  for (GroupBesideItsLike& pair : times_.pairs.groups) pair.slow &= !times_.pairs.slow.empty();
}

void PairRounds::Report(Diagnosis& diagnosis) const {
  if (!fault_.ok()) {
    diagnosis.findings.push_back(
        {Topic::kExchange, Health::kProblem,
         fmt::format("{}, in pairs of hosts: {}", times_.library, Message(fault_))});
  }
  if (!fault_.ok() || launches_ == 0 || needs_launch_) return;
  diagnosis.pairs = times_;
  for (const SlowPart& part : times_.pairs.slow) {
    diagnosis.findings.push_back(
        {Topic::kLinks, Health::kProblem, part.Describe("pair"),
         "check the speed and the error counters of its ports and cables, or run without it",
         part.ranks});
  }
  const std::string_view verdict = on_mocks_ ? " That is on mocks, and says nothing."
                                   : times_.pairs.slow.empty()
                                       ? " None is clearly slower than the others."
                                       : "";
  diagnosis.findings.push_back(
      {Topic::kLinks, Health::kOk, times_.Describe() + std::string(verdict)});
}

}  // namespace commreplay
