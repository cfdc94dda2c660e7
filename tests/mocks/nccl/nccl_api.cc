// The functions of libnccl.so.2. All are exported whatever release the mock poses as; calling one
// that the release lacks breaks a rule.

#include <nccl.h>

#include <cstring>
#include <random>
#include <string>
#include <thread>

#include "tests/mocks/journal.h"
#include "tests/mocks/nccl/group.h"
#include "tests/mocks/nccl/log.h"
#include "tests/mocks/nccl/registration.h"
#include "tests/mocks/nccl/settings.h"
#include "tests/mocks/nccl/start_up.h"
#include "tests/mocks/rules.h"

namespace commreplay::mocks {
namespace {

constexpr std::string_view kIdPrefix = "commreplay-nccl-mock-";

ncclResult_t Fail(ncclResult_t result, const std::string& text) {
  LogWarning(text);
  return result;
}

ncclResult_t PeerGone() {
  return Fail(Release() >= 21304 ? ncclRemoteError : ncclSystemError, "the connection was lost");
}

ncclResult_t ToResult(Outcome outcome) {
  if (outcome == Outcome::kPeerGone) return PeerGone();
  return outcome == Outcome::kDone ? ncclSuccess : ncclInProgress;
}

ncclResult_t Init(ncclComm_t* comm, int size, const ncclUniqueId& id, int rank,
                  const void* config) {
  static std::atomic<int64_t> attempts = 0;
  const int gpu = Device::Get().CheckCaller("ncclCommInitRank");
  Device::Get().CheckNoCommunication("creating a communicator");
  AddInitToGroup();
  const std::string name(id.internal, strnlen(id.internal, sizeof id.internal));
  if (!name.starts_with(kIdPrefix)) Violation("the id does not come from ncclGetUniqueId");
  if (rank < 0 || rank >= size) Violation("rank {} is outside a communicator of {}", rank, size);
  if (++attempts == Setting(kFailingInitVariable, 0)) {
    return Fail(ncclSystemError, "the mock was told to fail");
  }
  CommunicatorSettings settings;
  if (const ncclResult_t result = StartUp(config, settings); result != ncclSuccess) return result;
  AddToJournal("init {} {} {} {} {}", name, size, rank, settings.tuning.most_channels,
               settings.network);
  const bool blocking = settings.blocking;
  auto communicator = std::make_unique<Communicator>(name, size, rank);
  if (!communicator->Meet(gpu, settings)) return PeerGone();
  *comm = reinterpret_cast<ncclComm_t>(&NewHandle(std::move(communicator), blocking));
  return blocking ? ncclSuccess : ncclInProgress;
}

ncclResult_t RegisterBuffer(ncclComm_t comm, void* buffer, size_t size, bool is_window,
                            void** handle) {
  Device::Get().CheckCaller("registering a buffer");
  Communicator& communicator = *LookUp(comm).communicator;
  AddToJournal("register {} {} {} {}", communicator.name(), reinterpret_cast<uintptr_t>(buffer),
               size, is_window);
  *handle = nullptr;
  if (DeclinesToRegister(is_window)) return ncclSuccess;
  *handle = Register(communicator.name(), reinterpret_cast<uintptr_t>(buffer), size, is_window);
  if (!is_window) return ncclSuccess;
  const Frame window{Frame::Type::kHello, fmt::format("a window of {} bytes", size)};
  for (int peer = 0; peer < communicator.size(); ++peer) communicator.mesh().Post(peer, window);
  for (int peer = 0; peer < communicator.size(); ++peer) {
    const std::optional<Frame> answer = communicator.mesh().Take(peer, "ncclCommWindowRegister");
    if (!answer) return PeerGone();
    if (answer->label != window.label)
      Violation("mismatch: {} meets {}", window.label, answer->label);
  }
  return ncclSuccess;
}

ncclResult_t Issue(Function function, const void* send_buffer, void* recv_buffer, size_t count,
                   ncclDataType_t type, ncclRedOp_t reduction, int root_or_peer, ncclComm_t comm,
                   cudaStream_t stream) {
  Device::Get().CheckCaller("NCCL");
  Handle& handle = LookUp(comm);
  const Communicator& communicator = *handle.communicator;
  Operation operation{function,
                      send_buffer,
                      recv_buffer,
                      count,
                      static_cast<Type>(type),
                      static_cast<Reduction>(reduction),
                      root_or_peer,
                      stream,
                      communicator.rank(),
                      communicator.size()};
  CheckRegistered(communicator.name(), operation);
  const Placement placement = {.registered = IsRegistered(communicator.name(), operation),
                               .in_window = !PlaceInWindow(communicator.name(), operation).empty()};
  if (!Choose(operation, communicator.tuning(), placement)) return ncclInvalidUsage;
  StartGroup();
  AddToGroup(handle, operation);
  return ToResult(EndGroup());
}

}  // namespace
}  // namespace commreplay::mocks

#if NCCL_VERSION_CODE < 22700
using ncclWindow_t = void*;
#endif

namespace mocks = commreplay::mocks;
using mocks::Function;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void commreplay_mock() {}

ncclResult_t ncclGetVersion(int* version) {
  const int release = mocks::Release();
  *version = release < 20900 ? 2000 + release % 10000 : release;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  // In the order of ncclResult_t.
  static constexpr const char* kTexts[] = {
      "no error",
      "unhandled cuda error (run with NCCL_DEBUG=INFO for details)",
      "unhandled system error (run with NCCL_DEBUG=INFO for details)",
      "internal error - please report this issue to the NCCL developers",
      "invalid argument (run with NCCL_DEBUG=WARN for details)",
      "invalid usage (run with NCCL_DEBUG=WARN for details)",
      "remote process exited or there was a network error",
      "NCCL operation in progress"};
  return result < std::size(kTexts) ? kTexts[result] : "unknown result code";
}

