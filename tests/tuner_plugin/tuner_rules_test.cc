#include "replay/backends/nccl/tuner_rules/tuner_rules.h"

#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace commreplay {
namespace {

using ::testing::HasSubstr;

std::vector<TunerRule> TwoRules() {
  return {{TunerCollective::kAllReduce, 0, 65536, TunerAlgorithm::kNvlsTree, TunerProtocol::kLl128,
           4, 2, 16, 1, false},
          {.collective = TunerCollective::kAllGather, .min_bytes = 5'000'000'000}};
}

TEST(TunerRules, AreWrittenAsNvidiasExampleReadsThem) {
  const std::string text = FormatTunerRules(TwoRules());
  EXPECT_EQ(text,
            "# collective_type,min_bytes,max_bytes,algorithm,protocol,channels,nNodes,nRanks,"
            "numPipeOps,regBuff\n"
            "allreduce,0,65536,nvls_tree,ll128,4,2,16,1,0\n"
            "allgather,5000000000,-1,ring,simple,-1,-1,-1,-1,-1\n");
  EXPECT_EQ(ParseTunerRules(text).rules, TwoRules());
}

TEST(TunerRules, ReadTheSameHoweverTheyWereSaved) {
  const std::string first = "allreduce,0,65536,nvls_tree,ll128,4,2,16,1,0";
  const std::string second = "allgather,5000000000,-1,ring,simple,-1,-1,-1";
  for (const std::string& text : {
           "\xEF\xBB\xBF" + first + "\r\n\r\n" + second + "\r\n",
           first + "\r" + second,
           " ALL_REDUCE , 0,\t65536, NVLSTree, LL128, 4, 2, 16, 1, 0  # small; fast\n  \n" + second,
           "Collective,Min Bytes,max_bytes,algo,protocol,channels,nodes,nRanks\n" + first + "\n" +
               second,
           "\"# one, two\",,,\n,,,,\n" + first + ",\n" + second + ",,",
           first + "\n" + R"("allgather","5000000000","-1","ring","simple","-1","-1","-1","","")",
           first + "\nallgather;5000000000;-1;ring;simple;-1;-1;-1",
           first + "\nallgather\t5000000000\t18446744073709551615\tring\tsimple\t0\t-1\t-1",
       }) {
    EXPECT_EQ(ParseTunerRules(text).rules, TwoRules()) << text;
  }
}

std::string AsUtf16(const std::string& ascii, bool big_endian) {
  std::string bytes = big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char c : ascii) bytes += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return bytes;
}

TEST(TunerRules, ReadTheSameFromASpreadsheet) {
  const std::vector<TunerRule> clean = ParseTunerRules("reduce,0,1048576,ring,ll,-1,2,16").rules;
  ASSERT_EQ(clean.size(), 1);
  const std::string tabs = "reduce\t0,0\t1048576,0\tring\tll\t-1,0\t2,0\t16,0\t\t\r\n";
  for (const std::string& text : std::vector<std::string>{
           "reduce,0.0,1048576.0,ring,ll,-1.0,2.00,16.0,,,,,",
           "reduce,0.00E+00,1.048576E+06,ring,ll,-1.00E+00,2e0,1.6e1",
           "sep=;\r\nreduce;0,00;1,048576E+06;ring;ll;-1,00;2,00;16,00;;",
           "\"sep=,\",,,\nreduce,0,\"1,048,576\",ring,ll,-1,2,16,,,\"# fast, so far\"",
           "sep=:\nreduce:0:1.048.576,00:ring:ll:-1.000:+2:16",
           "reduce;0;1\u00A0048\u00A0576;ring;ll;\u22121;2;16",
           tabs,
           AsUtf16("# rules\r\n" + tabs, /*big_endian=*/false),
           AsUtf16(tabs, /*big_endian=*/true),
       }) {
    EXPECT_EQ(ParseTunerRules(text).rules, clean) << text;
  }
}

TEST(TunerRules, ANumberThatIsInDoubtIsRefused) {
  for (const std::string number :
       {"1.05E+06", "1E+06", "1.84467E+19", "1048576.5", "1048576,01", "1.0485765E+06", "1,000",
        "65.536", "1.048.57", "1,048,576,0", "10E-1", "1e99999999999999999999", ".0", "1.0E",
        "-2.0", "-1.5", "18446744073709600000", "0x10"}) {
    const TunerFile file = ParseTunerRules("reduce;0;" + number + ";ring;ll;-1;-1;-1");
    ASSERT_EQ(file.faults.size(), 1) << number;
    EXPECT_THAT(file.faults[0].message, HasSubstr("max_bytes is '" + number + "'"));
  }
}

TEST(TunerRules, OneDamagedLineIsNamedAndVoidsAll) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"alltoall,0,9,ring,ll,-1,-1,-1", "collective_type is 'alltoall'; write one of broadcast,"},
      {"allreduce,0,9,rnig,ll,-1,-1,-1", "algorithm is 'rnig'"},
      {"allreduce,0,9,ring,-1,-1,-1,-1", "protocol is '-1'"},
      {"allreduce,-1,9,ring,ll,-1,-1,-1", "min_bytes is '-1'"},
      {"allreduce,,9,ring,ll,-1,-1,-1", "min_bytes is ''"},
      {"allreduce,0,4M,ring,ll,-1,-1,-1", "max_bytes is '4M'"},
      {"allreduce,0,4.29E+09,ring,ll,-1,-1,-1", "max_bytes is '4.29E+09'"},
      {"allreduce,0,18446744073709551616,ring,ll,-1,-1,-1", "max_bytes is"},
      {"allreduce,10,9,ring,ll,-1,-1,-1", "no less than min_bytes"},
      {"allreduce,0,9,ring,ll,65,-1,-1", "channels is '65'"},
      {"allreduce,0,9,ring,ll,-1,0,-1", "nNodes is '0'"},
      {"allreduce,0,9,ring,ll,-1,-1,\"1,024\"", "nRanks is '1,024'"},
      {"allreduce,0,9,ring,ll,-1,-1,-1,-1,2", "regBuff is '2'"},
      {"allreduce,0,9,ring,ll,-1,-1,-1,#REF!,1", "numPipeOps is '#REF!'"},
      {"#N/A,0,9,ring,ll,-1,-1,-1", "collective_type is '#N/A'"},
      {"allreduce,0,9,ring,ll,-1,-1", "this line has 7"},
      {"allreduce,0,9,ring,ll,-1,-1,-1,1,1,1", "this line has 11"},
      {"allreduce,0,9,\x1b[2J,ll,-1,-1,-1", "algorithm is '?[2J'"},
      {"collective,min_bytes,max_bytes,algo,proto,channels,ranks,nodes", "7 is headed 'ranks'"},
  };
  for (const auto& [line, message] : cases) {
    const TunerFile file = ParseTunerRules("reduce,0,9,ring,ll,-1,-1,-1\r\n\r\n" + line);
    EXPECT_TRUE(file.rules.empty()) << line;
    ASSERT_EQ(file.faults.size(), 1) << line;
    EXPECT_EQ(file.faults[0].line, 3);
    EXPECT_THAT(file.faults[0].message, HasSubstr(message));
  }
}

TEST(TunerRules, AnotherKindOfFileGetsFewFaults) {
  std::string prose;
  for (int i = 0; i < 100; ++i) prose += "NCCL_ALGO=Ring\n";
  EXPECT_EQ(ParseTunerRules(prose).faults.size(), 5);
  EXPECT_THAT(ParseTunerRules(std::string("#\0\n\0", 4)).faults.at(0).message, HasSubstr("UTF-16"));
}

}  // namespace
}  // namespace commreplay
