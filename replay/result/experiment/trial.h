#ifndef COMMREPLAY_REPLAY_RESULT_EXPERIMENT_TRIAL_H_
#define COMMREPLAY_REPLAY_RESULT_EXPERIMENT_TRIAL_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/backends/settings/secrets.h"
#include "replay/result/experiment/exploration.h"
#include "replay/result/run_setup.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// One way to run a job. What it leaves out is as the command line has it.
struct Variant {
  // For people. Unique in an experiment.
  std::string name;
  // A library's file, its prefix, or a Python environment.
  std::string library;
  // They override inherited ones, and those of --env, on every rank.
  std::map<std::string, std::string> variables;
  std::optional<Registration> registration;
};

// What it sets, as --candidate takes it and without secrets; or just "default".
std::vector<std::string> ShownSettings(const Variant& variant);

// The same, with spaces between.
std::string DefaultName(const Variant& variant);

// With the ShownValue of each variable.
Variant WithoutSecrets(Variant variant);

// A (group, kind, size) class, in terms that hold from one run to the next.
struct ClassId {
  // The group's name, and its first rank, since groups may share a name.
  std::string group;
  GlobalRank first_rank;
  Kind kind = Kind::kBarrier;
  Bytes size;

  friend auto operator<=>(const ClassId&, const ClassId&) = default;
};

struct ClassTime {
  ClassId id;
  int32_t group_size = 0;
  // The number of hosts that the group's members ran on.
  int32_t group_hosts = 0;
  // Calls in one iteration.
  int64_t count = 0;
  // Of all those calls together; the median over iterations. Absent if calls were not timed.
  std::optional<double> transfer_us;
  std::vector<AlgorithmChoice> choices;
  // NCCL's count, where its log gave one.
  std::optional<int32_t> group_nodes;

  // What a tuner plugin is told.
  int32_t nodes() const { return group_nodes.value_or(group_hosts); }
  CollectiveShape shape() const { return {id.kind, group_size, nodes(), id.size}; }
};

// What came of a variable or a line of a settings file, over all the ranks of a launch.
enum class SettingOutcome : uint8_t { kEffective, kIgnored, kRanksDiffer };
std::string_view Name(SettingOutcome outcome);
constexpr int ValueCount(SettingOutcome) {
  return static_cast<int>(SettingOutcome::kRanksDiffer) + 1;
}

// What a launch ran on and with, as text that can be shown side by side. Where ranks differ, the
// values are listed.
using NamedValues = std::map<std::string, std::string>;

// Among those, if the library is a mock.
inline constexpr char kMocksName[] = "mocks";

// What comparisons need of one launch.
struct Measurement {
  // The result's replayed step: the median of the samples, one for each iteration.
  double step_us = 0;
  std::vector<double> step_samples_us;
  // In one iteration.
  int32_t steps = 1;
  // By id.
  std::vector<ClassTime> classes;
  std::optional<bool> verified;
  // The back end of the job's GPU groups if it has any, and its library.
  std::string backend;
  std::string library_path;
  std::string library_version;
  bool on_mocks = false;
  // What else could explain a difference: "device", "driver", "hosts", "pace", "NCCL_ALGO".
  NamedValues environment;
  // For the settings among those. An effective one has its plain value in `environment`.
  std::map<std::string, SettingOutcome> settings;
  Notes notes;
};

// One launch.
struct Trial {
  std::string stage;
  int32_t round = 0;
  std::string variant;
  // Absent if it failed or hung, and `error` then says how. Wrong data is a failure too.
  std::optional<Measurement> measurement;
  std::string error;
  bool wrong_data = false;
  double wall_s = 0;
  // Of a launch that switched between sets of rules. Its measurement is then that of the first.
  std::vector<RuleSetTimes> rule_sets;
  // It failed by running into --timeout or --trial-timeout.
  bool hung = false;
};

// As "variables", each with its ShownValue.
void MapVariables(Codec& json, std::map<std::string, std::string>& variables);

void MapFields(Codec& json, Variant& variant);
void MapFields(Codec& json, ClassId& id);
void MapFields(Codec& json, Trial& trial);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_EXPERIMENT_TRIAL_H_
