#include <cstring>
#include <nlohmann/json.hpp>

#include "hipjit/base/elf.h"
#include "tests/stand_in/state.h"

using namespace stand_in;

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  LOCKED;
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_AMDGPU) {
    return fail(hipErrorInvalidKernelFile);
  }
  const bool needs_xnack = (header.e_flags & 0x300U) == 0x300U;
  if ((header.e_flags & 0xffU) != kGpus.at(current()).machine || needs_xnack)
    return fail(rocm() == 5 ? hipErrorSharedObjectInitFailed : hipErrorNoBinaryForGpu);
  const hipjit::Elf elf(hipjit::elf_image(image));
  const auto note = nlohmann::json::from_msgpack(elf.note("AMDGPU", 32));
  *module = new ihipModule_t{current()};
  for (const auto& kernel : note["amdhsa.kernels"]) {
    auto& function =
        (*module)->kernels[kernel[".name"]] = {*module, kernel[".name"], kernel[".max_flat_workgroup_size"]};
    for (const auto& argument : kernel.value(".args", nlohmann::json::array())) {
      if (argument[".value_kind"].get<std::string>().starts_with("hidden_")) continue;
      function.arguments.emplace_back(argument[".offset"], argument[".size"]);
    }
    state().functions.insert(&function);
  }
  for (const hipjit::ElfSymbol& symbol : elf.symbols()) {
    if (symbol.type() != STT_OBJECT || ELF64_ST_BIND(symbol.raw.st_info) == STB_LOCAL) continue;
    ((*module)->variables[std::string(symbol.name)] = elf.contents(symbol)).resize(symbol.raw.st_size);
  }
  state().modules.insert(*module);
  state().record.loads.push_back(current());
  return ++state().record.live_modules, hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
  LOCKED;
  if (state().modules.erase(module) == 0) return ++state().record.bad_handles, fail(hipErrorNotFound);
  for (auto& kernel : module->kernels) state().functions.erase(&kernel.second);
  state().record.unloads_in_flight += module->in_flight ? 1 : 0;
  delete module;
  return --state().record.live_modules, hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  LOCKED;
  if (!state().modules.contains(module)) return fail(hipErrorInvalidResourceHandle);
  return module->kernels.contains(name) ? (*function = &module->kernels[name], hipSuccess) : fail(hipErrorNotFound);
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t* data, std::size_t* bytes, hipModule_t module, const char* name) {
  LOCKED;
  if (!state().modules.contains(module) || !module->variables.contains(name)) return fail(hipErrorNotFound);
  return *data = module->variables[name].data(), *bytes = module->variables[name].size(), hipSuccess;
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, hipFunction_t, int threads, size_t shared) {
  return *blocks = std::min<int>(2048 / threads, static_cast<int>(kSharedBytes / std::max<size_t>(shared, 1))),
         hipSuccess;
}
hipError_t hipModuleOccupancyMaxPotentialBlockSize(int* grid, int* threads, hipFunction_t, size_t, int most) {
  return *grid = 208, *threads = most > 0 ? most : 1024, hipSuccess;
}

hipError_t stand_in::describe(hipFunction_t function, dim3 grid, dim3 block, unsigned shared_bytes, void** parameters,
                              StandInLaunch& launch) {
  if (!state().functions.contains(function) || function->module->device != current()) {
    return fail(hipErrorInvalidResourceHandle);
  }
  if (grid.x > INT32_MAX || grid.y > INT32_MAX / 1024 || grid.z > INT32_MAX / 1024) return fail(hipErrorInvalidValue);
  if (std::uint64_t{grid.x} * block.x > UINT32_MAX) return fail(hipErrorInvalidConfiguration);
  const std::uint64_t threads = std::uint64_t{block.x} * block.y * block.z;
  if (grid.x == 0 || grid.y == 0 || grid.z == 0 || threads == 0 || threads > 1024 || shared_bytes > kSharedBytes) {
    return fail(hipErrorInvalidValue);
  }
  if (threads > function->max_threads) return fail(hipErrorLaunchFailure);
  launch = {function->name, current(), {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes};
  for (const auto& [offset, size] : function->arguments) {
    if (parameters == nullptr) return fail(hipErrorInvalidValue);
    launch.arguments.resize(offset);
    launch.arguments.append(static_cast<const char*>(*parameters++), size);
  }
  return hipSuccess;
}

hipError_t stand_in::run(hipFunction_t function, StandInLaunch launch, hipStream_t stream) {
  StandInRecord& record = state().record;
  if (!is_usable(stream) || !state().functions.contains(function)) return fail(hipErrorInvalidValue);
  if (record.next_launch_error != 0) return fail(static_cast<hipError_t>(std::exchange(record.next_launch_error, 0)));
  if (stream != nullptr && stream->capture != hipStreamCaptureStatusNone && !launch.cooperative && rocm() > 5) {
    launch.dependencies = stream->dependencies.size();
    stream->dependencies = {&stream->graph.nodes.emplace_back(hipGraphNode{function, launch})};
    return hipSuccess;
  }
  function->module->in_flight = true;
  if (stream != nullptr) stream->pending |= record.busy;
  launch.stream = stream;
  record.launches.push_back(launch);
  return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                 hipStream_t stream, void** parameters, void** extra) {
  LOCKED;
  if (extra != nullptr) return fail(hipErrorInvalidValue);
  StandInLaunch launch;
  const hipError_t status =
      describe(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, parameters, launch);
  return status != hipSuccess ? status : run(function, launch, stream);
}
