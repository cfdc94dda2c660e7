#include "replay/report/export/timeline.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "fmt/format.h"
#include "replay/report/export/lookup.h"
#include "replay/report/export/perfetto_writer.h"
#include "trace_schema/model/text.h"

namespace commreplay::exports {
namespace {

// The difference of two such times cannot overflow.
constexpr double kMostNanos = 0x1p61;

struct Run {
  std::string name;
  // Into a rank's `samples`. Absent for the recording.
  std::optional<size_t> sample;
  // Its earliest time, which the timeline shows as 0.
  Nanos origin{0};
};

// One of a rank's calls or steps.
struct Timed {
  TimeSpan span;
  size_t index = 0;
};

Nanos TimeOf(const Json& time) {
  if (std::abs(time.get<double>()) > kMostNanos) throw std::out_of_range("a time is impossible");
  return Nanos(time.get<int64_t>());
}

// Those that have times, from a flat list of starts and ends.
std::vector<Timed> Decode(const Json::array_t& times, Nanos origin) {
  std::vector<Timed> spans;
  for (size_t index = 0; 2 * index < times.size(); ++index) {
    if (times[2 * index].is_null()) continue;
    const Nanos start = TimeOf(times[2 * index]) - origin;
    spans.push_back({{start, std::max(start, TimeOf(times.at(2 * index + 1)) - origin)}, index});
  }
  return spans;
}

std::vector<Timed> CallsOf(const Json& rank, const Run& run) {
  return Decode(run.sample ? ListAt(rank.at("samples").at(*run.sample), "calls_ns")
                           : ListAt(rank, "recorded_ns"),
                run.origin);
}

std::vector<Timed> StepsOf(const Json& rank, const Run& run) {
  return Decode(run.sample ? ListAt(rank.at("samples").at(*run.sample), "steps_ns")
                           : ListAt(rank, "recorded_steps_ns"),
                run.origin);
}

Run WithOrigin(Run run, const Json& document) {
  Nanos earliest = Nanos::max();
  for (const Json& rank : ListAt(document, "ranks")) {
    for (const Timed& call : CallsOf(rank, run)) earliest = std::min(earliest, call.span.start);
    for (const Timed& step : StepsOf(rank, run)) earliest = std::min(earliest, step.span.start);
  }
  run.origin = earliest;
  return run;
}

// The iteration with the median step; of two, the faster. A prediction has only one.
size_t TypicalSample(const Json& document) {
  std::vector<std::pair<double, size_t>> steps;
  for (const Json& iteration : ListAt(document, "iterations")) {
    steps.emplace_back(iteration.at("step_us").get<double>(), steps.size());
  }
  std::ranges::sort(steps);
  return steps.empty() ? 0 : steps[(steps.size() - 1) / 2].second;
}

class TimelineBuilder {
 public:
  explicit TimelineBuilder(const Json& document)
      : document_(document),
        runs_{WithOrigin({.name = "recorded"}, document),
              WithOrigin({SecondRunOf(document), TypicalSample(document)}, document)} {}

  std::string Build() && {
    std::string title = "commreplay: recorded and " + runs_.back().name;
    if (const size_t count = ListAt(document_, "iterations").size(); count > 1) {
      title += fmt::format(" (iteration {} of {})", TypicalSample(document_) + 1, count);
    }
    const TrackId root = writer_.AddTrack(title, TrackId::kNone);
    AddNotes(root);
    for (const Json& rank : document_.at("ranks").get_ref<const Json::array_t&>())
      AddRank(rank, root);
    return std::move(writer_).Finish();
  }

 private:
  void AddNotes(TrackId root) {
    if (ListAt(document_, "notes").empty()) return;
    const TrackId track = writer_.AddTrack("notes", root);
    for (const Json& note : ListAt(document_, "notes")) {
      writer_.Instant(track, Nanos(0), SliceLabel(note.at("message").get<std::string>(), "note"));
    }
  }

