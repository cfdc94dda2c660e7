#include "replay/backends/nccl/calls/log_lines.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <span>

namespace commreplay {
namespace {

struct Spelling {
  std::string_view in_log;
  std::string_view in_setting;
};

// In the order of NCCL's numbers, which the log gives before 2.24.
constexpr std::array<Spelling, 7> kLoggedAlgorithms = {{{"TREE", "Tree"},
                                                        {"RING", "Ring"},
                                                        {"COLLNET_DIRECT", "CollnetDirect"},
                                                        {"COLLNET_CHAIN", "CollnetChain"},
                                                        {"NVLS", "NVLS"},
                                                        {"NVLS_TREE", "NVLSTree"},
                                                        {"PAT", "PAT"}}};
constexpr std::array<Spelling, 3> kProtocols = {
    {{"LL", "LL"}, {"LL128", "LL128"}, {"SIMPLE", "Simple"}}};

// Empty if `text` lacks the marker.
std::string_view After(std::string_view text, std::string_view marker) {
  const size_t start = text.find(marker);
  return start == std::string_view::npos ? "" : text.substr(start + marker.size());
}

std::string_view FirstWord(std::string_view text) { return text.substr(0, text.find(' ')); }

std::optional<int32_t> LeadingNumber(std::string_view text) {
  int32_t number = 0;
  const std::errc error = std::from_chars(text.data(), text.data() + text.size(), number).ec;
  return error == std::errc() ? std::optional(number) : std::nullopt;
}

// A word from a later release stays as it is.
std::string Respell(std::string_view word, std::span<const Spelling> spellings) {
  for (size_t id = 0; id < spellings.size(); ++id) {
    if (word == spellings[id].in_log || word == std::to_string(id)) {
      return std::string(spellings[id].in_setting);
    }
  }
  return std::string(word);
}

std::optional<AlgorithmChoice> ReadChoice(std::string_view message) {
  const std::string_view how = After(message, " Bytes -> ");
  if (how.empty()) return std::nullopt;
  if (!After(message, "[Symmetric]").empty()) {
    return AlgorithmChoice{"Symmetric", "", LeadingNumber(After(how, " nchannels "))};
  }
  if (!After(message, "[Copy Engine]").empty() || !After(message, "[Hierarchical CE]").empty()) {
    return AlgorithmChoice{"CopyEngine"};
  }
  const std::string_view protocol = FirstWord(After(how, " proto "));
  if (!how.starts_with("Algo ") || protocol.empty()) return std::nullopt;
  AlgorithmChoice choice{Respell(FirstWord(After(how, "Algo ")), kLoggedAlgorithms),
                         Respell(protocol, kProtocols)};
  const std::string_view range = After(how, "channel{Lo..Hi}={");
  const std::optional<int32_t> low = LeadingNumber(range);
  const std::optional<int32_t> high = LeadingNumber(After(range, ".."));
  if (low && high) choice.channels = *high - *low + 1;
  return choice;
}

void ReadSetting(std::string_view message, LogFacts& facts) {
  const std::string_view name = FirstWord(message);
  if (!name.starts_with("NCCL_") && !name.starts_with("RCCL_")) return;
  std::string_view value = After(message, " set by environment to ");
  if (value.empty()) value = After(message, " set to ");
  if (value.empty()) return;
  // Only numbers are followed by a full stop.
  if (value.ends_with('.') && value.find_first_not_of("-0123456789") == value.size() - 1) {
    value.remove_suffix(1);
  }
  facts.settings[std::string(name)] = value;
}

// Without the device, and the details that differ from one connection to the next. Empty if `how`
// names no transport.
std::string NameOfTransport(std::string_view how) {
  // RCCL adds the communicator.
  how = how.substr(0, how.find(" comm 0x"));
  // The second is the form before 2.13.
  if (how.starts_with("SHM/") || how == "direct shared memory") return "SHM";
  const bool is_network = how.starts_with("NET/") || how.starts_with("COLLNET/");
  if (!is_network && !how.starts_with("P2P/")) return "";
  const size_t second_slash = how.find('/', how.find('/') + 1);
  const bool is_direct = is_network && how.find("/GDRDMA") != std::string_view::npos;
  return std::string(how.substr(0, second_slash)) + (is_direct ? "/GDRDMA" : "");
}

// "Channel 00/0 : 8[0] -> 0[0] [receive] via NET/IB/0/GDRDMA".
std::optional<LoggedConnection> ReadConnection(std::string_view message) {
  const std::string_view kind = FirstWord(message);
  if (kind != "Channel" && kind != "Ring" && kind != "CollNet") return std::nullopt;
  LoggedConnection connection{.receives = !After(message, " [receive] ").empty(),
                              .transport = NameOfTransport(After(message, " via "))};
  if (connection.transport.empty()) return std::nullopt;
  if (const std::string_view to = After(message, " -> "); !to.empty()) {
    const auto peer = LeadingNumber(connection.receives ? After(message, " : ") : to);
    if (!peer) return std::nullopt;
    connection.peer = GroupRank(*peer);
  }
  return connection;
}

void ReadCommunicator(std::string_view message, LoggedCommunicator& communicator) {
  if (std::optional<LoggedConnection> connection = ReadConnection(message)) {
    communicator.connections.insert(*std::move(connection));
  } else if (message.starts_with("comm ") && !After(message, " nNodes ").empty()) {
    communicator.nodes = LeadingNumber(After(message, " nNodes "));
  } else if (message.starts_with("MNNVL 1 ")) {
    communicator.clique_size = LeadingNumber(After(message, " cliqueSize "));
  } else if (!After(message, " nvls channels, ").empty()) {
    communicator.has_nvls = After(message, " 0 nvls channels, ").empty();
  }
}

void AddOnce(std::vector<std::string>& texts, std::string_view text) {
  if (!text.empty() && std::ranges::find(texts, text) == texts.end()) texts.emplace_back(text);
}

void ReadWarning(std::string_view line, LogFacts& facts) {
  if (line.empty()) return;
  if (!facts.open_warning.empty() && ContinuesMessage(line)) {
    std::erase(facts.warnings, facts.open_warning);
    facts.open_warning.append(" ").append(line.substr(line.find_first_not_of(" \r\n")));
  } else {
    facts.open_warning = WarningIn(line);
  }
  AddOnce(facts.warnings, facts.open_warning);
}

}  // namespace

std::string_view WarningIn(std::string_view line) {
  // NCCL 2.32 has the second, and RCCL 2.27 the third.
  for (const char* marker : {"NCCL WARN ", "NCCL ATTN ", "[FATAL ERROR]: "}) {
    if (const std::string_view warning = After(line, marker); !warning.empty()) return warning;
  }
  return "";
}

bool ContinuesMessage(std::string_view line) {
  const auto has = [&](const char* part) { return line.find(part) != std::string_view::npos; };
  return WarningIn(line).empty() &&
         std::ranges::none_of(
             std::array{"NCCL INFO", "NCCL TRACE", "NCCL CALL", "NCCL DIAG", "CCL version"}, has);
}

void ReadLogLine(std::string_view line, LogFacts& facts) {
  line = line.substr(0, line.find_last_not_of(" \r\n") + 1);
  ReadWarning(line, facts);
  const std::string_view message = After(line, "NCCL INFO ");
  if (message.starts_with("Using network ")) {
    AddOnce(facts.networks, After(message, "Using network "));
  } else if (std::optional<AlgorithmChoice> choice = ReadChoice(message)) {
    facts.choices.push_back(*std::move(choice));
  } else {
    ReadSetting(message, facts);
    ReadCommunicator(message, facts.communicator);
  }
}

}  // namespace commreplay
