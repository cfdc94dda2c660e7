#include "replay/report/export/csv.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "fmt/ranges.h"
#include "replay/report/export/lookup.h"
#include "trace_schema/model/text.h"

namespace commreplay::exports {
namespace {

// Quoted, on one line, and with an apostrophe wherever a spreadsheet could start a formula. In some
// countries one splits cells at semicolons, whatever the quotes say.
std::string TextCell(std::string_view text) {
  std::string cell = "\"";
  bool at_start = true;
  for (const char letter : Printable(text)) {
    if (at_start && std::string_view("=+-@").find(letter) != std::string_view::npos) cell += '\'';
    if (letter == '"') cell += '"';
    cell += letter;
    at_start = letter == ';' || (at_start && (letter == ' ' || letter == '"'));
  }
  return cell + '"';
}

std::string Cell(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_string()) return TextCell(value.get_ref<const std::string&>());
  if (value.is_boolean()) return value.get<bool>() ? "true" : "false";
  if (value.is_number_integer()) return fmt::to_string(value.get<int64_t>());
  return fmt::to_string(value.get<double>());
}

class CsvTable {
 public:
  // `columns` has spaces between paths into a row. A column is headed by its path with underscores,
  // or as "heading=path" says.
  CsvTable(std::string name, const std::string& columns) : file_{std::move(name), ""} {
    for (const std::string& column : std::vector<std::string>(absl::StrSplit(columns, ' '))) {
      const size_t equals = column.find('=');
      if (!paths_.empty()) file_.bytes += ',';
      file_.bytes += absl::StrReplaceAll(column.substr(0, equals), {{"/", "_"}});
      paths_.push_back(equals == std::string::npos ? column : column.substr(equals + 1));
    }
    file_.bytes += '\n';
  }

  // A key of `instead` outranks that of `row`.
  void Add(const Json& row, const Json& instead = Json::object()) {
    for (const std::string& path : paths_) {
      const auto found = instead.find(path);
      file_.bytes += Cell(found != instead.end() ? *found : At(row, path));
      file_.bytes += &path == &paths_.back() ? '\n' : ',';
    }
  }

  ExportedFile Finish() && { return std::move(file_); }

 private:
  std::vector<std::string> paths_;
  ExportedFile file_;
};

// Such as "RING/LL128/8; TREE/LL".
Json ChoicesText(const Json& row, std::string_view key = "choices") {
  std::vector<std::string> texts;
  for (const Json& choice : ListAt(row, key)) {
    const Json& channels = At(choice, "channels");
    texts.push_back(fmt::format("{}/{}{}", choice.at("algorithm").get<std::string>(),
                                choice.at("protocol").get<std::string>(),
                                channels.is_null() ? "" : "/" + Cell(channels)));
  }
  return texts.empty() ? Json() : Json(fmt::to_string(fmt::join(texts, "; ")));
}

ExportedFile PlainTable(const Json& document, const std::string& key, const std::string& columns) {
  CsvTable table(key + ".csv", columns);
  for (const Json& row : ListAt(document, key)) table.Add(row);
  return std::move(table).Finish();
}

// Of `calls` or `classes`.
ExportedFile CallTable(const Json& document, const std::string& key, std::string columns) {
  for (const std::string& run : {std::string("recorded"), SecondRunOf(document)}) {
    for (const char* figure : {"transfer_us", "upper_bound", "span_us", "mean_wait_us",
                               "max_wait_us", "last_rank", "algbw_gbps", "busbw_gbps"}) {
      columns += fmt::format(" {}/{}", run, figure);
    }
  }
  CsvTable table(key + ".csv", columns + " ratio choices");
  int64_t index = 0;
  for (const Json& row : ListAt(document, key)) {
    const Json& group = GroupOf(document, row);
    table.Add(row, {{"call", index++},
                    {"group_name", group.at("name").get<std::string>()},
                    {"group_size", group.at("ranks").size()},
                    {"choices", ChoicesText(row)}});
  }
  return std::move(table).Finish();
}

std::vector<ExportedFile> JobTables(const Json& document) {
  const bool is_replay = document.at("document") == "replay";
  std::vector<ExportedFile> files;
  if (!(is_replay ? document.at("calls") : At(document, "calls")).is_null()) {
    const std::string of_class = "group group_name group_size kind bytes bus_bytes";
    files.push_back(
        CallTable(document, "calls", "call step seq " + of_class + " dtype near_timing_floor"));
    files.push_back(CallTable(document, "classes", of_class + " count"));
  }
  files.push_back(PlainTable(
      document, "steps",
      is_replay ? "step recorded_us replayed_us ratio" : "step recorded_us predicted_us"));
  if (is_replay) return files;
  CsvTable groups("groups.csv",
                  "group group_name=name group_size description fabric calls transfer_us "
                  "in_flight_us exposed_us on_critical_path_us");
  int64_t index = 0;
  for (const Json& group : ListAt(document, "groups")) {
    groups.Add(group, {{"group", index++}, {"group_size", group.at("ranks").size()}});
  }
  files.push_back(std::move(groups).Finish());
  return files;
}

ExportedFile SweepTable(const Json& document) {
  CsvTable table("rows.csv",
                 "collective pattern dtype op root group_size bytes bus_bytes uneven min_us p50_us "
                 "p75_us p95_us max_us mean_us algbw_gbps busbw_gbps choices");
  for (const Json& row : ListAt(document, "rows")) {
    table.Add(row, {{"group_size", At(document, "group_size")}, {"choices", ChoicesText(row)}});
  }
  return std::move(table).Finish();
}

class ComparisonTables {
 public:
  // `names` may hold any column that the comparison itself lacks.
  void Add(const Json& comparison, const Json& names = Json::object()) {
    comparisons_.Add(comparison, names);
    for (const Json& row : ListAt(comparison, "classes")) {
      classes_.Add(row, {{"candidate",
                          At(names.empty() ? comparison : names, "candidate").get<std::string>()},
                         {"baseline_choices", ChoicesText(row, "baseline_choices")},
                         {"candidate_choices", ChoicesText(row, "candidate_choices")}});
    }
  }

