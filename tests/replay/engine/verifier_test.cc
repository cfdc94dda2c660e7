#include "replay/engine/verifier.h"

#include <algorithm>
#include <numeric>

#include "replay/backends/element_format.h"
#include "tests/support/files.h"
#include "tests/support/test_job.h"

namespace commreplay {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Reduces as a library would, rounding to the type after each member. With `scale_first`, an
// average is NCCL's: each input times a rounded 1/n.
Pattern ReduceInOrder(const Op& op, const std::vector<Pattern>& inputs, int size,
                      bool scale_first) {
  Pattern result(inputs.front().size());
  WithFormat(op.type, [&]<typename Format>(Format) {
    using Value = typename Format::Value;
    const auto rounded = [](double value) {
      std::byte bytes[8];
      Format::Store(bytes, 0, static_cast<Value>(value));
      return static_cast<double>(Format::Load(bytes, 0));
    };
    const bool is_bool = op.type == DataType::kBool;
    const bool averages = op.reduce_op == ReduceOp::kAverage && !is_bool;
    const bool scales = averages && scale_first && IsFloatingPoint(op.type);
    for (size_t i = 0; i < result.size() / Format::kBytes; ++i) {
      std::optional<double> total;
      for (const Pattern& input : inputs) {
        double value = Format::Load(input.data(), i);
        if (scales) value = rounded(value * rounded(1.0 / size));
        if (!total) {
          total = value;
        } else if (op.reduce_op == ReduceOp::kProduct) {
          total = rounded(*total * value);
        } else if (op.reduce_op == ReduceOp::kMin) {
          total = std::min(*total, value);
        } else if (op.reduce_op == ReduceOp::kMax || is_bool) {
          total = std::max(*total, value);
        } else {
          total = rounded(*total + value);
        }
      }
      Format::Store(result.data(), i,
                    static_cast<Value>(averages && !scales ? *total / size : *total));
    }
  });
  return result;
}

template <typename Visit>
void ForEveryReduction(Visit visit) {
  for (int type = 0; type < kDataTypeCount; ++type) {
    for (int op = 0; op <= static_cast<int>(ReduceOp::kAverage); ++op) {
      const Op reduction{.type = static_cast<DataType>(type),
                         .reduce_op = static_cast<ReduceOp>(op)};
      SCOPED_TRACE(fmt::format("{} of {}", Name(reduction.reduce_op), Name(reduction.type)));
      visit(reduction);
    }
  }
}

std::vector<Pattern> Contributions(const Op& op, int size, Elements count) {
  std::vector<Pattern> inputs;
  for (int member = 0; member < size; ++member) {
    inputs.push_back(ContributedPattern(7, op, size, GroupRank(member), count));
  }
  return inputs;
}

TEST(DataPatternTest, ReductionsAreExactInAnyOrderAndGroupSize) {
  ForEveryReduction([](const Op& op) {
    for (const int size : {1, 2, 3, 7, 8, 24, 64, 100, 1024, 3000}) {
      const Elements count(size > 100 ? 4 : 40);
      const Pattern expected = ReducedPattern(7, op, size, count);
      std::vector<Pattern> inputs = Contributions(op, size, count);
      EXPECT_EQ(ReduceInOrder(op, inputs, size, false), expected) << size;
      std::ranges::reverse(inputs);
      EXPECT_EQ(ReduceInOrder(op, inputs, size, true), expected) << size;
    }
  });
}

TEST(DataPatternTest, AnyMissingContributionShows) {
  constexpr int kSize = 9;
  constexpr Elements kCount(200);
  ForEveryReduction([&](const Op& op) {
    for (int missing = 0; missing < kSize; ++missing) {
      std::vector<Pattern> inputs = Contributions(op, kSize, kCount);
      inputs.erase(inputs.begin() + missing);
      EXPECT_NE(ReduceInOrder(op, inputs, kSize, false), ReducedPattern(7, op, kSize, kCount));
    }
  });
}

class VerifierTest : public ::testing::Test {
 protected:
  static constexpr int64_t kShare = 2 * kPatternLength + 5;
  static constexpr int64_t kShareBytes = 4 * kShare;

  // The part of a rank's input to its call that is meant for `share`.
  Pattern Input(int rank, int32_t call = 0, int share = 0) {
    CallBoard board(job_.plans()[rank]);
    Pattern data(kShareBytes);
    Verifier(job_.plans()[rank], board).Fill(call, 0, Bytes(share * kShareBytes), data);
    return data;
  }

  // What rank 0 makes of this output of its only call, shown to it in parts.
  std::vector<std::string> Judge(const std::vector<Pattern>& shares) {
    CallBoard board(job_.plans()[0]);
    Verifier verifier(job_.plans()[0], board);
    Pattern output;
    for (const Pattern& share : shares) output.insert(output.end(), share.begin(), share.end());
    constexpr size_t kPart = 1000;
    for (size_t at = 0; at < output.size(); at += kPart) {
      verifier.Check(0, 0, Bytes(at), {&output[at], std::min(kPart, output.size() - at)});
    }
    return verifier.WrongOutputs();
  }

  TestJob job_{3};
};

TEST_F(VerifierTest, CatchesMisplacedShares) {
  job_.AddCollectives({{.kind = Kind::kAllToAll, .share = kShare}});
  EXPECT_THAT(Judge({Input(0), Input(1), Input(2)}), IsEmpty());
  const std::string second_share = fmt::format("element {} should be", kShare);
  EXPECT_THAT(Judge({Input(0), Input(2), Input(1)}), ElementsAre(HasSubstr(second_share)));
  EXPECT_THAT(Judge({Input(0), Input(1, 0, 2), Input(2)}), ElementsAre(HasSubstr(second_share)));
  EXPECT_THAT(Judge({Input(0), Input(1)}), ElementsAre(HasSubstr("not checked in full")));
}

TEST_F(VerifierTest, CatchesAWrongRootAnUnwrittenOutputAndOneWrongBit) {
  job_.AddCollectives({{.kind = Kind::kBroadcast, .share = kShare, .root = 2}});
  Pattern output = Input(2);
  EXPECT_THAT(Judge({output}), IsEmpty());
  EXPECT_THAT(Judge({Input(1)}), ElementsAre(HasSubstr("call 0, broadcast")));
  EXPECT_THAT(Judge({Pattern(kShareBytes, kUnwrittenByte)}),
              ElementsAre(HasSubstr("never written")));
  output.back() ^= std::byte{1};
  EXPECT_THAT(Judge({output}), ElementsAre(HasSubstr(fmt::format("element {} ", kShare - 1))));
}

TEST_F(VerifierTest, CatchesAMessageFromAnotherPeerOrOutOfTurn) {
  job_.AddCall(0, {Recv(1, kShare)});
  for (const int peer : {2, 0, 0}) job_.AddCall(1, {Send(peer, kShare)});
  job_.AddCall(2, {Send(0, kShare)});
  EXPECT_THAT(Judge({Input(1, 1)}), IsEmpty());
  for (const Pattern& wrong : {Input(1, 0), Input(1, 2), Input(2, 0)}) {
    EXPECT_THAT(Judge({wrong}), ElementsAre(HasSubstr("element 0 should be")));
  }
}

}  // namespace
}  // namespace commreplay
