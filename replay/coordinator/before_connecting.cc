#include "replay/coordinator/before_connecting.h"

#include <dlfcn.h>
#include <mpi.h>

#include <array>

#include "fmt/format.h"

namespace commreplay {
namespace {

template <typename T>
struct Parameter {
  T value;
  bool is_default = true;
};

// Not through MPI_T, whose start loads every component again and so hides which are in use.
template <typename T>
std::optional<Parameter<T>> ReadParameter(const char* name) {
  const auto find = reinterpret_cast<int (*)(const char*, int*)>(
      dlsym(RTLD_DEFAULT, "mca_base_var_find_by_name"));
  const auto get = reinterpret_cast<int (*)(int, const void*, int*, const char**)>(
      dlsym(RTLD_DEFAULT, "mca_base_var_get_value"));
  int index = 0;
  const T* storage = nullptr;
  int source = 0;
  if (find == nullptr || get == nullptr || find(name, &index) != 0 ||
      get(index, static_cast<void*>(&storage), &source, nullptr) != 0 || storage == nullptr) {
    return std::nullopt;
  }
  return Parameter<T>{*storage, source == 0};
}

// A published text goes in pieces, each of which starts with one of these.
constexpr char kMorePieces = '+';
constexpr char kLastPiece = '.';

}  // namespace

std::optional<TcpTransport> ReadTcpTransport() {
  const auto include = ReadParameter<const char*>("btl_tcp_if_include");
  const auto exclude = ReadParameter<const char*>("btl_tcp_if_exclude");
  const auto family = ReadParameter<int>("btl_tcp_disable_family");
  // Other messaging layers, such as UCX, do not go through the transport even if it is loaded.
  if (!include || !exclude || !ReadParameter<int>("pml_ob1_priority")) return std::nullopt;
  return TcpTransport{.include = include->value != nullptr ? include->value : "",
                      .exclude = exclude->value != nullptr ? exclude->value : "",
                      .exclude_is_set = !exclude->is_default,
                      .disabled_family = family ? family->value : 0};
}

bool PublishOutOfBand(const std::string& name, std::string_view text) {
  for (int index = 0;; ++index) {
    const std::string piece(text.substr(0, MPI_MAX_PORT_NAME - 2));
    text.remove_prefix(piece.size());
    const std::string marked = (text.empty() ? kLastPiece : kMorePieces) + piece;
    const std::string key = fmt::format("{}.{}", name, index);
    if (MPI_Publish_name(key.c_str(), MPI_INFO_NULL, marked.c_str()) != MPI_SUCCESS) return false;
    if (text.empty()) return true;
  }
}

std::optional<std::string> LookUpOutOfBand(const std::string& name) {
  std::string text;
  for (int index = 0;; ++index) {
    std::array<char, MPI_MAX_PORT_NAME + 1> piece = {};
    const std::string key = fmt::format("{}.{}", name, index);
    if (MPI_Lookup_name(key.c_str(), MPI_INFO_NULL, piece.data()) != MPI_SUCCESS)
      return std::nullopt;
    text += &piece[1];
    if (piece.front() != kMorePieces) return text;
  }
}

}  // namespace commreplay
