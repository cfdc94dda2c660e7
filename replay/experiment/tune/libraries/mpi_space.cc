#include <algorithm>
#include <array>
#include <bit>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "replay/backends/mpi/settings/mca_names.h"
#include "replay/experiment/tune/libraries/target.h"

namespace commreplay {
namespace {

using GroupSizes = std::set<int32_t>;

struct AlgorithmParameter {
  std::string_view function;
  bool blocking;
  // By their numbers, from 1. Open MPI 4.1 and 5.0 agree, but for sparbit.
  const char* algorithms;

  std::vector<std::string> words() const { return absl::StrSplit(algorithms, ' '); }
  MpiFunction called() const { return {std::string(function), blocking}; }
};

constexpr auto kAlgorithmParameters = std::to_array<AlgorithmParameter>({
    {"allgather", true, "linear bruck recursive_doubling ring neighbor two_proc sparbit"},
    {"allgatherv", true, "default bruck ring neighbor two_proc sparbit"},
    {"allreduce", true,
     "basic_linear nonoverlapping recursive_doubling ring segmented_ring rabenseifner"},
    {"alltoall", true, "linear pairwise modified_bruck linear_sync two_proc"},
    {"alltoallv", true, "basic_linear pairwise"},
    {"barrier", true, "linear double_ring recursive_doubling bruck two_proc tree"},
    {"bcast", true,
     "basic_linear chain pipeline split_binary_tree binary_tree binomial knomial scatter_allgather "
     "scatter_allgather_ring"},
    {"gather", true, "basic_linear binomial linear_sync"},
    {"reduce", true, "linear chain pipeline binary binomial in-order_binary rabenseifner"},
    {"reduce_scatter", true, "non-overlapping recursive_halving ring butterfly"},
    {"reduce_scatter_block", true, "basic_linear recursive_doubling recursive_halving butterfly"},
    {"scatter", true, "basic_linear binomial linear_nb"},
    {"allgather", false, "linear recursive_doubling"},
    {"allreduce", false, "ring binomial rabenseifner recursive_doubling"},
    {"bcast", false, "linear binomial chain knomial"},
    {"reduce", false, "chain binomial rabenseifner"},
});

std::string VariableOf(const MpiFunction& function) {
  return fmt::format("{}coll_{}{}_algorithm", kMcaPrefix, function.blocking ? "tuned_" : "libnbc_i",
                     function.name);
}

std::string NameOf(const MpiFunction& function) {
  return fmt::format("{} {}", function.blocking ? "blocking" : "non-blocking", function.name);
}

const AlgorithmParameter* ParameterNamed(const std::string& variable) {
  const auto* found =
      std::ranges::find(kAlgorithmParameters, variable,
                        [](const AlgorithmParameter& each) { return VariableOf(each.called()); });
  return found == kAlgorithmParameters.end() ? nullptr : found;
}

bool IsVersion5(const TuningTarget& target) {
  const size_t digit = target.library.version.find_first_of("123456789");
  return digit != std::string::npos && target.library.version[digit] >= '5';
}

// The word for a value, which may be its number. Empty for the automatic choice.
std::string AlgorithmWord(const AlgorithmParameter& parameter, const std::string& value) {
  const std::vector<std::string> words = parameter.words();
  size_t number = 0;
  if (!absl::SimpleAtoi(value, &number)) return value == "ignore" ? "" : value;
  if (number == 0) return "";
  return number <= words.size() ? words[number - 1] : value;
}

std::string ReasonAgainstSizes(const AlgorithmParameter& parameter, const std::string& algorithm,
                               const GroupSizes& sizes) {
  if (algorithm == "two_proc" && sizes != GroupSizes{2}) return "needs groups of two ranks";
  if (!parameter.function.starts_with("allgather")) return "";
  if (algorithm == "recursive_doubling" && std::ranges::none_of(sizes, [](int32_t size) {
        return std::has_single_bit(static_cast<uint32_t>(size));
      })) {
    return "gives way to another algorithm unless a group's size is a power of two";
  }
  if (algorithm == "neighbor" &&
      std::ranges::all_of(sizes, [](int32_t size) { return size % 2 == 1; })) {
    return "gives way to ring in groups of odd size";
  }
  return "";
}

std::string ReasonAgainst(const std::string& name, const std::string& value,
                          const VariableMap& variables, const TuningTarget& target) {
  if (!target.mpi_functions) return name + " has no effect: the job runs on GPUs alone";
  if (const AlgorithmParameter* parameter = ParameterNamed(name)) {
    const auto called = target.mpi_functions->find(parameter->called());
    if (called == target.mpi_functions->end()) {
      return fmt::format("{} has no effect: the job makes no {} call", name,
                         NameOf(parameter->called()));
    }
    const std::string word = AlgorithmWord(*parameter, value);
    const std::string problem = ReasonAgainstSizes(*parameter, word, called->second);
    if (!problem.empty()) return fmt::format("{} for {} {}", word, parameter->function, problem);
  }
  const auto rules = variables.find(kDynamicRules);
  if (NeedsDynamicRules(name) &&
      (rules == variables.end() || rules->second == "0" || rules->second == "false")) {
    return fmt::format("{} has no effect without {}=1", name, kDynamicRules);
  }
  return "";
}

}  // namespace

SpaceDesign MpiCandidates(const TuningTarget& target) {
  SpaceDesign design;
  if (!target.mpi_functions) return design;
  bool blocks = false;
  for (const auto& [function, sizes] : *target.mpi_functions) {
    blocks |= function.blocking;
    const std::string variable = VariableOf(function);
    const AlgorithmParameter* parameter = ParameterNamed(variable);
    if (parameter == nullptr) {
      design.left_out.push_back({NameOf(function), "Open MPI has no choice of algorithm for it"});
      continue;
    }
    Factor& factor = design.factors.emplace_back(Factor{.name = NameOf(function)});
    for (const std::string& word : parameter->words()) {
      if (word != "sparbit" || IsVersion5(target)) factor.levels.push_back({{{variable, word}}});
    }
  }
  // Between hosts, Open MPI 5 gives blocking calls to its hierarchical component first.
  if (blocks && IsVersion5(target) && target.hosts > 1) {
    const Level flat = {.variables = {{"OMPI_MCA_coll_han_priority", "0"}}};
    design.factors.push_back({.name = "hierarchy", .levels = {flat}});
  }
  EnableDynamicRules(design.factors);
  return design;
}

void EnableDynamicRules(std::vector<Factor>& factors) {
  std::vector<Level*> in_need;
  for (Factor& factor : factors) {
    for (Level& level : factor.levels) {
      if (level.variables.contains(kDynamicRules)) return;
      if (std::ranges::any_of(level.variables,
                              [](const auto& entry) { return NeedsDynamicRules(entry.first); })) {
        in_need.push_back(&level);
      }
    }
  }
  for (Level* level : in_need) level->variables[kDynamicRules] = "1";
}

Screen MpiScreen(const TuningTarget& target) {
  return [target](const Variant& variant) {
    VariableMap variables = variant.variables;
    variables.insert(target.library.variables.begin(), target.library.variables.end());
    Screening screening;
    for (const auto& [name, value] : variables) {
      if (!name.starts_with(kMcaPrefix)) continue;
      if (screening.reason.empty() && variant.variables.contains(name)) {
        screening.reason = ReasonAgainst(name, value, variables, target);
      }
      const AlgorithmParameter* parameter = ParameterNamed(name);
      const std::string word = parameter == nullptr ? value : AlgorithmWord(*parameter, value);
      if (!word.empty()) screening.effective[name] = word;
    }
    // On its own the switch changes nothing.
    if (std::ranges::none_of(screening.effective,
                             [](const auto& entry) { return NeedsDynamicRules(entry.first); })) {
      screening.effective.erase(kDynamicRules);
    }
    return screening;
  };
}

}  // namespace commreplay
