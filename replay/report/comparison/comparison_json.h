#ifndef COMMREPLAY_REPLAY_REPORT_COMPARISON_COMPARISON_JSON_H_
#define COMMREPLAY_REPLAY_REPORT_COMPARISON_COMPARISON_JSON_H_

#include "replay/report/comparison/comparison_report.h"
#include "replay/report/json_parts.h"

namespace commreplay {

// {ratio, low, high}.
Json ToJson(const RatioEstimate& estimate);

// {verdict, method, threshold, error_rate, step, transfer, classes, environment, notes}.
Json ToJson(const Comparison& comparison);

// The same, after {baseline, candidate, answer, error}.
Json ToJson(const NamedComparison& named);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_COMPARISON_COMPARISON_JSON_H_
