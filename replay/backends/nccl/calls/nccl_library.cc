#include "replay/backends/nccl/calls/nccl_library.h"

#include <dlfcn.h>
#include <nccl.h>

#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "replay/os/shared_library.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

#include "replay/backends/nccl/calls/communicator_config.h"
#include "replay/backends/nccl/calls/log_lines.h"
#include "replay/backends/nccl/calls/start_up_log.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/nccl/settings/release_features.h"
#include "replay/os/elf_file.h"

namespace commreplay {
namespace {

// The build's header may be older than the loaded library. NCCL only ever appends to its enums,
// and RCCL has the same values.
constexpr int kAverage = 4;
constexpr int kBfloat16 = 9;
constexpr int kFloat8E4M3 = 10;
constexpr int kFloat8E5M2 = 11;
constexpr int kSymmetricWindow = 1;
static_assert(sizeof(ncclUniqueId) == NcclLibrary::kIdSize);
#if NCCL_VERSION_CODE >= 22803
static_assert(kAverage == ncclAvg && kBfloat16 == ncclBfloat16 && kFloat8E4M3 == ncclFloat8e4m3 &&
              kFloat8E5M2 == ncclFloat8e5m2);
static_assert(kSymmetricWindow == NCCL_WIN_COLL_SYMMETRIC);
static_assert(std::is_same_v<decltype(ncclAlltoAll), decltype(ncclAllGather)>);
static_assert(std::is_same_v<decltype(ncclGather), decltype(ncclBroadcast)>);
static_assert(std::is_same_v<decltype(ncclScatter), decltype(ncclBroadcast)>);
#endif

ncclDataType_t Native(DataType type) {
  switch (type) {
    case DataType::kInt8:
      return ncclInt8;
    case DataType::kUint8:
      return ncclUint8;
    case DataType::kInt32:
      return ncclInt32;
    case DataType::kUint32:
      return ncclUint32;
    case DataType::kInt64:
      return ncclInt64;
    case DataType::kUint64:
      return ncclUint64;
    case DataType::kFloat8E4M3:
      return static_cast<ncclDataType_t>(kFloat8E4M3);
    case DataType::kFloat8E5M2:
      return static_cast<ncclDataType_t>(kFloat8E5M2);
    case DataType::kFloat16:
      return ncclFloat16;
    case DataType::kBfloat16:
      return static_cast<ncclDataType_t>(kBfloat16);
    case DataType::kFloat32:
      return ncclFloat32;
    case DataType::kFloat64:
      return ncclFloat64;
    case DataType::kBool:
    case DataType::kInt16:
      break;
  }
  std::abort();
}

ncclRedOp_t Native(ReduceOp op) {
  switch (op) {
    case ReduceOp::kSum:
      return ncclSum;
    case ReduceOp::kProduct:
      return ncclProd;
    case ReduceOp::kMax:
      return ncclMax;
    case ReduceOp::kMin:
      return ncclMin;
    case ReduceOp::kAverage:
      return static_cast<ncclRedOp_t>(kAverage);
  }
  std::abort();
}

ncclComm_t Native(NcclComm comm) { return reinterpret_cast<ncclComm_t>(comm); }

absl::StatusOr<SharedLibrary> Load(const std::string& given, GpuVendor vendor) {
  CR_ASSIGN_OR_RETURN(const std::string file, ResolveLibrary(given, vendor));
  absl::StatusOr<SharedLibrary> library = SharedLibrary::Open(file);
  if (library.ok()) return library;
  if (given.empty()) {
    return RunError("{} does not load ({}); install it, or name its {} with --library",
                    LibraryName(vendor), Message(library.status()), LibrarySoname(vendor));
  }
  return InputError("--library {} does not load ({}); give the path of a {}", Printable(given),
                    Printable(Message(library.status())), LibrarySoname(vendor));
}

// A library's calls to its own public functions would go to a preloaded copy.
absl::Status CheckNoOtherCopy(const void* get_version, const std::string& path) {
  const void* preloaded = dlsym(RTLD_DEFAULT, "ncclGetVersion");
  Dl_info other{};
  if (preloaded == nullptr || preloaded == get_version || dladdr(preloaded, &other) == 0) {
    return absl::OkStatus();
  }
  return InputError(
      "{} is already loaded and would mix with {}; take it out of LD_PRELOAD, or name it with "
      "--library",
      Printable(other.dli_fname), Printable(path));
}

}  // namespace

struct NcclLibrary::Functions {
  // Returns the name of a function that the library must have and lacks, or null.
  const char* Resolve(const SharedLibrary& library) {
    const char* missing = nullptr;
    const auto optional = [&]<typename Function>(Function& function, const char* name) {
      function = library.Find<Function>(name);
    };
    const auto required = [&](auto& function, const char* name) {
      optional(function, name);
      if (function == nullptr && missing == nullptr) missing = name;
    };
    required(get_version, "ncclGetVersion");
    required(get_error_string, "ncclGetErrorString");
    required(get_unique_id, "ncclGetUniqueId");
    required(comm_init_rank, "ncclCommInitRank");
    required(comm_destroy, "ncclCommDestroy");
    required(comm_abort, "ncclCommAbort");
    required(comm_get_async_error, "ncclCommGetAsyncError");
    required(group_start, "ncclGroupStart");
    required(group_end, "ncclGroupEnd");
    required(all_reduce, "ncclAllReduce");
    required(all_gather, "ncclAllGather");
    required(reduce_scatter, "ncclReduceScatter");
    required(broadcast, "ncclBroadcast");
    required(reduce, "ncclReduce");
    optional(send, "ncclSend");
    optional(recv, "ncclRecv");
    optional(get_last_error, "ncclGetLastError");
    optional(all_to_all, "ncclAlltoAll");
    optional(gather, "ncclGather");
    if (all_to_all == nullptr) optional(all_to_all, "ncclAllToAll");  // RCCL's older spelling.
    optional(scatter, "ncclScatter");
    optional(comm_init_rank_config, "ncclCommInitRankConfig");
    optional(mem_alloc, "ncclMemAlloc");
    optional(mem_free, "ncclMemFree");
    optional(comm_register, "ncclCommRegister");
    optional(comm_deregister, "ncclCommDeregister");
    optional(window_register, "ncclCommWindowRegister");
    optional(window_deregister, "ncclCommWindowDeregister");
    // From 2.28 the public name is deprecated, in favour of the other.
    optional(reset_log, "ncclResetDebugInit");
    if (reset_log == nullptr) optional(reset_log, "ncclResetDebugInitInternal");
    return missing;
  }

