#include <utility>

#include "replay/report/prediction_report.h"
#include "replay/simulate/cost_files.h"
#include "replay/simulate/prediction.h"
#include "tools/commreplay/flags/result_flags.h"
#include "tools/commreplay/flags/trace_flags.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/hosts.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/transform/dimensions.h"

namespace commreplay {
namespace {

class PredictCommand : public Command {
 public:
  Help Describe() const override {
    return {"predict", "Evaluate the job in virtual time, with no ranks and no GPU",
            "commreplay predict traces/ --transfer-scale 0.5"};
  }

  void Declare(Flags& flags) override {
    traces_.Declare(flags);
    flags.Value(
        "--transfer-scale", "[NAME=]F", [this](const std::string& text) { return AddScale(text); },
        "Multiply all transfer times, or those of a dimension or group; may be repeated");
    flags.Value("--calibration", "FILE", TextValue(calibration_path_),
                "Take transfer times from the target cluster's result.json or nccl-tests output");
    flags.Value("--cluster", "FILE", TextValue(cluster_path_),
                "Model transfer times from a description, or a preset: " + MachineNames());
    flags.Value("--network-gbit", "RATE", FactorValue(network_gbit_),
                "With a preset, the line rate of the network for each GPU, in Gbit/s");
    result_.Declare(flags);
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    if (!calibration_path_.empty() && !cluster_path_.empty()) {
      return InputError("--calibration and --cluster both give transfer times; choose one");
    }
    if (!calibration_path_.empty()) {
      CR_ASSIGN_OR_RETURN(calibration_, ReadCalibration(calibration_path_));
    }
    if (!cluster_path_.empty()) {
      CR_ASSIGN_OR_RETURN(cluster_, ReadCluster(cluster_path_));
    }
    if (network_gbit_) {
      if (!cluster_ || !cluster_->network_gbit) {
        return InputError(
            "--network-gbit is for a preset's network; add one with --cluster, such as h100-sxm");
      }
      cluster_->EstimateNetwork(*network_gbit_);
    }
    CR_ASSIGN_OR_RETURN(const CheckedJob job, LoadJob());
    const RecordedFigures recorded = MeasureRecording(job.workload, job.matching);
    CR_ASSIGN_OR_RETURN(const std::unique_ptr<CostModel> costs, Costs(job, recorded));
    Notes notes;
    for (GroupScale& scale : group_scales_) {
      absl::StatusOr<std::vector<int32_t>> groups = GroupsCalled(job.workload, scale.name, notes);
      CR_RETURN_IF_ERROR(InContext(groups.status(), "--transfer-scale"));
      scale.groups = *std::move(groups);
    }
    CR_RETURN_IF_ERROR(result_.MakeFolder());
    Prediction prediction = Predict(job, recorded, *costs, scale_.value_or(1), group_scales_);
    AddNotes(prediction.notes, notes);
    if (!traces_.transforms.groups.empty()) {
      AddNote(prediction.notes, NoteCode::kGroupsDropped,
              "With --groups, the headroom is not the job's either. To learn what one dimension "
              "costs, keep all calls and give --transfer-scale NAME=0.");
    }
    const std::string text = FormatPrediction(prediction, result_.detail());
    CR_RETURN_IF_ERROR(result_.Deliver(std::move(prediction), text, json));
    return ExitStatus::kDone;
  }

 private:
  absl::StatusOr<CheckedJob> LoadJob() const {
    absl::StatusOr<Workload> workload = LoadOnHosts(traces_);
    FoldOptions fold{.gpus_per_node = cluster_ ? cluster_->gpus_per_node : 0};
    for (const GroupScale& scale : group_scales_) fold.group_names.push_back(scale.name);
    if (workload.ok()) return traces_.Check(*std::move(workload), fold);
    const NcclTestsOutput tests = traces_.LoadNcclTests().value_or(NcclTestsOutput());
    if (tests.runs.empty()) return workload.status();
    return InputError(
        "{} is the output of nccl-tests, and no job; give it to commreplay inspect, or here as the "
        "--calibration of a job's traces",
        tests.runs.front().source);
  }

  absl::Status AddScale(const std::string& text) {
    const size_t equals = text.rfind('=');
    if (equals == std::string::npos) return FactorValue(scale_, /*zero_allowed=*/true)(text);
    std::optional<double> factor;
    CR_RETURN_IF_ERROR(FactorValue(factor, /*zero_allowed=*/true)(text.substr(equals + 1)));
    group_scales_.push_back({text.substr(0, equals), *factor});
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<CostModel>> Costs(const CheckedJob& job,
                                                   const RecordedFigures& recorded) const {
    if (calibration_) return CalibratedCosts(job, *calibration_);
    return cluster_ ? ClusterCosts(job, *cluster_) : RecordedCosts(job, recorded);
  }

  TraceFlags traces_;
  ResultFlags result_;
  std::optional<double> scale_;
  std::vector<GroupScale> group_scales_;
  std::optional<double> network_gbit_;
  std::string calibration_path_;
  std::string cluster_path_;
  std::optional<Calibration> calibration_;
  std::optional<Cluster> cluster_;
};

}  // namespace

std::unique_ptr<Command> NewPredictCommand() { return std::make_unique<PredictCommand>(); }

}  // namespace commreplay
