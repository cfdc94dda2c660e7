#include "replay/analysis/comparison/stored_launch.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fmt/format.h"
#include "fmt/ranges.h"
#include "replay/analysis/result.h"
#include "replay/analysis/statistics.h"
#include "trace_schema/io/json/view.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// No clock reads less than the least, which keeps ratios finite.
constexpr double kLeastMicros = 1e-6;
constexpr double kMostMicros = 1e15;

// Reads values, and keeps the first fault, so that a caller need check only once.
class Fields {
 public:
  const absl::Status& status() const { return status_; }

  void Require(bool holds, std::string_view key) {
    if (holds || !status_.ok()) return;
    status_ = InputError("it is damaged: \"{}\" is missing or impossible; run it again", key);
  }

  int64_t Whole(JsonView value, std::string_view key, int64_t most) {
    const int64_t number = value.AsInt().value_or(-1);
    Require(number >= 0 && number <= most, key);
    return status_.ok() ? number : 0;
  }

  double Time(JsonView value, std::string_view key, bool zero_allowed = false) {
    const double time = value.AsDouble().value_or(-1);
    Require((time >= kLeastMicros && time <= kMostMicros) || (zero_allowed && time == 0), key);
    return time;
  }

  Kind KindAt(JsonView object, std::string_view key) {
    const std::optional<Kind> kind = KindNamed(object.Find(key).AsString().value_or(""));
    Require(kind.has_value(), key);
    return kind.value_or(Kind::kBarrier);
  }

  // The list must not be empty.
  void ForEach(JsonView object, std::string_view key, absl::FunctionRef<void(JsonView)> visit) {
    const JsonView list = object.Find(key);
    Require(list.is_array() && list.size() > 0, key);
    list.ForEachElement([&](JsonView element) {
      if (status_.ok()) visit(element);
    });
  }

 private:
  absl::Status status_;
};

// Empty for what is absent or null.
std::string TextOf(JsonView value) {
  if (const auto text = value.AsString()) return std::string(*text);
  if (const auto truth = value.AsBool()) return *truth ? "true" : "false";
  if (const auto number = value.AsDouble()) return fmt::format("{}", *number);
  std::vector<std::string> items;
  value.ForEachElement([&](JsonView item) { items.push_back(TextOf(item)); });
  return fmt::format("{}", fmt::join(items, ","));
}

int32_t CountOf(JsonView value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value.AsInt().value_or(0), 0, INT32_MAX));
}

std::optional<BackendInfo> DecodeBackend(JsonView backend) {
  if (!backend.is_object()) return std::nullopt;
  return BackendInfo{.name = TextOf(backend.Find("name")),
                     .library_path = TextOf(backend.Find("library_path")),
                     .library_version = TextOf(backend.Find("library_version")),
                     .device = TextOf(backend.Find("device")),
                     .driver_version = TextOf(backend.Find("driver_version")),
                     .is_double = backend.Find("is_double").AsBool() == true,
                     .call_timer = TextOf(backend.Find("call_timer")),
                     .network = TextOf(backend.Find("network"))};
}

RankEnvironment DecodeRank(JsonView rank) {
  RankEnvironment environment{.host = TextOf(rank.Find("host")),
                              .host_cores = CountOf(rank.Find("host_cores")),
                              .host_ranks = CountOf(rank.Find("host_ranks")),
                              .device_backend = DecodeBackend(rank.Find("device_backend")),
                              .host_backend = DecodeBackend(rank.Find("host_backend"))};
  rank.Find("variables").ForEachField([&](std::string_view name, JsonView value) {
    environment.variables.emplace(name, TextOf(value));
  });
  rank.Find("settings").ForEachElement([&](JsonView entry) {
    Setting& setting = environment.settings.emplace_back();
    setting.name = TextOf(entry.Find("name"));
    setting.requested = TextOf(entry.Find("requested"));
    if (const auto effective = entry.Find("effective").AsString()) setting.effective = *effective;
  });
  return environment;
}

