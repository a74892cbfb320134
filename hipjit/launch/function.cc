#include "hipjit/launch/function.h"

#include <cstring>

#include "hipjit/artifact/entry.h"
#include "hipjit/base/text.h"
#include "hipjit/launch/graph.h"
#include "hipjit/launch/launch_observer.h"

namespace hipjit::detail {
namespace {

using driver::AlignedBytes;
using driver::Api;

driver::Size3 narrow(const Dim3& checked) {
  return {static_cast<unsigned>(checked.x), static_cast<unsigned>(checked.y), static_cast<unsigned>(checked.z)};
}

int resident_blocks(const Function& function, const driver::KernelCall& call) {
  int blocks = 0;
  function.device.call("find a kernel's occupancy", &Api::get_occupancy, &blocks, call.function,
                       static_cast<int>(call.block[0] * call.block[1] * call.block[2]), call.shared_bytes);
  return blocks;
}

void launch_cooperative(const Function& function, const driver::KernelCall& call, void* stream) {
  if (function.device.launch_cooperative(call, stream)) return;
  const driver::Properties& device = function.device.properties();
  throw_over_limit(cat("on ", device.id, ", the number of blocks in a cooperative launch of ", function.info.name),
                   std::uint64_t{call.grid[0]} * call.grid[1] * call.grid[2],
                   static_cast<std::uint64_t>(resident_blocks(function, call)) * device.limits.multiprocessors);
}

__attribute__((noinline)) void launch_any(const FunctionPtr& function, const LaunchConfig& config,
                                          const void* const* values) {
  driver::Device& device = function->device;
  void* stream = config.stream.native();
  const driver::Device::Scope scope(device);
  const driver::KernelCall call = function->call(config, values);
  if (config.cooperative) {
    launch_cooperative(*function, call, stream);
  } else if (config.cluster != Dim3{}) {
    device.launch_clusters(call, narrow(config.cluster), stream);
  } else {
    device.launch(call, stream);
  }
  if (stream != nullptr && device.is_capturing(stream)) keep_captured(function, config, values);
}

// Has the device keep a small module once a kernel of it is launched often: see Function::stays_loaded.
void count_launch_on_hip(const Function& kernel, void* stream) {
  constexpr std::uint32_t kOften = 1000;
  constexpr std::size_t kSmallCode = 256 << 10;
  if (kernel.stays_loaded) return kernel.device.shortcut.note_accepted(stream);
  if (kernel.launches_that_asked.load(std::memory_order_relaxed) > kOften) return;
  if (kernel.launches_that_asked.fetch_add(1) != kOften) return;
  const Entry& entry = entry_of(kernel.module->binary);
  if (has_variables(entry) || entry.code.size() > kSmallCode) return;
  const auto& loader = kernel.module->loader();  // so that the Programs that share a module take one place
  kernel.stays_loaded = kernel.module->device.try_keep_until_reset(loader ? loader : kernel.module);
}

// NVIDIA gives a kernel more shared memory than this only if it asks. Few need it, and asking slows each load.
constexpr std::uint64_t kSharedWithoutAsking = 48 << 10;

Limits limits_without_asking(const driver::Device& device) {
  Limits limits = device.properties().limits;
  if (device.api.allow_shared_memory) limits.shared_bytes = std::min(limits.shared_bytes, kSharedWithoutAsking);
  return limits;
}

}  // namespace

Function::Function(std::shared_ptr<const LoadedModule> owner, const KernelInfo& kernel, const SignatureInfo* signature)
    : device(owner->device.driver),
      ordinary(kernel, owner->binary.dynamic_shared(), limits_without_asking(device)),
      module(std::move(owner)),
      info(kernel),
      signature_check(info),
      launch_check(info, module->binary.dynamic_shared(), device.properties().limits, device.properties().id) {
  launch_check.check({});
  if (signature != nullptr) {
    signature_check.check_count(signature->arguments.size());
    for (std::size_t i = 0; i < signature->arguments.size(); ++i) {
      signature_check.check_argument(i, *signature->arguments[i]);
    }
  }
  resolve();
}

void Function::resolve() const {
  void* found = device.make("find a kernel in its module", &Api::get_function, module->native(), info.symbol.c_str());
  has_all_shared_memory = false;
  resolved = found;
  stays_loaded = false;
  launches_that_asked = 0;
  resolved_epoch = device.epoch();
}

void* Function::native_with_all_shared_memory() const {
  void* function = native();
  if (device.api.allow_shared_memory && !has_all_shared_memory) {
    device.call("allow a kernel all shared memory", &Api::allow_shared_memory, function,
                static_cast<unsigned>(device.properties().limits.shared_bytes - info.shared_bytes));
    has_all_shared_memory = true;
  }
  return function;
}

driver::KernelCall Function::call(const LaunchConfig& config, const void* const* values) const {
  const auto shared_bytes = static_cast<unsigned>(launch_check.check(config));
  const bool needs_much = shared_bytes + info.shared_bytes > kSharedWithoutAsking;
  return {.function = needs_much ? native_with_all_shared_memory() : native(),
          .grid = narrow(config.grid),
          .block = narrow(config.block),
          .shared_bytes = shared_bytes,
          .arguments = const_cast<void**>(values),
          .name = info.name};
}

void launch(const FunctionPtr& function, const LaunchConfig& config, const void* const* values) {
  const Function& kernel = *function;
  if (LaunchObserver* observer = LaunchObserver::current()) [[unlikely]]
    observer->will_launch(kernel, values, config.stream.native());
  const driver::Shortcut& shortcut = kernel.device.shortcut;
  void* stream = config.stream.native();
  if (!kernel.ordinary.include(config) || !shortcut.is_open() || kernel.resolved_epoch != kernel.device.epoch())
      [[unlikely]] {
    return launch_any(function, config, values);
  }
  const bool must_ask =
      stream != nullptr && !(kernel.stays_loaded && shortcut.own_captures == 0 && shortcut.has_accepted(stream));
  if (must_ask && shortcut.may_be_capturing(stream)) [[unlikely]]
    return launch_any(function, config, values);
  const driver::Size3 grid = narrow(config.grid);
  const driver::Size3 block = narrow(config.block);
  const int status =
      shortcut.launch(kernel.resolved, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                      static_cast<unsigned>(config.shared_bytes), stream, const_cast<void**>(values), nullptr);
  if (status != 0) [[unlikely]]
    kernel.device.check_launch(status, kernel.info.name);
  if (must_ask && shortcut.get_ordinal != nullptr) count_launch_on_hip(kernel, stream);
}

const KernelInfo& KernelBase::info() const noexcept { return state_->info; }

void* KernelBase::native() const {
  if (LaunchObserver* observer = LaunchObserver::current()) observer->will_hand_out(*state_);
  const driver::Device::Scope scope(state_->device);
  return state_->native_with_all_shared_memory();
}

int KernelBase::occupancy(Dim3 block, std::size_t shared_bytes) const {
  const driver::Device::Scope scope(state_->device);
  return resident_blocks(*state_, state_->call({.block = block, .shared_bytes = shared_bytes}, nullptr));
}

int KernelBase::suggested_block(std::size_t shared_bytes) const {
  const std::uint64_t shared = state_->launch_check.check({.shared_bytes = shared_bytes});
  const std::uint64_t most = info().max_threads != 0 ? info().max_threads : state_->device.properties().limits.threads;
  int threads = 0;
  const driver::Device::Scope scope(state_->device);
  state_->device.call("suggest a block size", &Api::suggest_block, &threads, state_->native_with_all_shared_memory(),
                      shared, static_cast<int>(most));
  return threads;
}

void KernelBase::launch_values(const LaunchConfig& config, const void* const* values) const {
  launch(state_, config, values);
}

void KernelBase::launch_list(const LaunchConfig& config, std::span<const Argument> arguments) const {
  state_->signature_check.check_count(arguments.size());
  Pointers values(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    state_->signature_check.check_argument(i, Access::type(arguments[i]));
    values.data()[i] = Access::value(arguments[i]);
  }
  launch(state_, config, values.data());
}

void KernelBase::launch_packed(const LaunchConfig& config, std::span<const std::byte> arguments) const {
  state_->signature_check.check_packed(arguments.size());
  // The host reads each value in place, and so needs it aligned.
  Scratch<AlignedBytes, 16> copy(arguments.size() / sizeof(AlignedBytes) + 1);
  auto* bytes = reinterpret_cast<std::byte*>(copy.data());
  std::copy(arguments.begin(), arguments.end(), bytes);
  Pointers values(info().arguments.size());
  for (std::size_t i = 0; i < info().arguments.size(); ++i) values.data()[i] = bytes + info().arguments[i].offset;
  launch(state_, config, values.data());
}

}  // namespace hipjit::detail
