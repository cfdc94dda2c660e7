#include "replay/experiment/trials/digest.h"

#include <isa-l/crc64.h>
#include <sys/stat.h>

#include <fstream>

#include "fmt/ranges.h"
#include "replay/plan/planner.h"

namespace commreplay {
namespace {

std::string TextOf(const Op& op) {
  std::string text =
      fmt::format("{} {} {} {} {} {} {}", Name(op.kind), Name(op.type), Name(op.reduce_op),
                  op.in_place, op.root_or_peer, op.input, op.output);
  if (op.splits)
    text +=
        fmt::format(" {}/{}", fmt::join(op.splits->input, ","), fmt::join(op.splits->output, ","));
  return text;
}

// Its digest is stored, so that an experiment resumes in a later release. It must not follow the
// layout of the plan's types, as their wire form does.
std::string TextOf(const RankPlan& plan) {
  std::string text = fmt::format("{}\n", plan.start_offset.count());
  for (const PlannedCommunicator& communicator : plan.communicators) {
    text += fmt::format("{} {}\n", communicator.fabric == Fabric::kDevice,
                        fmt::join(communicator.members, ","));
  }
  for (const PlannedCall& call : plan.calls) {
    for (const PlannedOp& planned : call.ops) text += TextOf(planned.op) + ";";
    text += fmt::format("{}\n", call.communicator);
  }
  for (const PlanNode& node : plan.nodes) {
    text += fmt::format("{} {} {} {} {} {}\n", static_cast<int>(node.action), node.lane, node.call,
                        node.step, node.duration.count(), fmt::join(node.after, ","));
  }
  return text;
}

// In blocks, since a library can have a gigabyte.
std::string DigestOfFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string block(size_t{1} << 20, '\0');
  uint64_t sum = 0;
  while (file.read(block.data(), std::ssize(block)).gcount() > 0) {
    sum = crc64_ecma_refl(sum, reinterpret_cast<const unsigned char*>(block.data()),
                          static_cast<uint64_t>(file.gcount()));
  }
  return file.eof() ? fmt::format("{:016x}", sum) : "unreadable";
}

}  // namespace

std::string DigestOf(std::string_view bytes) {
  const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
  return fmt::format("{:016x}", crc64_ecma_refl(0, start, bytes.size()));
}

std::string DigestOf(const JobPlan& plan) {
  std::string digests;
  for (const RankPlan& rank : plan.ranks) digests += DigestOf(TextOf(rank));
  return DigestOf(digests);
}

std::string StampOfFile(const std::string& path) {
  struct stat facts = {};
  stat(path.c_str(), &facts);
  return fmt::format("{} {} {} {}", facts.st_ino, facts.st_size, facts.st_ctim.tv_sec,
                     facts.st_ctim.tv_nsec);
}

std::string FileDigests::Of(const std::string& path) {
  const std::string stamp = StampOfFile(path);
  Known& known = known_[path];
  if (known.stamp != stamp) known = {stamp, DigestOfFile(path)};
  return known.digest;
}

}  // namespace commreplay
