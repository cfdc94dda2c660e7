// A real NCCL, which tools/check-nccl-releases installs and names. No GPU is needed.

#include <cstdlib>

#include "gmock/gmock.h"
#include "replay/backends/nccl/calls/communicator_config.h"
#include "replay/backends/nccl/calls/nccl_library.h"
#include "replay/backends/nccl/calls/start_up_log.h"
#include "replay/os/shared_library.h"
#include "tests/replay/backends/nccl/forked_ranks.h"

namespace commreplay {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Pair;

void WithRealRelease(const std::function<void(const NcclLibrary&)>& body,
                     RankVariables variables = {}) {
  const char* given = std::getenv("REAL_NCCL_LIBRARY");
  if (given == nullptr) GTEST_SKIP() << "tools/check-nccl-releases runs this";
  variables.insert({{"NCCL_SOCKET_IFNAME", "lo"}, {"NCCL_RAS_ENABLE", "0"}});
  ExpectRanksPass(
      1,
      [&](Coordinator&) {
        const absl::StatusOr<NcclLibrary> nccl = NcclLibrary::Open(given, GpuVendor::kNvidia);
        ASSERT_TRUE(nccl.ok()) << nccl.status();
        body(*nccl);
      },
      variables);
}

TEST(RealRelease, HasTheVersionAndTheSymbolsThatTheTableSays) {
  WithRealRelease([](const NcclLibrary& nccl) {
    const NcclFeatures& features = nccl.features();
    EXPECT_STREQ(features.release.Text().c_str(), std::getenv("REAL_NCCL_VERSION"));
    EXPECT_FALSE(nccl.is_mock());
    EXPECT_FALSE(nccl.build().empty());
    const SharedLibrary library = SharedLibrary::Open(nccl.path()).value();
    const std::map<std::string, NcclRelease> symbols = {
        {"ncclSend", nccl_since::kSendRecv},
        {"ncclCommInitRankConfig", {2, 14, 3}},
        {"ncclMemAlloc", nccl_since::kRegistration},
        {"ncclCommRegister", nccl_since::kRegistration},
        {"ncclResetDebugInit", nccl_since::kLogReset},
        {"ncclCommWindowRegister", nccl_since::kWindows},
        {"ncclAlltoAll", nccl_since::kAllToAll}};
    for (const auto& [symbol, since] : symbols) {
      EXPECT_EQ(library.Find<void*>(symbol.c_str()) != nullptr, features.release >= since)
          << symbol;
    }
    EXPECT_TRUE(features.send_recv);
    EXPECT_EQ(features.registration, features.release >= nccl_since::kRegistration);
    EXPECT_EQ(features.windows, features.release >= nccl_since::kWindows);
    EXPECT_EQ(features.all_to_all, features.release >= nccl_since::kAllToAll);
  });
}

TEST(RealRelease, ItsLogIsReadAndThenSilenced) {
  WithRealRelease([](const NcclLibrary& nccl) {
    Notes notes;
    nccl.log().Begin(/*needs_choices=*/false, notes);
    ASSERT_TRUE(nccl.NewCommunicatorId().ok());
    EXPECT_THAT(nccl.log().Facts().settings, Contains(Pair("NCCL_SOCKET_IFNAME", "lo")));
    EXPECT_EQ(nccl.log().tells_choices(), nccl.features().release >= nccl_since::kLogReset);
    if (!nccl.log().tells_choices()) return;
    std::ifstream diverted(std::getenv("NCCL_DEBUG_FILE"), std::ios::ate);
    // A null communicator makes NCCL warn.
    const auto logs_a_warning = [&] {
      const std::streampos before = diverted.seekg(0, std::ios::end).tellg();
      EXPECT_FALSE(nccl.AsyncError(NcclComm{}).ok());
      return diverted.seekg(0, std::ios::end).tellg() > before;
    };
    EXPECT_TRUE(logs_a_warning());
    nccl.log().End();
    EXPECT_FALSE(logs_a_warning());
  });
}

TEST(RealRelease, AMissingInterfaceIsExplained) {
  WithRealRelease(
      [](const NcclLibrary& nccl) {
        Notes notes;
        nccl.log().Begin(/*needs_choices=*/false, notes);
        EXPECT_THAT(Message(nccl.NewCommunicatorId().status()),
                    HasSubstr("matches NCCL_SOCKET_IFNAME=absent0"));
      },
      {{"NCCL_SOCKET_IFNAME", "absent0"}});
}

TEST(RealRelease, AMissingDriverIsExplained) {
  if (SharedLibrary::Open("libcuda.so.1").ok()) GTEST_SKIP() << "needs a host without a driver";
  WithRealRelease([](const NcclLibrary& nccl) {
    Notes notes;
    nccl.log().Begin(/*needs_choices=*/false, notes);
    const std::string id = nccl.NewCommunicatorId().value();
    EXPECT_THAT(Message(nccl.Join(id, 1, GroupRank(0), {}).status()),
                HasSubstr("update the driver"));
  });
}

}  // namespace
}  // namespace commreplay
