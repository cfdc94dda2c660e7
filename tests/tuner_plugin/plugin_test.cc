// Calls the built library as NCCL does.

#include <dlfcn.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/files.h"
#include "tools/tuner_plugin/nccl_abi.h"

namespace commreplay {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr int kAllReduce = 4;
constexpr int kAlgorithms = 7;
constexpr int kProtocols = 3;
constexpr const char* kUntouched = "channels 0";

struct Log {
  std::mutex mutex;
  std::vector<std::string> warnings;
  std::vector<std::string> lines;
};
Log* current_log = nullptr;

// NOLINTNEXTLINE(cert-dcl50-cpp): NCCL's logger is variadic.
void Record(int level, unsigned long /*subsystems*/, const char* /*file*/, int /*line*/,
            const char* format, ...) {
  std::array<char, 1024> text = {};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  const std::lock_guard lock(current_log->mutex);
  (level == nccl_abi::kWarnLevel ? current_log->warnings : current_log->lines)
      .emplace_back(text.data());
}

struct Call {
  int collective = kAllReduce;
  size_t bytes = 1000;
  int pipelined = 1;
  int registered = 0;
  int algorithms = kAlgorithms;
  // An algorithm.
  int unusable = -1;
};

using Context = std::unique_ptr<void, int (*)(void*)>;

class TunerPlugin : public ::testing::Test {
 protected:
  // The plugin reads its file once, so each test loads a copy of its own.
  void SetUp() override {
    current_log = &log_;
    std::filesystem::copy_file(COMMREPLAY_TUNER_PLUGIN, scratch_.path() / "plugin.so");
    setenv("NCCL_TUNER_CONFIG_FILE", (scratch_.path() / "rules%s.csv").c_str(), 1);
    Open();
  }

  void Open() {
    library_ = dlopen((scratch_.path() / "plugin.so").c_str(), RTLD_NOW | RTLD_LOCAL);
    ASSERT_NE(library_, nullptr) << dlerror();
    v3_ = static_cast<const nccl_abi::TunerV3*>(dlsym(library_, "ncclTunerPlugin_v3"));
    v4_ = static_cast<const nccl_abi::TunerV4*>(dlsym(library_, "ncclTunerPlugin_v4"));
    ASSERT_TRUE(v3_ != nullptr && v4_ != nullptr);
  }

  void Write(const std::string& rules) const { scratch_.Write("rules%s.csv", rules); }

  Context Start(size_t ranks = 8, size_t nodes = 1) const {
    void* context = nullptr;
    EXPECT_EQ((use_v3_ ? v3_->init : v4_->init)(ranks, nodes, Record, &context), 0);
    return {context, use_v3_ ? v3_->destroy : v4_->destroy};
  }

  // What the plugin changed: "1/2=0 channels 4" for algorithm 1 and protocol 2.
  std::string Ask(const Context& context, const Call& call = {}) const {
    std::vector<float> before(size_t{kAlgorithms} * kProtocols);
    for (int i = 0; i < before.size(); ++i) {
      before[i] =
          i / kProtocols == call.unusable ? nccl_abi::kUnusable : static_cast<float>(10 + i);
    }
    std::vector<float> costs = before;
    int channels = 0;
    EXPECT_EQ(use_v3_
                  ? v3_->get_coll_info(context.get(), call.collective, call.bytes, call.pipelined,
                                       costs.data(), call.algorithms, kProtocols, &channels)
                  : v4_->get_coll_info(context.get(), call.collective, call.bytes, call.pipelined,
                                       costs.data(), call.algorithms, kProtocols, call.registered,
                                       &channels),
              0);
    std::string changes;
    for (int i = 0; i < costs.size(); ++i) {
      if (costs[i] == before[i]) continue;
      changes += std::to_string(i / kProtocols) + "/" + std::to_string(i % kProtocols) +
                 (costs[i] == 0 ? "=0 " : "=other ");
    }
    return changes + "channels " + std::to_string(channels);
  }