// Releases before 2.13 lack the symbol, which a caller must look up.
const char* ncclGetLastError(ncclComm_t /*comm*/) {
  return mocks::Release() >= 21304 ? mocks::LastWarning() : "";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  if (const ncclResult_t result = mocks::FindInterface(); result != ncclSuccess) return result;
  std::random_device random;
  const std::string name = fmt::format("{}{:x}{:x}", mocks::kIdPrefix, random(), random());
  *id = {};
  name.copy(id->internal, sizeof id->internal);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int size, ncclUniqueId id, int rank) {
  return mocks::Init(comm, size, id, rank, /*config=*/nullptr);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  mocks::RequireRelease(21403, "ncclCommInitRankConfig");
  return mocks::Init(comm, size, id, rank, config);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* error) {
  mocks::Handle& handle = mocks::LookUp(comm);
  const ncclResult_t state = mocks::Poll(handle) ? ncclInProgress : ncclSuccess;
  *error = handle.failed ? mocks::PeerGone() : state;
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  mocks::Handle& handle = mocks::LookUp(comm);
  mocks::CheckNothingRegistered(handle.communicator->name());
  mocks::Destroy(handle);
  std::this_thread::sleep_for(
      std::chrono::milliseconds(mocks::Setting(mocks::kSlowEndVariable, 0)));
  mocks::LogInfo("INIT", fmt::format("comm {} - Destroy COMPLETE", fmt::ptr(comm)));
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  mocks::StartGroup();
  mocks::AddAbortToGroup(mocks::LookUp(comm));
  return mocks::ToResult(mocks::EndGroup());
}

ncclResult_t ncclMemAlloc(void** address, size_t size) {
  mocks::RequireRelease(21901, "ncclMemAlloc");
  mocks::Device::Get().CheckCaller("ncclMemAlloc");
  *address = reinterpret_cast<void*>(mocks::AllocateRegistrable(size));
  mocks::AddToJournal("allocate {} {}", reinterpret_cast<uintptr_t>(*address), size);
  return *address != nullptr ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t ncclMemFree(void* address) {
  mocks::Device::Get().CheckCaller("ncclMemFree");
  mocks::FreeRegistrable(reinterpret_cast<uintptr_t>(address));
  return ncclSuccess;
}

ncclResult_t ncclCommRegister(ncclComm_t comm, void* buffer, size_t size, void** handle) {
  mocks::RequireRelease(21901, "ncclCommRegister");
  return mocks::RegisterBuffer(comm, buffer, size, /*is_window=*/false, handle);
}

ncclResult_t ncclCommDeregister(ncclComm_t comm, void* handle) {
  mocks::Deregister(mocks::LookUp(comm).communicator->name(), handle, /*is_window=*/false);
  return ncclSuccess;
}

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void* buffer, size_t size,
                                    ncclWindow_t* window, int flags) {
  mocks::RequireRelease(22703, "ncclCommWindowRegister");
  if (flags != 1) mocks::Violation("the mock has only symmetric windows");
  return mocks::RegisterBuffer(comm, buffer, size, /*is_window=*/true,
                               reinterpret_cast<void**>(window));
}

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t window) {
  mocks::Deregister(mocks::LookUp(comm).communicator->name(), window, /*is_window=*/true);
  return ncclSuccess;
}

void ncclResetDebugInit() {
  mocks::RequireRelease(22403, "ncclResetDebugInit");
  mocks::ResetLog();
}

ncclResult_t ncclGroupStart() {
  mocks::StartGroup();
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() { return mocks::ToResult(mocks::EndGroup()); }

ncclResult_t ncclAllReduce(const void* in, void* out, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return mocks::Issue(Function::kAllReduce, in, out, count, type, op, 0, comm, stream);
}

ncclResult_t ncclReduceScatter(const void* in, void* out, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return mocks::Issue(Function::kReduceScatter, in, out, count, type, op, 0, comm, stream);
}

ncclResult_t ncclReduce(const void* in, void* out, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return mocks::Issue(Function::kReduce, in, out, count, type, op, root, comm, stream);
}

ncclResult_t ncclAllGather(const void* in, void* out, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  return mocks::Issue(Function::kAllGather, in, out, count, type, ncclSum, 0, comm, stream);
}

ncclResult_t ncclAlltoAll(const void* in, void* out, size_t count, ncclDataType_t type,
                          ncclComm_t comm, cudaStream_t stream) {
  return mocks::Issue(Function::kAllToAll, in, out, count, type, ncclSum, 0, comm, stream);
}

ncclResult_t ncclBroadcast(const void* in, void* out, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  return mocks::Issue(Function::kBroadcast, in, out, count, type, ncclSum, root, comm, stream);
}

ncclResult_t ncclGather(const void* in, void* out, size_t count, ncclDataType_t type, int root,
                        ncclComm_t comm, cudaStream_t stream) {
  return mocks::Issue(Function::kGather, in, out, count, type, ncclSum, root, comm, stream);
}

ncclResult_t ncclScatter(const void* in, void* out, size_t count, ncclDataType_t type, int root,
                         ncclComm_t comm, cudaStream_t stream) {
  return mocks::Issue(Function::kScatter, in, out, count, type, ncclSum, root, comm, stream);
}

ncclResult_t ncclSend(const void* in, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return mocks::Issue(Function::kSend, in, nullptr, count, type, ncclSum, peer, comm, stream);
}

ncclResult_t ncclRecv(void* out, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return mocks::Issue(Function::kRecv, nullptr, out, count, type, ncclSum, peer, comm, stream);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
