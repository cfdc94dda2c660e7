"""Stands in for the functions of cuda.bindings with which PyTorch walks a graph being captured.

The real ones go straight to the driver. A node is its index in the simulated GPU's chain, plus 1.
"""

import ctypes
import types

from cuda.bindings import driver, runtime
from torch.cuda import _graph_annotations

OK = runtime.cudaError_t.cudaSuccess


class Graph(ctypes.Structure):
    _fields_ = [("id", ctypes.c_uint32), ("size", ctypes.c_int)]


def captured():
    function = ctypes.CDLL(None).GraphBeingCaptured
    function.restype = ctypes.POINTER(Graph)
    return function().contents


def capture_info(stream):
    graph = captured()
    last = [graph.size] if graph.size else []
    active = runtime.cudaStreamCaptureStatus.cudaStreamCaptureStatusActive
    return OK, active, graph.id, graph, last, [], len(last)


def root_nodes(graph, pNumRootNodes=0):
    return OK, [1], min(graph.size, 1)


def dependent_nodes(node, pNumDependentNodes=0):
    return OK, [node + 1], [], int(node < captured().size)


def tools_id(node):
    if node == 0:
        return runtime.cudaError_t.cudaErrorInvalidValue, None
    return OK, captured().id << 32 | node - 1


def needs_newer_driver(node):
    return runtime.cudaError_t.cudaErrorCallRequiresNewerDriver, None


def install(has_tools_ids=True):
    _graph_annotations._cuda_runtime = types.SimpleNamespace(
        cudaError_t=runtime.cudaError_t,
        cudaStreamCaptureStatus=runtime.cudaStreamCaptureStatus,
        cudaStreamGetCaptureInfo=capture_info,
        cudaGraphGetRootNodes=root_nodes,
        cudaGraphNodeGetDependentNodes=dependent_nodes,
        cudaGraphNodeGetToolsId=tools_id if has_tools_ids else needs_newer_driver,
        cudaGraphGetId=lambda graph: (OK, graph.id),
        cudaGraphExecGetId=lambda address: (OK, Graph.from_address(address).id),
    )
    kernel = driver.CUresult.CUDA_SUCCESS, driver.CUgraphNodeType.CU_GRAPH_NODE_TYPE_KERNEL
    _graph_annotations._cuda_driver = types.SimpleNamespace(
        CUgraphNodeType=driver.CUgraphNodeType, cuGraphNodeGetType=lambda node: kernel
    )
    # The exporter asks the real one for the driver's version.
    runtime.cudaDriverGetVersion = lambda: (OK, 13020)
