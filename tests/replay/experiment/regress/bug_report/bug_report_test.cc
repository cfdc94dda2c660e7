#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "replay/backends/nccl/settings/nccl_variables.h"
#include "replay/experiment/regress/bug_report/public_dumps.h"
#include "replay/experiment/regress/bug_report/public_settings.h"
#include "replay/experiment/regress/bug_report/reported_side.h"

namespace commreplay {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

TEST(PublicValue, ShowsNumbersAndTheLibrarysOwnWords) {
  for (const auto& [name, value] : NamedValues{{"NCCL_ALGO", "ring;allreduce:^tree"},
                                               {"NCCL_BUFFSIZE", "8388608"},
                                               {"NCCL_IB_GID_INDEX", "3"},
                                               {"NCCL_IB_HCA", "=mlx5_0:1,mlx5_1:1"},
                                               {"NCCL_NET_PLUGIN", "none"},
                                               {"NCCL_SOCKET_IFNAME", "^docker,lo"},
                                               {"OMPI_MCA_btl", "self,tcp"},
                                               {"UCX_RNDV_THRESH", "16k"}}) {
    EXPECT_EQ(PublicValue(name, value), value) << name;
  }
}

TEST(PublicValue, HidesWhatTellsWhoOrWhere) {
  for (const auto& [name, value] : NamedValues{{"NCCL_ALGO", "*/ int x; /*"},
                                               {"NCCL_BUFFSIZE", "alice"},
                                               {"NCCL_COMM_ID", "node7:1234"},
                                               {"NCCL_HOSTID", "17"},
                                               {"NCCL_IB_HCA", "0c:42:a1:9b:00:11"},
                                               {"NCCL_IB_PKEY", "0x8001"},
                                               {"NCCL_MNNVL_UUID", "77"},
                                               {"NCCL_SOCKET_IFNAME", "enx0c42a19b0011"},
                                               {"NCCL_TUNER_PLUGIN", "alice"},
                                               {"CUDA_VISIBLE_DEVICES", "GPU-8932f937"},
                                               {"OMPI_MCA_btl_tcp_if_include", "10.1.2.0/24"},
                                               {"SLURM_JOB_ID", "1234"}}) {
    EXPECT_EQ(PublicValue(name, value), kHidden) << name;
  }
}

TEST(PublicValue, HidesPathsAndAddressesInEveryVariableOfNccl) {
  for (const NcclVariable& variable : NcclVariables()) {
    for (const char* value : {"/home/alice/x", "10.1.2.3", "node7.example.com", "alice@node7"})
      EXPECT_EQ(PublicValue(std::string(variable.name), value), kHidden) << variable.name;
  }
}

TEST(ReportedSideOf, AsksForATunerThatBothSidesLoad) {
  const Measurement launch = {.backend = "nccl",
                              .environment = {{"NCCL_TUNER_PLUGIN", "/private/tuner.so"}},
                              .settings = {{"NCCL_TUNER_PLUGIN", SettingOutcome::kEffective}}};
  const ReportedSide side = ReportedSideOf(launch, launch, {}, {});
  EXPECT_EQ(side.variables, (NamedValues{{"NCCL_TUNER_PLUGIN", "FILL_IN"}}));
  EXPECT_TRUE(side.hidden_differences.empty());
}

TEST(ReportedSideOf, KeepsOnlyListedFactsAndSaysWhatDiffersUnseen) {
  using enum SettingOutcome;
  const Measurement launch{.backend = "nccl",
                           .library_version = "2.28.9",
                           .environment = {{"hosts", "alice1 | alice2"},
                                           {"library", "/home/alice/libnccl.so.2"},
                                           {"comm alice:maxCTAs", "4"},
                                           {"device", "H100"},
                                           {"network", "alice"},
                                           {"NCCL_ALICE", "1"},
                                           {"NCCL_ALGO", "Tree"},
                                           {"NCCL_IB_HCA", "mlx5_0 | /alice | (unset)"},
                                           {"NCCL_TOPO_FILE", "/alice.xml"}},
                           .settings = {{"network", kEffective},
                                        {"NCCL_ALICE", kEffective},
                                        {"NCCL_ALGO", kEffective},
                                        {"NCCL_IB_HCA", kRanksDiffer},
                                        {"NCCL_TOPO_FILE", kEffective}}};
  Measurement other = launch;
  other.environment.erase("NCCL_TOPO_FILE");
  const ReportedSide side = ReportedSideOf(
      launch, other, {},
      {.communicator_settings = {{"alice", "maxCTAs", "4"}, {"", "commName", "alice"}}});
  EXPECT_THAT(side.platform, ElementsAre(Pair("device", "H100")));
  EXPECT_THAT(side.variables, ElementsAre(Pair("NCCL_ALGO", "Tree")));
  EXPECT_THAT(side.hidden_differences, ElementsAre("NCCL_TOPO_FILE"));
  EXPECT_EQ(side.settings, (NamedValues{{"CUDA graph", "no"},
                                        {"NCCL_ALGO", "Tree"},
                                        {"NCCL_IB_HCA", "(hidden) | (unset) | mlx5_0"},
                                        {"NCCL_TOPO_FILE", "(hidden)"},
                                        {"buffer registration", "none"},
                                        {"ncclConfig_t maxCTAs, of some groups", "4"},
                                        {"stream priority", "normal"}}));
}

TEST(PublicVersionOf, DropsWhoBuiltIt) {
  EXPECT_EQ(PublicVersionOf({.library_version = "Open MPI v4.1.4, package: alice@node7"}), "4.1.4");
}

constexpr char kDump[] = R"(<system version="1" site="alice">
  <cpu host_hash="0x9f3a77c2d41e" numaid="0" affinity="0000,ffffffff" vendor="GenuineIntel">
    <pci busid="0000:1b:00.0" vendor="0x10de" link_speed="32.0 GT/s PCIe" link_width="alice">
      <gpu dev="0" sm="90" uuid="GPU-8932f937"/>
      <gpu dev="1" sm="80"/>
    </pci>
    <rack name="alice">
      <gpu dev="7"/>
    </rack>
    <nic>
      <net name="mlx5_0" port="1" guid="0x11009ba1420c" latency="0.000000"/>
      <net name="enx0c42a19b0011" guid="0x22009ba1420c"/>
      <net name="mlx5_1" port="2" guid="0x11009ba1420c"/>
    </nic>
  </cpu>
</system>
)";