  void MoveTo(std::vector<ExportedFile>& files) && {
    files.push_back(std::move(comparisons_).Finish());
    files.push_back(std::move(classes_).Finish());
  }

 private:
  CsvTable comparisons_{"comparisons.csv",
                        "baseline candidate verdict method threshold quantity "
                        "baseline_us=step/baseline_us candidate_us=step/candidate_us "
                        "ratio=step/ratio low=step/low high=step/high transfer/ratio transfer/low "
                        "transfer/high error"};
  CsvTable classes_{"classes.csv",
                    "candidate group_name=group first_rank kind bytes count baseline_us "
                    "candidate_us ratio low high tested changed share baseline_choices "
                    "candidate_choices"};
};

void AddConfirmation(const Json& confirmation, ComparisonTables& tables) {
  if (confirmation.is_null()) return;
  const Json& fault = At(confirmation, "fault/message");
  tables.Add(At(confirmation, "comparison"),
             {{"baseline", "default"},
              {"candidate", confirmation.at("name").get<std::string>()},
              {"error", fault.is_null() ? Json() : Json(fault.get<std::string>())}});
}

std::vector<ExportedFile> ExperimentTables(const Json& document, const std::string& command) {
  ComparisonTables tables;
  if (command == "compare") tables.Add(document);
  for (const Json& comparison : ListAt(document, "comparisons")) tables.Add(comparison);
  for (const Json& each : ListAt(document, "confirmations")) AddConfirmation(each, tables);
  AddConfirmation(At(document, "tuner_rules/confirmation"), tables);
  std::vector<ExportedFile> files;
  std::move(tables).MoveTo(files);
  if (command == "compare") return files;
  if (command == "tune") {
    files.push_back(PlainTable(document, "ranking", "name trials ratio fault/cause fault/message"));
  }
  files.push_back(
      PlainTable(document, "trials",
                 "stage round variant step_us=measurement/step_us verified=measurement/verified "
                 "wrong_data wall_s backend=measurement/backend "
                 "library_version=measurement/library_version error"));
  return files;
}

// Without it the tables would be empty, and pass for those of a run in which nothing happened.
const char* KeyThatMustBeThere(const std::string& command) {
  if (command == "replay" || command == "predict") return "steps";
  if (command == "bench") return "rows";
  return command == "compare" ? "classes" : "trials";
}

}  // namespace

std::vector<ExportedFile> CsvTables(const Json& document) {
  const auto command = document.at("document").get<std::string>();
  if (const char* key = KeyThatMustBeThere(command); !At(document, key).is_array()) {
    throw std::invalid_argument(fmt::format("\"{}\" is missing", key));
  }
  std::vector<ExportedFile> files;
  if (command == "replay" || command == "predict") {
    files = JobTables(document);
  } else if (command == "bench") {
    files.push_back(SweepTable(document));
  } else {
    files = ExperimentTables(document, command);
  }
  files.push_back(PlainTable(document, "notes", "kind message"));
  return files;
}

}  // namespace commreplay::exports
