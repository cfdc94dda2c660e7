#include "replay/backends/nccl/calls/nccl_library.h"

#include <nccl.h>

#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "replay/backends/nccl/runtime/shared_library.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// The build's header may be older than the loaded library. NCCL only ever appends to its enums.
constexpr int kAverage = 4;
constexpr int kBfloat16 = 9;
constexpr int kFloat8E4M3 = 10;
constexpr int kFloat8E5M2 = 11;
static_assert(sizeof(ncclUniqueId) == NcclLibrary::kIdSize);
#if NCCL_VERSION_CODE >= 22803
static_assert(kAverage == ncclAvg && kBfloat16 == ncclBfloat16 && kFloat8E4M3 == ncclFloat8e4m3 &&
              kFloat8E5M2 == ncclFloat8e5m2);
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
    optional(scatter, "ncclScatter");
    return missing;
  }

  absl::Status Check(ncclResult_t result, std::string_view action) const {
    if (result == ncclSuccess) return absl::OkStatus();
    const char* detail = get_last_error == nullptr ? nullptr : get_last_error(nullptr);
    return RunError("NCCL failed {}: {}{}; --env NCCL_DEBUG=INFO shows more", action,
                    get_error_string(result),
                    detail != nullptr && *detail != '\0' ? ": " + Printable(detail) : "");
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
};

absl::StatusOr<NcclLibrary> NcclLibrary::Open(const std::string& path, GpuVendor vendor) {
  const absl::StatusOr<SharedLibrary> library =
      SharedLibrary::Open(!path.empty()               ? path
                          : vendor == GpuVendor::kAmd ? "librccl.so.1"
                                                      : "libnccl.so.2");
  if (!library.ok() && path.empty()) {
    return RunError("NCCL does not load ({}); install it, or name its libnccl.so.2 with --library",
                    Message(library.status()));
  }
  if (!library.ok()) {
    return InputError("--library {} does not load ({}); give the path of a libnccl.so.2",
                      Printable(path), Printable(Message(library.status())));
  }

  NcclLibrary nccl;
  nccl.path_ = library->RealPath();
  nccl.is_double_ = library->IsTestDouble();
  auto functions = std::make_shared<Functions>();
  if (const char* missing = functions->Resolve(*library)) {
    return InputError("{} has no {}, so it is not NCCL {} or later; name another with --library",
                      nccl.path_, missing, nccl_since::kAbort.Text());
  }
  int code = 0;
  CR_RETURN_IF_ERROR(functions->Check(functions->get_version(&code), "to give its version"));
  const NcclRelease release = NcclRelease::FromCode(code);
  nccl.features_ = {
      .release = release,
      .send_recv = release >= nccl_since::kSendRecv && functions->send && functions->recv,
      .repeated_peer = release >= nccl_since::kRepeatedPeer,
      .bfloat16 = release >= nccl_since::kBfloat16,
      .average = release >= nccl_since::kAverage,
      .float8 = release >= nccl_since::kFloat8,
      .all_to_all = release >= nccl_since::kAllToAll && functions->all_to_all &&
                    functions->gather && functions->scatter};
  nccl.functions_ = std::move(functions);
  return nccl;
}

absl::StatusOr<std::string> NcclLibrary::NewCommunicatorId() const {
  ncclUniqueId id;
  CR_RETURN_IF_ERROR(
      functions_->Check(functions_->get_unique_id(&id), "to make a communicator's id"));
  return std::string(id.internal, sizeof id.internal);
}

absl::StatusOr<NcclComm> NcclLibrary::Join(std::string_view id, int size,
                                           GroupRank own_rank) const {
  ncclUniqueId native_id;
  if (id.size() != sizeof native_id.internal) return RunError("the communicator's id is damaged");
  std::memcpy(native_id.internal, id.data(), id.size());
  ncclComm_t comm = nullptr;
  CR_RETURN_IF_ERROR(
      functions_->Check(functions_->comm_init_rank(&comm, size, native_id, own_rank.value()),
                        "to create the communicator"));
  return NcclComm{reinterpret_cast<uintptr_t>(comm)};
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

void NcclLibrary::Destroy(std::span<const NcclComm> comms) const {
  for (const NcclComm comm : comms) functions_->comm_destroy(Native(comm));
}

void NcclLibrary::Abort(std::span<const NcclComm> comms) const {
  // In a group, all kernels are told to stop before any communicator waits to free its memory.
  functions_->group_start();
  for (const NcclComm comm : comms) functions_->comm_abort(Native(comm));
  functions_->group_end();
}

}  // namespace commreplay
