#include "replay/experiment/tune/space.h"
#include "replay/experiment/tune/tune.h"
#include "tests/support/files.h"
#include "tests/support/jobs.h"

namespace commreplay {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// A group for each kind, with `ranks` on `nodes`.
TuningTarget OnNccl(std::string version, const std::set<Kind>& kinds, int32_t nodes = 1,
                    int32_t ranks = 16) {
  const auto where = [&](bool holds) { return holds ? kinds : std::set<Kind>(); };
  return {.library = {.backend = "nccl", .version = std::move(version)},
          .nccl_kinds = kinds,
          .hosts = nodes,
          .kinds_on_one_node = where(nodes == 1),
          .kinds_across_nodes = where(nodes > 1),
          .kinds_within_and_across = where(nodes > 1 && ranks > nodes)};
}

TuningTarget With(VariableMap variables, TuningTarget target) {
  target.library.variables = std::move(variables);
  return target;
}

TuningTarget Over(std::set<std::string> transports, TuningTarget target) {
  target.transports = std::move(transports);
  return target;
}

std::string Levels(const std::vector<Factor>& factors) {
  std::string text;
  for (const Factor& factor : factors) {
    for (const Level& level : factor.levels) text += Describe(level) + "\n";
  }
  return text;
}

std::string Reasons(const Space& space) {
  std::string text;
  for (const LeftOut& each : space.design().left_out) {
    text += fmt::format("{}: {}\n", each.settings, each.reason);
  }
  return text;
}

Space Varying(const std::vector<std::string>& flags, const TuningTarget& target) {
  std::vector<Factor> factors;
  for (const std::string& flag : flags) EXPECT_TRUE(AddVariedSetting(flag, factors).ok());
  return MakeSpace(factors, target);
}

std::vector<std::string> Names(const Space& space) {
  std::vector<std::string> names;
  for (const Point& point : space.listed()) names.push_back(space.VariantOf(point).name);
  return names;
}

std::string DefaultLevels(const TuningTarget& target) {
  return Levels(MakeSpace({}, target).design().factors);
}

const std::set<std::string> kDgx = {"NVLS", "P2P/CUMEM", "NET/IB/GDRDMA"};

TEST(NcclSpace, LeavesToThePluginWhatItsRulesCanDo) {
  const TuningTarget target = Over({"NVLS"}, OnNccl("2.22.3", {Kind::kAllReduce}));
  EXPECT_TRUE(TakesTunerPlugin(target));
  EXPECT_EQ(DefaultLevels(target),
            "NCCL_MIN_CTAS=32\nNCCL_MIN_CTAS=16\nNCCL_NVLS_CHUNKSIZE=262144\n"
            "NCCL_BUFFSIZE=8388608\nNCCL_BUFFSIZE=2097152\nregister=local\n");
  EXPECT_THAT(DefaultLevels(OnNccl("2.28.9", {Kind::kAllGather})),
              HasSubstr("NCCL_CTA_POLICY=2 register=window\n"));
  EXPECT_FALSE(TakesTunerPlugin(OnNccl("2.21.5", {Kind::kAllReduce})));
  EXPECT_FALSE(TakesTunerPlugin(OnNccl("", {Kind::kAllReduce})));
  EXPECT_FALSE(TakesTunerPlugin(OnNccl("2.28.9", {Kind::kAllToAll, Kind::kSend})));
}

TEST(NcclSpace, HasOnlySafeListsWithoutThePlugin) {
  const Space space = MakeSpace({}, OnNccl("2.14.3", {Kind::kAllReduce, Kind::kAllGather}));
  EXPECT_THAT(Levels(space.design().factors),
              AllOf(HasSubstr("NCCL_ALGO=Tree\n"), HasSubstr("NCCL_PROTO=LL\n"),
                    HasSubstr("NCCL_MAX_NCHANNELS=8"), Not(HasSubstr("LL128")),
                    Not(HasSubstr("NVLS")), Not(HasSubstr("register"))));
  EXPECT_THAT(Reasons(space), HasSubstr("can corrupt data"));
  // Here a broadcast would fall back on Ring with LL128, on any hardware.
  const Space unchecked = MakeSpace({}, OnNccl("2.21.5", {Kind::kAllReduce}));
  EXPECT_THAT(Levels(unchecked.design().factors),
              AllOf(HasSubstr("NCCL_ALGO=Ring\n"), Not(HasSubstr("Tree"))));
  EXPECT_THAT(Reasons(unchecked), HasSubstr("on Ring with any protocol"));
}

TEST(NcclSpace, GivesRcclOneSafeListForAllCollectives) {
  for (const auto& [version, has_tree] : {std::pair("2.22.3", true), std::pair("2.27.7", false)}) {
    TuningTarget target = OnNccl(version, {Kind::kAllReduce});
    target.gpu.vendor = GpuVendor::kAmd;
    EXPECT_FALSE(TakesTunerPlugin(target));
    const std::string levels = DefaultLevels(target);
    EXPECT_THAT(levels, AllOf(HasSubstr("NCCL_ALGO=Ring\n"), Not(HasSubstr("allreduce:"))));
    EXPECT_EQ(levels.find("NCCL_ALGO=Tree\n") != std::string::npos, has_tree) << version;
  }
}

TEST(NcclSpace, HasChannelsAndChunksButNoAlgorithmsForSends) {
  EXPECT_THAT(DefaultLevels(OnNccl("2.28.9", {Kind::kSend, Kind::kRecv}, 2)),
              AllOf(HasSubstr("NCCL_NCHANNELS_PER_NET_PEER"), HasSubstr("NCCL_P2P_NET_CHUNKSIZE"),
                    Not(HasSubstr("NVL_CHUNKSIZE")), Not(HasSubstr("NCCL_ALGO")),
                    Not(HasSubstr("NCCL_CTA_POLICY"))));
  EXPECT_THAT(DefaultLevels(OnNccl("2.28.9", {Kind::kSend, Kind::kRecv})),
              AllOf(HasSubstr("NCCL_P2P_NVL_CHUNKSIZE"), Not(HasSubstr("NET"))));
}

// Which of the variables for several nodes a default space has. It gives a reason for each other.
std::vector<std::string> MultiNode(const TuningTarget& target) {
  const Space space = MakeSpace({}, target);
  std::vector<std::string> found;
  for (const std::string name : {"IB_QPS", "IB_SPLIT", "CROSS_NIC", "PXN_DISABLE", "P2P_PXN",
                                 "NVLS_NCHANNELS", "NVLSTREE"}) {
    if (Levels(space.design().factors).find("NCCL_" + name) != std::string::npos) {
      found.push_back(name);
    } else {
      EXPECT_THAT(Reasons(space), HasSubstr("NCCL_" + name));
    }
  }
  return found;
}

TEST(NcclSpace, HasTheVariablesOfTheTransportsInUse) {
  const std::set<Kind> both = {Kind::kAllReduce, Kind::kAllToAll};
  EXPECT_THAT(MultiNode(Over(kDgx, OnNccl("2.28.9", both, 2))), testing::SizeIs(7));
  EXPECT_THAT(MultiNode(Over({"NVLS", "P2P/MNNVL"}, OnNccl("2.28.9", both))), ElementsAre());
  EXPECT_THAT(MultiNode(OnNccl("2.28.9", both, 2)), ElementsAre());
  EXPECT_THAT(MultiNode(Over({"SHM", "NET/Socket"}, OnNccl("2.28.9", both, 2))), ElementsAre());
  EXPECT_THAT(MultiNode(Over(kDgx, OnNccl("2.28.9", both, 2, 2))),
              ElementsAre("IB_QPS", "IB_SPLIT"));
  EXPECT_THAT(MultiNode(Over({"P2P/CUMEM", "NET/AWS Libfabric/GDRDMA"},
                             OnNccl("2.28.9", {Kind::kAllReduce}, 2))),
              ElementsAre("CROSS_NIC", "PXN_DISABLE"));
  EXPECT_THAT(MultiNode(Over(kDgx, OnNccl("2.17.1", both, 2))),
              ElementsAre("IB_QPS", "CROSS_NIC", "PXN_DISABLE", "P2P_PXN", "NVLS_NCHANNELS"));
  EXPECT_THAT(MultiNode(With({{"NCCL_CROSS_NIC", "0"}}, Over(kDgx, OnNccl("2.28.9", both, 2)))),
              ElementsAre("IB_QPS", "IB_SPLIT", "NVLS_NCHANNELS", "NVLSTREE"));
}

// The one value that `flag` leads to; or else why there is none.
std::string Tried(const std::string& flag, const TuningTarget& target) {
  const Space space = Varying({flag}, target);
  return space.listed().size() == 2 ? Names(space).back() : "left out: " + Reasons(space);
}

TEST(NcclLists, EveryCollectiveKeepsAnAlgorithmForAnyTypeAndOp) {
  const TuningTarget target = OnNccl("2.28.9", {Kind::kAllReduce});
  for (const auto& [given, tried] : std::map<std::string, std::string>{
           {"Ring", "Ring"},
           {"^NVLS", "^NVLS"},
           {"allreduce:Tree", "allreduce:Tree"},
           {"allreduce:Ring\\,NVLS", "allreduce:Ring,NVLS"},
           {"Tree", "allreduce:Tree"},
           {"allreduce:NVLS", "allreduce:Ring,NVLS"},
           {"allreduce:Tree;allgather:PAT", "allreduce:Tree;allgather:Ring,PAT"},
           {"allreduce:Tree;broadcast:Tree", "allreduce:Tree"}}) {
    EXPECT_EQ(Tried("NCCL_ALGO=" + given, target), "NCCL_ALGO=" + tried);
  }
  EXPECT_THAT(Reasons(Varying({"NCCL_ALGO=Tree"}, target)),
              AllOf(HasSubstr("NCCL_ALGO=Tree: "), HasSubstr("broadcast"),
                    HasSubstr("tried with NCCL_ALGO=allreduce:Tree instead")));
  EXPECT_THAT(Tried("NCCL_ALGO=Tre", target), HasSubstr("write Tree"));
  EXPECT_THAT(Tried("NCCL_PROTO=allreduce:LL;broadcast:^LL\\,LL128\\,Simple", target),
              HasSubstr("broadcast would have no protocol"));
  EXPECT_EQ(Tried("NCCL_ALGO=NVLS", OnNccl("2.22.3", {Kind::kAllReduce})), "NCCL_ALGO=NVLS");
  EXPECT_THAT(Tried("NCCL_ALGO=NVLS", OnNccl("2.18.6", {Kind::kAllReduce})),
              AllOf(HasSubstr("left out"), HasSubstr("give NCCL_ALGO=Ring,NVLS")));
}

TEST(NcclLists, WhatTheSiteSetHoldsForOtherCollectives) {
  const TuningTarget target = OnNccl("2.28.9", {Kind::kAllReduce});
  EXPECT_EQ(Tried("NCCL_ALGO=allreduce:Tree", With({{"NCCL_ALGO", "^NVLS"}}, target)),
            "NCCL_ALGO=^NVLS;allreduce:Tree");
  EXPECT_EQ(Tried("NCCL_PROTO=allreduce:LL", With({{"NCCL_PROTO", "^LL128"}}, target)),
            "NCCL_PROTO=^LL128;allreduce:LL");
  const TuningTarget on_nvls = With({{"NCCL_ALGO", "allgather:NVLS"}}, target);
  EXPECT_EQ(Tried("NCCL_MAX_CTAS=8", on_nvls), "NCCL_MAX_CTAS=8");
  EXPECT_THAT(Tried("NCCL_NVLS_ENABLE=0", on_nvls), Not(testing::Eq("NCCL_NVLS_ENABLE=0")));
}

TEST(NcclLists, NameAnAlgorithmForEveryCollectiveWithAProtocolFrom231) {
  const std::string all = "NCCL_ALGO=Ring,CollnetDirect,NVLS,PAT;allreduce:Tree";
  const auto on = [](const char* version, VariableMap variables) {
    return With(std::move(variables), OnNccl(version, {Kind::kAllReduce}));
  };
  const std::string tree = "NCCL_ALGO=allreduce:Tree";
  EXPECT_EQ(Tried(tree, on("2.30.7", {{"NCCL_PROTO", "simple"}})), tree);
  EXPECT_EQ(Tried(tree, on("2.31.2", {{"NCCL_PROTO", "simple"}})), all);
  EXPECT_EQ(Tried(tree, on("2.31.2", {{"NCCL_PROTO", "allreduce:LL"}})), tree);
  EXPECT_EQ(Tried("NCCL_PROTO=Simple", on("2.31.2", {{"NCCL_ALGO", "allreduce:Tree"}})),
            all + " NCCL_PROTO=Simple");
  EXPECT_THAT(Names(Varying({tree, "NCCL_PROTO=Simple"}, on("2.31.2", {}))),
              ElementsAre("default", tree, "NCCL_PROTO=Simple", all + " NCCL_PROTO=Simple"));
}

TEST(NcclLists, NoPointWidensTheProtocols) {
  const VariableMap simple = {{"NCCL_PROTO", "simple"}};
  const TuningTarget target = With(simple, OnNccl("2.28.9", {Kind::kAllReduce}, 2));
  for (const char* flag : {"NCCL_PROTO=LL", "NCCL_PROTO=LL\\,Simple", "NCCL_PROTO=allreduce:LL",
                           "NCCL_PROTO=Simple;reduce:LL", "NCCL_ALLOC_P2P_NET_LL_BUFFERS=1"}) {
    EXPECT_THAT(Tried(flag, target), HasSubstr("which NCCL_PROTO=simple")) << flag;
  }
  EXPECT_THAT(Tried("NCCL_PROTO=Simple", target), HasSubstr("the same as default"));
  EXPECT_THAT(DefaultLevels(With(simple, OnNccl("2.18.6", {Kind::kAllReduce}))),
              Not(HasSubstr("NCCL_PROTO")));
  TuningTarget mixed = OnNccl("2.28.9", {Kind::kAllReduce});
  mixed.differing = {"NCCL_PROTO"};
  EXPECT_THAT(Tried("NCCL_PROTO=LL", mixed), HasSubstr("differs between ranks"));
}

TEST(NcclBuffers, NoPointOverrunsThemUnderAnyAlgorithmOrShape) {
  const TuningTarget target = OnNccl("2.28.9", {Kind::kAllReduce});
  EXPECT_THAT(Names(Varying({"NCCL_BUFFSIZE=1048576", "NCCL_NVLS_CHUNKSIZE=262144"}, target)),
              ElementsAre("default", "NCCL_BUFFSIZE=1048576", "NCCL_NVLS_CHUNKSIZE=262144"));
  const VariableMap chunks = {{"NCCL_ALGO", "Ring"}, {"NCCL_NVLS_CHUNKSIZE", "524288"}};
  EXPECT_THAT(Tried("NCCL_BUFFSIZE=2097152", With(chunks, target)), HasSubstr("corrupt data"));
  EXPECT_EQ(ReasonAgainstNvlsTree(With(chunks, target)), "");

  // The site's own fault is no reason to try nothing, nor to add to it.
  const TuningTarget faulty = With({{"NCCL_BUFFSIZE", "524288"}}, target);
  EXPECT_THAT(ReasonAgainstNvlsTree(faulty), HasSubstr("give NCCL_BUFFSIZE=1048576"));
  EXPECT_EQ(Tried("NCCL_MAX_CTAS=8", faulty), "NCCL_MAX_CTAS=8");
  EXPECT_THAT(Tried("NCCL_BUFFSIZE=262144", faulty), HasSubstr("corrupt data"));
}

TEST(NcclBuffers, EveryCombinationOfTheDefaultSpaceFits) {
  Space space = MakeSpace({}, Over(kDgx, OnNccl("2.28.9", {Kind::kAllReduce}, 2)));
  ASSERT_GT(space.listed().size(), 100);
  int32_t with_both = 0;
  for (const Point& point : space.listed()) {
    const VariableMap set = space.VariantOf(point).variables;
    if (!set.contains("NCCL_BUFFSIZE") || !set.contains("NCCL_NVLS_CHUNKSIZE")) continue;
    ++with_both;
    EXPECT_LE(8 * std::stoi(set.at("NCCL_NVLS_CHUNKSIZE")), std::stoi(set.at("NCCL_BUFFSIZE")));
  }
  EXPECT_GT(with_both, 0);
  EXPECT_THAT(Reasons(space), HasSubstr("overrun"));
}

TEST(NcclSpace, LeavesOutInvalidIneffectiveAndEqualPoints) {
  const TuningTarget target = OnNccl("2.28.9", {Kind::kAllGather});
  EXPECT_THAT(Names(Varying({"NCCL_CTA_POLICY=2", "register=none,window"}, target)),
              ElementsAre("default", "register=window", "NCCL_CTA_POLICY=2 register=window"));
  const Space space = Varying({"NCCL_ALGO=Tree", "NCCL_BUFFSIZE=4M,1048576,0x100000"}, target);
  EXPECT_THAT(Names(space), ElementsAre("default", "NCCL_BUFFSIZE=1048576"));
  EXPECT_THAT(Reasons(space), AllOf(HasSubstr("has no effect"), HasSubstr("write 4194304"),
                                    HasSubstr("the same as NCCL_BUFFSIZE=1048576")));
}

TuningTarget OnMpi(const std::vector<RankWriter>& writers, Pace pace) {
  return LearnTarget(PlanJob(Checked(writers).value(), pace), {},
                     {.backend = "mpi", .library_version = "Open MPI v4.1.4"});
}

TEST(MpiSpace, FollowsTheFunctionsAndTheGroupSizes) {
  std::vector<RankWriter> ranks = Writers(3, Fabric::kHost);
  const std::vector<std::vector<int64_t>> matrix = {{2, 2, 2}, {2, 1, 3}, {2, 3, 1}};
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    ranks[rank].Sync({Collective(Kind::kAllGather, 8)});
    ranks[rank].Sync({Collective(Kind::kReduceScatter, 8)});
    ranks[rank].Sync({AllToAll(matrix[rank], matrix[rank])});
  }
  const Space space = MakeSpace({}, OnMpi(ranks, Pace::kIsolated));
  EXPECT_THAT(
      Levels(space.design().factors),
      AllOf(HasSubstr("allgather_algorithm=bruck OMPI_MCA_coll_tuned_use_dynamic_rules=1"),
            HasSubstr("tuned_allreduce_algorithm"), HasSubstr("alltoallv_algorithm"),
            Not(HasSubstr("alltoall_algorithm")), Not(HasSubstr("reduce_scatter")),
            Not(HasSubstr("two_proc")), Not(HasSubstr("sparbit")), Not(HasSubstr("libnbc"))));
  EXPECT_THAT(Reasons(space), AllOf(HasSubstr("groups of two"), HasSubstr("power of two")));
}

