#include "replay/report/export/exports.h"

#include "fmt/ranges.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

template <typename T>
std::optional<T> CellIf(bool applies, T value) {
  return applies ? std::optional(value) : std::nullopt;
}

void AddClassCells(const Result& result, const CallClass& each, CsvTable& table) {
  const Group& group = result.groups[each.group];
  table.Extend(each.group, group.name, group.size(), each.kind, each.size, each.bus_size);
}

void AddBandwidthCells(const std::optional<Bandwidth>& bandwidth, CsvTable& table) {
  const Bandwidth rates = bandwidth.value_or(Bandwidth());
  table.Extend(CellIf(bandwidth.has_value(), rates.algorithm),
               CellIf(bandwidth.has_value(), rates.bus));
}

std::string FigureHeadings(std::string_view document) {
  std::string headings;
  for (const RunSide side : kSides) {
    for (const char* figure : {"transfer_us", "upper_bound", "span_us", "mean_wait_us",
                               "max_wait_us", "last_rank", "algbw_gbps", "busbw_gbps"}) {
      headings += fmt::format(",{}_{}", NameOfSide(side, document), figure);
    }
  }
  return headings + ",ratio,choices";
}

template <typename Row>
void AddFigureCells(const Row& row, CsvTable& table) {
  for (const RunSide side : kSides) {
    const CallFigures each = FiguresOf(row, side).value_or(CallFigures());
    const auto add = [&](auto... figures) {
      table.Extend(CellIf(FiguresOf(row, side).has_value(), figures)...);
    };
    add(each.transfer_us, each.upper_bound, each.span_us, each.mean_wait_us, each.max_wait_us);
    table.Extend(CellIf(FiguresOf(row, side) && !each.last_is_inferred, each.last_to_arrive));
    AddBandwidthCells(BandwidthOf(row, side), table);
  }
  table.Extend(RatioOf(row), row.choices);
}

std::vector<ExportedFile> CallTables(const Result& result, std::string_view document) {
  const std::string of_class = "group,group_name,group_size,kind,bytes,bus_bytes";
  const std::string figures = FigureHeadings(document);
  CsvTable calls("calls.csv",
                 "call,step,seq," + of_class + ",dtype,near_timing_floor" + figures + ",origin");
  for (const CallResult& call : result.calls) {
    calls.Add(&call - result.calls.data(), call.step, call.sequence);
    AddClassCells(result, call.call_class, calls);
    calls.Extend(call.type, call.near_timing_floor);
    AddFigureCells(call, calls);
    calls.Extend(CellUnlessEmpty(call.origin.text()));
  }
  CsvTable classes("classes.csv", of_class + ",count" + figures);
  for (const ClassResult& row : result.classes) {
    classes.Add();
    AddClassCells(result, row.call_class, classes);
    classes.Extend(row.count);
    AddFigureCells(row, classes);
  }
  std::vector<ExportedFile> files;
  files.push_back(calls.Finish());
  files.push_back(classes.Finish());
  return files;
}

void AddAnalysisTables(const RunAnalyses& analyses, std::string_view document,
                       std::vector<ExportedFile>& files) {
  std::vector<std::pair<std::string_view, const StepBreakdown*>> runs;
  for (const RunSide side : kSides) {
    if (analyses[side]) runs.emplace_back(NameOfSide(side, document), &analyses[side]->breakdown);
  }
  AddBreakdownTables(runs, files);
}

void AddSeriesTables(const StepSeries& series, std::vector<ExportedFile>& files) {
  CsvTable windows("series.csv",
                   "first,iterations,unix_time_s,min_us,median_us,mean_us,max_us,stalls");
  for (const auto& [first, unix_time_s, step] : series.windows) {
    windows.Add(first, step.iterations, unix_time_s, step.min_us, step.median_us, step.mean_us,
                step.max_us, step.stalls);
  }
  CsvTable slowest("slowest.csv",
                   "iteration,unix_time_s,step_us,call,transfer_us,max_wait_us,last_rank");
  for (const SlowIteration& slow : series.slowest) {
    slowest.Add(slow.number, slow.unix_time_s, slow.step_us);
    const DelayedCall call = slow.delayed.value_or(DelayedCall());
    const auto add = [&](auto... cells) {
      slowest.Extend(CellIf(slow.delayed.has_value(), cells)...);
    };
    add(call.call, call.transfer_us, call.max_wait_us, call.last_to_arrive);
  }
  files.push_back(windows.Finish());
  files.push_back(slowest.Finish());
}

}  // namespace

