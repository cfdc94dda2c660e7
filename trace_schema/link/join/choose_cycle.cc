#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>

#include "fmt/format.h"
#include "trace_schema/link/join/assign_ranks.h"
#include "trace_schema/link/join/select_files.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

// A process that is profiled several times writes a *series* of files, which do not overlap in
// time. A cycle has one file of each series. Names are of no use for that: each tool has its own.

namespace commreplay {
namespace {

// Execution traces have no times, so their steps stand in.
std::optional<TimeSpan> PeriodOf(const FileSummary& file) {
  if (file.role == Role::kProfile) return file.span;
  if (file.steps.count == 0) return std::nullopt;
  return TimeSpan{Nanos(file.steps.first), Nanos(file.steps.end())};
}

// A file that stops before its first event was the last to be written.
Nanos StartOfPeriod(const FileSummary* file) {
  return PeriodOf(*file).value_or(TimeSpan{Nanos::max(), Nanos::max()}).start;
}

// `ahead` is how far the clock of `a` is ahead of that of `b`.
bool PeriodsOverlap(const FileSummary& a, const FileSummary& b, Nanos ahead = Nanos(0)) {
  const std::optional<TimeSpan> of_a = PeriodOf(a);
  const std::optional<TimeSpan> of_b = PeriodOf(b);
  return of_a && of_b && of_a->start - ahead < of_b->end && of_b->start < of_a->end - ahead;
}

// A profiler that is made anew for each cycle numbers its steps from 0 again.
bool RepeatsStepNumbers(const Summaries& series) {
  std::set<int64_t> firsts;
  return std::ranges::any_of(series, [&](const FileSummary* file) {
    return file->steps.count > 0 && !firsts.insert(file->steps.first).second;
  });
}

bool OfDifferentProcesses(const FileSummary& a, const FileSummary& b) {
  return (a.pid && b.pid && a.pid != b.pid) ||
         (!a.host.empty() && !b.host.empty() && a.host != b.host);
}

// `series` is in the order of time.
absl::Status CheckIsSeries(const Summaries& series) {
  for (size_t index = 1; index < series.size(); ++index) {
    const FileSummary& earlier = *series[index - 1];
    const FileSummary& later = *series[index];
    const bool differ = OfDifferentProcesses(earlier, later);
    const bool follows = PeriodOf(later) ? !PeriodsOverlap(earlier, later)
                                         : PeriodOf(*series.front()) && !later.has_calls;
    if (follows && !differ) continue;
    return TwoJobs(earlier, later,
                   fmt::format("are both the {} of rank {}{}", later.format,
                               earlier.rank.value_or(later.rank.value_or(GlobalRank(0))),
                               differ ? ", but of different processes" : ""));
  }
  return absl::OkStatus();
}

// From the innermost outwards, each with its separator. An archive counts as a folder.
std::vector<std::string_view> FoldersAround(const FileSummary& file) {
  std::vector<std::string_view> folders;
  for (size_t end = file.source.size(); end-- > 0;) {
    if (file.source[end] == '/' || file.source[end] == ':') {
      folders.push_back(std::string_view(file.source).substr(0, end + 1));
    }
  }
  return folders;
}

struct ProfilerCycle {
  // One of each series that has one.
  Summaries leads;
  // The files of other formats that go with them.
  Summaries companions;
  std::set<std::string_view> folders;

  const FileSummary& first() const { return *leads.front(); }
  bool has_calls() const {
    return std::ranges::any_of(leads, &FileSummary::has_calls) ||
           std::ranges::any_of(companions, &FileSummary::has_calls);
  }
  bool is_cut_short() const {
    return std::ranges::any_of(leads, &FileSummary::cut_short) ||
           std::ranges::any_of(companions, &FileSummary::cut_short);
  }
};

class CycleFinder {
 public:
  explicit CycleFinder(const Summaries& files) : files_(files) {
    for (const FileSummary* file : files) {
      if (file->role == Role::kProfile) lead_role_ = Role::kProfile;
      if (file->rank && file->pid) ranks_of_pid_[*file->pid].insert(*file->rank);
    }
  }