  NcclFeatures Survey(NcclRelease release, GpuVendor vendor, const std::string& path) const {
    NcclFeatures found = FeaturesOfRelease(release, vendor);
    found.path = path;
    found.send_recv &= send && recv;
    found.all_to_all &= all_to_all && gather && scatter;
    found.registration &= mem_alloc && mem_free && comm_register && comm_deregister;
    found.windows &= found.registration && window_register && window_deregister;
    return found;
  }

  absl::Status Check(ncclResult_t result, std::string_view action) const {
    if (result == ncclSuccess) return absl::OkStatus();
    std::vector<std::string> warnings = log->Facts().warnings;
    const char* last = get_last_error == nullptr ? nullptr : get_last_error(nullptr);
    if (last != nullptr && *last != '\0') warnings.emplace_back(last);
    return RunError("{} failed {}: {}", features.name, action,
                    ExplainFailure(get_error_string(result), warnings, features));
  }

  ncclResult_t Call(const NcclOp& op, ncclComm_t comm, cudaStream_t stream) const {
    const void* in = reinterpret_cast<const void*>(op.input);
    void* out = reinterpret_cast<void*>(op.output);
    const size_t count = op.count.value();
    const ncclDataType_t type = Native(op.type);
    const ncclRedOp_t how = Native(op.reduce_op);
    const int partner = op.root_or_peer.value();
    switch (op.kind) {
      case Kind::kAllReduce:
        return all_reduce(in, out, count, type, how, comm, stream);
      case Kind::kAllGather:
        return all_gather(in, out, count, type, comm, stream);
      case Kind::kReduceScatter:
        return reduce_scatter(in, out, count, type, how, comm, stream);
      case Kind::kAllToAll:
        return all_to_all(in, out, count, type, comm, stream);
      case Kind::kBroadcast:
        return broadcast(in, out, count, type, partner, comm, stream);
      case Kind::kReduce:
        return reduce(in, out, count, type, how, partner, comm, stream);
      case Kind::kGather:
        return gather(in, out, count, type, partner, comm, stream);
      case Kind::kScatter:
        return scatter(in, out, count, type, partner, comm, stream);
      case Kind::kSend:
        return send(in, count, type, partner, comm, stream);
      case Kind::kRecv:
        return recv(out, count, type, partner, comm, stream);
      case Kind::kBarrier:
        break;
    }
    std::abort();
  }