std::vector<AlgorithmChoice> DecodeChoices(JsonView row) {
  std::vector<AlgorithmChoice> choices;
  row.Find("choices").ForEachElement([&](JsonView entry) {
    choices.push_back({TextOf(entry.Find("algorithm")), TextOf(entry.Find("protocol"))});
    if (entry.Find("channels").AsInt()) choices.back().channels = CountOf(entry.Find("channels"));
  });
  return choices;
}

// Turns a document into the part of a Result that MeasurementOf reads.
class Decoder {
 public:
  explicit Decoder(JsonView root) : root_(root) {}

  absl::StatusOr<StoredLaunch> Decode() && {
    launch_.is_sweep = root_.Find("document").AsString() == "bench";
    DecodeRanksAndGroups();
    DecodeNotes();
    if (launch_.is_sweep) {
      DecodeSweep();
    } else {
      DecodeReplay();
    }
    CR_RETURN_IF_ERROR(fields_.status());
    launch_.measurement = MeasurementOf(result_);
    launch_.class_samples_us = ClassSamplesOf(result_);
    DecodeOptions();
    for (const auto& [call, count] : call_counts_) launch_.workload[call] = std::to_string(count);
    return std::move(launch_);
  }

 private:
  void DecodeRanksAndGroups() {
    fields_.Require(root_.Find("ranks").size() <= static_cast<size_t>(kMaxRanks), "ranks");
    fields_.ForEach(root_, "ranks", [&](JsonView rank) {
      result_.ranks.push_back({.environment = DecodeRank(rank)});
    });
    launch_.world_size = static_cast<int32_t>(result_.ranks.size());
    fields_.Require(root_.Find("world_size").AsInt() == launch_.world_size, "world_size");
    fields_.ForEach(root_, "groups", [&](JsonView entry) {
      Group& group = result_.groups.emplace_back(Group{.name = TextOf(entry.Find("name"))});
      fields_.ForEach(entry, "ranks", [&](JsonView rank) {
        group.members.emplace_back(
            static_cast<int32_t>(fields_.Whole(rank, "ranks", launch_.world_size - 1)));
      });
      std::string& members = launch_.workload["ranks of group " + group.name];
      members += (members.empty() ? "" : " and ") + TextOf(entry.Find("ranks"));
    });
  }

  void DecodeNotes() {
    root_.Find("notes").ForEachElement([&](JsonView note) {
      result_.notes.push_back(StoredNote(TextOf(note.Find("kind")), TextOf(note.Find("message")),
                                         TextOf(note.Find("code")), TextOf(note.Find("subject"))));
    });
  }

  void DecodeReplay() {
    const JsonView summary = root_.Find("summary");
    result_.verified = summary.Find("verified").AsBool();
    result_.replayed.step_us = fields_.Time(summary.Find("replayed").Find("step_us"), "step_us");
    fields_.ForEach(root_, "iterations", [&](JsonView iteration) {
      result_.iterations.push_back({.step_us = fields_.Time(iteration.Find("step_us"), "step_us")});
    });
    fields_.ForEach(root_, "steps", [&](JsonView) { result_.steps.emplace_back(); });
    launch_.workload["steps"] = std::to_string(result_.steps.size());
    fields_.ForEach(root_, "calls", [&](JsonView entry) { DecodeCall(entry); });
    const std::string pace = TextOf(root_.Find("settings").Find("pace"));
    fields_.Require(!pace.empty(), "pace");
    // The same calls with other compute between them make another step.
    if (pace == Name(Pace::kRecorded) || pace == Name(Pace::kTimestamps)) {
      const double recorded = summary.Find("recorded").Find("step_us").AsDouble().value_or(0);
      launch_.workload["recorded step"] = fmt::format("{:.1f} us", recorded);
    }
  }

