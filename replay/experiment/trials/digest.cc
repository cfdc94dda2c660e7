#include "replay/experiment/trials/digest.h"

#include <fcntl.h>
#include <isa-l/crc64.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "fmt/ranges.h"
#include "replay/plan/planner.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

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

absl::Status WithFileContents(const std::filesystem::path& path,
                              const std::function<void(std::string_view)>& use) {
  const auto failure = [&] {
    return InputError("cannot read {}: {}", Printable(path.string()), std::strerror(errno));
  };
  // Without O_NONBLOCK a pipe would wait for a writer.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return failure();
  const absl::Cleanup close_file = [&] { close(file); };
  struct stat facts = {};
  if (fstat(file, &facts) != 0) return failure();
  const auto size = static_cast<size_t>(facts.st_size);
  if (size == 0) {
    use("");
    return absl::OkStatus();
  }
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) return failure();
  const absl::Cleanup unmap = [&] { munmap(start, size); };
  use(std::string_view(static_cast<const char*>(start), size));
  return absl::OkStatus();
}

std::string FileDigests::Of(const std::string& path) {
  struct stat facts = {};
  stat(path.c_str(), &facts);
  const std::string stamp = fmt::format("{} {} {} {}", facts.st_ino, facts.st_size,
                                        facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
  Known& known = known_[path];
  if (known.stamp != stamp) {
    known = {stamp, "unreadable"};
    WithFileContents(path, [&](std::string_view bytes) {
      known.digest = DigestOf(bytes);
    }).IgnoreError();
  }
  return known.digest;
}

}  // namespace commreplay
