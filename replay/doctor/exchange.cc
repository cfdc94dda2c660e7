#include "replay/doctor/exchange.h"

#include <algorithm>
#include <set>

#include "replay/plan/planner.h"
#include "trace_schema/link/checked_job.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/synth/program_writer.h"

namespace commreplay {
namespace {

// Open MPI sends small messages one way, and spreads only large ones over all its interfaces.
constexpr int64_t kElements = 1 << 20;

std::string LibraryOf(BackendChoice backend) {
  return backend == BackendChoice::kMpi ? "MPI" : backend == BackendChoice::kRccl ? "RCCL" : "NCCL";
}

Finding DescribeSuccess(BackendChoice backend, const std::vector<RankTimings>& ranks) {
  std::set<std::string> hosts;
  for (const RankTimings& rank : ranks) {
    if (!rank.wrong_outputs.empty()) {
      return {Topic::kExchange, Health::kProblem,
              fmt::format("{} gave rank {} wrong data: {}", LibraryOf(backend), rank.rank,
                          rank.wrong_outputs.front()),
              "try without plugins and settings, then on other hosts"};
    }
    hosts.insert(rank.environment.host);
  }
  const std::optional<BackendInfo>& gpu = ranks.front().environment.device_backend;
  return {Topic::kExchange, Health::kOk,
          fmt::format("{}: an all-reduce and an all-to-all gave the right data to {} on {}{}",
                      LibraryOf(backend), Counted(std::ssize(ranks), "rank"),
                      Counted(std::ssize(hosts), "host"),
                      gpu && !gpu->network.empty() ? ", with the network " + gpu->network : "")};
}

bool IsNews(const Note& note, BackendChoice backend, const Diagnosis& diagnosis) {
  const auto mentions = [&](std::string_view text) {
    return note.message.find(text) != std::string::npos;
  };
  // The exchange on MPI leaves NCCL and its settings unused on purpose.
  if (backend == BackendChoice::kMpi &&
      (note.kind != "setting" || !note.subject.starts_with("OMPI_"))) {
    return false;
  }
  return std::ranges::none_of(diagnosis.findings, [&](const Finding& finding) {
    return finding.health != Health::kOk && mentions(finding.text);
  });
}

}  // namespace

absl::StatusOr<std::vector<RankPlan>> PlanExchange(int32_t world_size) {
  const Elements count((kElements / world_size + 1) * world_size);
  ProgramWriter writer;
  writer.BeginStep();
  for (const Kind kind : {Kind::kAllReduce, Kind::kAllToAll}) {
    writer.Run(0, {Op{.kind = kind,
                      .type = DataType::kFloat32,
                      .reduce_op_assumed = false,
                      .input = count,
                      .output = count}});
  }
  writer.EndStep();
  const auto program = std::make_shared<const Program>(std::move(writer).Take());
  Workload workload{.world_size = world_size,
                    .groups = {{.name = "world", .members = FirstRanks(world_size)}}};
  for (const GlobalRank rank : FirstRanks(world_size)) {
    workload.ranks.push_back(
        {.rank = rank, .groups = {{.own_rank = GroupRank(rank.value())}}, .program = program});
  }
  CR_ASSIGN_OR_RETURN(const CheckedJob job, CheckJob(std::move(workload)));
  return PlanJob(job, Pace::kAsap).ranks;
}

void RecordExchange(BackendChoice backend, const absl::StatusOr<std::vector<RankTimings>>& outcome,
                    Diagnosis& diagnosis) {
  if (!outcome.ok()) {
    diagnosis.findings.push_back({Topic::kExchange, Health::kProblem,
                                  LibraryOf(backend) + ": " + Message(outcome.status())});
    return;
  }
  const Finding finding = DescribeSuccess(backend, *outcome);
  diagnosis.findings.push_back(finding);
  if (finding.health == Health::kOk) diagnosis.working.push_back(LibraryOf(backend));
  for (const RankTimings& rank : *outcome) {
    for (const Note& note : rank.notes) {
      if (IsNews(note, backend, diagnosis)) AddNote(diagnosis.notes, note);
    }
  }
}

}  // namespace commreplay
