#include "replay/launch/torchrun.h"

#include <fcntl.h>
#include <unistd.h>

#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "replay/launch/through_mpirun.h"
#include "tests/support/files.h"
#include "trace_schema/io/whole_file.h"

namespace commreplay {
namespace {

using ::testing::Contains;
using ::testing::UnorderedElementsAre;

// As Open MPI 4.1.4 and 5.0.11 gave them to a remote shell.
TEST(Torchrun, TakesARequestFromEitherReleaseOfOpenMpi) {
  const std::vector<std::string> of_4 = absl::StrSplit(
      R"(torchrun-node-00003| orted|--daemonize|-mca|ess|"env"|-mca|ess_base_jobid|"966197248"|)"
      R"(-mca|ess_base_vpid|3|-mca|ess_base_num_procs|"4"|-mca|orte_hnp_uri|)"
      R"("966197248.0;tcp://10.0.0.1,172.17.0.1:58481;tcp6://[fd00::2]:60525")",
      '|');
  EXPECT_EQ(DaemonRequest(of_4).value_or(""), "00003 966197248 3 4 58481");
  const std::vector<std::string> of_5 = absl::StrSplit(
      R"(torchrun-node-00001|PRTE_PREFIX=/p;export PRTE_PREFIX;/p/bin/prted|--prtemca|)"
      R"(ess_base_nspace|"prterun-a-21872@0"|--prtemca|ess_base_vpid|1|--prtemca|)"
      R"(ess_base_num_procs|"2"|--prtemca|prte_hnp_uri|)"
      R"("prterun-a-21872@0.0;tcp://10.0.0.1:54421:64,24;tcp6://[fd00::2]:44835:64,24")",
      '|');
  EXPECT_EQ(DaemonRequest(of_5).value_or(""), "00001 prterun-a-21872@0 1 2 54421");
  EXPECT_FALSE(DaemonRequest({{"torchrun-node-00001", "echo", "$SHELL"}}).ok());
}

TEST(Torchrun, ADaemonConnectsOnlyToTheFirstNode) {
  const auto command = DaemonCommand("/p/bin/orted", "10.0.0.1", "00001 77 1 2 5000");
  ASSERT_TRUE(command.ok());
  EXPECT_EQ(command->front(), "/p/bin/orted");
  EXPECT_THAT(*command, Contains("77.0;tcp://10.0.0.1:5000"));
  for (const char* request :
       {"", "1 77 1 2", "1 77 1 2 5000 -mca", "1 77.0;tcp://10.9.9.9:1 1 2 5000", "1 ../x 1 2 5000",
        "1 -mca 1 2 5000", "1 $(x) 1 2 5000", "1 77 0 2 5000", "1 77 +1 2 5000", "1 77 1 2 65536",
        "1 77 1 99999999999 5000", "1 77 1 2 5000,10.9.9.9:1", "1 77 1 2 5000\n"}) {
    EXPECT_FALSE(DaemonCommand("/p/bin/orted", "10.0.0.1", request).ok()) << request;
  }
}

std::vector<std::string> ForwardedLines(const std::string& report) {
  const ScratchDirectory folder;
  const int file = open((folder.path() / "errors").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  EXPECT_TRUE(ForwardReport(file, report));
  close(file);
  return absl::StrSplit(ReadFile(folder.path() / "errors").value_or(""), '\n', absl::SkipEmpty());
}

TEST(ThroughMpirun, ReportsComeOutOfWhateverIsMixedWithThem) {
  const std::string first(4000, '\0');
  const std::string second(4000, '\n');
  const std::vector<std::string> a = ForwardedLines(first);
  const std::vector<std::string> b = ForwardedLines(second);
  const std::vector<std::string> cut = ForwardedLines(first);
  ASSERT_EQ(a.size(), 2);
  std::string errors = "half a " + a[0] + "\n" + b[0] + "\nline\n" + b[1] + "\n" + cut[0] + "\n" +
                       a[1] + "\nlast\n" + cut[1].substr(0, 100);
  EXPECT_THAT(TakeForwardedReports(errors), UnorderedElementsAre(first, second));
  EXPECT_EQ(errors, "half a line\nlast\n");
}

TEST(ThroughMpirun, ATaskMayBeLargerThanAVariable) {
  const std::string task(200'000, '\xff');
  Variables environment;
  ExportTask(task, environment);
  for (const auto& [name, value] : environment) {
    EXPECT_LT(value.size(), 128 << 10);
    setenv(name.c_str(), value.c_str(), /*overwrite=*/1);
  }
  EXPECT_EQ(ImportTask(), task);
  for (const auto& [name, value] : environment) unsetenv(name.c_str());
  EXPECT_EQ(ImportTask(), std::nullopt);
}

}  // namespace
}  // namespace commreplay
