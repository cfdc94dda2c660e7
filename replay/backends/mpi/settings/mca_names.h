#ifndef COMMREPLAY_REPLAY_BACKENDS_MPI_SETTINGS_MCA_NAMES_H_
#define COMMREPLAY_REPLAY_BACKENDS_MPI_SETTINGS_MCA_NAMES_H_

#include <string_view>

// Open MPI's parameters, as variables.

namespace commreplay {

inline constexpr std::string_view kMcaPrefix = "OMPI_MCA_";
inline constexpr char kDynamicRules[] = "OMPI_MCA_coll_tuned_use_dynamic_rules";

// Whether Open MPI ignores it unless kDynamicRules is on.
inline bool NeedsDynamicRules(std::string_view name) {
  return name.starts_with("OMPI_MCA_coll_tuned_") &&
         (name.ends_with("_algorithm") || name.ends_with("_rules_filename"));
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_MPI_SETTINGS_MCA_NAMES_H_