void AddBreakdownTables(const std::vector<std::pair<std::string_view, const StepBreakdown*>>& runs,
                        std::vector<ExportedFile>& files) {
  if (runs.empty()) return;
  const std::string figures = ",calls,bytes,transfer_us,exposed_us,wait_us";
  CsvTable parts("breakdown.csv", "run,step_us,compute_us,exposed_transfer_us,wait_us,idle_us");
  CsvTable dimensions("dimensions.csv", "run,dimension" + figures);
  CsvTable origins("origins.csv", "run,origin" + figures);
  for (const auto& each : runs) {
    const auto add = [&](const CallsInStep& calls, CsvTable& table) {
      table.Add(each.first, CellUnlessEmpty(calls.name), calls.calls, calls.bytes,
                calls.transfer_us, calls.exposed_us, calls.wait_us);
    };
    if (const std::optional<StepParts>& step = each.second->parts) {
      parts.Add(each.first, step->step_us(), step->compute_us, step->transfer_us, step->wait_us,
                step->idle_us);
    }
    for (const DimensionInStep& dimension : each.second->dimensions) add(dimension, dimensions);
    for (const CallsInStep& origin : each.second->origins) add(origin, origins);
  }
  for (CsvTable* table : {&parts, &dimensions, &origins}) files.push_back(table->Finish());
}

// Quoted, on one line, and with an apostrophe wherever a spreadsheet could start a formula. In some
// countries one splits cells at semicolons, whatever the quotes say.
std::string CsvTable::TextCell(std::string_view text) {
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

std::string CsvTable::Cell(const std::vector<AlgorithmChoice>& choices) {
  std::vector<std::string> texts;
  for (const AlgorithmChoice& choice : choices) {
    texts.push_back(fmt::format("{}/{}{}", choice.algorithm, choice.protocol,
                                choice.channels ? fmt::format("/{}", *choice.channels) : ""));
  }
  return texts.empty() ? "" : TextCell(fmt::to_string(fmt::join(texts, "; ")));
}

std::vector<ExportedFile> CsvTablesOf(const Result& result) {
  std::vector<ExportedFile> files = CallTables(result, Result::kDocument);
  CsvTable steps("steps.csv", "step,recorded_us,replayed_us,ratio");
  for (const StepResult& step : result.steps) {
    steps.Add(step.number, step.recorded_us, step.replayed_us, step.ratio());
  }
  files.push_back(steps.Finish());
  AddAnalysisTables(result.analysis, Result::kDocument, files);
  if (result.series) AddSeriesTables(*result.series, files);
  return files;
}

std::vector<ExportedFile> CsvTablesOf(const Prediction& prediction) {
  std::vector<ExportedFile> files;
  if (prediction.detail) files = CallTables(*prediction.detail, Prediction::kDocument);
  CsvTable steps("steps.csv", "step,recorded_us,predicted_us");
  for (const StepResult& step : prediction.Steps()) {
    steps.Add(step.number, step.recorded_us, step.replayed_us);
  }
  files.push_back(steps.Finish());
  CsvTable groups("groups.csv",
                  "group,group_name,group_size,description,fabric,calls,transfer_us,in_flight_us,"
                  "exposed_us,on_critical_path_us");
  for (const GroupPrediction& each : prediction.groups) {
    const Group& group = each.group;
    groups.Add(&each - prediction.groups.data(), group.name, group.size(), group.description,
               group.fabric, each.calls, each.transfer_us, each.exposure.in_flight_us,
               each.exposure.exposed_us, each.on_critical_path_us);
  }
  files.push_back(groups.Finish());
  AddAnalysisTables(prediction.analysis, Prediction::kDocument, files);
  return files;
}

std::vector<ExportedFile> CsvTablesOf(const SweepResult& sweep) {
  CsvTable table("rows.csv",
                 "collective,pattern,dtype,op,root,group_size,bytes,bus_bytes,uneven,min_us,p50_us,"
                 "p75_us,p95_us,max_us,mean_us,algbw_gbps,busbw_gbps,choices,expected_busbw_gbps");
  for (const RowResult& row : sweep.rows) {
    const auto& [call, type, reduce_op, root] = row.row.series;
    const Spread& time = row.time_us;
    table.Add(call.kind, CellIf(call.kind == Kind::kSend, Name(call)),
              CellIf(call.kind != Kind::kBarrier, type), CellIf(Info(call.kind).reduces, reduce_op),
              CellIf(call.has_root(), root), sweep.settings.group_size(), row.row.size,
              row.bus_size, row.uneven, time.min, time.p50, time.p75, time.p95, time.max,
              row.mean_us);
    AddBandwidthCells(row.bandwidth, table);
    table.Extend(row.choices,
                 CellIf(row.expected.has_value(), row.expected.value_or(Expectation()).bus_gbps));
  }
  return {table.Finish()};
}

ExportedFile CsvTableOf(const Notes& notes) {
  CsvTable table("notes.csv", "kind,message,code,severity");
  for (const Note& note : notes) table.Add(note.kind, note.message, note.code, note.severity());
  return table.Finish();
}

}  // namespace commreplay