  void DecodeCall(JsonView entry) {
    CallResult& call = result_.calls.emplace_back(CallResult{.choices = DecodeChoices(entry)});
    call.call_class = {.group = static_cast<int32_t>(fields_.Whole(entry.Find("group"), "group",
                                                                   std::ssize(result_.groups) - 1)),
                       .kind = fields_.KindAt(entry, "kind"),
                       .size = Bytes(fields_.Whole(entry.Find("bytes"), "bytes", INT64_MAX))};
    entry.Find("samples_us").ForEachElement([&](JsonView sample) {
      call.transfer_samples_us.push_back(fields_.Time(sample, "samples_us", /*zero_allowed=*/true));
    });
    const size_t samples = call.transfer_samples_us.size();
    fields_.Require(samples == 0 || samples == result_.iterations.size(), "samples_us");
    ++call_counts_[fmt::format("calls of {} with {} bytes of {} in group {}",
                               Name(call.call_class.kind), call.call_class.size.value(),
                               TextOf(entry.Find("dtype")),
                               result_.groups[call.call_class.group].name)];
  }

  void DecodeSweep() {
    result_.verified = root_.Find("verified").AsBool();
    std::vector<double> log_sums;
    fields_.ForEach(root_, "rows", [&](JsonView row) {
      const std::vector<double>& samples = DecodeRow(row).transfer_samples_us;
      if (log_sums.empty()) log_sums.resize(samples.size());
      fields_.Require(samples.size() == log_sums.size(), "samples_us");
      if (!fields_.status().ok()) return;
      for (size_t pass = 0; pass < samples.size(); ++pass)
        log_sums[pass] += std::log(samples[pass]);
    });
    std::vector<double> means;
    for (const double log_sum : log_sums) {
      means.push_back(std::exp(log_sum / static_cast<double>(result_.calls.size())));
      result_.iterations.push_back({.step_us = means.back()});
    }
    result_.replayed.step_us = Median(means);
  }

  // Rows of one kind and size may differ in other ways, so each series poses as a group.
  const CallResult& DecodeRow(JsonView row) {
    std::vector<std::string> words;
    for (const char* key : {"pattern", "dtype", "op", "root"}) {
      if (std::string word = TextOf(row.Find(key)); !word.empty()) words.push_back(std::move(word));
    }
    const std::string series = fmt::format("{}", fmt::join(words, " "));
    const auto [place, is_new] = series_.emplace(series, result_.groups.size());
    if (is_new) result_.groups.push_back({.name = series, .members = result_.groups[0].members});
    CallResult& call = result_.calls.emplace_back(CallResult{.choices = DecodeChoices(row)});
    call.call_class = {.group = static_cast<int32_t>(place->second),
                       .kind = fields_.KindAt(row, "collective"),
                       .size = Bytes(fields_.Whole(row.Find("bytes"), "bytes", INT64_MAX))};
    fields_.ForEach(row, "samples_us", [&](JsonView sample) {
      call.transfer_samples_us.push_back(fields_.Time(sample, "samples_us"));
    });
    ++call_counts_[fmt::format("rows of {} {} with {} bytes", Name(call.call_class.kind), series,
                               call.call_class.size.value())];
    return call;
  }

  // An option that the document lacks did not exist yet, so it keeps its default.
  void DecodeOptions() {
    NamedValues& environment = launch_.measurement.environment;
    const JsonView settings = root_.Find("settings");
    settings.ForEachField([&](std::string_view name, JsonView value) {
      constexpr std::string_view kOfWorkload[] = {
          "blocking", "in_place", "splits", "splits_divide_output", "src_ranks", "dst_ranks"};
      // The library that was loaded says more than the one asked for.
      if (name == "library" || name == "comm" || value.is_null()) return;
      NamedValues& values = std::ranges::count(kOfWorkload, name) ? launch_.workload : environment;
      values[std::string(name)] = TextOf(value);
    });
    settings.Find("comm").ForEachElement([&](JsonView entry) {
      environment[NameOfCommunicatorSetting(
          TextOf(entry.Find("group")), TextOf(entry.Find("field")))] = TextOf(entry.Find("value"));
    });
  }

  JsonView root_;
  Fields fields_;
  Result result_;
  StoredLaunch launch_;
  std::map<std::string, int64_t> call_counts_;
  std::map<std::string, size_t> series_;
};

}  // namespace

absl::StatusOr<StoredLaunch> DecodeLaunch(JsonView root) { return Decoder(root).Decode(); }

}  // namespace commreplay
