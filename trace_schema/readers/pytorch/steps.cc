#include "trace_schema/readers/pytorch/steps.h"

#include <algorithm>
#include <limits>
#include <span>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/readers/pytorch/calls/fold_calls.h"
#include "trace_schema/readers/pytorch/recording.h"

namespace commreplay::pytorch {
namespace {

// A part of the recording: in nanoseconds if it has times, and else in node ids.
struct Stretch {
  int64_t start = 0;
  int64_t end = 0;
};

class StepFinder {
 public:
  explicit StepFinder(const Observations& seen) : seen_(seen) {
    for (const Layer& layer : seen.layers) {
      if (layer.level >= Level::kAnnotation) continue;
      call_starts_.push_back(StretchOf(layer.place.time, layer.place.id, layer.last_id).start);
    }
    // A graph may hold calls.
    for (const RuntimeCall& call : seen.device.runtime_calls) {
      if (call.effect == RuntimeCall::Effect::kGraphLaunch)
        call_starts_.push_back(call.span.start.count());
    }
    std::ranges::sort(call_starts_);
  }

  // A profiler that is stopped just after step() has begun a step, in which the job did nothing.
  bool EndsInRemnant() const {
    if (seen_.steps.size() < 2) return false;
    std::vector<Stretch> steps;
    for (const Step& step : seen_.steps) {
      steps.push_back(StretchOf(step.place.time, step.place.id, step.last_id));
    }
    const Stretch last = steps.back();
    steps.pop_back();
    const auto length = [](Stretch stretch) { return stretch.end - stretch.start; };
    return (call_starts_.empty() || call_starts_.back() < last.start) &&
           (10 * length(last) <= length(std::ranges::min(steps, {}, length)) ||
            10 * EventsIn(last) < FewestEventsIn(steps));
  }

  std::vector<Step> Iterations() const { return Numbered(Outermost(StepSign::kServerIteration)); }

  std::vector<Step> Updates() const {
    const std::vector<Stretch> backward = Outermost(StepSign::kBackward);
    std::vector<Stretch> steps;
    auto next_backward = backward.begin();
    for (const Stretch update : Outermost(StepSign::kUpdate)) {
      const auto later = std::ranges::upper_bound(backward, update.start, {}, &Stretch::start);
      // Optimizers that run in the backward pass update one parameter each.
      if (later != backward.begin() && later[-1].end > update.start) continue;
      // Several optimizers share a backward pass.
      if (std::exchange(next_backward, later) == later && !backward.empty() && !steps.empty()) {
        steps.back().end = update.end;
        continue;
      }
      steps.push_back({steps.empty() ? Start() : steps.back().end, update.end});
    }
    // One update does not show where its step begins or ends.
    if (steps.size() < 2) return {};
    // A recording on demand begins in the middle of a step. So does any of a job that exchanges its
    // parameters after the update.
    const std::span<const Stretch> later = std::span(steps).subspan(1);
    const auto calls_in = [&](Stretch stretch) { return CallsIn(stretch); };
    const bool first_is_partial =
        10 * EventsIn(steps.front()) < 9 * FewestEventsIn(later) ||
        calls_in(steps.front()) < calls_in(std::ranges::min(later, {}, calls_in));
    return Numbered(first_is_partial ? later : steps);
  }

 private:
  int64_t Start() const { return seen_.host_extent ? seen_.host_extent->start.count() : 0; }

  Stretch StretchOf(const std::optional<TimeSpan>& time, int64_t id, int64_t last_id) const {
    return seen_.host_extent ? Stretch{time->start.count(), time->end.count()}
                             : Stretch{id, last_id};
  }

  int64_t EventsIn(Stretch stretch) const {
    if (!seen_.host_extent) return stretch.end - stretch.start;
    return std::ranges::lower_bound(seen_.host_events, Nanos(stretch.end)) -
           std::ranges::lower_bound(seen_.host_events, Nanos(stretch.start));
  }

  // Each counts once for each of its layers.
  int64_t CallsIn(Stretch stretch) const {
    return std::ranges::upper_bound(call_starts_, stretch.end) -
           std::ranges::upper_bound(call_starts_, stretch.start);
  }

  int64_t FewestEventsIn(std::span<const Stretch> stretches) const {
    int64_t fewest = std::numeric_limits<int64_t>::max();
    for (const Stretch stretch : stretches) fewest = std::min(fewest, EventsIn(stretch));
    return fewest;
  }

  // In order, with those that overlap made one.
  std::vector<Stretch> Outermost(StepSign sign) const {
    std::vector<Stretch> all;
    for (const StepEvidence& each : seen_.step_evidence) {
      if (each.sign != sign || (seen_.host_extent && !each.time)) continue;
      all.push_back(StretchOf(each.time, each.id, each.last_id));
    }
    std::ranges::sort(all, {}, &Stretch::start);
    std::vector<Stretch> outermost;
    for (const Stretch stretch : all) {
      if (outermost.empty() || stretch.start >= outermost.back().end) outermost.push_back(stretch);
      outermost.back().end = std::max(outermost.back().end, stretch.end);
    }
    return outermost;
  }

  std::vector<Step> Numbered(std::span<const Stretch> stretches) const {
    int64_t number = 1;
    std::vector<Step> steps;
    for (const auto [start, end] : stretches) {
      // The node at the end of one stretch belongs to it, and not to the next.
      steps.push_back(seen_.host_extent
                          ? Step{number++, {.time = TimeSpan{Nanos(start), Nanos(end)}}}
                          : Step{number++, {.id = start + 1}, std::max(end, start + 1)});
    }
    return steps;
  }

  const Observations& seen_;
  std::vector<int64_t> call_starts_;
};

}  // namespace

void SettleSteps(Observations& seen, Notes& notes) {
  std::erase_if(seen.steps, [&](const Step& step) { return seen.host_extent && !step.place.time; });
  std::ranges::stable_sort(seen.steps, Precedes, &Step::place);
  const StepFinder finder(seen);
  if (finder.EndsInRemnant()) seen.steps.pop_back();
  if (!seen.steps.empty()) return;
  seen.steps = finder.Iterations();
  const bool is_server = !seen.steps.empty();
  if (!is_server) seen.steps = finder.Updates();
  if (seen.steps.empty()) return;
  AddNote(notes, NoteCode::kStepsInferred,
          fmt::format("The trace has no ProfilerStep#, so a step {}. They are numbered from 1.",
                      is_server ? "is one iteration as the server annotates it"
                                : "ends with each update by Optimizer.step"));
}

void DropStepsBeforeGraphs(Nanos captured_at, std::vector<Step>& steps, Notes& notes) {
  const auto first = std::ranges::lower_bound(
      steps, captured_at, {}, [](const Step& step) { return step.place.time->start; });
  if (first == steps.begin() || first == steps.end()) return;
  steps.erase(steps.begin(), first);
  AddNote(notes, NoteCode::kStepsTrimmed,
          "The job's steps are counted from the first after it captured its CUDA graphs.");
}

std::optional<int64_t> StepAt(const std::vector<Step>& steps, const Place& place) {
  const auto next = std::ranges::upper_bound(steps, place, Precedes, &Step::place);
  if (next == steps.begin()) return std::nullopt;
  const Step& step = next[-1];
  // A step that was written before anything inside it does not show where it ends.
  const bool inside = place.time ? place.time->start <= step.place.time->end
                                 : place.id <= step.last_id || step.last_id == step.place.id;
  return inside ? std::optional(step.number) : std::nullopt;
}

}  // namespace commreplay::pytorch
