#include "trace_schema/transform/synth/synth.h"

#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/workload_output.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"
#include "trace_schema/writers/writers.h"

namespace commreplay {
namespace {

class SynthCommand : public Command {
 public:
  Help Describe() const override {
    return {
        "synth", "Generate the workload of a transformer from its sizes and parallelism",
        "commreplay synth --data-parallel 64 --fully-sharded --tensor-parallel 8 -o job.workload"};
  }

  void Declare(Flags& flags) override {
    const auto count = [&](const std::string& name, int32_t& value, const std::string& help) {
      flags.Value(name, "N", CountValue(value, 1, kMaxRanks),
                  fmt::format("{} (default {})", help, value));
    };
    count("--layers", job_.layers, "Layers of the model");
    count("--hidden", job_.hidden, "The hidden size");
    count("--tokens", job_.tokens, "Tokens in one microbatch");
    count("--microbatches", job_.microbatches, "Microbatches in one step");
    count("--step-count", job_.steps, "Steps to generate");
    flags.Value(
        "--teraflops", "F", FactorValue(teraflops_),
        fmt::format("What one GPU sustains, which sets the gaps (default {})", job_.teraflops));
    count("--data-parallel", job_.data_parallel, "Replicas of the model");
    flags.Switch("--fully-sharded", job_.fully_sharded, "Shard the parameters over the replicas");
    count("--tensor-parallel", job_.tensor_parallel, "Ranks that share each layer");
    count("--pipeline-parallel", job_.pipeline_parallel, "Stages, scheduled 1F1B");
    count("--expert-parallel", job_.expert_parallel, "Experts, each on one of the replicas");
    flags.Value("--expert-skew", "F", FactorValue(skew_, /*zero_allowed=*/true),
                "Expert k gets tokens in proportion to k to the power -F (default 0)");
    output_.Declare(flags, "pytorch", "execution traces");
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    job_.teraflops = teraflops_.value_or(job_.teraflops);
    job_.expert_skew = skew_.value_or(0);
    CR_ASSIGN_OR_RETURN(const Workload workload, Synthesize(job_));
    CR_RETURN_IF_ERROR(output_.wants_workload_file() ? output_.WriteWorkloadFile(workload)
                                                     : WriteTraces(workload));
    CR_RETURN_IF_ERROR(output_.Report("synth", workload.notes, json));
    return ExitStatus::kDone;
  }

 private:
  absl::Status WriteTraces(const Workload& workload) {
    CR_RETURN_IF_ERROR(output_.CheckFolderLacks(fmt::format("rank-{}.json", workload.world_size)));
    for (const RankTrace& trace : workload.ranks) {
      CR_RETURN_IF_ERROR(output_.WriteInFolder(fmt::format("rank-{}.json", trace.rank),
                                               GeneratedExecutionTrace(workload, trace)));
    }
    return absl::OkStatus();
  }

  TrainingJob job_;
  std::optional<double> teraflops_;
  std::optional<double> skew_;
  WorkloadOutput output_;
};

}  // namespace

std::unique_ptr<Command> NewSynthCommand() { return std::make_unique<SynthCommand>(); }

}  // namespace commreplay
