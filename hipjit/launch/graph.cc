#include "hipjit/launch/graph.h"

#include <algorithm>

#include "hipjit/base/mutex.h"
#include "hipjit/base/text.h"
#include "hipjit/error.h"
#include "hipjit/graph.h"
#include "hipjit/launch/launch_observer.h"

namespace hipjit {
namespace detail {
namespace {

using driver::Api;

// All that an update must repeat: the runtimes replace a node's parameters only as a whole.
struct KernelNode {
  KernelNode(FunctionPtr of, const LaunchConfig& geometry, const void* const* arguments)
      : function(std::move(of)), config(geometry) {
    for (const ArgumentInfo& argument : function->info.arguments) {
      values.emplace_back(static_cast<const char*>(*arguments++), argument.size);
    }
  }

  [[nodiscard]] std::vector<const void*> value_pointers() const {
    std::vector<const void*> pointers;
    for (const std::string& value : values) pointers.push_back(value.data());
    pointers.push_back(nullptr);  // HIP refuses a null list
    return pointers;
  }

  // Calls `use` with the node as the driver takes it.
  void with_call(auto use) const {
    const std::vector<const void*> pointers = value_pointers();
    const driver::Device::Scope scope(function->device);
    const driver::KernelCall call = function->call(config, pointers.data());
    use(&call);
  }

  FunctionPtr function;
  LaunchConfig config;
  Strings values;
  GraphNode handle;
};

std::vector<void*> nodes_of(driver::Device& device, void* graph) {
  constexpr std::string_view kAction = "list a graph's nodes";
  std::size_t count = 0;
  device.call(kAction, &Api::get_nodes, graph, nullptr, &count);
  std::vector<void*> nodes(count);
  if (count > 0) device.call(kAction, &Api::get_nodes, graph, nodes.data(), &count);
  return nodes;
}

// Makes a stream that is being captured wait for every node. A capture that ends with a branch unjoined fails, and HIP
// then leaves its streams in that capture for good.
void join_branches(driver::Device& device, void* stream) {
  const auto capture = device.capture_of(stream);
  if (capture && capture->is_active) device.set_capture_dependencies(stream, nodes_of(device, capture->graph));
}

// HIP takes another graph's node for a dependency, and may crash on it later. `is_known` spares a node the search.
std::vector<void*> dependencies_in(driver::Device& device, void* graph, const std::vector<GraphNode>& nodes,
                                   const std::function<bool(void*)>& is_known) {
  std::vector<void*> natives;
  std::vector<void*> all;
  for (const GraphNode& node : nodes) {
    if (node.native == nullptr) throw_invalid("a dependency is an empty GraphNode");
    if (!is_known(node.native)) {
      if (all.empty()) all = nodes_of(device, graph);
      if (!is_among(node.native, all)) throw_invalid("a dependency is a node of another graph");
    }
    if (!is_among(node.native, natives)) natives.push_back(node.native);
  }
  return natives;
}

}  // namespace

class GraphState {
 public:
  Mutex mutex;
  std::vector<KernelNode> kernels HIPJIT_GUARDED_BY(mutex);
  std::set<void*> handles HIPJIT_GUARDED_BY(mutex);  // of `kernels`
  std::shared_ptr<const Resource> graph;             // null during its capture
};

struct GraphExecState {
  GraphExecState() = default;
  GraphExecState(const GraphExecState&) = delete;
  GraphExecState& operator=(const GraphExecState&) = delete;
  // ROCm 5 does not wait for the launches of a graph that is destroyed.
  ~GraphExecState() {
    if (exec && generation == fork_generation()) exec->device.retire(exec);
  }

  void update(GraphNode handle, auto change) {
    const Lock lock(mutex);
    const auto found = kernels.find(handle.native);
    if (found == kernels.end()) throw_invalid("the node is none of the kernels that the graph was instantiated with");
    KernelNode changed = found->second;
    change(changed);
    changed.with_call([&](const driver::KernelCall* call) {
      exec->device.driver.call("update a graph's kernel", &Api::update_kernel, exec->get(), handle.native, call);
    });
    found->second = std::move(changed);
  }

