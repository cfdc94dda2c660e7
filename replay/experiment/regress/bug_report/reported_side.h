#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_REPORTED_SIDE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_REPORTED_SIDE_H_

#include <string>

#include "replay/backends/gpu_options.h"
#include "replay/result/experiment/slowdown.h"

namespace commreplay {

// What may be told of one variant, from a launch of it. Its counts and dumps are left empty.
// `other` is a launch of the other side.
ReportedSide ReportedSideOf(const Measurement& launch, const Measurement& other,
                            const Variant& variant, const GpuOptions& options);

// "4.1.4". The rest of what a library calls itself may say who built it, and where.
std::string PublicVersionOf(const Measurement& launch);

// How many variables the two set differently, of those whose names may not be told.
int64_t CountUnnamedDifferences(const Variant& baseline, const Variant& candidate);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_REPORTED_SIDE_H_
