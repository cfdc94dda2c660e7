#include "replay/analysis/caveats.h"

#include <algorithm>
#include <map>
#include <set>

#include "fmt/format.h"
#include "fmt/ranges.h"
#include "replay/backends/registry/registry.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

std::vector<std::string> Distinct(const Workload& workload, std::string RankTrace::* field) {
  std::set<std::string> values;
  for (const RankTrace& trace : workload.ranks) {
    if (!(trace.*field).empty()) values.insert(trace.*field);
  }
  return {values.begin(), values.end()};
}

void NoteDevices(const RecordedSetup& recorded, const BackendInfo& backend, Notes& notes) {
  const auto is_among = [](const std::string& value, const std::vector<std::string>& known) {
    return known.empty() || std::ranges::find(known, value) != known.end();
  };
  const std::string devices =
      recorded.devices.empty() ? "GPUs" : fmt::format("{}", fmt::join(recorded.devices, " and "));
  const BackendTraits& traits = TraitsOf(backend.name);
  if (!traits.on_gpus()) {
    AddNote(notes, NoteCode::kGpuJobOnCpus,
            fmt::format("Different hardware: the job ran on {}, and the replay on CPUs over {}. "
                        "The replayed times say nothing about GPUs.",
                        devices, traits.title));
    return;
  }
  if (!is_among(backend.device, recorded.devices)) {
    AddNote(notes, NoteCode::kOtherGpu,
            fmt::format("Different hardware: the job ran on {}, and the replay on {}. Gaps keep "
                        "their recorded lengths.",
                        devices, backend.device));
  }
  if (!is_among(backend.library_version, recorded.library_versions)) {
    AddNote(notes, NoteCode::kOtherLibraryRelease,
            fmt::format("The job ran on library version {}, and the replay on {}.",
                        fmt::join(recorded.library_versions, " and "),
                        DescribeLibrary(backend.name, backend.library_version)));
  }
}

void NoteBackends(const Result& result, Notes& notes) {
  for (const RankResult& rank : result.ranks) {
    const RankEnvironment& environment = rank.environment;
    NoteMocks(environment, notes);
    if (environment.device_backend) {
      NoteDevices(result.recorded_on, *environment.device_backend, notes);
    }
    if (environment.host_backend && TraitsOf(environment.host_backend->name).on_gpus()) {
      AddNote(notes, NoteCode::kCpuCallsOnGpus,
              "Different hardware: calls that the job made on CPUs were replayed on GPUs.");
    }
  }
}

// For each member, its host, numbered in the order in which they come.
template <typename HostOf>
std::vector<size_t> PlacementOf(const Group& group, HostOf host_of) {
  std::map<std::string_view, size_t> numbers;
  std::vector<size_t> placement;
  for (const GlobalRank member : group.members)
    placement.push_back(numbers.try_emplace(host_of(member), numbers.size()).first->second);
  return placement;
}

// "2 hosts of 8 ranks".
std::string DescribePlacement(const std::vector<size_t>& placement) {
  std::vector<int64_t> ranks(std::ranges::max(placement) + 1);
  for (const size_t host : placement) ++ranks[host];
  if (ranks.size() == 1) return "one host";
  const auto [least, most] = std::ranges::minmax(ranks);
  return fmt::format("{} hosts of {}{}", ranks.size(),
                     least == most ? "" : fmt::format("{} to ", least), Counted(most, "rank"));
}

void NotePlacement(const Workload& workload, const Result& result, Notes& notes) {
  const auto recorded_host = [&](GlobalRank rank) -> std::string_view {
    return workload.ranks[rank.value()].host;
  };
  const auto replayed_host = [&](GlobalRank rank) -> std::string_view {
    return result.ranks[rank.value()].environment.host;
  };
  std::map<std::string, std::vector<const Group*>> by_change;
  for (const Group& group : workload.groups) {
    if (std::ranges::count(group.members, "", recorded_host) > 0) continue;
    const std::vector<size_t> before = PlacementOf(group, recorded_host);
    const std::vector<size_t> now = PlacementOf(group, replayed_host);
    if (before == now) continue;
    const std::string was = DescribePlacement(before);
    const std::string is = DescribePlacement(now);
    by_change[fmt::format("it was recorded on {} and now runs on {}", was,
                          was == is ? "as many, but with other ranks together" : is)]
        .push_back(&group);
  }
  for (const auto& [change, groups] : by_change) {
    AddNote(notes, NoteCode::kPlacementDiffers,
            fmt::format("Placement differs for {}, such as {}: {}.",
                        Counted(std::ssize(groups), "group"), Describe(*groups.front()), change));
  }
}

}  // namespace

void NoteMocks(const RankEnvironment& rank, Notes& notes) {
  for (const BackendInfo* backend : BackendsOf(rank)) {
    if (!backend->is_double) continue;
    AddNote(notes, NoteCode::kMockLibraries,
            "The GPU libraries are mocks: no measured time is a GPU figure.");
  }
}

void NoteOversubscription(const RankEnvironment& rank, Notes& notes) {
  if (rank.host_ranks <= rank.host_cores) return;
  AddNote(notes, NoteCode::kCoresOversubscribed,
          fmt::format("Cores are oversubscribed: {} share {}, so the measured times include "
                      "waiting for a core.",
                      Counted(rank.host_ranks, "rank"), Counted(rank.host_cores, "core")));
}

RecordedSetup RecordedSetupOf(const Workload& workload) {
  return {Distinct(workload, &RankTrace::host), Distinct(workload, &RankTrace::device),
          Distinct(workload, &RankTrace::library_version)};
}

bool IsTransformed(const Workload& workload) {
  return std::ranges::any_of(workload.notes, [](const Note& note) {
    return note.kind == "transformed" && note.code != NoteCode::kStepsSelected;
  });
}

Notes Caveats(const Workload& workload, const Result& result) {
  Notes notes;
  NoteBackends(result, notes);
  for (const RankResult& rank : result.ranks) NoteOversubscription(rank.environment, notes);
  NotePlacement(workload, result, notes);
  if (result.recorded && result.recorded->step_us && result.pace != Pace::kRecorded) {
    AddNote(notes, NoteCode::kPaceWithoutCompute,
            fmt::format("--pace {} leaves out the job's compute, so the replayed step does not "
                        "predict the job's.",
                        Name(result.pace)));
  }
  if (result.options.gpu.call_timing == CallTiming::kOff) {
    AddNote(notes, NoteCode::kCallsUntimed,
            "Calls were not timed (--call-timing off); steps were.");
  }
  if (const auto count = std::ranges::count_if(result.calls, &CallResult::near_timing_floor)) {
    AddNote(notes, NoteCode::kNearTimingFloor,
            fmt::format("{} (marked ~) took less than {} times the cost of timing a call.",
                        Counted(count, "call"), kTimingFloorFactor));
  }
  return notes;
}

}  // namespace commreplay