TEST(MpiSpace, LeavesOutWhatDoesNotSteerOverlappedCalls) {
  std::vector<RankWriter> ranks = Writers(2);
  for (RankWriter& rank : ranks) {
    const int32_t other = rank.AddGroup("other", {0, 1});
    rank.Async({AllReduce(8)});
    rank.Async({AllReduce(8)}, other);
  }
  Space space = Varying({"OMPI_MCA_coll_tuned_allreduce_algorithm=ring", "NCCL_MAX_CTAS=8",
                         "OMPI_MCA_coll_libnbc_iallreduce_algorithm=0,ring,1"},
                        OnMpi(ranks, Pace::kAsap));
  EXPECT_THAT(Names(space),
              ElementsAre("default", "OMPI_MCA_coll_libnbc_iallreduce_algorithm=ring"));
  EXPECT_THAT(Reasons(space),
              AllOf(HasSubstr("no blocking allreduce"), HasSubstr("the job runs on MPI")));
}

TEST(GivenSpace, TakesCommasAndRepeatedFlags) {
  std::vector<Factor> factors;
  CR_ASSERT_OK(AddVariedSetting("NCCL_PROTO=LL\\,Simple, LL,default", factors));
  CR_ASSERT_OK(AddVariedSetting("NCCL_PROTO=Simple", factors));
  EXPECT_EQ(factors.size(), 1);
  EXPECT_EQ(Levels(factors), "NCCL_PROTO=LL,Simple\nNCCL_PROTO=LL\nNCCL_PROTO=Simple\n");
  for (const char* bad :
       {"A", "=1", "A=", "A=1,,2", "A B=1", "A=x\ny", "register=yes", "MY_TOKEN=1"}) {
    EXPECT_TRUE(IsInputError(AddVariedSetting(bad, factors))) << bad;
  }
}

