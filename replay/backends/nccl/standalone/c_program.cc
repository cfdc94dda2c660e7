#include "replay/backends/nccl/standalone/c_program.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "fmt/ranges.h"
#include "replay/backends/gpu/cuda_kernels.h"
#include "replay/backends/nccl/calls/communicator_config.h"
#include "replay/backends/nccl/calls/fabrics.h"
#include "replay/backends/nccl/calls/lowering.h"
#include "replay/backends/nccl/settings/release_features.h"
#include "replay/backends/nccl/standalone/job_windows.h"
#include "replay/backends/nccl/standalone/rank_steps.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

// The text of program.c.in.
std::string_view ProgramTemplate();

namespace {

// Texts that several ranks or communicators may share, numbered in the order in which they came.
class SharedTexts {
 public:
  size_t Add(std::string text) {
    const auto [entry, is_new] = numbers_.emplace(std::move(text), texts_.size());
    if (is_new) texts_.push_back(entry->first);
    return entry->second;
  }
  const std::vector<std::string_view>& texts() const { return texts_; }

 private:
  std::map<std::string, size_t> numbers_;
  std::vector<std::string_view> texts_;
};

// Of the two fields that hold text, a communicator's name is the user's and changes no time. That
// of a network is one of NCCL's or of a plugin.
std::string AssignmentsInC(const CommunicatorConfig& config) {
  std::string lines;
  for (const auto& [field, value] : config.values()) {
    if (const int* number = std::get_if<int>(&value)) {
      lines += fmt::format("      config->{} = {};\n", field, *number);
    } else if (field == "netName") {
      std::string name;
      for (const unsigned char letter : std::get<std::string>(value))
        name +=
            absl::ascii_isalnum(letter) ? std::string(1, letter) : fmt::format("\\{:03o}", letter);
      lines += fmt::format("      config->{} = \"{}\";\n", field, name);
    }
  }
  return lines;
}

std::string MembersInC(std::span<const GlobalRank> members) {
  const int first = members.front().value();
  const int stride = members.size() > 1 ? members[1].value() - first : 1;
  std::string list;
  bool is_even = true;
  for (int index = 0; index < std::ssize(members); ++index) {
    is_even &= members[index].value() == first + index * stride;
    list += fmt::format("{}{}",
                        index == 0        ? ""
                        : index % 16 == 0 ? ",\n    "
                                          : ", ",
                        members[index].value());
  }
  return is_even ? fmt::format(".first = {}, .stride = {}", first, stride)
                 : fmt::format(".members = (const int[]){{{}}}", list);
}

absl::StatusOr<std::string> CommunicatorTable(std::span<const RankPlan> ranks,
                                              const StepSetting& setting) {
  std::map<int32_t, const PlannedCommunicator*> by_id;
  for (const RankPlan& plan : ranks) {
    for (const PlannedCommunicator& each : plan.communicators) {
      if (IsAmong(each.fabric, setting.fabrics)) by_id.emplace(each.id, &each);
    }
  }
  if (by_id.empty()) return InputError("none of its calls runs on NCCL");
  std::string text = "static const struct communicator communicators[] = {\n";
  SharedTexts configs;
  for (const auto& [id, each] : by_id) {
    CR_ASSIGN_OR_RETURN(const CommunicatorConfig config,
                        CommunicatorConfig::For(each->name, setting.options.communicator_settings,
                                                setting.abilities.nccl));
    text += fmt::format("  {{.size = {}, {}", each->size(), MembersInC(each->members));
    if (!config.empty())
      text += fmt::format(", .config = {}", configs.Add(AssignmentsInC(config)) + 1);
    text += "},\n";
  }
  text += fmt::format("}};\n#define CONFIGS {}\n", configs.texts().size());
  if (configs.texts().empty()) return text;
  text += "static void configure(int which, ncclConfig_t *config) {\n  switch (which) {\n";
  for (size_t index = 0; index < configs.texts().size(); ++index)
    text += fmt::format("    case {}:\n{}      break;\n", index + 1, configs.texts()[index]);
  return text + "  }\n}\n";
}

std::string StepTables(std::string_view name, const SharedTexts& tables) {
  std::string text;
  for (size_t index = 0; index < tables.texts().size(); ++index) {
    text += fmt::format("static const struct step {}_{}[] = {{\n{}  END\n}};\n\n", name, index,
                        tables.texts()[index]);
  }
  return text;
}

absl::StatusOr<std::string> ProgramTables(std::span<const RankPlan> ranks,
                                          const StepSetting& setting) {
  const std::vector<WindowLayout> windows = setting.options.registration == Registration::kWindow
                                                ? WindowsOfJob(ranks, setting.fabrics)
                                                : std::vector<WindowLayout>(ranks.size());
  SharedTexts setups;
  SharedTexts iterations;
  std::vector<std::pair<size_t, size_t>> tables_of_rank;
  // C has no empty arrays.
  RankSteps most{.communicators = 1, .blocks = 1, .graphs = 1};
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    CR_ASSIGN_OR_RETURN(RankSteps steps, StepsOfRank(ranks[rank], setting, windows[rank]));
    tables_of_rank.emplace_back(setups.Add(std::move(steps.setup)),
                                iterations.Add(std::move(steps.iteration)));
    for (const auto count : {&RankSteps::communicators, &RankSteps::blocks, &RankSteps::streams,
                             &RankSteps::events, &RankSteps::graphs}) {
      most.*count = std::max(most.*count, steps.*count);
    }
  }
  std::string text = StepTables("setup", setups) + StepTables("iteration", iterations) +
                     "static const struct program programs[] = {\n";
  for (size_t first = 0, rank = 0; rank < ranks.size(); ++rank) {
    if (rank + 1 < ranks.size() && tables_of_rank[rank + 1] == tables_of_rank[rank]) continue;
    text += fmt::format("  {{{}, {}, setup_{}, iteration_{}}},\n", std::exchange(first, rank + 1),
                        rank, tables_of_rank[rank].first, tables_of_rank[rank].second);
  }
  return text + fmt::format(
                    "}};\n\n/* Enough for any rank. */\nenum {{ COMMUNICATORS = {}, BLOCKS = {}, "
                    "STREAMS = {}, EVENTS = {}, GRAPHS = {} }};\n",
                    most.communicators, most.blocks, most.streams, most.events, most.graphs);
}