  // None if no process has several files.
  absl::StatusOr<std::vector<ProfilerCycle>> Find() && {
    std::vector<Summaries> all = ListSeries();
    if (all.empty() || std::ranges::max(all, {}, &Summaries::size).size() == 1) return cycles_;
    for (const Summaries& series : all) {
      const absl::Status status = CheckIsSeries(series);
      if (status.ok()) continue;
      // Files without a rank may yet be of different ones.
      if (std::ranges::all_of(series, [](const FileSummary* file) { return !!file->rank; })) {
        return status;
      }
      return cycles_;
    }
    std::ranges::stable_sort(all, std::greater(), [](const Summaries& series) {
      return std::ranges::count_if(series,
                                   [](const FileSummary* file) { return !!PeriodOf(*file); });
    });
    steps_repeat_ = std::ranges::any_of(all, RepeatsStepNumbers);
    for (const Summaries& series : all) AddSeries(series);
    AddCompanions();
    return std::move(cycles_);
  }

 private:
  using Candidates = std::vector<size_t>;

  std::optional<GlobalRank> KnownRank(const FileSummary& file) const {
    if (file.rank || !file.pid) return file.rank;
    const auto found = ranks_of_pid_.find(*file.pid);
    if (found == ranks_of_pid_.end() || found->second.size() > 1) return std::nullopt;
    return *found->second.begin();
  }

  std::vector<Summaries> ListSeries() const {
    using Process = std::tuple<std::optional<GlobalRank>, std::string_view, std::optional<int64_t>>;
    std::map<Process, Summaries> by_process;
    std::set<std::pair<Process, uint64_t>> seen;
    for (const FileSummary* file : files_) {
      if (file->role != lead_role_) continue;
      std::optional<GlobalRank> rank = KnownRank(*file);
      if (!rank) rank = RankInName(file->source, 0);
      // Too little of it is left to tell whose it is. Its cycle lacks a rank.
      if (!rank && file->cut_short && (!file->pid || !ranks_of_pid_.empty())) continue;
      const Process process =
          rank ? Process(rank, "", std::nullopt) : Process(rank, file->host, file->pid);
      if (seen.emplace(process, file->fingerprint).second) by_process[process].push_back(file);
    }
    std::vector<Summaries> all;
    for (auto& [process, series] : by_process) {
      std::ranges::stable_sort(series, {}, StartOfPeriod);
      all.push_back(std::move(series));
    }
    return all;
  }

  // Step numbers count for more than times, because the clocks of hosts differ, unless they repeat.
  std::optional<size_t> MatchingCycle(const FileSummary& file, size_t from, Nanos ahead) const {
    std::optional<size_t> best;
    std::pair<bool, Nanos> best_fit;
    for (size_t index = from; PeriodOf(file) && index < cycles_.size(); ++index) {
      const FileSummary& other = cycles_[index].first();
      const bool same_steps = !steps_repeat_ && file.steps.count > 0 && other.steps.count > 0 &&
                              file.steps.first == other.steps.first;
      if (!PeriodOf(other) || (!same_steps && !PeriodsOverlap(file, other, ahead))) continue;
      const Nanos overlap = std::min(PeriodOf(file)->end - ahead, PeriodOf(other)->end) -
                            std::max(PeriodOf(file)->start - ahead, PeriodOf(other)->start);
      if (best && std::pair(same_steps, overlap) <= best_fit) continue;
      best = index;
      best_fit = {same_steps, overlap};
    }
    return best;
  }

  int64_t CountMatches(const Summaries& series, Nanos ahead) const {
    return std::ranges::count_if(series, [&](const FileSummary* file) {
      return MatchingCycle(*file, 0, ahead).has_value();
    });
  }

  // How far the clock of `series` is ahead of the cycles', if that can be told.
  std::optional<Nanos> ClockLead(const Summaries& series) const {
    if (CountMatches(series, Nanos(0)) > 0) return Nanos(0);
    if (!steps_repeat_ || cycles_.empty()) return std::nullopt;
    const FileSummary& own_first = *series.front();
    const FileSummary& first = cycles_.front().first();
    if (!own_first.host.empty() && own_first.host == first.host) return Nanos(0);
    // The first file of one side has a partner. Collectives make the ranks end a cycle together.
    std::optional<Nanos> best;
    std::pair<int64_t, Nanos> best_fit;
    const auto try_as_partners = [&](const FileSummary& own, const FileSummary& other) {
      if (!PeriodOf(own) || !PeriodOf(other)) return;
      const Nanos ahead = PeriodOf(own)->end - PeriodOf(other)->end;
      const std::pair<int64_t, Nanos> fit(CountMatches(series, ahead), -std::chrono::abs(ahead));
      if (best && fit <= best_fit) return;
      best = ahead;
      best_fit = fit;
    };
    for (const ProfilerCycle& cycle : cycles_) try_as_partners(own_first, cycle.first());
    for (const FileSummary* file : series) try_as_partners(*file, first);
    return best;
  }