  void AddRank(const Json& rank, TrackId root) {
    const TrackId parent =
        writer_.AddTrack(fmt::format("rank {}{}", rank.at("rank").get<int64_t>(),
                                     At(rank, "inferred") == true ? " (inferred)" : ""),
                         root);
    for (const Run& run : runs_) {
      AddRows(run.name + " steps", parent, StepsOf(rank, run),
              [&](TrackId track, const Timed& step) {
                AddSlice(track, step.span, SliceLabel(NameOfStep(rank, step.index), run.name));
              });
    }
    // Each stream's recording lies just above its replay.
    std::map<std::pair<std::string, const Run*>, std::vector<Timed>> streams;
    for (const Run& run : runs_) {
      for (const Timed& call : CallsOf(rank, run)) {
        streams[{NameOfStream(rank, call.index), &run}].push_back(call);
      }
    }
    for (auto& [key, calls] : streams) {
      const Run& run = *key.second;
      AddRows(run.name + " " + key.first, parent, std::move(calls),
              [&](TrackId track, const Timed& call) {
                AddCall(track, call.span, rank.at("calls").at(call.index).get<size_t>(), run);
              });
    }
  }

  static std::string NameOfStep(const Json& rank, size_t index) {
    const Json::array_t& numbers = ListAt(rank, "steps");
    if (numbers.empty() || numbers.at(index).is_null()) return "step";
    return fmt::format("step {}", numbers[index].get<int64_t>());
  }

  // A result of an earlier release has no streams, and its groups stand in for them.
  std::string NameOfStream(const Json& rank, size_t index) const {
    if (const Json& streams = At(rank, "streams"); !streams.is_null()) {
      return rank.at("stream_names").at(streams.at(index).get<size_t>()).get<std::string>();
    }
    const Json& call = document_.at("calls").at(rank.at("calls").at(index).get<size_t>());
    return "group " + GroupOf(document_, call).at("name").get<std::string>();
  }

  // Slices of one track must nest, so a span that overlaps another goes to a further track.
  void AddRows(const std::string& name, TrackId parent, std::vector<Timed> spans,
               absl::FunctionRef<void(TrackId, const Timed&)> add) {
    std::ranges::stable_sort(spans, {}, [](const Timed& each) { return each.span.start; });
    std::vector<std::pair<TrackId, Nanos>> rows;
    for (const Timed& each : spans) {
      auto row = std::ranges::find_if(
          rows, [&](const auto& taken) { return taken.second <= each.span.start; });
      if (row == rows.end()) {
        const std::string own = rows.empty() ? name : fmt::format("{} ({})", name, rows.size() + 1);
        row = rows.emplace(row, writer_.AddTrack(own, parent), Nanos(0));
      }
      row->second = each.span.end;
      add(row->first, each);
    }
  }

  void AddSlice(TrackId track, TimeSpan span, const SliceLabel& label) {
    writer_.Begin(track, span.start, label);
    writer_.End(track, span.end);
  }

  // As in the figures, a member waits for whatever of its time is not the call's transfer.
  void AddCall(TrackId track, TimeSpan span, size_t index, const Run& run) {
    const Json& call = document_.at("calls").at(index);
    const Bytes size(call.at("bytes").get<int64_t>());
    SliceLabel label(call.at("kind").get<std::string>() + " " + FormatBytes(size), run.name);
    label.Add("call", static_cast<int64_t>(index))
        .Add("group", GroupOf(document_, call).at("name").get<std::string>())
        .Add("bytes", size.value());
    writer_.Begin(track, span.start, label);
    if (const Json& figures = At(call, run.name); !figures.is_null()) {
      const Json& micros =
          run.sample ? call.at("samples_us").at(*run.sample) : figures.at("transfer_us");
      const Nanos transfer(std::llround(std::clamp(micros.get<double>() * 1e3, 0.0, kMostNanos)));
      const Nanos split = span.end - std::min(transfer, span.duration());
      if (split > span.start) AddSlice(track, {span.start, split}, SliceLabel("wait", run.name));
      const bool is_bound = At(figures, "upper_bound") == true;
      AddSlice(track, {split, span.end},
               SliceLabel(is_bound ? "transfer (upper bound)" : "transfer", run.name));
    }
    writer_.End(track, span.end);
  }

  const Json& document_;
  const std::vector<Run> runs_;
  PerfettoWriter writer_;
};

}  // namespace

std::string Timeline(const Json& document) { return TimelineBuilder(document).Build(); }

}  // namespace commreplay::exports
