#ifndef COMMREPLAY_REPLAY_BACKENDS_BACKEND_TYPE_H_
#define COMMREPLAY_REPLAY_BACKENDS_BACKEND_TYPE_H_

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "replay/backends/backend.h"
#include "replay/backends/backend_traits.h"
#include "replay/backends/call_board.h"
#include "replay/backends/settings/finding.h"
#include "replay/backends/settings/requests.h"
#include "replay/coordinator/control_plane.h"

namespace commreplay {

// What a job gives one back end on all its ranks, against which its settings are judged.
struct BackendUse {
  // As LoweredKind gives them, in groups of two or more, by PlannedCall::blocking.
  std::set<Kind> blocking;
  std::set<Kind> non_blocking;
  GpuOptions gpu;
  int host_count = 1;
  // This rank's environment once the library has started. Empty before.
  std::map<std::string, std::string> after_start;
};

// A library that can carry a job's calls, before any is opened. The registry lists them.
class BackendType {
 public:
  explicit BackendType(const BackendTraits& traits) : traits_(traits) {}
  virtual ~BackendType() = default;

  const BackendTraits& traits() const { return traits_; }

  // Whether this host has its hardware, working or not. --backend auto goes by this.
  virtual bool HasHardware() const { return true; }

  // All ranks call it together. `world` and `board` outlive the back end.
  virtual absl::StatusOr<std::unique_ptr<Backend>> Open(const GpuOptions& gpu, ControlPlane& world,
                                                        CallBoard& board) const = 0;

  // The kind of call that the library is given for `op`, or nothing if it discards it.
  virtual std::optional<Kind> LoweredKind(const Op& op,
                                          const PlannedCommunicator& communicator) const = 0;

  // What the library that `loaded` describes makes of `variables` and of its own files.
  virtual VettedSettings VetSettings(const RequestedVariables& variables, const BackendInfo& loaded,
                                     const BackendUse& use) const = 0;

  // The same for a run that does not load it.
  virtual VettedSettings VetUnusedSettings(const RequestedVariables& /*variables*/) const {
    return {};
  }

  // Makes `settings` fit for the result, with what the library has reported in `info`.
  virtual void FinishSettings(const BackendInfo& info, std::vector<Setting>& settings) const = 0;

  // Nothing for a variable of another library.
  virtual std::optional<Sharing> SharingOf(const std::string& variable) const = 0;

 private:
  const BackendTraits traits_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_BACKEND_TYPE_H_
