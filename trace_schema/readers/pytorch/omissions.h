#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_OMISSIONS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_OMISSIONS_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "trace_schema/model/omitted_calls.h"
#include "trace_schema/readers/pytorch/calls/fold_calls.h"
#include "trace_schema/readers/pytorch/kineto/device_activity.h"
#include "trace_schema/readers/pytorch/steps.h"

namespace commreplay::pytorch {

// A host operator that communicates, and may turn out to be no call.
struct OmittedOperator {
  enum class Sort : uint8_t {
    kPlain,
    kFused,   // Its kernels compute, and its copies communicate.
    kServer,  // See Layer::is_server_operator.
  };

  std::string_view family;
  Place place;
  // As in Layer.
  int64_t last_id = 0;
  Sort sort = Sort::kPlain;
};

// Counts the communication that no call stands for. A kernel that is known by its name counts once.
// An operator that launches none of those counts once, with the time of what it does launch.
class OmissionCounter {
 public:
  // Adds to `operators` those that `trace` shows.
  OmissionCounter(std::vector<OmittedOperator> operators, const FoldedTrace& trace);

  // The trace has what the device ran, so an operator that launches nothing does not count.
  void ExpectDeviceEvents() { saw_device_ = true; }
  // Takes each event that belongs to no call. `launch` is null if it was not recorded.
  void Add(const DeviceEvent& event, const RuntimeCall* launch);

  std::vector<OmittedCalls> Finish(const std::vector<FoldedCall>& calls,
                                   const std::vector<Step>& steps) &&;

 private:
  struct Omission {
    std::string_view family;
    Place place;
    std::optional<Nanos> time;
  };
  struct Operator : OmittedOperator {
    std::optional<Nanos> time;
    // A call or a kernel inside it stands for it.
    bool is_covered = false;
  };

  Operator* Around(const Place& place);

  // By thread, and then in order of entry. None lies inside another.
  std::vector<Operator> operators_;
  std::vector<Omission> omissions_;
  bool saw_device_ = false;
};

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_OMISSIONS_H_
