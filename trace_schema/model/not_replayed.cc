#include "trace_schema/model/not_replayed.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <tuple>
#include <vector>

#include "fmt/format.h"
#include "fmt/ranges.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr double kShareThatWarns = 0.05;

std::vector<const OmittedCalls*> OmittedInProgram(const RankTrace& trace) {
  std::vector<const OmittedCalls*> kept;
  if (trace.omitted.empty() || trace.inferred) return kept;
  std::set<std::optional<int64_t>> steps = {std::nullopt};
  for (const Step& step : trace.program->steps) steps.insert(step.number);
  // A program without times has no numbered steps if it has no calls.
  const bool has_steps = steps.size() > 1;
  for (const OmittedCalls& omitted : trace.omitted) {
    if (!has_steps || steps.contains(omitted.step_number)) kept.push_back(&omitted);
  }
  return kept;
}

// Of the time in communication, waits for late ranks included on both sides; or else of the calls.
double ShareOf(const NotReplayed& omitted, const RankTrace& trace) {
  const double left_out = omitted.time_us.value_or(static_cast<double>(omitted.calls));
  double all = left_out;
  for (const Call& call : trace.calls()) {
    all += omitted.time_us ? ToMicros(call.work.value_or(TimeSpan()).duration()) : 1;
  }
  return all > 0 ? left_out / all : 0;
}

}  // namespace

std::optional<NotReplayed> MostNotReplayed(const Workload& workload) {
  NotReplayed most;
  for (const RankTrace& trace : workload.ranks) {
    NotReplayed own{.rank = trace.rank};
    for (const OmittedCalls* omitted : OmittedInProgram(trace)) {
      own.calls += omitted->calls;
      if (omitted->time) own.time_us = own.time_us.value_or(0) + ToMicros(*omitted->time);
    }
    if (std::tie(own.time_us, own.calls) > std::tie(most.time_us, most.calls)) most = own;
  }
  return most.calls > 0 ? std::optional(most) : std::nullopt;
}

std::string Describe(const Workload& workload, const NotReplayed& most) {
  std::set<std::string> families;
  for (const OmittedCalls* omitted :
       OmittedInProgram(workload.ranks[workload.IndexOf(most.rank)])) {
    families.insert(Printable(omitted->family));
  }
  return fmt::format("{} of rank {}{} through {}", Counted(most.calls, "call"), most.rank,
                     most.time_us ? fmt::format(" ({})", FormatMicros(*most.time_us)) : "",
                     fmt::join(families, " and "));
}

void NoteNotReplayed(Workload& workload) {
  std::erase_if(workload.notes, [](const Note& note) {
    return note.code == NoteCode::kMuchNotReplayed || note.code == NoteCode::kLittleNotReplayed;
  });
  const std::optional<NotReplayed> most = MostNotReplayed(workload);
  if (!most) return;
  const double share = ShareOf(*most, workload.ranks[workload.IndexOf(most->rank)]);
  const bool warns = share > kShareThatWarns;
  AddNote(
      workload.notes, warns ? NoteCode::kMuchNotReplayed : NoteCode::kLittleNotReplayed,
      fmt::format("{:.{}f}% of the recorded communication{} is not replayed: {}.{} "
                  "docs/formats.md says what can be replayed.",
                  100 * share, warns ? 0 : 1, most->time_us ? "" : ", by its number of calls,",
                  Describe(workload, *most), most->time_us ? " That time counts as compute." : ""));
}

}  // namespace commreplay