  decltype(&ncclGetVersion) get_version;
  decltype(&ncclGetErrorString) get_error_string;
  const char* (*get_last_error)(ncclComm_t);
  decltype(&ncclGetUniqueId) get_unique_id;
  decltype(&ncclCommInitRank) comm_init_rank;
  decltype(&ncclCommDestroy) comm_destroy;
  decltype(&ncclCommAbort) comm_abort;
  decltype(&ncclCommGetAsyncError) comm_get_async_error;
  decltype(&ncclGroupStart) group_start;
  decltype(&ncclGroupEnd) group_end;
  decltype(&ncclAllReduce) all_reduce;
  decltype(&ncclAllGather) all_gather;
  decltype(&ncclReduceScatter) reduce_scatter;
  decltype(&ncclBroadcast) broadcast;
  decltype(&ncclReduce) reduce;
  decltype(&ncclSend) send;
  decltype(&ncclRecv) recv;
  decltype(&ncclAllGather) all_to_all;
  decltype(&ncclBroadcast) gather;
  decltype(&ncclBroadcast) scatter;
  // The build's header may lack these.
  ncclResult_t (*comm_init_rank_config)(ncclComm_t*, int, ncclUniqueId, int, void*);
  ncclResult_t (*mem_alloc)(void**, size_t);
  ncclResult_t (*mem_free)(void*);
  ncclResult_t (*comm_register)(ncclComm_t, void*, size_t, void**);
  ncclResult_t (*comm_deregister)(ncclComm_t, void*);
  ncclResult_t (*window_register)(ncclComm_t, void*, size_t, void**, int);
  ncclResult_t (*window_deregister)(ncclComm_t, void*);
  void (*reset_log)();

