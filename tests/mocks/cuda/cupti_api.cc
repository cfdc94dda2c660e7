// The functions of libcupti that the back end uses. Its clock is the wall clock, as the real one's.

#include <cupti.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "replay/backends/gpu/cupti_abi.h"
#include "tests/mocks/cuda/device.h"
#include "tests/mocks/rules.h"

namespace commreplay::mocks {
namespace {

template <typename Record>
constexpr bool kBeginsAsDeclared =
    offsetof(Record, start) == offsetof(cupti::KernelRecord, start) &&
    offsetof(Record, end) == offsetof(cupti::KernelRecord, end) &&
    offsetof(Record, correlationId) == offsetof(cupti::KernelRecord, correlation) &&
    sizeof(Record) >= sizeof(cupti::KernelRecord);

// That of CUDA 11.0, and the latest that the headers have.
using OldRecord = CUpti_ActivityKernel4;
#if CUPTI_API_VERSION >= 130000
using NewRecord = CUpti_ActivityKernel10;
static_assert(kBeginsAsDeclared<CUpti_ActivityKernel9>);
#else
using NewRecord = CUpti_ActivityKernel7;
#endif
static_assert(kBeginsAsDeclared<OldRecord> && kBeginsAsDeclared<CUpti_ActivityKernel5> &&
              kBeginsAsDeclared<CUpti_ActivityKernel6> && kBeginsAsDeclared<NewRecord>);
static_assert(offsetof(CUpti_CallbackData, correlationId) == offsetof(cupti::ApiCall, correlation));
static_assert(CUPTI_API_ENTER == cupti::kOnEntry);
static_assert(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED == cupti::kForcedFlush);

constexpr CUpti_CallbackId kRuntimeLaunch = CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000;
constexpr CUpti_CallbackId kDriverLaunch = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
constexpr CUpti_CallbackId kFirstIdAfterCuda11 = 600;
// Few, so that a pass takes several buffers.
constexpr size_t kRecordsInBuffer = 3;

struct Kernel {
  uint32_t correlation = 0;
  uint64_t start = 0;
  uint64_t end = 0;
};

struct Profiler {
  std::mutex mutex;
  CUpti_CallbackFunc callback = nullptr;
  void* user = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> enabled;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  bool records_kernels = false;
  // The real one asks for a buffer, and zeroes it, inside the first launch after a flush.
  bool has_buffer = false;
  uint32_t launches = 0;
  std::vector<Kernel> finished;
};

Profiler& TheProfiler() {
  static auto* const profiler = new Profiler;
  return *profiler;
}

uint32_t Version() { return Setting(kCuptiVersionVariable, 130001); }
bool IsOld() { return Version() < 130000; }
size_t RecordSize() { return IsOld() ? sizeof(OldRecord) : sizeof(NewRecord); }

uint64_t Now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void Tell(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_ApiCallbackSite site,
          uint32_t correlation) {
  const Profiler& profiler = TheProfiler();
  const CUpti_CallbackData data{.callbackSite = site, .correlationId = correlation};
  if (profiler.enabled.contains({domain, id})) profiler.callback(profiler.user, domain, id, &data);
}

std::function<void()> Watch(const Work& work) {
  Profiler& profiler = TheProfiler();
  if (profiler.records_kernels && !std::exchange(profiler.has_buffer, true) && work.communicates) {
    Violation("the launch of {} waits for CUPTI to set up a buffer", work.what);
  }
  std::function<void()> run = work.run;
  const uint32_t number = ++profiler.launches;
  Tell(CUPTI_CB_DOMAIN_RUNTIME_API, kRuntimeLaunch, CUPTI_API_ENTER, number);
  Tell(CUPTI_CB_DOMAIN_DRIVER_API, kDriverLaunch, CUPTI_API_ENTER, number);
  Tell(CUPTI_CB_DOMAIN_DRIVER_API, kDriverLaunch, CUPTI_API_EXIT, number);
  Tell(CUPTI_CB_DOMAIN_RUNTIME_API, kRuntimeLaunch, CUPTI_API_EXIT, number);
  if (!profiler.records_kernels || number == Setting(kCuptiLostVariable, 0)) return run;
  const bool numbered = Setting(kCuptiNumberedVariable, 0) != 0;
  return [=, &profiler] {
    const uint64_t start = Now();
    run();
    const std::lock_guard lock(profiler.mutex);
    profiler.finished.push_back(
        {number, start, numbered ? start + number : std::max(start, Now())});
  };
}

template <typename Record>
void Write(const Kernel& kernel, uint8_t* to) {
  Record record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.start = kernel.start;
  record.end = kernel.end;
  record.correlationId = kernel.correlation;
  std::memcpy(to, &record, sizeof record);
}

// The latest comes first, since CUPTI promises no order.
void Deliver(std::vector<Kernel> kernels) {
  while (!kernels.empty()) {
    uint8_t* buffer = nullptr;
    size_t size = 0;
    size_t most_records = 0;
    TheProfiler().request(&buffer, &size, &most_records);
    if (size < kRecordsInBuffer * RecordSize() || reinterpret_cast<uintptr_t>(buffer) % 8 != 0) {
      Violation("a buffer for CUPTI is too small or not aligned");
    }
    size_t count = 0;
    for (; count < kRecordsInBuffer && !kernels.empty(); kernels.pop_back()) {
      (IsOld() ? Write<OldRecord> : Write<NewRecord>)(kernels.back(),
                                                      buffer + count++ * RecordSize());
    }
    TheProfiler().complete(nullptr, 0, buffer, size, count * RecordSize());
  }
}

}  // namespace
}  // namespace commreplay::mocks

namespace mocks = commreplay::mocks;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

void commreplay_mock() {}

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = mocks::Version();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  const bool taken = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  *text = taken ? "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED" : "an error of the mock";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* stamp) {
  *stamp = mocks::Now();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                           void* user) {
  mocks::Profiler& profiler = mocks::TheProfiler();
  if (profiler.callback != nullptr || mocks::Setting(mocks::kCuptiTakenVariable, 0) != 0) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  profiler.callback = callback;
  profiler.user = user;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&profiler);
  mocks::Device::Get().SetLaunchHook(mocks::Watch);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
  mocks::TheProfiler().callback = nullptr;
  mocks::TheProfiler().enabled.clear();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle /*subscriber*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (mocks::IsOld() && id >= mocks::kFirstIdAfterCuda11) return CUPTI_ERROR_INVALID_PARAMETER;
  mocks::TheProfiler().enabled.erase({domain, id});
  if (enable != 0) mocks::TheProfiler().enabled.emplace(domain, id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  mocks::TheProfiler().request = request;
  mocks::TheProfiler().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    mocks::Violation("CUPTI is asked for records of kind {}, which would disturb the replay",
                     static_cast<int>(kind));
  }
  mocks::Device::Get().CheckNoCommunication("starting CUPTI");
  mocks::TheProfiler().records_kernels = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind /*kind*/) {
  mocks::TheProfiler().records_kernels = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t /*flags*/) {
  mocks::Profiler& profiler = mocks::TheProfiler();
  if (profiler.request == nullptr) return CUPTI_ERROR_INVALID_OPERATION;
  mocks::Device::Get().CheckNoCommunication("flushing CUPTI's records");
  std::unique_lock lock(profiler.mutex);
  std::vector<mocks::Kernel> kernels = std::exchange(profiler.finished, {});
  profiler.has_buffer = false;
  lock.unlock();
  mocks::Deliver(std::move(kernels));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + mocks::RecordSize();
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
