#include "replay/result/nccl_tests/printed_run.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "trace_schema/io/json/view.h"
#include "trace_schema/model/status.h"

namespace commreplay::nccl_tests {
namespace {

std::string TextAt(JsonView object, std::string_view key) {
  return std::string(object.Find(key).AsString().value_or(""));
}

std::optional<PrintedRow> RowOfResult(JsonView result) {
  const std::optional<DataType> type = TypeNamed(TextAt(result, "type"));
  const std::optional<int64_t> size = result.Find("size").AsInt();
  const JsonView in_place = result.Find("in_place");
  const JsonView own =
      result.Find("out_of_place").is_object() ? result.Find("out_of_place") : in_place;
  if (!type || !(size >= 0) || !own.Find("alg_bw").AsDouble()) return std::nullopt;
  PrintedRow row{.size = *size,
                 .count = result.Find("count").AsInt().value_or(0),
                 .type = *type,
                 .reduce_op = TextAt(result, "redop"),
                 .root = result.Find("root").AsInt(),
                 .time_us = own.Find("time").AsDouble(),
                 .in_place_us = in_place.Find("time").AsDouble(),
                 .algorithm_gbps = *own.Find("alg_bw").AsDouble(),
                 .bus_gbps = own.Find("bus_bw").AsDouble().value_or(0),
                 .wrong = own.Find("nwrong").AsDouble(),
                 .wrong_in_place = in_place.Find("nwrong").AsDouble()};
  if (int64_t root = 0; absl::SimpleAtoi(TextAt(result, "root"), &root)) row.root = root;
  return row;
}

}  // namespace

// Of the command it takes only the program's name, and of "env" nothing.
absl::StatusOr<std::optional<PrintedRun>> ParseJson(std::string_view text) {
  const absl::StatusOr<JsonDocument> document = JsonDocument::Parse(text);
  if (!document.ok()) {
    return InputError(
        "it is JSON of nccl-tests, but cut short or damaged; give the run's text instead");
  }
  const JsonView root = document->root();
  PrintedRun run{.program = std::string(root.Find("args")[0].AsString().value_or(""))};
  if (const auto code = root.Find("nccl_version").AsInt()) run.library_version = VersionOf(*code);
  const JsonView config = root.Find("config");
  for (const auto& [key, name] : {std::pair("iterations", "iterations"),
                                  {"warmup_iters", "warm-up iterations"},
                                  {"aggregated_iterations", "aggregated iterations"},
                                  {"graph", "graph launches"},
                                  {"ngpus", "GPUs of a thread"}}) {
    if (const auto number = config.Find(key).AsInt()) run.options[name] = std::to_string(*number);
  }
  config.Find("devices").ForEachElement([&](JsonView device) {
    run.devices[device.Find("rank").AsInt().value_or(0)] = {
        device.Find("group").AsInt().value_or(0), TextAt(device, "hostname"),
        TextAt(device, "device_info")};
  });
  root.Find("results").ForEachElement([&](JsonView result) {
    const std::optional<PrintedRow> row = RowOfResult(result);
    if (row) run.rows.push_back(*row);
    run.broken_rows += !row;
  });
  return run.rows.empty() ? std::nullopt : std::optional(std::move(run));
}

}  // namespace commreplay::nccl_tests
