#include "replay/backends/settings/secrets.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "fmt/format.h"
#include "replay/backends/settings/requests.h"
#include "replay/os/stable_hash.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kFingerprintStart = "(hidden:";

// Starts of names.
constexpr auto kLibraryVariables = std::to_array<std::string_view>(
    {// NCCL, RCCL and their plugins.
     "NCCL_", "RCCL_", "MSCCL", "OFI_NCCL_", "SHARP_", "GDRCOPY_",
     // The GPUs' drivers.
     "CUDA_", "CUPTI_", "HIP_", "HSA_", "ROCR_", "ROCM_", "AMD_LOG_", "AMD_SERIALIZE_",
     "GPU_MAX_HW_QUEUES", "GPU_DEVICE_ORDINAL",
     // Open MPI.
     "OMPI_", "OPAL_", "PMIX_MCA_", "PRTE_MCA_", "HWLOC_",
     // Networks.
     "UCX_", "UCC_", "FI_", "HCOLL_", "PSM2_", "PSM3_", "MLX5_", "IBV_", "RDMAV_",
     // The loader and the C library.
     "LD_LIBRARY_PATH", "LD_PRELOAD", "LD_DEBUG", "LD_BIND_NOW", "MALLOC_", "GLIBC_TUNABLES",
     // This program, and its mocks of those libraries.
     "COMMREPLAY_MPI_", "MOCK_NCCL_", "MOCK_CUDA_", "MOCK_CUPTI_", "MOCK_GPU_"});

// Open MPI's parameters that hold other variables, a command's arguments, or the job's key to the
// network.
bool CarriesOtherText(std::string_view name, std::string_view value) {
  if (name.ends_with("_agent")) return value.find(' ') != kNowhere;
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"_env_list", "_env_list_internal", "_args", "_precondition_transports"});
  return std::ranges::any_of(kEndings, [&](std::string_view end) { return name.ends_with(end); });
}

bool IsTrivial(const std::string& value) {
  constexpr size_t kLongest = 3;
  return value.size() <= kLongest || absl::EqualsIgnoreCase(value, "true") ||
         absl::EqualsIgnoreCase(value, "false");
}

bool IsMark(std::string_view text) {
  return text == kHidden || (text.starts_with(kFingerprintStart) && text.ends_with(')') &&
                             text.size() == Fingerprint("").size());
}

// `rest` follows a "://", and holds no other URL. A password may have any sign in it, even an @.
std::string RestOfUrl(std::string_view rest, std::string_view mark) {
  const size_t at = rest.rfind('@');
  // A fragment counts as a query, but enroot writes an image as "host#name".
  const size_t path = rest.find('/', at == kNowhere ? 0 : at);
  const size_t query = std::min(rest.find('?'), rest.find('#', path));
  if (at != kNowhere && query < at) return std::string(mark);
  const size_t host = at == kNowhere ? 0 : at;
  const std::string_view place = rest.substr(host, query == kNowhere ? kNowhere : query + 1 - host);
  return fmt::format("{}{}{}", at == kNowhere ? "" : mark, place, query == kNowhere ? "" : mark);
}

// A proxy is often given without a scheme. UCC's "allreduce:0-4k:@knomial" is no such thing.
std::string WithoutLogins(std::string text, std::string_view mark) {
  for (size_t at = text.find('@', 1); at != kNowhere; at = text.find('@', at + 1)) {
    const size_t start = text.find_last_of(" /=,'\"", at) + 1;
    const std::string_view login = std::string_view(text).substr(start, at - start);
    if (login.find(':') == kNowhere || login.ends_with(':') || IsMark(login)) continue;
    text.replace(start, login.size(), mark);
    at = start + mark.size();
  }
  return text;
}

// Where the value starts, in the first NAME=VALUE or "--name value" that suggests a secret.
size_t FindNamedSecret(std::string_view text) {
  // With slashes, so that a folder such as runs/tokens=4096 is one name, and is passed over.
  const auto is_of_name = [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '_' || letter == '-' || letter == '/';
  };
  bool follows_flag = false;
  for (const auto* start = text.begin(); start != text.end();) {
    const auto* const end = std::find_if_not(start, text.end(), is_of_name);
    if (end == text.end()) break;
    std::string name(start, end);
    start = end + 1;
    if (name.empty()) continue;
    // A launcher's "--mca name value" has its name after the flag.
    const bool is_flag = name.starts_with('-');
    const bool is_of_flag = std::exchange(follows_flag, is_flag) || is_flag;
    std::ranges::replace(name, '-', '_');
    if ((*end == '=' || (*end == ' ' && is_of_flag)) && name.find('/') == kNowhere &&
        SuggestsSecret(name)) {
      return start - text.begin();
    }
  }
  return kNowhere;
}

