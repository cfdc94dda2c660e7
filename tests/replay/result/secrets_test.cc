#include "replay/backends/settings/secrets.h"

#include <string>
#include <utility>
#include <vector>

#include "fmt/format.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "replay/backends/settings/launcher_arguments.h"
#include "replay/backends/settings/requests.h"
#include "replay/result/command_line.h"

namespace commreplay {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;
using Cases = std::vector<std::pair<std::string, std::string>>;

TEST(ShownValue, KeepsWhatTheLibrariesRead) {
  for (const auto& [name, value] : Cases{{"NCCL_ALGO", "allreduce:Tree;broadcast:Ring"},
                                         {"NCCL_IB_HCA", "=mlx5_0:1,mlx5_1:1"},
                                         {"NCCL_IB_PKEY", "0x7fff"},
                                         {"UCC_TL_UCP_TUNE", "allreduce:0-4k:@knomial"},
                                         {"LD_LIBRARY_PATH", "/opt/lib:/home/me@corp/lib"},
                                         {"NCCL_TOPO_FILE", "runs/tokens=8/topo.xml"},
                                         {"NCCL_INSPECTOR_URL", "https://host:9090/metrics"},
                                         {"OMPI_MCA_plm_rsh_agent", "/usr/bin/ssh"},
                                         {"MY_MODE", "12"},
                                         {"MY_MODE", "False"},
                                         {"MY_TOKEN", ""}}) {
    EXPECT_EQ(ShownValue(name, value), value) << name;
  }
}

TEST(ShownValue, GivesOnlyAFingerprintOfAnyOther) {
  for (const auto& [name, value] : Cases{{"https_proxy", "http://proxy:3128"},
                                         {"MY_PIN", "1234"},
                                         {"MY_TOKEN", "1"},
                                         {"NCCL_PLUGIN_JWT", "abcdef"},
                                         {"OMPI_MCA_mca_base_env_list", "A=abcdef;B"},
                                         {"OMPI_MCA_plm_rsh_agent", "sshpass -p abcdef ssh"}}) {
    EXPECT_EQ(ShownValue(name, value), Fingerprint(value)) << name;
    EXPECT_EQ(ShownValue(name, Fingerprint(value)), Fingerprint(value)) << name;
  }
}

TEST(ShownValue, TakesCredentialsOutOfALibrarysValue) {
  for (const auto& [value, form] : Cases{{"http://me:pw@host:80/x", "http://{0}@host:80/x"},
                                         {"http://me:p@ss/w#d@host", "http://{0}@host"},
                                         {"http://me:what?@host", "http://{0}"},
                                         {"s3://bucket/key?sig=abc", "s3://bucket/key?{0}"},
                                         {"a://one,b://key@two", "a://one,b://{0}@two"},
                                         {"me:pw@proxy:3128", "{0}@proxy:3128"},
                                         {"host=a,password=b c", "host=a,password={0}"}}) {
    const std::string shown = ShownValue("NCCL_X", value);
    EXPECT_EQ(shown, fmt::format(fmt::runtime(form), Fingerprint(value)));
    EXPECT_EQ(ShownValue("NCCL_X", shown), shown);
  }
}

TEST(Fingerprint, TellsChangesButConfirmsNoGuess) {
  // Results store it. This one was worked out apart from the program.
  EXPECT_EQ(Fingerprint("hunter2"), "(hidden:a316)");
  int fitting = 0;
  for (int guess = 0; guess < 1'000'000; ++guess) {
    fitting += Fingerprint(fmt::format("{:06}", guess)) == Fingerprint("123456") ? 1 : 0;
  }
  // Of a million, 15 are expected.
  EXPECT_GT(fitting, 5);
  EXPECT_LT(fitting, 35);
}

TEST(LauncherArguments, KeepWhatPlacesRanks) {
  for (const std::string launcher :
       {"{mpirun} -np 1024 --host a:4,b:4  --map-by ppr:4:node:PE=8 -oversubscribe -x PATH",
        "mpirun -n{n} --mca btl \"self,tcp\" -x NCCL_ALGO=Ring --tag-output /bin/sh",
        "/bin/env mpirun -n 2 -tag-output --mca btl self -x A -report-bindings",
        ("srun -p gpu -c 8 -t 00:10:00 -C a100&ib -x node[1-2] -G h100:8 -m block : -pgpu-long "
         "-t5:00"),
        "srun --mpi=pmix -N2 --ntasks=16 --export=ALL,NCCL_PROTO=LL,Simple --gres=gpu:8 env A=1"}) {
    EXPECT_EQ(WithoutSecrets("--launcher", launcher), launcher);
  }
}

TEST(LauncherArguments, HideAllElse) {
  for (const auto& [launcher, shown] :
       Cases{{"mpirun -x A=s3cret -xb=s3cret -n 2", "mpirun -x A=(hidden) -xb=(hidden) -n 2"},
             {"srun --export=ALL,A=s3,cret,NCCL_ALGO=Ring,B=s3cret",
              "srun --export=ALL,A=(hidden),NCCL_ALGO=Ring,B=(hidden)"},
             {"env 'A=s3 cret' mpirun", "env A=(hidden) mpirun"},
             {"run --token 12 --api-key=-s3cret --auth -s3cret",
              "run --token (hidden) --api-key=(hidden) --auth (hidden)"},
             {"sshpass -p s3cret -psecret s3cret", "sshpass -p (hidden) -p(hidden) (hidden)"},
             {"sshpass -pcorrect-horse srun -p gpu", "sshpass -p(hidden) srun -p gpu"},
             {"mpirun -n 2 env -pcorrect-horse", "mpirun -n 2 env -p(hidden)"},
             {"srun -p gpu --exclusive ./absent -p s3cret -ts3cret",
              "srun -p gpu --exclusive (hidden) -p (hidden) -t(hidden)"},
             {"mpirun --mca mca_base_env_list A=s3cret", "mpirun --mca mca_base_env_list (hidden)"},
             {"srun --container-image=docker://me:s3cret@host#x",
              "srun --container-image=docker://(hidden)@host#x"},
             {"sh -c 'NCCL_ALGO=Ring run s3cret'", "sh -c NCCL_ALGO=(hidden)"},
             {"run czNjcmV0cw== Pass=1 -H 'Login: s3cret'", "run (hidden) (hidden) -H (hidden)"},
             {"run -w s3cret -H Key:s3cret -xs3cret -x A=s3cret mpirun -H a",
              "run -w (hidden) -H (hidden) -x(hidden) -x A=(hidden) mpirun -H a"},
             {"run 's3cret", "(hidden)"}}) {
    EXPECT_EQ(WithoutSecrets("--launcher", launcher), shown);
    EXPECT_EQ(WithoutSecrets("--launcher", shown), shown);
  }
}

TEST(LauncherArguments, GiveTheVariablesThatTheySet) {
  EXPECT_THAT(ReadLauncherArguments("env A=1 mpirun -x B=/b -x C --mca d /d").variables,
              ElementsAre(Pair("A", "1"), Pair("B", "/b"), Pair("OMPI_MCA_d", "/d")));
}

TEST(CommandLine, HidesValuesByTheirFlags) {
  const std::vector<std::string> words = {"--env=A=s3cret x",  "--vary",
                                          "A=1,20,300",        "--vary",
                                          "A=1,s3cret",        "--comm",
                                          "net=Socket1",       "--candidate",
                                          "library=/opt/nccl", "--launcher=run s3cret"};
  EXPECT_THAT(
      WithoutSecrets(words),
      ElementsAre("--env=A=(hidden)", "--vary", "A=1,20,300", "--vary", "A=(hidden)", "--comm",
                  "net=Socket1", "--candidate", "library=/opt/nccl", "--launcher=run (hidden)"));
}

TEST(Redactor, ReplacesWholeValuesAndNothingElse) {
  Redactor redactor;
  redactor.AddVariable("A", "rank");
  redactor.AddVariable("NCCL_ALGO", "NVLSTree");
  redactor.AddWord("s3cret");
  redactor.AddWord("s3cret too");
  EXPECT_EQ(redactor.Redacted("rank 0: A=rank 's3cret too' s3crets NVLSTree ftp://a:b@c\ns3cret"),
            "rank 0: A=" + Fingerprint("rank") +
                " '(hidden)' s3crets NVLSTree ftp://(hidden)@c\n(hidden)");
}

TEST(Redactor, LeavesPathsAndWordsThatAreNoSecret) {
  for (const auto& [name, value] : Cases{{"XAUTHORITY", "/bin/sh"},
                                         {"TIKTOKEN_CACHE_DIR", "/absent/cache"},
                                         {"AUTH_TYPE", "default"},
                                         {"MAX_TOKENS", "1048576"}}) {
    Redactor redactor;
    redactor.AddVariable(name, value);
    EXPECT_EQ(redactor.Redacted(value + " " + name + "=" + value),
              value + " " + name + "=" + Fingerprint(value));
  }
  for (const auto& [name, value] : Cases{{"MYSQL_PWD", "letmein"},
                                         {"AWS_SECRET_ACCESS_KEY", "/s3cret/x"},
                                         {"API_TOKENS", "s3cret,other"},
                                         {"MY_MODE", "s3cret"}}) {
    Redactor redactor;
    redactor.AddVariable(name, value);
    EXPECT_EQ(redactor.Redacted(value), Fingerprint(value)) << name;
  }
}

TEST(SuggestsSecret, PassesOverNamesThatOnlyLookLikeOne) {
  for (const char* name : {"PWD", "OLDPWD", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM"}) {
    EXPECT_FALSE(SuggestsSecret(name)) << name;
  }
  for (const char* name : {"MYSQL_PWD", "AUTHORIZATION", "TOKENIZER_KEY", "MY_AUTHOR_TOKEN"}) {
    EXPECT_TRUE(SuggestsSecret(name)) << name;
  }
}

}  // namespace
}  // namespace commreplay
