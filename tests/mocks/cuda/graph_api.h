#ifndef COMMREPLAY_TESTS_MOCKS_CUDA_GRAPH_API_H_
#define COMMREPLAY_TESTS_MOCKS_CUDA_GRAPH_API_H_

// The driver's functions for graphs, less their "cu".

#include <cuda.h>

namespace commreplay::mocks {

CUresult StreamBeginCapture(CUstream stream, CUstreamCaptureMode mode);
CUresult StreamEndCapture(CUstream stream, CUgraph* graph);
CUresult EventRecordWithFlags(CUevent event, CUstream stream, unsigned flags);
CUresult GraphInstantiate(CUgraphExec* ready, CUgraph graph, CUgraphNode* faulty, char* log,
                          size_t log_size);
CUresult GraphInstantiateWithFlags(CUgraphExec* ready, CUgraph graph, unsigned long long flags);
CUresult GraphUpload(CUgraphExec ready, CUstream stream);
CUresult GraphLaunch(CUgraphExec ready, CUstream stream);
CUresult GraphDestroy(CUgraph graph);
CUresult GraphExecDestroy(CUgraphExec ready);

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_CUDA_GRAPH_API_H_
