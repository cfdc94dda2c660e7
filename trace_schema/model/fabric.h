#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_FABRIC_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_FABRIC_H_

#include <cstdint>

namespace commreplay {

// Where the recorded job ran a group's communication.
enum class Fabric : uint8_t {
  kDevice,  // NCCL or RCCL, on GPU streams.
  kHost,    // Gloo or MPI, on CPU threads.
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_FABRIC_H_
