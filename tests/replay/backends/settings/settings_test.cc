#include <map>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "replay/backends/mpi/settings/mca_settings.h"
#include "replay/backends/nccl/settings/nccl_algorithms.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/backends/nccl/settings/nccl_settings.h"
#include "replay/engine/rank_settings.h"

namespace commreplay {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;
using Values = std::map<std::string, std::string>;

constexpr NcclRelease kLenient{2, 23, 4};
constexpr NcclRelease kStrict{2, 28, 9};
constexpr NcclRelease kExclusive{2, 31, 2};

std::vector<std::string> Texts(const std::vector<SettingFinding>& findings) {
  std::vector<std::string> texts;
  texts.reserve(findings.size());
  for (const SettingFinding& finding : findings) {
    const bool error = finding.fatal;
    texts.push_back((error ? "error: " : "note: ") + finding.Text());
  }
  return texts;
}

NcclContext On(NcclRelease release, std::set<Kind> kinds = {Kind::kAllReduce, Kind::kAllGather}) {
  return {.release = release, .kinds = std::move(kinds)};
}

VettedSettings Vet(const Values& values, const NcclContext& context = On(kStrict),
                   const std::vector<SettingsFile>& files = {}) {
  return VetNcclSettings({.values = values}, files, context);
}

struct Case {
  std::string name;
  std::string requested;
  std::optional<std::string> effective;
  // Part of the one finding, or empty if there is none.
  std::string says;
  NcclRelease release = kStrict;
};

void Expect(const std::vector<Case>& cases, const std::string& severity = "note: ") {
  for (const Case& each : cases) {
    SCOPED_TRACE(each.name + "=" + each.requested);
    const VettedSettings vetted = Vet({{each.name, each.requested}}, On(each.release));
    EXPECT_EQ(vetted.settings.at(0).effective, each.effective);
    if (each.says.empty()) {
      EXPECT_THAT(Texts(vetted.findings), IsEmpty());
    } else {
      EXPECT_THAT(Texts(vetted.findings),
                  ElementsAre(AllOf(StartsWith(severity), HasSubstr(each.says))));
    }
  }
}

TEST(NcclSettings, NumbersAreReadAsNcclReadsThem) {
  Expect({{"NCCL_BUFFSIZE", "4M", "4", "as 4; write 4194304"},
          {"NCCL_BUFFSIZE", "0x100000", "1048576", ""},
          {"NCCL_BUFFSIZE", "1e6", "1", "digits alone"},
          {"NCCL_BUFFSIZE", "99999999999999999999", {}, "does not fit"},
          {"NCCL_BUFFSIZE", "", {}, ""},
          {"NCCL_IB_DISABLE", "true", "0", "give a number"},
          {"NCCL_IB_DISABLE", "\"1\"", "0", "quotes"},
          {"NCCL_IB_DISABLE", " 1 \r", "1", ""},
          {"NCCL_MAX_CTAS", "010", "8", "octal"},
          {"NCCL_MAX_CTAS", "64", "64", ""},
          {"NCCL_MAX_CTAS", "64", "32", "from 1 to 32", kLenient},
          {"NCCL_MAX_CTAS", "0", {}, "ignores it"},
          {"NCCL_NTHREADS", "100", "512", "multiple of 32"}});
}

TEST(NcclSettings, NamesAndWordsAreKnownByRelease) {
  Expect({{"NCCL_BUFSIZE", "1", {}, "write NCCL_BUFFSIZE"},
          {"nccl_algo", "Ring", {}, "write NCCL_ALGO"},
          {"NCCL_PROTOCOL", "LL", {}, "write NCCL_PROTO"},
          {"NCCL_WORK_FIFO_BYTES", "4096", "4096", ""},
          {"NCCL_FASTRAK_NUM_FLOWS", "2", "2", ""},
          {"NCCL_CTA_POLICY", "1", {}, "came with NCCL 2.27.3", kLenient},
          {"NCCL_CTA_POLICY", "ZERO", "0", "as 0"},
          {"NCCL_LL_THRESHOLD", "0", {}, "later do not read it"},
          {"RCCL_MSCCL_ENABLE", "0", {}, "only RCCL"},
          {"NCCL_P2P_LEVEL", "nvl", {}, "write NVL"},
          {"NCCL_P2P_LEVEL", "2", "2", ""},
          {"NCCL_DEBUG_SUBSYS", "init,GRPAH", "init", "write GRAPH"},
          {"NCCL_DEBUG", "info", "info", "timed calls"},
          {"NCCL_DEBUG", "WARN", "WARN", ""},
          {"NCCL_CONF_FILE", "/absent", {}, "no readable file"}});
}

TEST(NcclSettings, OthersVariablesAndSecretsAreLeftOut) {
  const VettedSettings vetted = Vet({{"NCCL_VERSION", "2"}, {"NCCL_X_TOKEN", "s"}, {"PATH", "/"}},
                                    On(kStrict), {{"f", "NCCL_API_KEY=s\n NCCL_SECRET=s\nA=s\n"}});
  EXPECT_THAT(vetted.settings, IsEmpty());
  EXPECT_THAT(vetted.findings, IsEmpty());
}

TEST(NcclSettings, TheLibrarysFileSpeaksForALaterRelease) {
  NcclContext context = On({2, 40, 1});
  context.names_in_library = {"NCCL_NEW_THING"};
  EXPECT_THAT(Texts(Vet({{"NCCL_NEW_THING", "1"}, {"NCCL_NEW_THNIG", "1"}, {"NCCL_NTHREADS", "64"}},
                        context)
                        .findings),
              ElementsAre(HasSubstr("write NCCL_NEW_THING"), HasSubstr("does not read it")));
  EXPECT_THAT(ReadNamesInLibrary("/proc/self/exe"), testing::Contains("NCCL_NEW_THING"));
  EXPECT_THAT(ReadNamesInLibrary("/absent"), IsEmpty());
}

TEST(NcclSelection, WhatAStrictReleaseRefusesIsAnError) {
  Expect({{"NCCL_ALGO", "Tree", "Tree", "write NCCL_ALGO=\"allreduce:Tree\""},
          {"NCCL_ALGO", "PAT", "PAT", "all_reduce calls"},
          {"NCCL_ALGO", "Rnig", "Rnig", "write Ring"},
          {"NCCL_ALGO", "all_reduce:tree", "all_reduce:tree", "write allreduce"},
          {"NCCL_ALGO", "allreduce:tree;ring", "allreduce:tree;ring", "no collective"},
          {"NCCL_ALGO", "CollnetDirect", "CollnetDirect", "NCCL_COLLNET_ENABLE=1"},
          {"NCCL_ALGO", "ring;allreduce:tree", "ring;allreduce:tree", ""},
          {"NCCL_ALGO", "^NVLS", "^NVLS", ""},
          {"NCCL_PROTO", "^LL,LL128,Simple", "^LL,LL128,Simple", "no protocol"}},
         "error: ");
  EXPECT_THAT(Texts(Vet({{"NCCL_ALGO", "NVLS"}, {"NCCL_PROTO", "LL"}}).findings),
              ElementsAre(AllOf(StartsWith("error"), HasSubstr("Simple protocol"))));
}

TEST(NcclSelection, WhatPassesSilentlyIsANote) {
  Expect({{"NCCL_ALGO", "Tree", "Tree", "silently runs them on Ring", kLenient},
          {"NCCL_ALGO", "", "", "silently runs them on Ring", kLenient},
          {"NCCL_ALGO", "ring,tre", "Ring", "write Tree", kLenient},
          {"NCCL_ALGO", "allreduce:tree", {}, "2.24 or later", kLenient},
          {"NCCL_ALGO", "broadcast:ring", {}, "no call of the collectives"},
          {"NCCL_PROTO", "^LL", "^LL", "corrupt"},
          {"NCCL_PROTO", "^LL128", "^LL128", ""}});
  EXPECT_THAT(
      Texts(Vet({{"NCCL_ALGO", "Tree"}}, On(kStrict, {Kind::kSend, Kind::kAllToAll})).findings),
      ElementsAre(AllOf(StartsWith("note"), HasSubstr("only sends"))));
  EXPECT_THAT(Texts(Vet({{"NCCL_ALGO", "Tree"}}, {.kinds = std::set{Kind::kAllGather}}).findings),
              ElementsAre(StartsWith("note")));
}

TEST(NcclSelection, WithoutAJobWhatWouldFailSomeIsANote) {
  EXPECT_THAT(Texts(Vet({{"NCCL_ALGO", "Tree"}}, {.release = kStrict}).findings),
              ElementsAre(AllOf(StartsWith("note"), HasSubstr("any job's all_gather"))));
  EXPECT_THAT(Vet({{"NCCL_ALGO", "Ring"}}, {.release = kStrict}).findings, IsEmpty());
}

TEST(NcclSettings, KnowsTheVariablesOf231And232) {
  Expect({{"NCCL_RUN_DIAGNOSTICS", "1", {}, "came with NCCL 2.31.2"},
          {"NCCL_RUN_DIAGNOSTICS", "1", "1", "", kExclusive},
          {"NCCL_RUN_RAS_DIAGNOSTICS", "yes", "0", "give a number", kExclusive},
          {"NCCL_RAS_TIMEOUT_FACTOR", "1.5", "1", "digits alone"},
          {"NCCL_RAS_TIMEOUT_FACTOR", "1.5", "1.5", "", kExclusive},
          {"NCCL_NET_GDR_MLOPART", "1", {}, "2.32.3 and later do not", kNewestKnownNccl},
          {"NCCL_DEBUG", "ATTN", {}, "ignores", kExclusive},
          {"NCCL_DEBUG", "ATTN", "ATTN", "", kNewestKnownNccl},
          {"NCCL_DEBUG_LEVELS", "warn,info", "warn,info", "timed calls", kNewestKnownNccl},
          {"NCCL_MAX_CTAS", "65", "64", "uses 64", kNewestKnownNccl}});
}

TEST(NcclSelection, From231ACollectiveWithAProtocolNeedsAnAlgorithm) {
  const Values pair = {{"NCCL_ALGO", "allreduce:tree"}, {"NCCL_PROTO", "Simple"}};
  const auto fails = ElementsAre(AllOf(StartsWith("error"), HasSubstr("all_gather calls"),
                                       HasSubstr("NCCL_ALGO=\"Ring;allreduce:tree\"")));
  for (const NcclRelease release : {kExclusive, kNewestKnownNccl}) {
    NcclContext context = On(release);
    EXPECT_THAT(Texts(Vet(pair, context).findings), fails);
    context.gpu.registration = Registration::kWindow;
    EXPECT_THAT(Texts(Vet(pair, context).findings), fails);
  }
  EXPECT_THAT(Vet(pair, On({2, 30, 7})).findings, IsEmpty());
  EXPECT_THAT(Vet(pair, {.kinds = std::set{Kind::kAllGather, Kind::kAllReduce}}).findings,
              IsEmpty());
  EXPECT_THAT(Texts(Vet(pair, On({2, 40, 1})).findings), ElementsAre(StartsWith("note")));
  // The list names none of the job's collectives, and yet it has an effect.
  EXPECT_THAT(Texts(Vet(pair, On(kExclusive, {Kind::kAllGather})).findings), fails);
  EXPECT_THAT(Texts(Vet(pair, On(kExclusive, {Kind::kAllReduce})).findings),
              ElementsAre(AllOf(StartsWith("note"), HasSubstr("broadcast"))));
  for (const Values& sound :
       std::vector<Values>{{{"NCCL_ALGO", "allreduce:tree"}},
                           {{"NCCL_ALGO", "allreduce:tree"}, {"NCCL_PROTO", "allreduce:LL"}},
                           {{"NCCL_ALGO", "ring;allreduce:tree"}, {"NCCL_PROTO", "Simple"}},
                           {{"NCCL_ALGO", ""}, {"NCCL_PROTO", "Simple"}}}) {
    EXPECT_THAT(Texts(Vet(sound, On(kExclusive)).findings), IsEmpty());
  }
}

TEST(NcclSelection, From231SymmetricKernelsAreAThirdList) {
  Expect({{"NCCL_SYM_KERNEL", "AllGather_LL", "AllGather_LL", ""},
          {"NCCL_SYM_KERNEL", "AllGather_LL", "AllGather_LL", "NCCL_ALGO=Ring", kExclusive},
          {"NCCL_SYM_KERNEL", "AllGather_LLL", "AllGather_LLL", "refuses", kExclusive},
          {"NCCL_SYM_KERNEL", "^", "^", "", kExclusive}},
         "error: ");
  Expect({{"NCCL_SYM_KERNEL", "AllGather_Ring_LL", "AllGather_Ring_LL", "likely", {2, 32, 7}}});
  NcclContext context = On(kExclusive);
  context.gpu.registration = Registration::kWindow;
  EXPECT_THAT(Vet({{"NCCL_SYM_KERNEL", "allgather:AllGather_LL"}}, context).findings, IsEmpty());
  EXPECT_THAT(Texts(Vet({{"NCCL_SYM_KERNEL", "AllGather_LL"}}, context).findings),
              ElementsAre(AllOf(StartsWith("error"), HasSubstr("all_reduce"),
                                Not(HasSubstr("all_gather")))));
}

TEST(NcclSelection, EveryValueThatARemedyWritesIsSound) {
  int remedies = 0;
  for (const NcclRelease release : {kStrict, kExclusive}) {
    for (const char* algorithm : {"Tree", "PAT", "NVLS", "allreduce:tree", "allgather:pat"}) {
      for (const char* protocol : {"", "Simple", "^LL128", "broadcast:LL", "allgather:Simple"}) {
        Values values = {{"NCCL_ALGO", algorithm}, {"NCCL_PROTO", protocol}};
        const NcclContext context = On(release, {Kind::kAllReduce, Kind::kAllGather, Kind::kReduce,
                                                 Kind::kReduceScatter, Kind::kBroadcast});
        for (const SettingFinding& finding : Vet(values, context).findings) {
          const std::string start = "write NCCL_ALGO=\"";
          if (!finding.remedy.starts_with(start)) continue;
          ++remedies;
          values["NCCL_ALGO"] =
              finding.remedy.substr(start.size(), finding.remedy.size() - start.size() - 1);
          EXPECT_THAT(Texts(Vet(values, context).findings), IsEmpty()) << finding.Text();
        }
      }
    }
  }
  EXPECT_GT(remedies, 30);
}

TEST(NcclSelection, RcclIsNeverGivenAListByCollective) {
  NcclContext context = On({2, 27, 7});
  context.gpu.vendor = GpuVendor::kAmd;
  EXPECT_THAT(Texts(Vet({{"NCCL_ALGO", "allreduce:tree"}}, context).findings),
              ElementsAre(AllOf(StartsWith("note"), HasSubstr("goes to reduce"))));
  EXPECT_THAT(Texts(Vet({{"NCCL_ALGO", "Tree"}}, context).findings),
              ElementsAre(HasSubstr("allow Ring for allgather")));
  EXPECT_THAT(Vet({{"NCCL_DEBUG_SUBSYS", "VERBS"}}, context).findings, IsEmpty());
}

TEST(NcclSettings, RcclHasItsOwnFilesAndLimits) {
  NcclContext context = On({2, 27, 7});
  context.gpu.vendor = GpuVendor::kAmd;
  context.finds_plugin = [](const std::string& file) { return file.starts_with("libnccl-"); };
  EXPECT_THAT(Texts(Vet({{"NCCL_NET_PLUGIN", "a"}, {"NCCL_TUNER_PLUGIN", "b"}}, context).findings),
              ElementsAre(HasSubstr("without librccl-net-a.so")));
  EXPECT_THAT(Texts(Vet({{"NCCL_CONF_FILE", "/absent"}}, context).findings),
              ElementsAre(HasSubstr("~/.rccl.conf")));
  // Those of ROCm 6.0, 6.1 and 6.2.
  EXPECT_EQ(MostChannels({2, 18, 3}, GpuVendor::kAmd), 32);
  EXPECT_EQ(MostChannels({2, 18, 6}, GpuVendor::kAmd), 64);
  EXPECT_EQ(MostChannels({2, 20, 5}, GpuVendor::kAmd), 128);
}

TEST(NcclSelection, AlgorithmsFollowKindAndRelease) {
  EXPECT_THAT(NcclAlgorithms(Kind::kAllReduce, {2, 7, 8}), ElementsAre("Ring", "Tree", "CollNet"));
  EXPECT_THAT(NcclAlgorithms(Kind::kAllGather, kStrict),
              ElementsAre("Ring", "CollnetDirect", "NVLS", "PAT"));
  EXPECT_THAT(NcclAlgorithms(Kind::kAllToAll, kStrict), IsEmpty());
}

TEST(NcclSettings, CtaPolicyNeedsItsConditions) {
  Expect({{"NCCL_CTA_POLICY", "1", {}, "--register local"},
          {"NCCL_CTA_POLICY", "zero", {}, "--register window", {2, 29, 2}}});
  NcclContext context = On(kStrict);
  context.gpu.registration = Registration::kLocal;
  EXPECT_THAT(Vet({{"NCCL_CTA_POLICY", "1"}}, context).findings, IsEmpty());
  EXPECT_THAT(Texts(Vet({{"NCCL_CTA_POLICY", "1"}, {"NCCL_ALGO", "Ring"}}, context).findings),
              ElementsAre(HasSubstr("NCCL_ALGO to be unset")));
}

TEST(NcclSettings, ChunksMustFitTheirSlots) {
  const auto overruns = [](const Values& values, NcclRelease release, int hosts = 2) {
    NcclContext context = On(release);
    context.host_count = hosts;
    const VettedSettings vetted = Vet(values, context);
    return std::ranges::count(vetted.findings, NoteCode::kSettingUnsafe, &SettingFinding::code) > 0;
  };
  const auto beside = [](Values values, const std::string& name, const std::string& value) {
    values[name] = value;
    return values;
  };
  const Values small = {{"NCCL_BUFFSIZE", "1048576"}};
  const Values large_chunk = beside(small, "NCCL_NVLS_CHUNKSIZE", "262144");
  EXPECT_FALSE(overruns(small, kStrict));
  EXPECT_TRUE(overruns({{"NCCL_BUFFSIZE", "1048568"}}, kStrict));
  EXPECT_TRUE(overruns({{"NCCL_NVLS_CHUNKSIZE", "1048576"}}, kStrict));
  EXPECT_TRUE(overruns(large_chunk, {2, 21, 5}));
  EXPECT_FALSE(overruns(large_chunk, kStrict, /*hosts=*/1));
  EXPECT_FALSE(overruns(beside(large_chunk, "NCCL_NVLSTREE_MAX_CHUNKSIZE", "131072"), kStrict));
  EXPECT_FALSE(overruns(beside(large_chunk, "NCCL_NVLS_ENABLE", "0"), kStrict));
  EXPECT_FALSE(overruns(beside(large_chunk, "NCCL_ALGO", "Ring"), kStrict));
  // Blackwell's default.
  EXPECT_TRUE(overruns(small, {2, 30, 3}));
  EXPECT_TRUE(overruns({{"NCCL_BUFFSIZE", "262144"}}, {2, 19, 4}));
  EXPECT_FALSE(overruns({{"NCCL_BUFFSIZE", "262144"}}, {2, 20, 5}));
  // Sends over NVLink take 512 KiB, which 2.19 was the first to clamp.
  EXPECT_TRUE(overruns({{"NCCL_BUFFSIZE", "2097152"}}, {2, 18, 6}, /*hosts=*/1));
  EXPECT_FALSE(overruns({{"NCCL_BUFFSIZE", "2097152"}}, {2, 19, 1}, /*hosts=*/1));
  EXPECT_TRUE(overruns({{"NCCL_P2P_NET_CHUNKSIZE", "1048576"}}, {2, 14, 3}));
  EXPECT_FALSE(overruns({{"NCCL_P2P_NET_CHUNKSIZE", "1048576"}}, kStrict));
  EXPECT_TRUE(overruns({{"NCCL_CHUNK_SIZE", "262144"}}, kStrict));
  EXPECT_FALSE(overruns({{"NCCL_CHUNK_SIZE", "131072"}}, kStrict));
}

TEST(NcclSettings, WhatAPluginSetsIsJudgedWithTheRest) {
  const Values before = {{"NCCL_BUFFSIZE", "2097152"}, {"NCCL_CROSS_NIC", "0"}};
  NcclContext context = On(kStrict);
  context.after_start = {{"NCCL_BUFFSIZE", "2097152"},
                         {"NCCL_CROSS_NIC", "1"},
                         {"NCCL_MAX_CTAS", "8"},
                         {"NCCL_NVLS_CHUNKSIZE", "524288"},
                         {"NCCL_WORK_FIFO_DEPTH", "1"}};
  const VettedSettings vetted = Vet(before, context, {{"/etc/nccl.conf", "NCCL_MAX_CTAS=8\n"}});
  EXPECT_THAT(vetted.settings,
              ElementsAre(Setting{"NCCL_BUFFSIZE", "2097152", "2097152", "environment"},
                          Setting{"NCCL_CROSS_NIC", "1", "1", "plugin"},
                          Setting{"NCCL_CROSS_NIC", "0", {}, "environment"},
                          Setting{"NCCL_MAX_CTAS", "8", "8", "/etc/nccl.conf"},
                          Setting{"NCCL_NVLS_CHUNKSIZE", "524288", "524288", "plugin"},
                          Setting{"NCCL_WORK_FIFO_DEPTH", "1", {}, "plugin"}));
  EXPECT_THAT(Texts(vetted.findings),
              ElementsAre(HasSubstr("give NCCL_BUFFSIZE=4194304 or more"),
                          HasSubstr("A plugin set NCCL_CROSS_NIC, NCCL_NVLS_CHUNKSIZE, ")));
}

TEST(NcclSettings, TheRemedyForAListLeavesAWayToAverage) {
  const NcclContext context = On(kExclusive, {Kind::kAllReduce, Kind::kBroadcast});
  const std::string mended = "Ring;allreduce:NVLS,Ring;allgather:NVLS,Ring;reducescatter:NVLS,Ring";
  EXPECT_THAT(Texts(Vet({{"NCCL_ALGO", "NVLS"}, {"NCCL_PROTO", "Simple"}}, context).findings),
              ElementsAre(HasSubstr("write NCCL_ALGO=\"" + mended + "\"")));
  EXPECT_THAT(Vet({{"NCCL_ALGO", mended}, {"NCCL_PROTO", "Simple"}}, context).findings, IsEmpty());
}

TEST(NcclConf, TheStrongestValueWinsAndTheRestStayVisible) {
  const VettedSettings vetted =
      Vet({{"NCCL_MAX_CTAS", "4"}}, On(kStrict),
          {{"user", "# NCCL_ALGO=x\n\nNCCL_MAX_CTAS=8M\nNCCL_NTHREADS=64"},
           {"site", "NCCL_NTHREADS=128\n"}});
  EXPECT_THAT(vetted.settings, ElementsAre(Setting{"NCCL_MAX_CTAS", "4", "4", "environment"},
                                           Setting{"NCCL_MAX_CTAS", "8M", {}, "user"},
                                           Setting{"NCCL_NTHREADS", "64", "64", "user"},
                                           Setting{"NCCL_NTHREADS", "128", {}, "site"}));
  EXPECT_THAT(vetted.findings, IsEmpty());
}

TEST(NcclConf, SaysWhatNcclMakesOfAFileAsPeopleSaveIt) {
  const Values says = {{"\xEF\xBB\xBFNCCL_NET=IB\n", "byte order mark on line 1"},
                       {"\nexport NCCL_NET=IB\n", "\"export\" on line 2"},
                       {"NCCL_NET = IB\n", "spaces around the name"},
                       {"NCCL_NET IB\n", "no \"=\" on line 1"},
                       {"NCCL_NET=IB \n", "leave out the spaces"},
                       {"NCCL_NET=\"IB\"\n", "quotes"},
                       {"NCCL_NET=IB # fast\n", "comment"},
                       {"NCCL_NET=IB\nNCCL_NET=Socket\n", "first value"},
                       {"NCCL_NET=IB\rNCCL_ALGO=Ring\r", "carriage returns alone"},
                       {std::string("\xFF\xFEN\0C\0", 6), "UTF-16"},
                       {"NCCL_ALGO=Ring\r\n", "Unix line ends"}};
  for (const auto& [text, part] : says) {
    EXPECT_THAT(Texts(Vet({}, On(kStrict), {{"f", text}}).findings), ElementsAre(HasSubstr(part)));
  }
  EXPECT_THAT(Vet({}, On({2, 30, 3}), {{"f", "NCCL_ALGO=Ring\r\n"}}).findings, IsEmpty());
}

TEST(NcclSettings, AnEchoConfirmsOnlyWhatHolds) {
  std::vector<Setting> settings = Vet({{"NCCL_BUFFSIZE", "4M"}, {"NCCL_MAX_CTAS", "100"}}).settings;
  ConfirmNcclSettings({{"NCCL_BUFFSIZE", "4"}, {"NCCL_MAX_CTAS", "100"}}, settings);
  EXPECT_THAT(settings, ElementsAre(Setting{"NCCL_BUFFSIZE", "4M", "4", "environment", true},
                                    Setting{"NCCL_MAX_CTAS", "100", "64", "environment", false}));
}

TEST(McaSettings, AnAlgorithmMustSuitTheFormOfTheCalls) {
  const McaParameters parameters = {{"coll_tuned_allreduce_algorithm", {"ring", "int"}},
                                    {"coll_tuned_use_dynamic_rules", {"true", "bool"}},
                                    {"coll_libnbc_iallreduce_algorithm", {"ignore", "int"}}};
  const RequestedVariables ring = {{{"OMPI_MCA_coll_tuned_allreduce_algorithm", "ring"}}};
  const auto findings = [&](const MpiCallForms& calls) {
    return Texts(VetMcaSettings(ring, {}, parameters, calls).findings);
  };
  EXPECT_THAT(findings({.blocking = {Kind::kAllReduce}}), IsEmpty());
  EXPECT_THAT(findings({.non_blocking = {Kind::kAllReduce}}),
              ElementsAre(HasSubstr("set OMPI_MCA_coll_libnbc_iallreduce_algorithm")));
}

std::vector<std::string> Differences(const std::vector<Values>& ranks) {
  std::vector<SharedSettings> shared;
  shared.reserve(ranks.size());
  for (const Values& values : ranks) {
    shared.push_back(
        SelectSharedSettings("h" + std::to_string(shared.size() / 2), Vet(values).settings));
  }
  return Texts(FindRankDifferences(shared));
}

TEST(RankDifferences, AreJudgedByTheSetting) {
  EXPECT_THAT(Differences({{}, {}, {{"NCCL_PROTO", "LL"}}, {}}),
              ElementsAre(AllOf(StartsWith("error"),
                                HasSubstr("\"LL\" on rank 2 (h1), not in effect on ranks"))));
  EXPECT_THAT(Differences({{{"NCCL_IB_TIMEOUT", "22"}}, {}}), ElementsAre(StartsWith("note")));
  EXPECT_THAT(Differences({{{"NCCL_HOSTID", "a"}, {"NCCL_ALGO", "ring"}, {"NCCL_MAX_CTAS", "0x10"}},
                           {{"NCCL_HOSTID", "b"}, {"NCCL_ALGO", "Ring"}, {"NCCL_MAX_CTAS", "16"}}}),
              IsEmpty());
}

TEST(RankDifferences, StayShortForManyRanks) {
  std::vector<SharedSettings> ranks(2000);
  for (size_t i = 0; i < ranks.size(); ++i)
    ranks[i] = {"h", {{"NCCL_BUFFSIZE", std::to_string(i)}}};
  EXPECT_THAT(Texts(FindRankDifferences(ranks)),
              ElementsAre(AllOf(HasSubstr("and 1996 more"), Not(HasSubstr("rank 5")))));
}

}  // namespace
}  // namespace commreplay