  // A file that matches no cycle goes by its place in the series, unless its time says more.
  void AddSeries(const Summaries& series) {
    const std::optional<Nanos> ahead = ClockLead(series);
    size_t next = 0;
    for (const FileSummary* file : series) {
      if (const std::optional<size_t> match =
              MatchingCycle(*file, next, ahead.value_or(Nanos(0)))) {
        next = *match;
      } else if (ahead && PeriodOf(*file)) {
        while (next < cycles_.size() &&
               StartOfPeriod(&cycles_[next].first()) < StartOfPeriod(file) - *ahead) {
          ++next;
        }
        cycles_.emplace(cycles_.begin() + static_cast<ptrdiff_t>(next));
      } else if (next == cycles_.size()) {
        cycles_.emplace_back();
      }
      ProfilerCycle& cycle = cycles_[next++];
      cycle.leads.push_back(file);
      for (const std::string_view folder : FoldersAround(*file)) cycle.folders.insert(folder);
    }
  }

  // The cycles with which it shares steps, and of those the ones in the nearest folder.
  Candidates CyclesOf(const FileSummary& file) const {
    Candidates candidates(cycles_.size());
    std::iota(candidates.begin(), candidates.end(), 0);
    const auto narrow = [&](const auto& fits) {
      if (std::ranges::none_of(candidates, fits)) return false;
      std::erase_if(candidates, [&](size_t index) { return !fits(index); });
      return true;
    };
    narrow([&](size_t index) {
      const StepRange& steps = cycles_[index].first().steps;
      return std::max(steps.first, file.steps.first) < std::min(steps.end(), file.steps.end());
    });
    for (const std::string_view folder : FoldersAround(file)) {
      if (narrow([&](size_t index) { return cycles_[index].folders.contains(folder); })) break;
    }
    return candidates;
  }

  void AddCompanions() {
    // The execution traces of one process that fit the same cycles.
    std::map<std::tuple<GlobalRank, std::optional<int64_t>, Candidates>, Summaries> rivals;
    std::set<std::pair<GlobalRank, uint64_t>> seen;
    for (const FileSummary* file : files_) {
      if (file->role == lead_role_) continue;
      const std::optional<GlobalRank> rank = KnownRank(*file);
      if (file->role != Role::kOperators || !rank) {
        for (const size_t index : CyclesOf(*file)) cycles_[index].companions.push_back(file);
      } else if (seen.emplace(*rank, file->fingerprint).second) {
        rivals[{*rank, file->pid, CyclesOf(*file)}].push_back(file);
      }
    }
    for (auto& [key, traces] : rivals) {
      const Candidates& candidates = std::get<Candidates>(key);
      std::ranges::stable_sort(traces, NameComesBefore, &FileSummary::source);
      const bool take_turns = traces.size() > 1 && candidates.size() > 1;
      for (size_t turn = 0; turn < candidates.size(); ++turn) {
        Summaries& companions = cycles_[candidates[turn]].companions;
        if (!take_turns) companions.insert(companions.end(), traces.begin(), traces.end());
        if (take_turns && turn < traces.size()) companions.push_back(traces[turn]);
      }
    }
  }

