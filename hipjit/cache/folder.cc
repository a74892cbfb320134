#include "hipjit/cache/folder.h"

#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>

#include "hipjit/base/digest_memo.h"
#include "hipjit/base/file.h"

namespace hipjit {
namespace {

constexpr unsigned kPrivate = 0700;

std::string default_folder() {
  const std::string xdg = environment_variable("XDG_CACHE_HOME");
  const std::string home = environment_variable("HOME");
  if (xdg.starts_with('/')) return join_path(xdg, "hipjit");
  return home.starts_with('/') ? join_path(home, ".cache/hipjit") : "";
}

}  // namespace

std::uint64_t CacheFolder::uses_size() const {
  return std::bit_floor(std::clamp<std::uint64_t>(max_size / 512, 32 << 10, 16 << 20));
}

std::uint64_t CacheFolder::data_bound() const {
  constexpr std::uint64_t kSmallFiles = DigestMemo::kTableBytes + (28 << 10);  // flights, counters, the folders
  const std::uint64_t others = headers_bound() + uses_size() + kSmallFiles;
  return (max_size - std::min(max_size, others)) / 32768 * 32768;
}

std::uint64_t CacheFolder::bytes() const {
  Strings files{data(), next_data(), uses(), digests(), counters(), flights()};
  for (const std::string& name : list_folder(headers())) files.push_back(join_path(headers(), name));
  std::uint64_t total = 0;
  for (const std::string& each : files) {
    if (const auto status = status_of(each)) total += status->identity.size;
  }
  return total;
}

bool is_on_network(const std::string& path) {
  constexpr auto kNetworkTypes = std::to_array<std::uint32_t>({
      0x6969,      // NFS
      0x0bd00bd0,  // Lustre
      0x47504653,  // GPFS
      0x19830326,  // BeeGFS
      0x00c36400,  // Ceph
      0xaad7aaea,  // PanFS
      0x18031977,  // WekaFS
      0x20030528,  // OrangeFS
      0xff534d42,  // CIFS
      0xfe534d42,  // SMB2
      0x517b,      // SMB
      0x5346414f,  // OpenAFS
      0x6b414653,  // kAFS
      0x01161970,  // GFS2
      0x7461636f,  // OCFS2
  });
  struct statfs system{};
  if (statfs(path.c_str(), &system) == 0) return is_among(static_cast<std::uint32_t>(system.f_type), kNetworkTypes);
  return folder_of(path) != path && is_on_network(folder_of(path));
}

CacheFolder choose_cache_folder(const Config& config, Log& log,
                                const std::function<bool(const std::string&)>& on_network) {
  if (lower_case(config.cache_dir) == "off") return {};
  if (config.max_size < kSmallestCache) {
    log.warn_once("size", cat("HIPJIT_MAX_SIZE is ", config.max_size, " bytes, and a cache needs ", kSmallestCache,
                              "; caching in memory only"));
    return {};
  }
  const bool named = !config.cache_dir.empty();
  const std::string wanted = named ? join_path(working_directory(), config.cache_dir) : default_folder();
  std::string problem;
  if (wanted.empty()) {
    problem = "neither XDG_CACHE_HOME nor HOME is set";
  } else if (on_network(wanted)) {
    problem = cat(wanted, " is on a network file system (share a pack there instead)");
  } else if (make_folders(wanted, named ? 0777 : kPrivate) && (named || access(wanted.c_str(), W_OK) == 0)) {
    return {wanted, config.max_size};  // one that was named may be read-only, and still gives hits
  } else {
    const int error = errno;
    problem = cat("cannot use the cache folder ", wanted, ": ", error_text(error));
  }
  for (const std::string& parent : temporary_folders()) {
    const std::string fallback = on_network(parent) ? "" : private_folder_in(parent);
    if (fallback.empty()) continue;
    log.warn_once(fallback, cat(problem, "; caching in ", fallback));
    return {fallback, config.max_size};
  }
  log.cache_trouble(wanted, cat(problem, "; caching in memory only"));
  return {};
}

}  // namespace hipjit