  NcclFeatures features;
  std::unique_ptr<StartUpLog> log;
};

absl::StatusOr<NcclLibrary> NcclLibrary::Open(const std::string& given, GpuVendor vendor) {
  CR_ASSIGN_OR_RETURN(const SharedLibrary library, Load(given, vendor));
  const std::string path = library.RealPath();
  auto functions = std::make_shared<Functions>();
  if (const char* missing = functions->Resolve(library)) {
    return InputError("{} has no {}, so it is not {} {} or later; name another with --library",
                      path, missing, LibraryName(vendor), nccl_since::kAbort.Text());
  }
  const auto* get_version = reinterpret_cast<const void*>(functions->get_version);
  CR_RETURN_IF_ERROR(CheckNoOtherCopy(get_version, path));
  int code = 0;
  if (functions->get_version(&code) != ncclSuccess) {
    return RunError("{} does not give its version; name another with --library", path);
  }
  const NcclRelease release = NcclRelease::FromCode(code);
  functions->features = functions->Survey(release, vendor, path);
  functions->log = std::make_unique<StartUpLog>(
      functions->features, release >= nccl_since::kLogReset ? functions->reset_log : nullptr);

  NcclLibrary nccl;
  nccl.is_mock_ = library.IsMock();
  nccl.functions_ = std::move(functions);
  nccl.build_ = ElfFile(nccl.path()).BuildIdentity();
  return nccl;
}

const NcclFeatures& NcclLibrary::features() const { return functions_->features; }

StartUpLog& NcclLibrary::log() const { return *functions_->log; }

absl::StatusOr<std::string> NcclLibrary::NewCommunicatorId() const {
  ncclUniqueId id;
  CR_RETURN_IF_ERROR(
      functions_->Check(functions_->get_unique_id(&id), "to make a communicator's id"));
  return std::string(id.internal, sizeof id.internal);
}

absl::StatusOr<NcclComm> NcclLibrary::Join(std::string_view id, int size, GroupRank own_rank,
                                           const CommunicatorConfig& config) const {
  ncclUniqueId native_id;
  if (id.size() != sizeof native_id.internal) return RunError("the communicator's id is damaged");
  std::memcpy(native_id.internal, id.data(), id.size());
  ncclComm_t comm = nullptr;
  const Functions& nccl = *functions_;
  ncclResult_t result = ncclSuccess;
  if (config.empty()) {
    result = nccl.comm_init_rank(&comm, size, native_id, own_rank.value());
  } else if (nccl.comm_init_rank_config == nullptr) {
    return features().TooOldFor("--comm", features().release);
  } else {
    result = nccl.comm_init_rank_config(&comm, size, native_id, own_rank.value(),
                                        config.Layout(features().release).data());
  }
  CR_RETURN_IF_ERROR(nccl.Check(result, "to create the communicator"));
  return NcclComm{reinterpret_cast<uintptr_t>(comm)};
}

absl::StatusOr<GpuAddress> NcclLibrary::Allocate(Bytes size) const {
  void* address = nullptr;
  CR_RETURN_IF_ERROR(functions_->Check(functions_->mem_alloc(&address, size.value()),
                                       "to allocate " + FormatBytes(size) + " for --register"));
  return GpuAddress{reinterpret_cast<uintptr_t>(address)};
}

void NcclLibrary::Free(GpuAddress address) const {
  functions_->mem_free(reinterpret_cast<void*>(address));
}

absl::StatusOr<NcclRegistration> NcclLibrary::Register(const NcclBuffer& buffer,
                                                       NcclComm comm) const {
  const Functions& nccl = *functions_;
  void* address = reinterpret_cast<void*>(buffer.address);
  const size_t size = buffer.size.value();
  void* handle = nullptr;
  CR_RETURN_IF_ERROR(
      nccl.Check(buffer.is_window
                     ? nccl.window_register(Native(comm), address, size, &handle, kSymmetricWindow)
                     : nccl.comm_register(Native(comm), address, size, &handle),
                 "to register a buffer"));
  return NcclRegistration{handle, buffer.is_window};
}

void NcclLibrary::Deregister(NcclRegistration registration, NcclComm comm) const {
  if (registration.handle == nullptr) return;
  const auto deregister =
      registration.is_window ? functions_->window_deregister : functions_->comm_deregister;
  deregister(Native(comm), registration.handle);
}

absl::Status NcclLibrary::Issue(std::span<const NcclOp> ops, NcclComm comm,
                                GpuStream stream) const {
  const Functions& nccl = *functions_;
  const bool grouped = ops.size() > 1;
  if (grouped) CR_RETURN_IF_ERROR(nccl.Check(nccl.group_start(), "to start a group"));
  absl::Status status;
  for (size_t i = 0; i < ops.size() && status.ok(); ++i) {
    status = nccl.Check(nccl.Call(ops[i], Native(comm), reinterpret_cast<cudaStream_t>(stream)),
                        "to queue an operation");
  }
  // Also after a failure: an open group would swallow the thread's later calls.
  if (grouped) status.Update(nccl.Check(nccl.group_end(), "to queue a group of operations"));
  return status;
}

absl::Status NcclLibrary::AsyncError(NcclComm comm) const {
  ncclResult_t error = ncclSuccess;
  CR_RETURN_IF_ERROR(functions_->Check(functions_->comm_get_async_error(Native(comm), &error),
                                       "to give a communicator's state"));
  return functions_->Check(error, "while communicating");
}

void NcclLibrary::Destroy(NcclComm comm) const { functions_->comm_destroy(Native(comm)); }

void NcclLibrary::Abort(std::span<const NcclComm> comms) const {
  // In a group, all kernels are told to stop before any communicator waits to free its memory.
  functions_->group_start();
  for (const NcclComm comm : comms) functions_->comm_abort(Native(comm));
  functions_->group_end();
}

}  // namespace commreplay
