// Our tables against the files of a real NCCL, which tools/check-nccl-releases installs and names.

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "replay/backends/nccl/calls/communicator_config.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/nccl/settings/nccl_algorithms.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/os/elf_file.h"
#include "trace_schema/io/whole_file.h"

namespace commreplay {
namespace {

using testing::IsEmpty;

class RealTables : public testing::Test {
 protected:
  void SetUp() override {
    const char* given = std::getenv("REAL_NCCL_LIBRARY");
    const char* version = std::getenv("REAL_NCCL_VERSION");
    if (given == nullptr || version == nullptr) {
      GTEST_SKIP() << "tools/check-nccl-releases runs this";
    }
    library_ = ResolveLibrary(given, GpuVendor::kNvidia).value();
    release_ = ParseNcclRelease(version).value();
  }

  std::filesystem::path library_;
  NcclRelease release_;
};

TEST_F(RealTables, HaveEachVariableOfTheLibrary) {
  if (release_ < kExclusiveSelection) GTEST_SKIP() << "earlier tables come from the source";
  std::set<std::string> unknown = ReadNamesInLibrary(library_);
  for (const NcclVariable& variable : NcclVariables()) {
    const bool is_read =
        variable.since <= release_ && (!variable.dropped || release_ < *variable.dropped);
    EXPECT_EQ(unknown.erase(std::string(variable.name)) > 0, is_read) << variable.name;
  }
  // Messages end in the names of these constants.
  std::erase_if(unknown, [](const std::string& name) {
    return name.ends_with("_INITIALIZER") || name.starts_with("NCCL_GIN_CONNECTION_");
  });
  EXPECT_THAT(unknown, IsEmpty());
}

TEST_F(RealTables, HaveItsKernelsAndATunerInterfaceThatItLoads) {
  if (release_ < kStrictSelection) GTEST_SKIP() << "needs NCCL 2.24";
  const std::string constants = ElfFile(library_).Constants();
  std::vector<std::string> words = {"ncclTunerPlugin_v4"};
  if (release_ >= kExclusiveSelection) {
    std::ranges::copy(NcclSymmetricKernels(), std::back_inserter(words));
    words.emplace_back("No algorithm/protocol nor symKernelId available");
  }
  for (const std::string& word : words) EXPECT_TRUE(absl::StrContains(constants, word)) << word;
}

// The members of ncclConfig_t after `blocking`, each as "int name" or "const char *name".
std::vector<std::string> LaterMembers(const std::string& header) {
  const size_t start = header.find('\n', header.find("  int blocking;"));
  const std::string lines = header.substr(start, header.find("} ncclConfig_t;") - start);
  return absl::StrSplit(lines, absl::ByAnyChar(";\n"), absl::SkipWhitespace());
}

TEST_F(RealTables, PutEachFieldOfTheConfigurationWhereItsHeaderHasIt) {
  if (release_ < NcclRelease{2, 17, 1}) GTEST_SKIP() << "needs NCCL 2.17";
  const std::string header = ReadFile(library_.parent_path() / "../include/nccl.h").value();
  const NcclFeatures nccl = {.release = release_, .most_channels = 32};
  const auto aligned = [](size_t offset, size_t size) { return (offset + size - 1) / size * size; };
  // After size, magic, version and blocking.
  size_t offset = 20;
  for (const std::string& member : LaterMembers(header)) {
    SCOPED_TRACE(member);
    const bool is_text = absl::StrContains(member, "*");
    const size_t size = is_text ? sizeof(char*) : sizeof(int);
    offset = aligned(offset, size);
    const CommunicatorSetting setting = {"", member.substr(member.find_last_of(" *") + 1), "1"};
    const auto config = CommunicatorConfig::For("0", {&setting, 1}, nccl);
    ASSERT_TRUE(config.ok()) << config.status();
    const std::vector<std::byte> bytes = config->Layout(release_);
    ASSERT_LE(offset + size, bytes.size());
    if (is_text) {
      const char* text = nullptr;
      std::memcpy(static_cast<void*>(&text), &bytes[offset], size);
      EXPECT_STREQ(text, "1");
    } else {
      int number = 0;
      std::memcpy(&number, &bytes[offset], size);
      EXPECT_EQ(number, 1);
    }
    offset += size;
  }
  EXPECT_EQ(CommunicatorConfig().Layout(release_).size(), aligned(offset, sizeof(char*)));
}

}  // namespace
}  // namespace commreplay
