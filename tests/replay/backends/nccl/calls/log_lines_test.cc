#include "replay/backends/nccl/calls/log_lines.h"

#include "gmock/gmock.h"

namespace commreplay {
namespace {

using testing::ElementsAre;
using testing::Pair;

LogFacts Read(const std::vector<std::string>& messages) {
  LogFacts facts;
  for (const std::string& message : messages) ReadLogLine("n1:71:88 [3] " + message, facts);
  return facts;
}

TEST(LogLines, ReadsChoicesInTheFormOfEachRelease) {
  const LogFacts facts = Read({
      "NCCL INFO 4096 Bytes -> Algo 1 proto 0 time 7.800000",
      "NCCL INFO AllGather: 8192 Bytes -> Algo 6 proto 2 time 19.1",
      ("NCCL INFO AllReduce: 8589934592 Bytes -> Algo NVLS_TREE proto SIMPLE "
       "channel{Lo..Hi}={4..19}\r"),
      ("NCCL INFO AllReduce [Symmetric]: 64 Bytes -> Kernel AllReduce_AGxLL_R nchannels 2 nthreads "
       "512"),
      "NCCL INFO AllGather [Copy Engine]: 64 Bytes -> cudaMemcpy",
      "NCCL INFO AlltoAll [Hierarchical CE]: 64 Bytes -> RMA proxy + CE",
      "NCCL INFO Reduce: 4 Bytes -> Algo LATER proto LL128 channel{Lo..Hi}={0..0}",
      "NCCL INFO AllReduce: 4 Bytes -> Algo RI",
      "NCCL INFO     AllReduce |     8.0/  43.6 |    16.5/ 111.1 |",
  });
  using Choice = AlgorithmChoice;
  EXPECT_THAT(facts.choices,
              ElementsAre(Choice{"Ring", "LL"}, Choice{"PAT", "Simple"},
                          Choice{"NVLSTree", "Simple", 16}, Choice{"Symmetric", "", 2},
                          Choice{"CopyEngine"}, Choice{"CopyEngine"}, Choice{"LATER", "LL128", 1}));
}

TEST(LogLines, ReadsNetworksSettingsAndWarnings) {
  const LogFacts facts = Read({
      "NCCL INFO Using network AWS Libfabric",
      "NCCL INFO Using network AWS Libfabric",
      "NCCL INFO NCCL_BUFFSIZE set by environment to 4.",
      "NCCL INFO NCCL_TOPO_FILE set by environment to ./topo 1.",
      "NCCL INFO NCCL_IB_HCA set to mlx5_0",
      "NCCL INFO Comm config Max CTAs set to 4",
      "net.cc:579 NCCL WARN Error: network gIB not found.",
  });
  EXPECT_THAT(facts.networks, ElementsAre("AWS Libfabric"));
  EXPECT_THAT(facts.settings, ElementsAre(Pair("NCCL_BUFFSIZE", "4"), Pair("NCCL_IB_HCA", "mlx5_0"),
                                          Pair("NCCL_TOPO_FILE", "./topo 1.")));
  EXPECT_THAT(facts.warnings, ElementsAre("Error: network gIB not found."));
}

}  // namespace
}  // namespace commreplay
