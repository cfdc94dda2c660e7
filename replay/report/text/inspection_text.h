#ifndef COMMREPLAY_REPLAY_REPORT_TEXT_INSPECTION_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_TEXT_INSPECTION_TEXT_H_

#include <string>

#include "replay/report/text/layout.h"
#include "replay/result/inspection.h"

namespace commreplay {

std::string FormatInspection(const Inspection& inspection, Detail detail);
std::string FormatCheck(const CheckResult& check);

// Its size, its machine and its step, in sentences.
std::string DescribeJob(const Inspection& inspection);
// What ran and where, and what is expected of it.
std::string DescribeRun(const NcclTestsRun& run);
std::string DescribeRuns(const std::vector<NcclTestsRun>& runs);
inline constexpr std::string_view kHowToReadRuns =
    "Bandwidth is in GB/s, out of place. At small sizes it shows latency, which differs twofold "
    "between sound hosts.";

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TEXT_INSPECTION_TEXT_H_
