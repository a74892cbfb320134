// Streams, events and graphs.
#include <algorithm>

#include "tests/stand_in/state.h"

struct ihipEvent_t {
  unsigned flags;
  int tick = 0;
  bool pending = false;
};
struct hipGraphExec {
  std::vector<std::pair<hipGraphNode_t, hipGraphNode>> nodes;
};

using namespace stand_in;

bool stand_in::is_usable(hipStream_t stream) {
  return stream == nullptr || (is_live(stream) && state().handles[stream].device == current());
}

bool stand_in::any_capture(bool invalidate) {
  bool found = false;
  for (hipStream_t stream : state().streams) {
    if (stream->capture == hipStreamCaptureStatusNone) continue;
    found |= invalidate || stream->flags != hipStreamNonBlocking;
    if (invalidate) stream->capture = hipStreamCaptureStatusInvalidated;
  }
  return found;
}

#define NEEDS(condition) \
  LOCKED;                \
  if (!(condition)) return fail(hipErrorInvalidValue)

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  NEEDS(flags <= hipStreamNonBlocking);
  return state().streams.insert(*stream = keep(std::make_shared<ihipStream_t>(ihipStream_t{flags}))), hipSuccess;
}
hipError_t hipStreamDestroy(hipStream_t stream) {
  LOCKED;
  return state().streams.erase(stream), drop(stream);
}
hipError_t hipStreamSynchronize(hipStream_t stream) {
  NEEDS(is_usable(stream));
  if (stream != nullptr) stream->pending = false;
  return hipSuccess;
}
hipError_t hipStreamQuery(hipStream_t stream) {
  NEEDS(is_usable(stream));
  return stream != nullptr && stream->pending ? fail(hipErrorNotReady) : hipSuccess;
}
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  NEEDS(is_usable(stream) && is_live(event) && flags == 0);
  return state().record.waits.emplace_back(stream, event), hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  NEEDS(flags == hipEventDefault || flags == hipEventDisableTiming);
  return *event = keep(std::make_shared<ihipEvent_t>(ihipEvent_t{flags})), hipSuccess;
}
hipError_t hipEventDestroy(hipEvent_t event) { return drop(event); }
// A launch takes a millisecond.
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  NEEDS(is_usable(stream) && is_live(event) && state().handles[event].device == current());
  event->tick = 1 + static_cast<int>(state().record.launches.size());
  return event->pending = state().record.busy, hipSuccess;
}
hipError_t hipEventSynchronize(hipEvent_t event) {
  NEEDS(is_live(event));
  return event->pending = false, hipSuccess;
}
hipError_t hipEventQuery(hipEvent_t event) {
  NEEDS(is_live(event));
  return event->pending ? fail(hipErrorNotReady) : hipSuccess;
}
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  NEEDS(is_live(start) && is_live(stop));
  if (start->flags != 0 || stop->flags != 0 || start->tick == 0 || stop->tick == 0) return fail(hipErrorInvalidHandle);
  if (start->pending || stop->pending) return fail(hipErrorNotReady);
  return *milliseconds = static_cast<float>(stop->tick - start->tick), hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
  static unsigned long long last_id = 0;
  NEEDS(stream != nullptr && is_usable(stream) && stream->capture != hipStreamCaptureStatusActive);
  *stream = {stream->flags, false, hipStreamCaptureStatusActive, mode, ++last_id};
  return hipSuccess;
}
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  NEEDS(stream != nullptr && is_usable(stream) && stream->capture != hipStreamCaptureStatusNone);
  if (stream->capture == hipStreamCaptureStatusInvalidated) return fail(hipErrorStreamCaptureInvalidated);
  stream->capture = hipStreamCaptureStatusNone;
  return *graph = keep(std::make_shared<ihipGraph>(std::move(stream->graph))), hipSuccess;
}
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  NEEDS(is_usable(stream));
  if (stream == nullptr && any_capture(false)) return fail(hipErrorStreamCaptureImplicit);
  return *status = stream != nullptr ? stream->capture : hipStreamCaptureStatusNone, hipSuccess;
}
hipError_t hipStreamGetCaptureInfo_v2(hipStream_t stream, hipStreamCaptureStatus* status, unsigned long long* id,
                                      hipGraph_t* graph, const hipGraphNode_t** dependencies, std::size_t* count) {
  NEEDS(stream != nullptr && is_usable(stream));
  *status = stream->capture;
  if (*status != hipStreamCaptureStatusActive) return hipSuccess;
  *id = stream->capture_id, *graph = &stream->graph;
  return *dependencies = stream->dependencies.data(), *count = stream->dependencies.size(), hipSuccess;
}
hipError_t hipStreamUpdateCaptureDependencies(hipStream_t stream, hipGraphNode_t* nodes, size_t count, unsigned flags) {
  NEEDS(is_usable(stream) && flags == hipStreamSetCaptureDependencies);
  return stream->dependencies.assign(nodes, nodes + count), hipSuccess;
}

static hipError_t read_node(const hipKernelNodeParams& from, hipGraphNode& to) {
  to.function = static_cast<hipFunction_t>(from.func);
  if (from.extra != nullptr) return fail(hipErrorInvalidValue);
  return describe(to.function, from.gridDim, from.blockDim, from.sharedMemBytes, from.kernelParams, to.launch);
}

hipError_t hipGraphCreate(hipGraph_t* graph, unsigned flags) {
  NEEDS(flags == 0);
  return *graph = keep(std::make_shared<ihipGraph>()), hipSuccess;
}
hipError_t hipGraphDestroy(hipGraph_t graph) { return drop(graph); }
hipError_t hipGraphAddKernelNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t*, std::size_t count,
                                 const hipKernelNodeParams* parameters) {
  NEEDS(std::ranges::any_of(state().streams, [&](hipStream_t each) { return &each->graph == graph; }) ||
        is_live(graph));
  const hipError_t status = read_node(*parameters, *(*node = &graph->nodes.emplace_back()));
  return (*node)->launch.dependencies = count, status;
}
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* exec, hipGraph_t graph, unsigned long long flags) {
  NEEDS(is_live(graph) && flags == 0);
  *exec = keep(std::make_shared<hipGraphExec>());
  for (hipGraphNode& node : graph->nodes) (*exec)->nodes.emplace_back(&node, node);
  return hipSuccess;
}
hipError_t hipGraphExecDestroy(hipGraphExec_t exec) { return drop(exec); }
hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t exec, hipGraphNode_t node, const hipKernelNodeParams* to) {
  NEEDS(is_live(exec));
  const auto found = std::ranges::find_if(exec->nodes, [&](const auto& each) { return each.first == node; });
  return found != exec->nodes.end() ? read_node(*to, found->second) : fail(hipErrorInvalidValue);
}
hipError_t hipGraphLaunch(hipGraphExec_t exec, hipStream_t stream) {
  NEEDS(is_live(exec));
  for (const auto& [original, node] : exec->nodes) {
    if (const hipError_t status = run(node.function, node.launch, stream); status != hipSuccess) return status;
  }
  return hipSuccess;
}
