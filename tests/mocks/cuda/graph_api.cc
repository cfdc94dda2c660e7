#include "tests/mocks/cuda/graph_api.h"

#include "tests/mocks/cuda/device.h"
#include "tests/mocks/rules.h"

namespace commreplay::mocks {
namespace {

constexpr int kFirstNodePriorities = 11070;

Device& OutsideCapture(const char* function) {
  Device::CheckNotCapturing(function);
  return Device::For(function);
}

}  // namespace

CUresult StreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  if (mode != CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) {
    Violation("a capture is not thread-local, so NCCL's threads could spoil it");
  }
  OutsideCapture("cuStreamBeginCapture").BeginCapture(stream);
  return CUDA_SUCCESS;
}

CUresult StreamEndCapture(CUstream stream, CUgraph* graph) {
  const std::shared_ptr<Graph> captured = Device::For("cuStreamEndCapture").EndCapture(stream);
  *graph = captured ? reinterpret_cast<CUgraph>(new Graph(*captured)) : nullptr;
  return captured ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

CUresult EventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  if (flags != CU_EVENT_RECORD_EXTERNAL) Violation("the mock knows only external records");
  Device::For("cuEventRecordWithFlags").RecordInGraph(stream, *reinterpret_cast<Event*>(event));
  return CUDA_SUCCESS;
}

CUresult GraphInstantiate(CUgraphExec* ready, CUgraph graph, CUgraphNode* /*faulty*/, char* /*log*/,
                          size_t /*log_size*/) {
  return GraphInstantiateWithFlags(ready, graph, 0);
}

CUresult GraphInstantiateWithFlags(CUgraphExec* ready, CUgraph graph, unsigned long long flags) {
  Device::For("cuGraphInstantiate").CheckNoCommunication("instantiating a graph");
  const bool keeps_priorities = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY) != 0;
  if (keeps_priorities && DriverVersion() < kFirstNodePriorities) return CUDA_ERROR_INVALID_VALUE;
  *ready = reinterpret_cast<CUgraphExec>(
      new Graph{reinterpret_cast<Graph*>(graph)->steps, keeps_priorities});
  return CUDA_SUCCESS;
}

CUresult GraphUpload(CUgraphExec /*ready*/, CUstream stream) {
  OutsideCapture("cuGraphUpload").Enqueue(stream, {"cuGraphUpload", {}, [] {}});
  return CUDA_SUCCESS;
}

CUresult GraphLaunch(CUgraphExec ready, CUstream stream) {
  OutsideCapture("cuGraphLaunch").LaunchGraph(*reinterpret_cast<Graph*>(ready), stream);
  return CUDA_SUCCESS;
}

CUresult GraphDestroy(CUgraph graph) {
  Device::For("cuGraphDestroy");
  delete reinterpret_cast<Graph*>(graph);
  return CUDA_SUCCESS;
}

CUresult GraphExecDestroy(CUgraphExec ready) {
  OutsideCapture("cuGraphExecDestroy");
  delete reinterpret_cast<Graph*>(ready);
  return CUDA_SUCCESS;
}

}  // namespace commreplay::mocks
