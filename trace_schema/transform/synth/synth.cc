#include "trace_schema/transform/synth/synth.h"

#include <array>
#include <map>
#include <memory>
#include <string_view>

#include "trace_schema/model/generated.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/workload.h"
#include "trace_schema/transform/synth/training_program.h"

namespace commreplay {
namespace {

// The groups of one kind: `size` ranks, `stride` apart.
struct MeshDimension {
  std::string_view name;
  int32_t stride = 1;
  int32_t size = 1;
};

// Tensor-parallel ranks are neighbours, and pipeline stages furthest apart.
std::array<MeshDimension, kTrainingSlotCount> Mesh(const TrainingJob& job) {
  const int32_t stage = job.tensor_parallel * job.data_parallel;
  return {{{"world", 1, stage * job.pipeline_parallel},
           {"tensor", 1, job.tensor_parallel},
           {"data", job.tensor_parallel, job.data_parallel},
           {"pipeline", stage, job.pipeline_parallel},
           {"expert", job.tensor_parallel, job.expert_parallel},
           {"expert_data", job.tensor_parallel * job.expert_parallel,
            job.data_parallel / job.expert_parallel}}};
}

absl::Status CheckSizes(const TrainingJob& job) {
  if (job.layers % job.pipeline_parallel != 0) {
    return InputError("{} layers do not divide among {} pipeline stages", job.layers,
                      job.pipeline_parallel);
  }
  if (job.data_parallel % job.expert_parallel != 0) {
    return InputError("the expert-parallel size, {}, must divide the data-parallel size, {}",
                      job.expert_parallel, job.data_parallel);
  }
  const double ranks = 1.0 * job.data_parallel * job.tensor_parallel * job.pipeline_parallel;
  if (ranks < 2 || ranks > kMaxRanks) {
    return InputError("the parallel sizes give {} ranks; a job needs from 2 to {}", ranks,
                      kMaxRanks);
  }
  const double layer_passes = 1.0 * job.steps * job.microbatches * job.layers;
  const double seconds = layer_passes * 72 * job.hidden * job.hidden * job.tokens *
                         job.expert_parallel / job.tensor_parallel / job.teraflops / 1e12;
  // Each pass of a layer has at most 14 calls, in a program for each expert.
  if (14 * layer_passes * job.expert_parallel > kMaxCallsPerRank ||
      seconds > ToMicros(kMaxDuration) / 1e6) {
    return InputError(
        "the job is too long to generate; choose fewer steps, microbatches, layers or experts");
  }
  return absl::OkStatus();
}

// A program with only the slots that it uses, and the mesh dimension of each.
struct Role {
  std::shared_ptr<const Program> program;
  std::vector<int32_t> dimensions;
};

Role MakeRole(Program program) {
  Role role;
  role.dimensions = CompactGroupSlots(program);
  role.program = std::make_shared<const Program>(std::move(program));
  return role;
}

}  // namespace

absl::StatusOr<Workload> Synthesize(const TrainingJob& job) {
  CR_RETURN_IF_ERROR(CheckSizes(job));
  const auto mesh = Mesh(job);
  Workload workload{.world_size = mesh[kWorldSlot].size};
  const Shares tokens = TokensByExpert(job);
  std::map<std::pair<int32_t, Elements>, Role> roles;
  std::map<std::pair<int32_t, int32_t>, int32_t> group_of_first_member;
  for (const GlobalRank rank : FirstRanks(workload.world_size)) {
    const auto position = [&](int32_t dimension) {
      return rank.value() / mesh[dimension].stride % mesh[dimension].size;
    };
    Role& role = roles[{position(kPipelineSlot), tokens[position(kExpertSlot)]}];
    if (!role.program)
      role = MakeRole(TrainingProgram(job, position(kPipelineSlot), position(kExpertSlot)));
    RankTrace& trace =
        workload.ranks.emplace_back(RankTrace{.rank = rank, .program = role.program});
    for (const int32_t dimension : role.dimensions) {
      const auto& [name, stride, size] = mesh[dimension];
      const int32_t first = rank.value() - position(dimension) * stride;
      const auto [group, is_new] =
          group_of_first_member.try_emplace({dimension, first}, workload.groups.size());
      trace.groups.push_back({group->second, GroupRank(position(dimension))});
      if (!is_new) continue;
      workload.groups.push_back({.name = std::string(name)});
      for (int32_t member = 0; member < size; ++member) {
        workload.groups.back().members.emplace_back(first + member * stride);
      }
    }
  }
  AddGeneratedNote(workload.notes);
  CR_RETURN_IF_ERROR(InContext(Validate(workload), "the job cannot be generated"));
  return workload;
}

}  // namespace commreplay