TEST(PublicTopologyOf, NumbersIdentitiesAndDropsWhatIsUnknown) {
  const PublicTopology topology = PublicTopologyOf(kDump).value();
  EXPECT_EQ(topology.xml, R"(<system version="1">
  <cpu host_hash="0x1" numaid="0" affinity="0000,ffffffff" vendor="GenuineIntel">
    <pci busid="0000:1b:00.0" vendor="0x10de" link_speed="32.0 GT/s PCIe">
      <gpu dev="0" sm="90"/>
      <gpu dev="1" sm="80"/>
    </pci>
    <nic>
      <net name="mlx5_0" port="1" guid="0x1" latency="0.000000"/>
      <net name="nic1" guid="0x2"/>
      <net name="mlx5_1" port="2" guid="0x1"/>
    </nic>
  </cpu>
</system>
)");
  EXPECT_EQ(topology.capability, 80);
}

TEST(PublicTopologyOf, RefusesADumpThatIsCutShort) {
  const std::string whole = kDump;
  for (size_t length = 0; length + 1 < whole.size(); length += 7)
    EXPECT_FALSE(PublicTopologyOf(whole.substr(0, length)).ok()) << length;
}

TEST(PublicLogOf, KeepsOnlyWholeMessagesOfKnownForms) {
  const PublicLog log = PublicLogOf(R"(
alice1:7:7 [0] NCCL INFO Bootstrap : Using eth0:10.1.2.3<0>
alice1:7:7 [0] NCCL INFO NCCL version 2.28.9+cuda13.0
alice1:7:7 [0] NCCL INFO Using network IB
alice1:7:7 [0] NCCL INFO Using network alice
alice1:7:7 [0] NCCL INFO comm 0x55 rank 0 nranks 2 cudaDev 0 commId 0x9f3a - Init START
alice1:7:7 [0] NCCL INFO comm 0x55 rank 0 nRanks 2 nNodes 1 localRanks 2 localRank 0 MNNVL 0
alice1:7:7 [0] NCCL INFO Channel 00/02 :    0   1
alice1:7:7 [0] NCCL INFO Trees [0] 1/-1/-1->0->-1 on 10.1.2.3
alice1:7:7 [0] init.cc:1 NCCL WARN cannot open /home/alice
)");
  EXPECT_EQ(log.lines, R"(NCCL version 2.28.9+cuda13.0
Using network IB
nRanks 2 nNodes 1 localRanks 2 localRank 0 MNNVL 0
Channel 00/02 :    0   1
)");
  EXPECT_EQ(log.version, "2.28.9+cuda13.0");
  EXPECT_TRUE(log.is_of_first_rank);
  EXPECT_FALSE(PublicLogOf("a:1:1 [1] NCCL INFO comm 0x55 rank 10 nRanks 16\n").is_of_first_rank);
}

}  // namespace
}  // namespace commreplay
