#include "replay/coordinator/mpi_library.h"

#include <dlfcn.h>
#include <mpi.h>
#include <array>
#include <cstdlib>
#include <optional>
#include <thread>

#include "absl/strings/escaping.h"
#include "fmt/format.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

// mpirun answers one request at a time.
constexpr int kMostPublishers = 512;
constexpr Nanos kLookUpPatience = 3s;
// A published text goes in pieces, each of which starts with one of these.
constexpr char kMorePieces = '+';
constexpr char kLastPiece = '.';

std::string PieceKey(std::string_view subject, int piece) {
  // Jobs may share a name server.
  const char* job = std::getenv("PMIX_NAMESPACE");
  return fmt::format("commreplay-{}-{}.{}", job != nullptr ? job : "", subject, piece);
}

bool PublishText(std::string_view subject, std::string_view text) {
  for (int index = 0;; ++index) {
    const std::string piece(text.substr(0, MPI_MAX_PORT_NAME - 2));
    text.remove_prefix(piece.size());
    const std::string marked = (text.empty() ? kLastPiece : kMorePieces) + piece;
    const std::string key = PieceKey(subject, index);
    if (MPI_Publish_name(key.c_str(), MPI_INFO_NULL, marked.c_str()) != MPI_SUCCESS) return false;
    if (text.empty()) return true;
  }
}

// Empty if it is not all there in time.
std::string AwaitText(std::string_view subject, Clock::time_point start) {
  std::string text;
  for (int index = 0;; ++index) {
    std::array<char, MPI_MAX_PORT_NAME + 1> piece = {};
    const std::string key = PieceKey(subject, index);
    while (MPI_Lookup_name(key.c_str(), MPI_INFO_NULL, piece.data()) != MPI_SUCCESS) {
      const Nanos waited = Clock::now() - start;
      if (waited > kLookUpPatience) return "";
      std::this_thread::sleep_for(2ms + waited / 4);
    }
    text += &piece[1];
    if (piece.front() != kMorePieces) return text;
  }
}

}  // namespace

static_assert(MPI_SUCCESS == 0);

std::filesystem::path MpiLibraryPath() {
  // A profiler may replace MPI_Init, but not for this.
  const void* symbol = dlsym(RTLD_DEFAULT, "PMPI_Init");
  Dl_info info{};
  if (symbol == nullptr || dladdr(symbol, &info) == 0) return {};
  std::error_code error;
  return std::filesystem::canonical(info.dli_fname, error);
}

std::string MpiLibraryVersion() {
  char text[MPI_MAX_LIBRARY_VERSION_STRING] = {};
  int length = 0;
  MPI_Get_library_version(text, &length);
  const std::string version(text);
  return version.substr(0, version.find_first_of(",\n"));
}

absl::Status MpiFailure(int code, std::string_view doing) {
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(code, text, &length);
  return WithCode(ErrorCode::kMpiFailed,
                  RunError("MPI failed in {}: {}", doing, static_cast<const char*>(text)));
}

std::vector<std::string> GatherThroughLauncher(std::string_view bytes, GlobalRank rank,
                                               int world_size) {
  // Slurm has no name service.
  if (world_size > kMostPublishers || std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) return {};
  const Clock::time_point start = Clock::now();
  if (!PublishText(std::to_string(rank.value()), absl::Base64Escape(std::string(bytes)))) return {};
  if (rank != GlobalRank(0)) {
    // The first message could end the job before rank 0 has looked up everyone.
    AwaitText("gathered", start);
    return {};
  }
  std::vector<std::string> all(world_size);
  for (int peer = 0; peer < world_size; ++peer) {
    absl::Base64Unescape(AwaitText(std::to_string(peer), start), &all[peer]);
  }
  PublishText("gathered", "all");
  return all;
}

}  // namespace commreplay
