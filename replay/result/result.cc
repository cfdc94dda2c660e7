#include "replay/result/result.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>

#include "fmt/format.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

// Thirty years, so that differences of times stay in range.
constexpr int64_t kMostNanos = 1'000'000'000'000'000'000;

template <typename Span>
void MapFlatSpans(Codec& json, std::string_view key, std::vector<Span>& spans) {
  std::vector<std::optional<int64_t>> times;
  times.reserve(2 * spans.size());
  for (const std::optional<TimeSpan> span : spans) {
    times.push_back(span ? std::optional(span->start.count()) : std::nullopt);
    times.push_back(span ? std::optional(span->end.count()) : std::nullopt);
  }
  json(key, times);
  if (!json.reading()) return;
  const auto is_possible = [](const std::optional<int64_t>& time) {
    return time && *time >= -kMostNanos && *time <= kMostNanos;
  };
  json.Require(times.size() % 2 == 0, key);
  spans.resize(times.size() / 2);
  for (size_t index = 0; index < spans.size(); ++index) {
    const std::optional<int64_t>& start = times[2 * index];
    const std::optional<int64_t>& end = times[2 * index + 1];
    if (is_possible(start) && is_possible(end)) {
      spans[index] = TimeSpan{Nanos(*start), Nanos(*end)};
    } else {
      json.Require(!start && !end && !std::is_same_v<Span, TimeSpan>, key);
    }
  }
}

bool IsIndex(int32_t index, size_t size) { return static_cast<size_t>(index) < size; }

bool AreIndices(const std::vector<int32_t>& indices, size_t size) {
  return std::ranges::all_of(indices, [&](int32_t index) { return IsIndex(index, size); });
}

void CheckRank(Codec& json, const RankResult& rank, size_t calls_of_job, size_t iterations) {
  const size_t calls = rank.calls.size();
  const size_t steps = rank.step_numbers.size();
  json.Require(AreIndices(rank.calls, calls_of_job), "calls");
  json.Require(rank.streams.size() == calls && AreIndices(rank.streams, rank.stream_names.size()),
               "streams");
  json.Require(rank.recorded.size() == calls, "recorded_ns");
  json.Require(rank.recorded_steps.size() == steps, "recorded_steps_ns");
  json.Require(rank.passes.size() == iterations, "samples");
  for (const PassTimings& each : rank.passes) {
    json.Require((each.calls.empty() || each.calls.size() == calls) && each.steps.size() <= steps,
                 "samples");
  }
}

void CheckMatrix(Codec& json, const AllToAllMatrix& matrix, const std::vector<Group>& groups) {
  if (!IsIndex(matrix.group, groups.size())) return json.Require(false, "group");
  if (matrix.block < 1) return json.Require(false, "block");
  const size_t side = (groups[matrix.group].members.size() + matrix.block - 1) / matrix.block;
  const auto is_whole = [&](const auto& list) { return list.size() == side; };
  json.Require(is_whole(matrix.bytes) && std::ranges::all_of(matrix.bytes, is_whole), "bytes");
}

// Each once, from `least` to `most`.
template <typename Number>
bool RiseWithin(const std::vector<Number>& numbers, Number least, Number most) {
  return numbers.empty() ||
         (numbers.front() >= least && numbers.back() <= most &&
          std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end());
}

}  // namespace

std::optional<double> Ratio(std::optional<double> dividend, std::optional<double> divisor) {
  if (!dividend || !divisor || *divisor <= 0) return std::nullopt;
  return *dividend / *divisor;
}

std::optional<Bandwidth> BandwidthOf(const CallClass& call_class, double transfer_us) {
  if (call_class.size == Bytes(0) || transfer_us <= 0) return std::nullopt;
  const auto rate = [&](Bytes size) {
    return static_cast<double>(size.value()) / transfer_us / 1e3;
  };
  return Bandwidth{rate(call_class.size), rate(call_class.bus_size)};
}

