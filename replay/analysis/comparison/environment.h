#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_ENVIRONMENT_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_ENVIRONMENT_H_

#include <map>
#include <span>
#include <string>
#include <vector>

#include "replay/analysis/comparison/comparison.h"

// What a launch ran on and with, as named values that can be set side by side.

namespace commreplay {

using NamedValues = std::map<std::string, std::string>;

namespace environment_name {
inline constexpr char kPace[] = "pace";
inline constexpr char kLibrary[] = "library";
inline constexpr char kLibraryVersion[] = "library version";
// Before the names of the library that ran the CPU groups of a job that also has GPU groups.
inline constexpr char kOfHostGroups[] = "CPU groups' ";
}  // namespace environment_name

// `group` is empty for all groups.
std::string NameOfCommunicatorSetting(const std::string& group, const std::string& field);

// Run options have the names and words of a stored result's "settings".
NamedValues EnvironmentOf(const Result& result);

// Where the sets disagree, the values are listed.
NamedValues Merged(std::span<const NamedValues* const> sets);

// By name.
std::vector<EnvironmentChange> Differences(const NamedValues& baseline,
                                           const NamedValues& candidate);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_ENVIRONMENT_H_
