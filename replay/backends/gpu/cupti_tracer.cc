#include "replay/backends/gpu/cupti_tracer.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "replay/backends/gpu/cupti_library.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

#define CR_CUPTI(function, ...) \
  CheckCupti(TheLog().api, TheLog().api.function(__VA_ARGS__), "cupti" #function)

namespace commreplay {
namespace {

// About twice the largest record, since a call may launch more than one kernel.
constexpr size_t kRoomForAKernel = 512;
constexpr size_t kSmallestBuffer = 4 << 20;
constexpr size_t kLargestBuffer = 256 << 20;

struct Launch {
  int32_t call = kNoIndex;
  // The runtime's function calls the driver's, and the kernel may bear the id of either.
  uint32_t outer_correlation = 0;
  uint32_t inner_correlation = 0;
};

// What the callbacks write to.
struct Log {
  cupti::Functions api;
  std::atomic<size_t> buffer_size = kSmallestBuffer;
  std::atomic<int32_t> current_call = kNoIndex;
  std::mutex mutex;
  std::vector<Launch> launches;
  // By correlation id, on CUPTI's clock.
  absl::flat_hash_map<uint32_t, TimeSpan> kernels;
};

Log& TheLog() {
  // Never destroyed, because CUPTI may return buffers as the process ends.
  static auto* const log = new Log;
  return *log;
}

void OnLaunch(void* /*user*/, uint32_t /*domain*/, uint32_t /*id*/, const void* data) {
  thread_local int depth = 0;
  const auto& api_call = *static_cast<const cupti::ApiCall*>(data);
  if (api_call.site != cupti::kOnEntry) {
    depth = std::max(depth - 1, 0);
    return;
  }
  const bool nested = depth++ > 0;
  Log& log = TheLog();
  const int32_t call = log.current_call;
  if (call == kNoIndex) return;
  const std::lock_guard lock(log.mutex);
  if (!nested || log.launches.empty()) log.launches.push_back({call, api_call.correlation});
  log.launches.back().inner_correlation = api_call.correlation;
}

void GiveBuffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  const size_t wanted = TheLog().buffer_size;
  *buffer = static_cast<uint8_t*>(std::malloc(wanted));
  *size = *buffer == nullptr ? 0 : wanted;
  *most_records = 0;
}

void TakeBuffer(void* /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                size_t used) {
  Log& log = TheLog();
  void* record = nullptr;
  while (used > 0 && log.api.ActivityGetNextRecord(buffer, used, &record) == cupti::kSuccess) {
    cupti::KernelRecord kernel{};
    std::memcpy(&kernel.kind, record, sizeof kernel.kind);
    if (kernel.kind != cupti::kConcurrentKernel) continue;
    std::memcpy(&kernel, record, sizeof kernel);
    // CUPTI writes 0 for a time that it could not take.
    if (kernel.start == 0 || kernel.end < kernel.start) continue;
    const std::lock_guard lock(log.mutex);
    log.kernels[kernel.correlation] = {Nanos(kernel.start), Nanos(kernel.end)};
  }
  std::free(buffer);
}

}  // namespace

absl::StatusOr<std::unique_ptr<CuptiTracer>> CuptiTracer::Start(const std::string& nccl_path,
                                                                bool is_mock,
                                                                size_t kernels_in_iteration) {
  TheLog().buffer_size =
      std::clamp(kernels_in_iteration * kRoomForAKernel, kSmallestBuffer, kLargestBuffer);
  absl::Status first_failure;
  for (const std::string& candidate : CuptiCandidates(nccl_path, /*installed=*/!is_mock)) {
    const absl::StatusOr<SharedLibrary> library = SharedLibrary::Open(candidate);
    if (!library.ok() || library->IsMock() != is_mock) continue;
    const absl::StatusOr<cupti::Functions> api = BindCupti(*library);
    if (!api.ok()) {
      first_failure.Update(InContext(api.status(), library->RealPath()));
      continue;
    }
    TheLog().api = *api;
    std::unique_ptr<CuptiTracer> tracer(new CuptiTracer);
    const absl::Status subscribed = tracer->Subscribe();
    // Having met the driver, it may have left hooks that a second CUPTI would trip over.
    if (!subscribed.ok()) return InContext(subscribed, library->RealPath());
    return tracer;
  }
  CR_RETURN_IF_ERROR(first_failure);
  return nullptr;
}

CuptiTracer::~CuptiTracer() {
  if (subscriber_ == nullptr) return;
  TheLog().api.ActivityDisable(cupti::kConcurrentKernel);
  TheLog().api.Unsubscribe(subscriber_);
}

// Records of API calls could tie kernels to calls too, but would be made for every poll of an
// event.
absl::Status CuptiTracer::Subscribe() {
  void* subscriber = nullptr;
  CR_RETURN_IF_ERROR(CR_CUPTI(Subscribe, &subscriber, OnLaunch, nullptr));
  subscriber_ = subscriber;
  CR_RETURN_IF_ERROR(
      CR_CUPTI(EnableCallback, 1, subscriber_, cupti::kDriverDomain, cupti::kDriverLaunches[0]));
  for (const uint32_t id : cupti::kDriverLaunches) {
    TheLog().api.EnableCallback(1, subscriber_, cupti::kDriverDomain, id);
  }
  for (const uint32_t id : cupti::kRuntimeLaunches) {
    TheLog().api.EnableCallback(1, subscriber_, cupti::kRuntimeDomain, id);
  }
  CR_RETURN_IF_ERROR(CR_CUPTI(ActivityRegisterCallbacks, GiveBuffer, TakeBuffer));
  return CR_CUPTI(ActivityEnable, cupti::kConcurrentKernel);
}

absl::Status CuptiTracer::BeginIteration(Clock::time_point origin, size_t call_count) {
  call_count_ = call_count;
  Nanos least_doubt = Nanos::max();
  for (int attempt = 0; attempt < 4; ++attempt) {
    uint64_t stamp = 0;
    const Clock::time_point asked = Clock::now();
    CR_RETURN_IF_ERROR(CR_CUPTI(GetTimestamp, &stamp));
    const Nanos doubt = Clock::now() - asked;
    if (doubt >= least_doubt) continue;
    least_doubt = doubt;
    origin_ = Nanos(stamp) + (origin - (asked + doubt / 2));
  }
  Log& log = TheLog();
  const std::lock_guard lock(log.mutex);
  log.launches.clear();
  log.launches.reserve(call_count);
  log.kernels.erase(log.kernels.begin(), log.kernels.end());
  return absl::OkStatus();
}

void CuptiTracer::AttributeTo(int32_t call) { TheLog().current_call = call; }

absl::StatusOr<std::vector<std::optional<TimeSpan>>> CuptiTracer::EndIteration() {
  CR_RETURN_IF_ERROR(CR_CUPTI(ActivityFlushAll, cupti::kForcedFlush));
  Log& log = TheLog();
  const std::lock_guard lock(log.mutex);
  std::vector<std::optional<TimeSpan>> spans(call_count_);
  int64_t lost = 0;
  for (const Launch& launch : log.launches) {
    auto kernel = log.kernels.find(launch.outer_correlation);
    if (kernel == log.kernels.end()) kernel = log.kernels.find(launch.inner_correlation);
    if (kernel == log.kernels.end()) {
      ++lost;
      continue;
    }
    const TimeSpan own{kernel->second.start - origin_, kernel->second.end - origin_};
    const TimeSpan so_far = spans[launch.call].value_or(own);
    spans[launch.call] = {std::min(so_far.start, own.start), std::max(so_far.end, own.end)};
  }
  if (lost > 0) return RunError("CUPTI lost the times of {}", Counted(lost, "kernel"));
  return spans;
}

}  // namespace commreplay