StepSetting StepSettingOf(const ProgramRequest& request, const ProgramSide& side) {
  StepSetting setting{
      .fabrics = request.fabrics,
      .options = side.options,
      .abilities = {FeaturesOfRelease(side.release, GpuVendor::kNvidia), request.capability}};
  for (const RankPlan& plan : request.ranks) {
    setting.uneven_communicators.merge(UnevenCommunicators(plan));
  }
  return setting;
}

std::string OnEachSide(const std::string& baseline, const std::string& candidate) {
  if (baseline == candidate) return baseline;
  return fmt::format("#if !CANDIDATE\n{}#else /* CANDIDATE */\n{}#endif\n", baseline, candidate);
}

// The back end's own two kernels for gaps, as a string of C.
std::string KernelsInC() {
  const std::vector<std::string> parts = absl::StrSplit(kCudaKernels, "\n\n");
  std::vector<std::string> lines;
  for (const std::string& part : parts) {
    if (part.find(".entry") != std::string::npos &&
        part.find(".entry mark_time(") == std::string::npos &&
        part.find(".entry delay(") == std::string::npos) {
      continue;
    }
    const std::vector<std::string> of_part = absl::StrSplit(part, '\n', absl::SkipEmpty());
    for (const std::string& line : of_part) lines.push_back(fmt::format(R"(  "{}\n")", line));
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

std::vector<std::string> LeftOutOfProgram(const ProgramRequest& request) {
  bool has_other_calls = false;
  bool has_gaps = false;
  for (const RankPlan& plan : request.ranks) {
    for (const PlanNode& node : plan.nodes) {
      const bool is_served = IsAmong(plan.lanes[node.lane], request.fabrics);
      has_other_calls |= node.action == PlanNode::Action::kCall && !is_served;
      has_gaps |= node.duration > Nanos(0);
    }
  }
  const GpuOptions& options = request.candidate.options;
  std::vector<std::string> sentences = {
      "Its buffers hold zeros, and it checks no results.",
      "It times whole iterations on the host, and not single calls."};
  if (options.bind) sentences.emplace_back("It does not bind a rank to the cores near its GPU.");
  if (has_other_calls) {
    sentences.emplace_back("It leaves out the calls of the job's CPU groups, which ran on MPI.");
  }
  if (has_gaps) {
    sentences.emplace_back(
        options.gap_work == GapWork::kLoad
            ? "A gap on a stream is one spinning thread, where the measurement loaded the whole "
              "GPU."
            : "A gap on a stream lasts a kernel launch longer than it did in the measurement.");
  }
  return sentences;
}

}  // namespace

absl::StatusOr<CProgram> WriteCProgram(const ProgramRequest& request) {
  const StepSetting baseline = StepSettingOf(request, request.baseline);
  const StepSetting candidate = StepSettingOf(request, request.candidate);
  std::string tables =
      fmt::format("enum {{ RANKS = {}, WARMUP = {}, ITERATIONS = {} }};\n", request.ranks.size(),
                  std::max(request.warmup, 1), request.iterations);
  tables += fmt::format("#define MEASURED_RELEASE (CANDIDATE ? {} : {})\n",
                        request.candidate.release.Code(), request.baseline.release.Code());
  for (const auto write : {CommunicatorTable, ProgramTables}) {
    CR_ASSIGN_OR_RETURN(const std::string of_baseline, write(request.ranks, baseline));
    CR_ASSIGN_OR_RETURN(const std::string of_candidate, write(request.ranks, candidate));
    tables += "\n";
    if (write == ProgramTables) {
      tables +=
          "/* CALL(function, communicator, stream, count, type, op, root or peer, block, send, "
          "recv) */\n";
    }
    tables += OnEachSide(of_baseline, of_candidate);
  }
  return CProgram{
      .source = absl::StrReplaceAll(std::string(ProgramTemplate()),
                                    {{"@TABLES@", tables}, {"@KERNELS@", KernelsInC()}}),
      .leaves_out = LeftOutOfProgram(request)};
}

}  // namespace commreplay