TEST(GivenSpace, ReadsAFileAsWindowsSavesIt) {
  const ScratchDirectory scratch;
  const auto path = scratch.Write("space.toml",
                                  "\xEF\xBB\xBF# mine\r\nA = [1, \"x,y\"]  \r\n\r\nB = true\r\n"
                                  "both = [{C = 2, register = \"window\"}]\r\n");
  std::vector<Factor> factors;
  CR_ASSERT_OK(AddSpaceFile(path, factors));
  EXPECT_EQ(Levels(factors), "A=1\nA=x,y\nB=1\nC=2 register=window\n");
}

TEST(GivenSpace, RefusesABadFileWithItsLine) {
  std::string many = "A = [";
  for (int value = 0; value < 5000; ++value) many += fmt::format("{},", value);
  const ScratchDirectory scratch;
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"A = [1]\nB = [Ring]", "space.toml:2: "},
           {"A = [1]\n\nB = []", "space.toml:3: B has no values"},
           {"A = [\n1,\n[2]]", "space.toml:3: a value of A"},
           {"[vary]\nA = [1]", "space.toml:1: vary is not a list"},
           {"A = [1]\nb = [{A = 2}]", "space.toml:2: A is varied under both"},
           {"# nothing", "varies nothing"},
           {many + "]", "64 values"}}) {
    std::vector<Factor> factors;
    EXPECT_THAT(Message(AddSpaceFile(scratch.Write("space.toml", text), factors)),
                HasSubstr(message));
  }
}

TEST(OtherBackend, TakesOnlyAGivenSpace) {
  for (const char* known : {"nccl", "rccl", "mpi"}) CR_ASSERT_OK(CheckHasDefaultSpace(known));
  EXPECT_TRUE(IsInputError(CheckHasDefaultSpace("other")));
  const TuningTarget target = {.library = {.backend = "other"}};
  EXPECT_THAT(Names(Varying({"OTHER_ALGO=a,b", "NCCL_ALGO=Tree"}, target)),
              ElementsAre("default", "OTHER_ALGO=a", "OTHER_ALGO=b"));
}

}  // namespace
}  // namespace commreplay
