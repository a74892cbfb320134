// The module hipjit._core. hipjit/_core.pyi has its types, and the files beside that one the public classes.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "hipjit/api/config.h"
#include "hipjit/api/jit_state.h"
#include "hipjit/api/source.h"
#include "hipjit/artifact/entry.h"
#include "hipjit/base/rocm.h"
#include "hipjit/base/text.h"
#include "hipjit/launch/function.h"
#include "python/src/errors.h"
#include "python/src/gil.h"
#include "python/src/kernel.h"
#include "python/src/results.h"
#include "python/src/tuning.h"

namespace hipjit::python {
namespace {

using namespace nb::literals;

// Paths and options come as bytes, since they need not be UTF-8.
using Bytes = std::vector<nb::bytes>;

std::string to_string(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

Strings to_strings(const Bytes& all) {
  Strings strings;
  for (const nb::bytes& each : all) strings.push_back(to_string(each));
  return strings;
}

Config make_config(const std::map<std::string, nb::bytes>& settings, const std::optional<Bytes>& packs) {
  Config config = Config::from_environment();
  for (const auto& [variable, value] : settings) apply_setting(config, variable, to_string(value));
  if (packs) config.packs = to_strings(*packs);
  return config;
}

// The Python object that has the Source keeps the function. It is called only during that object's calls.
Source generated_source(std::string id, nb::handle generate) {
  return Source::generated(std::move(id), [generate] {
    const HeldGil gil;
    return nb::cast<std::string>(call(generate));
  });
}

// Python edits code inside a process, so each Program runs its own generator.
Program make_program(const Jit& jit, const Source& source, const Bytes& options) {
  return jit.program(with_own_generated_text(jit, source), to_strings(options));
}

nb::object warm(const Jit& jit, const nb::bytes& manifest, Strings targets, const nb::bytes& pack) {
  const std::string path = to_string(manifest);
  const WarmOptions options{.targets = std::move(targets), .pack = to_string(pack)};
  return to_result(interruptibly([&] { return jit.warm(path, options); }));
}

// Looking for a runtime that is not there is slow, so the settings remember which one was found.
Device open_device(const std::optional<std::string>& id, Config& config) {
  const Device device =
      interruptibly([&id, settings = config] { return id ? Device::open(*id, settings) : Device::open(settings); });
  if (!id && config.device.empty()) config.device = device.id().substr(0, device.id().find(':'));
  return device;
}

void bind_jit(nb::module_& module) {
  nb::class_<Config>(module, "Config")
      .def(nb::new_(&make_config), "settings"_a, "packs"_a.none())
      .def_ro("device", &Config::device);
  nb::class_<Source>(module, "Source")
      .def_static("text", &Source::text)
      .def_static("file", [](const nb::bytes& path) { return Source::file(to_string(path)); })
      .def_static("bitcode", [](const nb::bytes& path) { return Source::bitcode(to_string(path)); })
      .def_static("generated", &generated_source)
      .def("with_header", &Source::with_header)
      .def("with_tag", &Source::with_tag);
  nb::class_<Jit>(module, "Jit")
      .def(nb::init<Config>())
      .def("program", &make_program)
      .def("warm", &warm)
      .def("counters", [](const Jit& jit) { return to_result(jit.counters()); });
}

void bind_program(nb::module_& module) {
  nb::class_<Program>(module, "Program")
      .def("content_digest",
           [](const Program& program) {
             const auto& state = *detail::Access::state(program);
             return interruptibly([&] { return state.content_digest(state.jit->engine().log).hex(); });
           })
      .def("compile",
           [](const Program& program, const std::string& target, const Strings& names) {
             return to_result(interruptibly([&] { return program.compile(Target::parse(target), names); }));
           })
      .def("compile_for",
           [](const Program& program, const Device& device, const Strings& names) {
             const Target target = target_for_device(*detail::Access::state(program), device.target());
             return to_result(interruptibly([&] { return program.compile(target, names); }));
           })
      .def("is_cached_for",
           [](const Program& program, const Device& device, const std::string& name) {
             const Target target = target_for_device(*detail::Access::state(program), device.target());
             return interruptibly([&] { return program.why(target, {name}).hit; });
           })
      .def("lookup",
           [](const Program& program, const std::string& target, const Strings& names) {
             const auto hit = interruptibly([&] { return program.lookup(Target::parse(target), names); });
             return hit ? to_result(*hit) : nb::none();
           })
      .def("why",
           [](const Program& program, const std::string& target, const Strings& names) {
             return to_result(interruptibly([&] { return program.why(Target::parse(target), names); }));
           })
      .def("kernel",
           [](const Program& program, const Device& device, const std::string& name, nb::object layouts) {
             return PythonKernel(interruptibly([&] { return program.kernel(device, name); }), device,
                                 std::move(layouts));
           })
      .def("try_kernel",
           [](const Program& program, const Device& device, const std::string& name, nb::object layouts) {
             const auto kernel = interruptibly([&] { return program.try_kernel(device, name); });
             return kernel ? nb::cast(PythonKernel(*kernel, device, std::move(layouts))) : nb::none();
           })
      .def("module", [](const Program& program, const Device& device,
                        const Strings& names) { return interruptibly([&] { return program.module(device, names); }); })
      .def("link", [](const Program& program, const std::vector<Program>& others) {
        return interruptibly([&] { return program.link(others); });
      });
}

void bind_device(nb::module_& module) {
  nb::class_<Device>(module, "Device")
      .def_static("open", &open_device, "id"_a.none(), "config"_a)
      .def_prop_ro("id", &Device::id)
      .def_prop_ro("name", [](const Device& device) { return to_text(device.name()); })
      .def_prop_ro("target", [](const Device& device) { return device.target().name(); })
      .def(
          "free_memory", [](const Device& device) { return device.memory().free; }, nb::call_guard<ReleasedGil>())
      .def("synchronize", &Device::synchronize, nb::call_guard<ReleasedGil>());
  nb::class_<Module>(module, "Module")
      .def("kernel", [](const Module& loaded, const Device& device, const std::string& name,
                        nb::object layouts) { return PythonKernel(loaded.kernel(name), device, std::move(layouts)); })
      .def("variable", &Module::variable<char>);
  nb::class_<Buffer<char>>(module, "Memory")
      .def_prop_ro("size", &Buffer<char>::size)
      .def("read",
           [](const Buffer<char>& memory) {
             const std::vector<char> bytes = [&] {
               const ReleasedGil released;
               return memory.download();
             }();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("write", [](const Buffer<char>& memory, const nb::bytes& bytes) {
        const std::span values(bytes.c_str(), bytes.size());
        const ReleasedGil released;
        memory.upload(values);
      });
}

const detail::LoadedModule& module_of(const PythonKernel& self) { return *detail::Access::state(self.kernel)->module; }

// For each: whether it is a pointer, whether that is to const, the name of its numbers' dtype or None, and its lanes.
nb::list describe_parameters(const PythonKernel& self) {
  nb::list all;
  for (const Parameter& each : self.parameters) {
    all.append(nb::make_tuple(each.kind != Parameter::Kind::kValue, each.points_to_const,
                              each.element ? std::optional(name_of(*each.element)) : std::nullopt, each.lanes));
  }
  return all;
}

void bind_kernel(nb::module_& module) {
  nb::class_<PythonKernel>(module, "Kernel", "A kernel that is loaded on a device. Call it to launch it.",
                           nb::type_slots(kernel_slots()))
      .def(
          "occupancy",
          [](const PythonKernel& self, nb::handle block, std::size_t shared_bytes) {
            return self.kernel.occupancy(to_dim3(block, "block"), shared_bytes);
          },
          "block"_a, "shared_bytes"_a = 0)
      .def(
          "suggested_block",
          [](const PythonKernel& self, std::size_t shared_bytes) { return self.kernel.suggested_block(shared_bytes); },
          "shared_bytes"_a = 0)
      .def_prop_ro("info", [](const PythonKernel& self) { return to_result(self.kernel.info()); })
      .def_prop_ro("_device", [](const PythonKernel& self) { return self.device.id(); })
      .def_prop_ro("_parameters", &describe_parameters)
      .def_prop_ro("_code_digest",
                   [](const PythonKernel& self) { return digest_of(entry_of(module_of(self).binary).code).hex(); })
      // Kernels with the same one share their variables.
      .def_prop_ro("_state",
                   [](const PythonKernel& self) {
                     return has_variables(entry_of(module_of(self).binary))
                                ? reinterpret_cast<std::uintptr_t>(&module_of(self))
                                : 0;
                   })
      .def("__repr__", [](const PythonKernel& self) {
        return to_text(cat("<hipjit.Kernel ", self.kernel.info().name, " on ", self.device.id(), ">"));
      });
}

}  // namespace
}  // namespace hipjit::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter
NB_MODULE(_core, module) {
  using namespace hipjit::python;
  nb::set_leak_warnings(false);  // an application may keep kernels until it exits
  translate_errors();
  module.attr("version") = hipjit::cat(HIPJIT_VERSION_MAJOR, ".", HIPJIT_VERSION_MINOR, ".", HIPJIT_VERSION_PATCH);
  module.def("use_rocm", [](const nb::bytes& folder) {
    hipjit::use_python_environment_rocm(std::string(folder.c_str(), folder.size()));
  });
  // The dtype of the numbers that a pointer of this type leads to, or None.
  module.def("dtype_pointed_to", [](const std::string& type) {
    const Parameter pointer({.size = sizeof(void*), .type = type});
    return pointer.element ? std::optional(name_of(*pointer.element)) : std::nullopt;
  });
  bind_jit(module);
  bind_program(module);
  bind_device(module);
  bind_kernel(module);
  bind_tuning(module);
}