void MapBandwidth(Codec& json, std::optional<Bandwidth>& bandwidth) {
  std::optional<double> algorithm = bandwidth ? std::optional(bandwidth->algorithm) : std::nullopt;
  std::optional<double> bus = bandwidth ? std::optional(bandwidth->bus) : std::nullopt;
  json("algbw_gbps", algorithm);
  json("busbw_gbps", bus);
  if (json.reading() && algorithm && bus) bandwidth = {*algorithm, *bus};
}

void MapOrigin(Codec& json, Origin& origin) {
  std::string text(origin.text());
  if (json.reading() ? json.Has("origin") : !origin.empty()) json("origin", text);
  if (json.reading() && !text.empty())
    origin.shared = std::make_shared<const std::string>(std::move(text));
}

std::string_view NameOfSide(RunSide side, std::string_view document) {
  if (side == RunSide::kRecorded) return "recorded";
  return document == Result::kDocument ? "replayed" : "predicted";
}

RankEnvironments EnvironmentsOf(const std::vector<RankResult>& ranks) {
  RankEnvironments environments;
  for (const RankResult& rank : ranks) environments.push_back(&rank.environment);
  return environments;
}

bool HasHeadlineStep(const Result& result) {
  return result.pace != Pace::kRecorded || !HasNote(result.notes, NoteCode::kModelMissesRecording);
}

void MapSpans(Codec& json, std::string_view key, std::vector<TimeSpan>& spans) {
  MapFlatSpans(json, key, spans);
}

void MapSpans(Codec& json, std::string_view key, std::vector<std::optional<TimeSpan>>& spans) {
  MapFlatSpans(json, key, spans);
}

void MapCallsAndRanks(Codec& json, Result& result, size_t iterations) {
  const auto map_row = [&](Codec& entry, auto& row) {
    MapFields(entry, row);
    entry.Require(IsIndex(row.call_class.group, result.groups.size()), "group");
  };
  json("classes", result.classes, map_row);
  json("calls", result.calls, [&](Codec& entry, CallResult& call) {
    map_row(entry, call);
    const size_t samples = call.transfer_samples_us.size();
    entry.Require(samples == 0 || samples == iterations, "samples_us");
  });
  json("all_to_all", result.all_to_all, [&](Codec& entry, AllToAllMatrix& matrix) {
    MapFields(entry, matrix);
    if (entry.reading()) CheckMatrix(entry, matrix, result.groups);
  });
  json("ranks", result.ranks, [&](Codec& entry, RankResult& rank) {
    MapFields(entry, rank);
    entry.Require(rank.rank.value() == &rank - result.ranks.data(), "rank");
    if (entry.reading()) CheckRank(entry, rank, result.calls.size(), iterations);
  });
  json.Require(!result.calls.empty(), "calls");
  json.Require(!result.ranks.empty() && FitInWorld(result.groups, result.ranks.size()), "ranks");
}

void MapSampling(Codec& json, Result& result) {
  json.IfPresent("series", result.series, [&](Codec& entry, StepSeries& series) {
    MapSeries(entry, series, result.calls.size());
  });
  const auto map_sample = [&](std::string_view key, auto& sample) {
    if (!json.reading() || json.Has(key)) json.NullIfEmpty(key, sample);
  };
  map_sample("sampled_iterations", result.sampled_iterations);
  const std::vector<int32_t>& numbers = result.sampled_iterations;
  const auto timed = static_cast<int32_t>(result.TimedIterations());
  json.Require(RiseWithin(numbers, 1, timed) &&
                   (numbers.empty() ? timed : std::ssize(numbers)) == std::ssize(result.iterations),
               "sampled_iterations");
  map_sample("sampled_ranks", result.sampled_ranks);
  const GlobalRank last(static_cast<int32_t>(result.ranks.size()) - 1);
  json.Require(RiseWithin(result.sampled_ranks, GlobalRank(0), last), "sampled_ranks");
}

}  // namespace commreplay
