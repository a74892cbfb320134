#include "hipjit/compile/job/installation.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "hipjit/base/background.h"
#include "hipjit/base/elf.h"
#include "hipjit/base/library.h"
#include "hipjit/base/rocm.h"
#include "hipjit/code/host_object.h"
#include "hipjit/compile/job/bundled.h"
#include "hipjit/error.h"

namespace hipjit {
namespace {

// Raise it with any change to how compilers are called that can change their output.
constexpr std::uint64_t kCallRevision = 4;

class MappedElf {
 public:
  explicit MappedElf(const std::string& path) : mapping_(map_file(path)) {}
  [[nodiscard]] Elf elf() const { return Elf(mapping_.bytes()); }

 private:
  Mapping mapping_;
};

[[noreturn]] void throw_no_compiler(const std::string& cause) { throw Error(ErrorCode::kNoCompiler, cause); }

// Adds a file after the LLVM libraries that it links.
void add_with_llvm(Strings& files, const std::string& path) {
  const std::string real = real_path(path);
  if (real.empty() || is_among(real, files)) return;
  const MappedElf file(real);
  for (const std::string_view needed : file.elf().dynamic_strings(DT_NEEDED)) {
    if (contains(needed, "libLLVM") || contains(needed, "libclang")) add_with_llvm(files, library_for(real, needed));
  }
  files.push_back(real);
}

// Empty for the system's own folders, which every compiler searches.
std::string unless_systems(std::string prefix) {
  return is_among(prefix, Strings{"/", "/usr", "/usr/lib", "/usr/local"}) ? "" : std::move(prefix);
}

std::string prefix_of(const std::string& file) { return unless_systems(folder_of(folder_of(real_path(file)))); }

// Naming the compiler's own installation is the same as naming none, but LLVM's folder is another by default.
Strings rocm_variables(const std::string& prefix) {
  Strings assignments;
  for (const char* name : kRocmVariables) {
    const std::string value = environment_variable(name);
    const bool is_own = real_path(value) == prefix && std::string_view(name) != "LLVM_PATH";
    if (!value.empty() && !is_own) assignments.push_back(cat(name, "=", value));
  }
  return assignments;
}

CompilerInstallation find_hiprtc(const Config& config) {
  const RocmInstallation rocm = RocmInstallation::for_compiling(config);
  CompilerInstallation compiler;
  add_with_llvm(compiler.files, rocm.comgr());
  add_with_llvm(compiler.files, rocm.hiprtc());
  compiler.prefix = unless_systems(rocm.prefix());
  if (!compiler.prefix.empty()) compiler.resource_folder = rocm.resource_folder();
  compiler.environment = rocm_variables(rocm.prefix());
  // A cluster's module sets these variables for its own ROCm, which must not be mixed with the environment's. Only
  // clang's headers may be added to a wheel that has none.
  std::erase_if(compiler.environment, [&](const std::string& assignment) {
    return rocm.belongs_to_python() && !(compiler.resource_folder.empty() && assignment.starts_with("LLVM_PATH="));
  });
  if (const std::string llvm = environment_variable("LLVM_PATH");
      is_among("LLVM_PATH=" + llvm, compiler.environment) && status_of(llvm + "/lib/clang") &&
      !same_file(status_of(llvm + "/lib/clang"), status_of(folder_of(compiler.resource_folder)))) {
    compiler.resource_folder.clear();  // the user has chosen another clang's files
  }

  // These are identified, but left for hipRTC to load.
  Strings& all = compiler.identified_files = compiler.files;
  add_with_llvm(all, library_in(folder_of(all.back()), "libhiprtc-builtins.so"));
  if (compiler.resource_folder.empty()) return compiler;
  for (const char* name : {"ocml.bc", "ockl.bc"})
    add_with_llvm(all, cat(compiler.resource_folder, kDeviceLibrariesFolder, "/", name));
  return compiler;
}

// pip has CUDA's headers in several packages, and PyTorch installs only some of them.
bool has_all_cuda_headers(const std::string& prefix) {
  return status_of(prefix + "/include/crt/mma.h") &&
         (status_of(prefix + "/include/cub") || status_of(prefix + "/include/cccl/cub"));
}

CompilerInstallation find_nvrtc(const Config& config) {
  constexpr const char* kUsualPrefix = "/usr/local/cuda";
  const std::string library = real_path(config.nvrtc.empty() ? find_library("libnvrtc.so", "CUDA_HOME", kUsualPrefix)
                                                             : named_library(config.nvrtc, "HIPJIT_NVRTC"));
  if (library.empty()) throw_no_compiler("NVRTC was not found; install CUDA, or set CUDA_HOME or HIPJIT_NVRTC");
  CompilerInstallation compiler;
  add_with_llvm(compiler.files, library_in(folder_of(library), "libnvrtc-builtins.so"));
  compiler.files.push_back(library);
  compiler.identified_files = compiler.files;
  compiler.prefix = prefix_of(library);
  const bool is_pips = file_name_of(folder_of(compiler.prefix)) == "nvidia";
  if (!is_pips || has_all_cuda_headers(compiler.prefix)) return compiler;
  for (const std::string& toolkit : {environment_variable("CUDA_HOME"), std::string(kUsualPrefix)}) {
    if (toolkit.empty() || !has_all_cuda_headers(toolkit)) continue;
    compiler.prefix = folder_of(real_path(toolkit + "/include"));
    break;
  }
  return compiler;
}

CompilerInstallation find_host_compiler(const Config& config) {
  for (const std::string& name : config.cxx.empty() ? Strings{"c++", "g++", "clang++"} : Strings{config.cxx}) {
    const std::string program = program_on_path(name);
    if (program.empty()) continue;
    CompilerInstallation compiler;
    add_with_llvm(compiler.files, program);
    compiler.files.back() = program;  // a driver goes by the name that it is called with
    compiler.prefix = prefix_of(program);
    compiler.identified_files = compiler.files;
    for (const char* tool : {"as", "ld"}) add_with_llvm(compiler.identified_files, program_on_path(tool));
    return compiler;
  }
  throw_no_compiler(config.cxx.empty()
                        ? "the host target needs a C++ compiler; install g++ or clang++, or set HIPJIT_CXX"
                        : cat("HIPJIT_CXX is ", quote(config.cxx), ", and there is no such program"));
}

// A file's build id, else its digest. Digesting a compiler takes much of a first miss, so the first large file is read
// on another thread.
std::vector<Digest> contents_of(const Strings& paths, const std::vector<FileIdentity>& states, DigestMemo& digests) {
  constexpr std::uint64_t kLarge = 32 << 20;
  std::vector<std::optional<Digest>> found(paths.size());
  std::vector<std::jthread> readers;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const MappedElf file(paths[i]);
    const auto read = [&, i] { found[i] = digests.file(paths[i]); };
    if (const std::string_view build_id = file.elf().note("GNU", NT_GNU_BUILD_ID); !build_id.empty()) {
      found[i] = digest_of(build_id);
    } else if (states[i].size > kLarge && readers.empty()) {
      if (!readers.emplace_back(start_background(read)).joinable()) read();
    } else {
      read();
    }
  }
  readers.clear();
  std::vector<Digest> contents;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (!found[i]) throw_no_compiler(cat("cannot read the compiler's file ", paths[i]));
    contents.push_back(*found[i]);
  }
  return contents;
}

}  // namespace