  ScratchDirectory scratch_;
  Log log_;
  void* library_ = nullptr;
  const nccl_abi::TunerV3* v3_ = nullptr;
  const nccl_abi::TunerV4* v4_ = nullptr;
  bool use_v3_ = false;
};

TEST_F(TunerPlugin, WordsBecomeNcclsNumbers) {
  Write(
      "broadcast,0,-1,tree,ll,1,-1,-1\nreduce,0,-1,ring,ll128,2,-1,-1\n"
      "allgather,0,-1,collnet_direct,simple,3,-1,-1\nreducescatter,0,-1,collnet_chain,simple,4,-1,-"
      "1\n"
      "allreduce,0,1,nvls,simple,5,-1,-1\nallreduce,2,2,nvls_tree,simple,6,-1,-1\n"
      "allreduce,3,-1,pat,simple,7,-1,-1\n");
  const Context context = Start();
  EXPECT_EQ(Ask(context, {.collective = 0}), "0/0=0 channels 1");
  EXPECT_EQ(Ask(context, {.collective = 1}), "1/1=0 channels 2");
  EXPECT_EQ(Ask(context, {.collective = 2}), "2/2=0 channels 3");
  EXPECT_EQ(Ask(context, {.collective = 3}), "3/2=0 channels 4");
  EXPECT_EQ(Ask(context, {.bytes = 1}), "4/2=0 channels 5");
  EXPECT_EQ(Ask(context, {.bytes = 2}), "5/2=0 channels 6");
  EXPECT_EQ(Ask(context, {.bytes = size_t{1} << 40}), "6/2=0 channels 7");
  EXPECT_EQ(Ask(context, {.collective = 11}), kUntouched);
  EXPECT_THAT(log_.warnings, IsEmpty());
  EXPECT_THAT(log_.lines, ElementsAre(HasSubstr("7 rules from")));
}

TEST_F(TunerPlugin, ChannelsStayNcclsUnlessARuleSetsThem) {
  Write("allreduce,100,200,ring,simple,-1,-1,-1");
  const Context context = Start();
  EXPECT_EQ(Ask(context, {.bytes = 99}), kUntouched);
  EXPECT_EQ(Ask(context, {.bytes = 100}), "1/2=0 channels 0");
  EXPECT_EQ(Ask(context, {.bytes = 200}), "1/2=0 channels 0");
  EXPECT_EQ(Ask(context, {.bytes = 201}), kUntouched);
}

TEST_F(TunerPlugin, TheFirstUsableRuleWins) {
  Write("allreduce,0,-1,pat,simple,8,-1,-1\nallreduce,0,-1,tree,ll,-1,-1,-1");
  const Context context = Start();
  EXPECT_EQ(Ask(context), "6/2=0 channels 8");
  EXPECT_EQ(Ask(context, {.unusable = 6}), "0/0=0 channels 0");
  // NCCL 2.22 has no row for PAT.
  EXPECT_EQ(Ask(context, {.algorithms = 6}), "0/0=0 channels 0");
  EXPECT_EQ(Ask(context, {.algorithms = 6, .unusable = 0}), kUntouched);
}

TEST_F(TunerPlugin, ConditionsNarrowARule) {
  Write(
      "allreduce,0,-1,ring,ll,1,2,16\nallreduce,0,-1,ring,ll,2,-1,-1,3\n"
      "allreduce,0,-1,ring,ll,3,-1,-1,-1,1\nallreduce,0,-1,ring,ll,4,-1,-1,-1,0");
  EXPECT_EQ(Ask(Start(16, 2)), "1/0=0 channels 1");
  EXPECT_EQ(Ask(Start(16, 4)), "1/0=0 channels 4");
  EXPECT_EQ(Ask(Start(8, 2)), "1/0=0 channels 4");
  EXPECT_EQ(Ask(Start(), {.pipelined = 3}), "1/0=0 channels 2");
  EXPECT_EQ(Ask(Start(), {.registered = 1}), "1/0=0 channels 3");
}

TEST_F(TunerPlugin, V3DoesNotGuessAtRegistration) {
  use_v3_ = true;
  Write(
      "allreduce,0,-1,ring,ll,1,-1,-1,-1,0\nallreduce,0,-1,ring,ll,2,-1,-1,-1,1\n"
      "allreduce,0,-1,tree,ll128,3,-1,-1");
  EXPECT_EQ(Ask(Start()), "0/1=0 channels 3");
  EXPECT_THAT(log_.warnings, ElementsAre(HasSubstr("need NCCL 2.24")));
}

TEST_F(TunerPlugin, ADamagedFileWarnsOnceAndChangesNothing) {
  Write("allreduce,0,-1,ring,ll,1,-1,-1\nallreduce,0,-1,rign,ll,1,-1,-1\n");
  EXPECT_EQ(Ask(Start()), kUntouched);
  EXPECT_EQ(Ask(Start()), kUntouched);
  EXPECT_THAT(log_.warnings, ElementsAre(HasSubstr("NCCL's own choices stand"),
                                         HasSubstr("rules%s.csv:2: algorithm is 'rign'")));
}

class UnusableFile : public TunerPlugin {
 protected:
  void ExpectWarning(const std::string& part) {
    EXPECT_EQ(Ask(Start()), kUntouched);
    EXPECT_THAT(log_.warnings, ElementsAre(HasSubstr(part)));
  }
};

TEST_F(UnusableFile, Missing) { ExpectWarning("rules%s.csv: No such file"); }

TEST_F(UnusableFile, NotNamed) {
  unsetenv("NCCL_TUNER_CONFIG_FILE");
  ExpectWarning("NCCL_TUNER_CONFIG_FILE is not set");
}

TEST_F(UnusableFile, Folder) {
  setenv("NCCL_TUNER_CONFIG_FILE", scratch_.path().c_str(), 1);
  ExpectWarning("not a regular file");
}

TEST_F(UnusableFile, Empty) {
  Write("");
  ExpectWarning("holds no rule");
}

TEST_F(UnusableFile, TooLarge) {
  Write("allreduce,0,-1,ring,ll,1,-1,-1" + std::string(1 << 20, '\n'));
  ExpectWarning("larger than 1 MiB");
}

TEST_F(TunerPlugin, RulesOutlastTheirFileAndTheLastCommunicator) {
  Write("allreduce,0,-1,ring,ll,1,-1,-1");
  EXPECT_EQ(Ask(Start()), "1/0=0 channels 1");
  Write("allreduce,0,-1,tree,ll,2,-1,-1");
  dlclose(library_);
  Open();
  EXPECT_EQ(Ask(Start()), "1/0=0 channels 1");
}

TEST_F(TunerPlugin, ThreadsHaveCommunicatorsOfTheirOwn) {
  Write(
      "allreduce,0,-1,ring,ll,2,-1,2\nallreduce,0,-1,ring,ll,3,-1,3\nallreduce,0,-1,ring,ll,4,-1,"
      "4");
  std::vector<std::thread> threads;
  for (const int ranks : {2, 3, 4}) {
    threads.emplace_back([this, ranks] {
      for (int i = 0; i < 100; ++i) {
        EXPECT_EQ(Ask(Start(ranks)), "1/0=0 channels " + std::to_string(ranks));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace commreplay