// Only where it is no part of a longer word or number.
std::string WithWordReplaced(std::string_view text, std::string_view word, std::string_view by) {
  const auto joins = [&](size_t second) {
    return second > 0 && second < text.size() && absl::ascii_isalnum(text[second - 1]) &&
           absl::ascii_isalnum(text[second]);
  };
  std::string replaced;
  size_t done = 0;
  for (size_t at = text.find(word); at != kNowhere; at = text.find(word, std::max(done, at + 1))) {
    if (joins(at) || joins(at + word.size())) continue;
    replaced.append(text.substr(done, at - done)).append(by);
    done = at + word.size();
  }
  return replaced.append(text.substr(done));
}

// A shorter value would be found where it is not meant, and garble the message.
constexpr size_t kShortestSought = 6;

// Whether messages may hold the same text for reasons of their own: a path of this host, a count
// of a model's tokens, or a word that only describes a secret, as in AUTH_TYPE=default.
bool IsOrdinaryText(const std::string& name, const std::string& value) {
  if (value.starts_with('/') && access(value.c_str(), F_OK) == 0) return true;
  if (!SuggestsSecret(name)) return false;
  const std::string upper = absl::AsciiStrToUpper(name);
  if (absl::StrContains(upper, "TOKENS") && std::ranges::all_of(value, absl::ascii_isdigit)) {
    return true;
  }
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"_DIR", "_PATH", "_FILE", "_SOCK", "_HOME", "_TYPE", "_MODE", "_METHOD", "_SCHEME",
       "_BACKEND", "_PROVIDER", "_ENABLED", "_NAME", "_USER", "_USERNAME", "_HOST", "_TIMEOUT"});
  return std::ranges::any_of(kEndings, [&](std::string_view end) { return upper.ends_with(end); });
}

}  // namespace

bool IsReadByLibraries(std::string_view name) {
  // In any case, so that a note on a misspelt name can quote the setting.
  const std::string upper = absl::AsciiStrToUpper(std::string(name));
  return std::ranges::any_of(kLibraryVariables,
                             [&](std::string_view start) { return upper.starts_with(start); });
}

std::string Fingerprint(std::string_view value) {
  return fmt::format("{}{:04x})", kFingerprintStart, StableHash(value) >> 48);
}

std::string ShownValue(const std::string& name, const std::string& value) {
  if (value.empty() || IsMark(value)) return value;
  if (SuggestsSecret(name)) return Fingerprint(value);
  if (IsTrivial(value)) return value;
  if (!IsReadByLibraries(name) || CarriesOtherText(name, value)) return Fingerprint(value);
  const bool is_shown_form = value.find(kFingerprintStart) != kNowhere;
  return is_shown_form ? value : WithoutCredentials(value, Fingerprint(value));
}

absl::Status CheckNothingIsHidden(std::string_view text) {
  if (text.find(kHidden) == kNowhere && text.find(kFingerprintStart) == kNowhere) {
    return absl::OkStatus();
  }
  return InputError("{} stands for a value that was not stored; write that value in its place",
                    kHidden);
}

std::string WithoutUrlCredentials(std::string_view text, std::string_view mark) {
  constexpr std::string_view kAfterScheme = "://";
  std::string shown;
  for (size_t at = 0; (at = text.find(kAfterScheme)) != kNowhere;) {
    shown += text.substr(0, at + kAfterScheme.size());
    text.remove_prefix(at + kAfterScheme.size());
    std::string_view rest = text.substr(0, text.find_first_of(" \t\r\n"));
    rest = rest.substr(0, rest.find(kAfterScheme));
    const bool was_hidden = !CheckNothingIsHidden(rest).ok();
    shown += was_hidden ? std::string(rest) : RestOfUrl(rest, mark);
    text.remove_prefix(rest.size());
  }
  return shown.append(text);
}

std::string WithoutCredentials(std::string_view text, std::string_view mark) {
  const std::string shown = WithoutLogins(WithoutUrlCredentials(text, mark), mark);
  const size_t secret = FindNamedSecret(shown);
  return secret == kNowhere ? shown : shown.substr(0, secret).append(mark);
}

void Redactor::AddVariable(const std::string& name, const std::string& value) {
  const std::string shown = ShownValue(name, value);
  if (shown == value) return;
  replacements_.emplace(name + "=" + value, name + "=" + shown);
  if (value.size() >= kShortestSought && !IsOrdinaryText(name, value)) {
    replacements_.emplace(value, shown);
  }
}

void Redactor::AddInheritedVariable(const std::string& name, const std::string& value) {
  if (SuggestsSecret(name) || IsReadByLibraries(name)) AddVariable(name, value);
}

void Redactor::AddWord(const std::string& word) {
  if (word.size() >= kShortestSought && !IsMark(word)) replacements_.emplace(word, kHidden);
}

std::string Redactor::Redacted(std::string_view text) const {
  // The longest first, since one may hold another.
  std::multimap<size_t, const std::string*, std::greater<>> by_length;
  for (const auto& [word, mark] : replacements_) by_length.emplace(word.size(), &word);
  std::string redacted(text);
  for (const auto& [length, word] : by_length) {
    redacted = WithWordReplaced(redacted, *word, replacements_.at(*word));
  }
  return WithoutUrlCredentials(redacted);
}

}  // namespace commreplay
