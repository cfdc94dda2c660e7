#ifndef COMMREPLAY_REPLAY_REPORT_EXPORT_EXPERIMENT_CSV_H_
#define COMMREPLAY_REPLAY_REPORT_EXPORT_EXPERIMENT_CSV_H_

#include <vector>

#include "replay/report/export/csv.h"
#include "replay/result/experiment/regression.h"
#include "replay/result/experiment/tuning.h"

namespace commreplay {

std::vector<ExportedFile> CsvTablesOf(const CompareResult& comparison);
std::vector<ExportedFile> CsvTablesOf(const Regression& regression);
std::vector<ExportedFile> CsvTablesOf(const Tuning& tuning);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_EXPORT_EXPERIMENT_CSV_H_