  const Summaries& files_;
  Role lead_role_ = Role::kOperators;
  bool steps_repeat_ = false;
  std::map<int64_t, std::set<GlobalRank>> ranks_of_pid_;
  std::vector<ProfilerCycle> cycles_;
};

// In the order of how much each spoils a cycle.
enum class CycleFlaw : uint8_t { kNone, kFewerSteps, kLacksRanks, kNoCalls, kCutShort };

std::string_view DescribeFlaw(CycleFlaw flaw) {
  switch (flaw) {
    case CycleFlaw::kNone:
      return "is whole";
    case CycleFlaw::kFewerSteps:
      return "has fewer steps than the one before it";
    case CycleFlaw::kLacksRanks:
      return "lacks ranks";
    case CycleFlaw::kNoCalls:
      return "has no calls to replay";
    case CycleFlaw::kCutShort:
      return "has a file that is cut short";
  }
  return "";
}

// Jobs often profile only some ranks, so a cycle is measured against the others.
std::vector<CycleFlaw> FindFlaws(const std::vector<ProfilerCycle>& cycles) {
  size_t most_ranks = 0;
  for (const ProfilerCycle& cycle : cycles) most_ranks = std::max(most_ranks, cycle.leads.size());
  const bool some_have_calls = std::ranges::any_of(cycles, &ProfilerCycle::has_calls);
  std::vector<CycleFlaw> flaws;
  for (const ProfilerCycle& cycle : cycles) {
    const auto recorded = static_cast<size_t>(std::ranges::count_if(
        cycle.leads, [](const FileSummary* file) { return PeriodOf(*file).has_value(); }));
    const int64_t steps = cycle.first().steps.count;
    const bool stops_early =
        &cycle == &cycles.back() && steps > 0 && steps < cycles.rbegin()[1].first().steps.count;
    flaws.push_back(cycle.is_cut_short()                    ? CycleFlaw::kCutShort
                    : some_have_calls && !cycle.has_calls() ? CycleFlaw::kNoCalls
                    : recorded < most_ranks                 ? CycleFlaw::kLacksRanks
                    : stops_early                           ? CycleFlaw::kFewerSteps
                                                            : CycleFlaw::kNone);
  }
  return flaws;
}

// The note is public, so it names no file.
std::string DescribeChoice(const std::vector<CycleFlaw>& flaws, size_t chosen, StepRange steps,
                           bool was_asked_for) {
  std::string text =
      fmt::format("The files hold {} profiler cycles. Cycle {} is used", flaws.size(), chosen + 1);
  if (steps.count == 1) text += fmt::format(", with step {}", steps.first);
  if (steps.count > 1) text += fmt::format(", with steps {} to {}", steps.first, steps.end() - 1);
  if (flaws[chosen] != CycleFlaw::kNone) {
    text += fmt::format(". It {}", DescribeFlaw(flaws[chosen]));
  }
  if (was_asked_for) return text + ".";
  if (chosen + 1 < flaws.size()) text += fmt::format(". The last {}", DescribeFlaw(flaws.back()));
  return text + ". To choose another, add --cycle N.";
}

}  // namespace

absl::StatusOr<Summaries> ChooseCycle(const Summaries& files, std::optional<int32_t> wanted,
                                      Notes& notes) {
  CR_ASSIGN_OR_RETURN(const std::vector<ProfilerCycle> cycles, CycleFinder(files).Find());
  const int64_t count = std::max<int64_t>(std::ssize(cycles), 1);
  if (wanted && (*wanted < 1 || *wanted > count)) {
    return InputError("{}: there is no cycle {}, since the files hold {}", NameSome(files), *wanted,
                      Counted(count, "profiler cycle"));
  }
  if (cycles.empty()) return files;
  const std::vector<CycleFlaw> flaws = FindFlaws(cycles);
  const auto last_best = std::min_element(flaws.rbegin(), flaws.rend());
  const size_t chosen = (wanted ? *wanted : flaws.rend() - last_best) - 1;
  const ProfilerCycle& cycle = cycles[chosen];
  AddNote(notes, NoteCode::kCycleChosen,
          DescribeChoice(flaws, chosen, cycle.first().steps, wanted.has_value()));

  std::set<const FileSummary*> placed;
  for (const ProfilerCycle& each : cycles) placed.insert(each.leads.begin(), each.leads.end());
  for (const FileSummary* file : files) {
    if (file->role != cycle.first().role || !file->cut_short || placed.contains(file)) continue;
    AddNote(notes, NoteCode::kDamagedPartSkipped,
            fmt::format("Skipped {}: it is cut short before it shows its rank.",
                        Printable(file->source)));
  }
  Summaries kept = cycle.leads;
  kept.insert(kept.end(), cycle.companions.begin(), cycle.companions.end());
  std::ranges::sort(kept);
  return kept;
}

}  // namespace commreplay
