#include "replay/launch/joined/introductions.h"

#include <cstdlib>
#include <thread>

#include "absl/strings/escaping.h"
#include "replay/backends/backend.h"
#include "replay/coordinator/before_connecting.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

// mpirun answers one request at a time.
constexpr int kMostRanks = 512;
constexpr Nanos kPatience = 3s;

std::string NameFor(std::string_view subject) {
  // Jobs may share a name server.
  const char* job = std::getenv("PMIX_NAMESPACE");
  return fmt::format("commreplay-{}-{}", job != nullptr ? job : "", subject);
}

std::optional<std::string> AwaitText(const std::string& name, Clock::time_point start) {
  while (true) {
    std::optional<std::string> text = LookUpOutOfBand(name);
    const Nanos waited = Clock::now() - start;
    if (text || waited > kPatience) return text;
    std::this_thread::sleep_for(2ms + waited / 4);
  }
}

Introduction Hear(int rank, Clock::time_point start) {
  std::string bytes;
  const std::optional<std::string> text = AwaitText(NameFor(std::to_string(rank)), start);
  if (!text || !absl::Base64Unescape(*text, &bytes)) return {};
  return Decode<Introduction>(bytes).value_or(Introduction{});
}

}  // namespace

std::optional<std::vector<Introduction>> IntroduceThroughLauncher(const Introduction& own,
                                                                  GlobalRank rank, int world_size) {
  // Slurm has no name service.
  if (world_size > kMostRanks || std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr)
    return std::nullopt;
  const Clock::time_point start = Clock::now();
  if (!PublishOutOfBand(NameFor(std::to_string(rank.value())), absl::Base64Escape(Encode(own)))) {
    return std::nullopt;
  }
  std::vector<Introduction> all;
  if (rank == GlobalRank(0)) {
    for (int peer = 0; peer < world_size; ++peer) all.push_back(Hear(peer, start));
    PublishOutOfBand(NameFor("heard"), "all");
  } else {
    // The first message could end the job before rank 0 has heard everyone.
    AwaitText(NameFor("heard"), start);
  }
  return all;
}

}  // namespace commreplay