std::string program_on_path(const std::string& name) {
  const std::string path = environment_variable("PATH");
  for (const std::string& folder : contains(name, "/") ? Strings{"."} : split(path.empty() ? "/usr/bin" : path, ':')) {
    std::string program = join_path(join_path(working_directory(), folder), name);
    if (is_regular_file(program) && access(program.c_str(), X_OK) == 0) return program;
  }
  return {};
}

CompilerInstallation CompilerInstallation::find(Vendor vendor, const Config& config, DigestMemo& digests) {
  CompilerInstallation compiler = vendor == Vendor::kAmd      ? find_hiprtc(config)
                                  : vendor == Vendor::kNvidia ? find_nvrtc(config)
                                                              : find_host_compiler(config);
  Hasher identity;
  identity.add(kCallRevision).add(compiler.environment);
  for (const BundledHeader& header : bundled_headers_for(vendor)) identity.add(header.path).add(digest_of(header.text));
  // Whoever rules out the speed-ups must not get an entry that was compiled with them.
  if (config.plain) identity.add("plain");
  if (!compiler.resource_folder.empty()) identity.add("with clang's headers");
  const Strings& all_files = compiler.identified_files;
  for (const std::string& path : all_files)
    compiler.file_states.push_back(status_of(path).value_or(FileStatus{}).identity);
  const std::vector<Digest> contents = contents_of(all_files, compiler.file_states, digests);
  for (std::size_t i = 0; i < all_files.size(); ++i) identity.add(contents[i]).add(compiler.file_states[i].size);
  if (vendor == Vendor::kHost) {
    identity.add(host::has_avx2() ? "avx2" : "");
    compiler.environment.push_back("PATH=" + environment_variable("PATH"));
    // A wrapper finds the real compiler there.
    const std::string program = real_path(compiler.files.back());
    if (!MappedElf(program).elf().valid() || contains(file_name_of(program), "cache"))
      identity.add(compiler.environment);
  }
  compiler.identity = identity.finish();
  return compiler;
}

bool CompilerInstallation::is_current() const {
  for (std::size_t i = 0; i < identified_files.size(); ++i) {
    if (status_of(identified_files[i]).value_or(FileStatus{}).identity != file_states[i]) return false;
  }
  return true;
}

std::string machine_for(Vendor vendor, const Strings& options) {
  if (vendor != Vendor::kHost) return {};
  utsname system{};
  uname(&system);
  std::string machine = system.machine;
  if (std::none_of(options.begin(), options.end(), [](auto& word) { return contains(word, "=native"); }))
    return machine;
  for (const std::string& line : split(read_file("/proc/cpuinfo"), '\n')) {
    if (line.empty()) break;
    if (starts_with_any(line, Strings{"model", "flags", "Features", "CPU part"})) machine += line;
  }
  return cat(system.machine, " ", digest_of(machine).hex());
}

}  // namespace hipjit
