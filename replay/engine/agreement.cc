#include "replay/engine/agreement.h"

#include <optional>
#include <utility>

namespace commreplay {

absl::Status AgreeOrAbandon(const absl::Status& own, ControlPlane& world, Watchdog& watchdog) {
  // How long a rank that failed waits for the others before it ends the job by itself.
  constexpr Nanos kPatience = std::chrono::seconds(3);
  // Or a short timeout would hide the error behind "no progress".
  if (!own.ok()) watchdog.Enter("reporting an error", kPatience);
  std::optional<absl::Status> agreed =
      world.Agree(own, own.ok() ? std::nullopt : std::optional(kPatience));
  if (!agreed) watchdog.Abandon(own);
  return *std::move(agreed);
}

}  // namespace commreplay
