
#include <algorithm>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "replay/doctor/diagnosis.h"
#include "replay/doctor/survey.h"
#include "replay/launch/network/host_network.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

// Two hosts. {} in an address stands for the host's number.
std::vector<HostNetwork> Hosts(const std::vector<InterfaceAddress>& addresses,
                               const std::optional<TcpTransport>& tcp = TcpTransport{}) {
  std::vector<HostNetwork> hosts;
  for (const int number : {1, 2}) {
    hosts.push_back({fmt::format("h{}", number), addresses, tcp});
    for (InterfaceAddress& own : hosts.back().addresses) {
      own.address = fmt::format(fmt::runtime(own.address), number);
    }
  }
  return hosts;
}

InterfaceAddress Live() { return {"eth1", "10.1.17.{}", 20, true}; }
InterfaceAddress Dead() { return {"eth0", "10.2.0.{}", 24}; }
InterfaceAddress Docker() { return {"docker0", "172.17.0.1", 16, true}; }

TEST(NetworkAdvice, PrefersTheSharedSubnetThatCarriesConnections) {
  EXPECT_THAT(AdviseOnNetwork(Hosts({Docker(), Dead(), Live()})),
              AllOf(HasSubstr("172.17.0.1 is the same on several hosts"),
                    HasSubstr("rank 1 on h2: docker0 172.17.0.1/16, eth0 10.2.0.2/24, eth1"),
                    EndsWith("btl_tcp_if_include=10.1.16.0/20")));
}

TEST(NetworkAdvice, NamesTheInterfaceOnRoutedNetworks) {
  EXPECT_THAT(AdviseOnNetwork(Hosts({Docker(), {"ens4", "10.0.{}.5", 32}})),
              EndsWith("btl_tcp_if_include=ens4"));
}

TEST(NetworkAdvice, TurnsOffIpv6ThatSharesTheInterface) {
  EXPECT_THAT(AdviseOnNetwork(Hosts({Live(), {"eth1", "2001:db8::{}", 64}})),
              AllOf(HasSubstr("both IPv4 and IPv6"), EndsWith("btl_tcp_disable_family=6")));
}

TEST(NetworkAdvice, CorrectsTheUsersOwnLists) {
  EXPECT_THAT(AdviseOnNetwork(Hosts({Dead(), Live()}, TcpTransport{.include = "ib0"})),
              HasSubstr("h1 has no interface that it may use"));
  EXPECT_THAT(AdviseOnNetwork(
                  Hosts({Dead(), Live()}, TcpTransport{.exclude = "eth1", .exclude_is_set = true})),
              AllOf(HasSubstr("10.1.17.1/20 (not used)"), HasSubstr("unset btl_tcp_if_exclude")));
}

TEST(NetworkAdvice, IsSilentWhereInterfacesCannotBeToBlame) {
  EXPECT_EQ(AdviseOnNetwork(Hosts({Live()})), "");
  EXPECT_EQ(AdviseOnNetwork(Hosts({Docker(), Live()}, std::nullopt)), "");
  EXPECT_EQ(AdviseOnNetwork(Hosts({Docker(), Live()}, TcpTransport{.include = "10.0.0.0/8"})), "");
  const HostNetwork one = Hosts({Docker(), Live()}).front();
  EXPECT_EQ(AdviseOnNetwork(std::vector{one, one}), "");
}

TEST(NetworkAdvice, ClaimsNothingOfHostsThatWereNotHeard) {
  EXPECT_THAT(AdviseOnNetwork(std::vector{Hosts({Dead(), Live()}).front(), HostNetwork{}}),
              AllOf(Not(HasSubstr("all hosts have")), EndsWith("=10.1.16.0/20")));
}

// `library` is taken for NCCL's file.
Finding CheckTestPlugin(const std::string& variable, const std::string& library) {
  const Findings findings = CheckPlugins(std::vector<Setting>{{variable, COMMREPLAY_TEST_PLUGIN}},
                                         library, GpuVendor::kNvidia);
  const auto found = std::ranges::find_if(findings, [](const Finding& finding) {
    return finding.text.find("libnccl-net-test.so") != std::string::npos;
  });
  return found != findings.end() ? *found : Finding{};
}

TEST(Plugins, AreJudgedByTheVersionsThatTheLibraryLooksFor) {
  const Finding taken = CheckTestPlugin("NCCL_NET_PLUGIN", COMMREPLAY_TEST_PLUGIN);
  EXPECT_EQ(taken.health, Health::kOk);
  EXPECT_THAT(taken.text, AllOf(HasSubstr("\"TestNet\""), EndsWith("exports v8")));
  // This program names no other version.
  RecordProperty("looks_for", "ncclNetPlugin_v10");
  const Finding ignored = CheckTestPlugin("NCCL_NET_PLUGIN", "/proc/self/exe");
  EXPECT_EQ(ignored.health, Health::kWarning);
  EXPECT_THAT(ignored.text, HasSubstr("takes only v10"));
  EXPECT_THAT(CheckTestPlugin("NCCL_TUNER_PLUGIN", "").text, HasSubstr("no ncclTunerPlugin_v"));
}

TEST(Diagnosis, LeavesOutANoteThatAFindingHasTheCodeAndSubjectOf) {
  Diagnosis diagnosis{.findings = {ToFinding(
                          {.code = NoteCode::kSettingDiffers, .name = "NCCL_A", .message = "a"})}};
  const Notes news = {MakeNote(NoteCode::kSettingDiffers, "a", "NCCL_B"),
                      MakeNote(NoteCode::kSettingMisread, "a", "NCCL_A")};
  RankTimings timings{.notes = news};
  AddNote(timings.notes, NoteCode::kSettingDiffers, "in other words", "NCCL_A");
  RecordExchange(BackendChoice::kNccl, std::vector{timings}, diagnosis);
  EXPECT_EQ(diagnosis.notes, news);
}

TEST(Diagnosis, SaysAlikeRanksOnceAndNamesTheOthers) {
  const auto survey = [](const char* library) {
    return Survey{.network = {.host = "h"}, .findings = {{Topic::kNccl, Health::kOk, library}}};
  };
  EXPECT_EQ(FormatDiagnosis(Diagnose({survey("new"), survey("new"), survey("old"), Survey{}})),
            "problem  hosts     rank 3: not heard from\n"
            "                   Remedy: run commreplay doctor on their hosts alone\n"
            "warning  NCCL      the ranks load different libraries\n"
            "                   Remedy: make the hosts alike\n"
            "\n"
            "ok       hosts     h\n"
            "ok       NCCL      ranks 0-1: new\n"
            "ok       NCCL      rank 2: old\n"
            "\n1 problem, 1 warning.\n");
}

}  // namespace
}  // namespace commreplay
