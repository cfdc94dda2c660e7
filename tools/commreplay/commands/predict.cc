#include <utility>

#include "replay/report/prediction_report.h"
#include "replay/simulate/cost_files.h"
#include "replay/simulate/prediction.h"
#include "tools/commreplay/flags/result_flags.h"
#include "tools/commreplay/flags/trace_flags.h"
#include "tools/commreplay/flags/values.h"
#include "trace_schema/model/status.h"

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
    flags.Value("--transfer-scale", "F", FactorValue(scale_, /*zero_allowed=*/true),
                "Multiply all transfer times");
    flags.Value("--calibration", "FILE", TextValue(calibration_path_),
                "Take transfer times from a result.json of the target cluster");
    flags.Value("--cluster", "FILE", TextValue(cluster_path_),
                "Model transfer times from a description of the cluster");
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
    CR_ASSIGN_OR_RETURN(Workload workload, LoadWorkload(traces_.paths, traces_.read_options()));
    CR_ASSIGN_OR_RETURN(const CheckedJob job, traces_.Check(std::move(workload)));
    const RecordedFigures recorded = MeasureRecording(job.workload, job.matching);
    CR_ASSIGN_OR_RETURN(const std::unique_ptr<CostModel> costs, Costs(job, recorded));
    CR_RETURN_IF_ERROR(result_.MakeFolder());
    Prediction prediction = Predict(job, recorded, *costs, scale_.value_or(1));
    const std::string text = FormatPrediction(prediction, result_.detail());
    CR_RETURN_IF_ERROR(result_.Deliver(std::move(prediction), text, json));
    return ExitStatus::kDone;
  }

 private:
  absl::StatusOr<std::unique_ptr<CostModel>> Costs(const CheckedJob& job,
                                                   const RecordedFigures& recorded) const {
    if (calibration_) return CalibratedCosts(job, *calibration_);
    return cluster_ ? ClusterCosts(job, *cluster_) : RecordedCosts(job, recorded);
  }

  TraceFlags traces_;
  ResultFlags result_;
  std::optional<double> scale_;
  std::string calibration_path_;
  std::string cluster_path_;
  std::optional<Calibration> calibration_;
  std::optional<Cluster> cluster_;
};

}  // namespace

std::unique_ptr<Command> NewPredictCommand() { return std::make_unique<PredictCommand>(); }

}  // namespace commreplay