  Mutex mutex;
  std::map<void*, KernelNode> kernels HIPJIT_GUARDED_BY(mutex);
  std::shared_ptr<const Resource> exec;
  unsigned generation = fork_generation();
};

void keep_captured(const FunctionPtr& function, const LaunchConfig& config, const void* const* values) {
  const auto capture = function->device.capture_of(config.stream.native());
  if (!capture || !capture->is_active) return;
  const auto graph = function->module->device.graph_for(capture->id, function->module);
  if (!graph) return;
  KernelNode node(function, config, values);
  if (!capture->dependencies.empty()) node.handle = {capture->dependencies.back()};
  const Lock lock(graph->mutex);
  graph->handles.insert(node.handle.native);
  graph->kernels.push_back(std::move(node));
}

}  // namespace detail

using detail::DeviceState;
using driver::Api;

CaptureState capture_state(const Stream& stream) {
  const auto capture = DeviceState::of(stream.device()).driver.capture_of(stream.native());
  if (!capture) return {};
  CaptureState state{.phase = capture->is_active ? CaptureState::Phase::kActive : CaptureState::Phase::kInvalidated};
  for (void* node : capture->dependencies) state.dependencies.push_back({node});
  return state;
}

void set_capture_dependencies(const Stream& stream, const std::vector<GraphNode>& dependencies) {
  driver::Device& device = DeviceState::of(stream.device()).driver;
  const auto capture = device.capture_of(stream.native());
  if (!capture || !capture->is_active) {
    throw_invalid("the stream is not being captured, so it has no dependencies to set");
  }
  const auto is_current = [&](void* handle) { return is_among(handle, capture->dependencies); };
  device.set_capture_dependencies(stream.native(),
                                  detail::dependencies_in(device, capture->graph, dependencies, is_current));
}

Graph::Graph(const Device& device) : state_(std::make_shared<detail::GraphState>()) {
  DeviceState& on = DeviceState::of(device);
  state_->graph = own(on, on.driver.make("create a graph", &Api::create_graph, 0U), &Api::destroy_graph);
}

Graph Graph::capture(const Stream& stream, const std::function<void()>& work) {
  DeviceState& on = DeviceState::of(stream.device());
  void* queue = stream.native();
  if (queue == nullptr || capture_state(stream).phase != CaptureState::Phase::kNone) {
    throw_invalid("cannot capture the default stream, or one that is being captured");
  }
  const auto state = std::make_shared<detail::GraphState>();
  // Relaxed, so that this thread and others may load modules and allocate meanwhile.
  const auto begin = [&] {
    on.driver.call("begin a capture", &Api::begin_capture, queue, driver::kCaptureRelaxed);
    return on.driver.capture_of(queue).value_or(driver::Capture{}).id;
  };
  const driver::CaptureId id = on.begin_capture(begin, state);
  std::exception_ptr failure;
  const auto keeping_first_failure = [&](const auto& step) {
    try {
      step();
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
  };
  keeping_first_failure(work);
  keeping_first_failure([&] { detail::join_branches(on.driver, queue); });
  void* graph = nullptr;
  keeping_first_failure([&] {
    on.driver.call("end a capture, in which nothing may wait or use the default stream", &Api::end_capture, queue,
                   &graph);
    state->graph = own(on, graph, &Api::destroy_graph);
  });
  on.end_capture(id);
  if (failure) std::rethrow_exception(failure);
  return Graph(state);
}

GraphNode Graph::add_kernel(const detail::KernelBase& kernel, const LaunchConfig& config,
                            const std::vector<Argument>& arguments, const std::vector<GraphNode>& after) const {
  const detail::FunctionPtr& function = detail::Access::state(kernel);
  driver::Device& device = state_->graph->device.driver;
  if (&function->device != &device) {
    throw_invalid(cat("kernel ", function->info.name, " is on ", function->device.properties().id,
                      ", but the graph is on ", device.properties().id));
  }
  if (config.cooperative || config.cluster != Dim3{}) {
    throw Error(ErrorCode::kUnsupported, "a cluster or cooperative launch can be captured into a graph, but not added");
  }
  function->signature_check.check_count(arguments.size());
  std::vector<const void*> values;
  for (const Argument& argument : arguments) {
    function->signature_check.check_argument(values.size(), detail::Access::type(argument));
    values.push_back(detail::Access::value(argument));
  }
  detail::KernelNode node(function, config, values.data());
  const Lock lock(state_->mutex);
  const auto is_ours = [&](void* handle) HIPJIT_REQUIRES(state_->mutex) { return state_->handles.contains(handle); };
  const std::vector<void*> earlier = detail::dependencies_in(device, native(), after, is_ours);
  node.with_call([&](const driver::KernelCall* call) {
    node.handle = {device.make("add a kernel to a graph", &Api::add_kernel, state_->graph->get(), earlier.data(),
                               earlier.size(), call)};
  });
  state_->handles.insert(node.handle.native);
  return state_->kernels.emplace_back(std::move(node)).handle;
}

std::vector<GraphNode> Graph::kernels() const {
  const Lock lock(state_->mutex);
  std::vector<GraphNode> nodes;
  for (const detail::KernelNode& kernel : state_->kernels) nodes.push_back(kernel.handle);
  return nodes;
}

GraphExec Graph::instantiate() const {
  DeviceState& on = state_->graph->device;
  on.make_room();
  auto made = std::make_shared<detail::GraphExecState>();
  const Lock lock(state_->mutex);
  const Lock made_lock(made->mutex);
  for (const detail::KernelNode& kernel : state_->kernels) made->kernels.emplace(kernel.handle.native, kernel);
  void* exec = on.driver.make("instantiate a graph", &Api::instantiate, native(), 0ULL);
  // An update names its node by the graph's handle for it.
  const auto destroy = [&on, graph = state_->graph](void* handle) { return on.driver.api.destroy_exec(handle); };
  made->exec = std::make_shared<const detail::Resource>(on, exec, destroy);
  return GraphExec(made);
}

void* Graph::native() const { return state_->graph->get_checked(); }
void* GraphExec::native() const { return state_->exec->get_checked(); }

void GraphExec::launch(StreamRef stream) const {
  driver::Device& device = state_->exec->device.driver;
  const Lock lock(state_->mutex);
  if (LaunchObserver* observer = LaunchObserver::current()) [[unlikely]] {
    observer->will_need_host();  // a graph's launch cannot be captured
    for (const auto& [handle, kernel] : state_->kernels) {
      observer->will_launch(*kernel.function, kernel.value_pointers().data(), stream.native());
    }
  }
  if (device.shortcut.launch_exec == nullptr || !device.shortcut.is_open()) {
    const driver::Device::Scope scope(device);
    return device.check(device.api.launch_exec(state_->exec->get(), stream.native()), "launch a graph");
  }
  device.check(device.shortcut.launch_exec(state_->exec->get(), stream.native()), "launch a graph");
}

void GraphExec::set_argument(GraphNode kernel, std::size_t index, Argument value) const {
  state_->update(kernel, [&](detail::KernelNode& node) {
    if (index >= node.values.size()) {
      throw Error(ErrorCode::kSignatureMismatch, cat("kernel ", node.function->info.name, " takes ", node.values.size(),
                                                     " arguments, so none has the index ", index));
    }
    node.function->signature_check.check_argument(index, detail::Access::type(value));
    node.values[index].assign(static_cast<const char*>(detail::Access::value(value)), node.values[index].size());
  });
}

void GraphExec::set_geometry(GraphNode kernel, const LaunchConfig& config) const {
  state_->update(kernel, [&](detail::KernelNode& node) {
    if (config.cluster != node.config.cluster || config.cooperative != node.config.cooperative) {
      throw Error(ErrorCode::kUnsupported, "an update cannot change a node's cluster, or whether it is cooperative");
    }
    node.config = config;
  });
}

}  // namespace hipjit
