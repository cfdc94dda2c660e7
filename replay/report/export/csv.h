#ifndef COMMREPLAY_REPLAY_REPORT_EXPORT_CSV_H_
#define COMMREPLAY_REPLAY_REPORT_EXPORT_CSV_H_

#include <vector>

#include "replay/report/export/stored_result.h"
#include "replay/report/json_parts.h"

namespace commreplay::exports {

// The tables of a stored document. Throws on a damaged one.
std::vector<ExportedFile> CsvTables(const Json& document);

}  // namespace commreplay::exports

#endif  // COMMREPLAY_REPLAY_REPORT_EXPORT_CSV_H_
