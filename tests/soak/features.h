#ifndef COMMREPLAY_TESTS_SOAK_FEATURES_H_
#define COMMREPLAY_TESTS_SOAK_FEATURES_H_

#include <set>
#include <string>

#include "trace_schema/model/workload.h"

namespace commreplay {

// Names what a workload holds, so that a test can require a set of seeds to cover it all.
std::set<std::string> FeaturesOf(const Workload& workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_SOAK_FEATURES_H_
