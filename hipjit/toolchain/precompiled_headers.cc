#include "hipjit/toolchain/precompiled_headers.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "hipjit/base/file.h"
#include "hipjit/base/lock.h"
#include "hipjit/error.h"

namespace hipjit {
namespace {

constexpr std::size_t kMostCopies = 8;
constexpr std::uint64_t kWriterByte = 0;
constexpr std::chrono::seconds kPatience(5);

// A file is the header, then a checksum seeded with the key.
class SharedFolder {
 public:
  SharedFolder(const std::string& folder, const Digest& key)
      : folder_(folder), path_(join_path(folder, key.hex() + ".pch")), key_(key) {}

  [[nodiscard]] std::string load() const {
    if (folder_.empty() || !is_regular_file(path_)) return {};
    try {
      std::string bytes = read_file(path_);
      const std::size_t size = bytes.size() - std::min(bytes.size(), sizeof(std::uint64_t));
      const auto checksum = value_at<std::uint64_t>(bytes, size);
      bytes.resize(size);
      if (checksum != checksum_of(bytes, key_.low)) return {};
      touch();
      return bytes;
    } catch (const Error&) {
      return {};
    }
  }

  void touch() const {
    if (!folder_.empty()) utimensat(AT_FDCWD, path_.c_str(), nullptr, 0);
  }

  // Workers that want the same header wait for the one that builds it.
  std::string load_or_build(std::uint64_t bound, const std::function<std::string()>& build) {
    if (std::string bytes = load(); !bytes.empty()) return bytes;
    if (!folder_.empty() && make_folders(folder_)) locks_ = Fd::open(join_path(folder_, "lock"), O_RDWR | O_CREAT);
    const auto turn = take(1 + (key_.low >> 2U));
    std::string bytes = load();
    if (!bytes.empty()) return bytes;
    bytes = build();
    if (!bytes.empty()) save(cat(bytes, bytes_of(checksum_of(bytes, key_.low))), bound);
    return bytes;
  }

 private:
  [[nodiscard]] std::optional<ByteLock> take(std::uint64_t byte) const {
    try {
      return locks_ ? ByteLock::take(locks_, byte, LockMode::kExclusive, Clock::now() + kPatience) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  void save(const std::string& file, std::uint64_t bound) const {
    const auto writer = take(kWriterByte);
    if (!writer) return;
    unlink(path_.c_str());
    trim_precompiled_headers(folder_, file.size() <= bound ? bound - file.size() : bound);
    if (file.size() > bound) return;
    if (!Fd::open(path_, O_WRONLY | O_CREAT | O_EXCL).write_at(0, file)) unlink(path_.c_str());
  }

  std::string folder_;
  std::string path_;
  Digest key_;
  Fd locks_;
};

}  // namespace

std::string PrecompiledHeaders::get(const Digest& key, const std::string& folder, std::uint64_t bound,
                                    const std::function<std::string()>& build) {
  SharedFolder shared(folder, key);
  for (const Copy& copy : copies_) {
    if (copy.key != key) continue;
    shared.touch();
    return copy.path;
  }
  if (copies_.size() == kMostCopies) {
    unlink(copies_.front().path.c_str());
    copies_.pop_front();
  }
  const std::string bytes = shared.load_or_build(bound, build);
  std::string path = join_path(scratch_, key.hex() + ".pch");
  if (bytes.empty() || !Fd::open(path, O_WRONLY | O_CREAT | O_TRUNC).write_at(0, bytes)) {
    unlink(path.c_str());
    path.clear();
  }
  copies_.push_back({key, path});
  return path;
}

void trim_precompiled_headers(const std::string& folder, std::uint64_t bound) {
  std::multimap<std::int64_t, std::pair<std::string, std::uint64_t>, std::greater<>> newest_first;
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    const auto status = name.ends_with(".pch") ? status_of(path) : std::nullopt;
    if (status) newest_first.insert({status->identity.modified_ns, {path, status->identity.size}});
  }
  std::uint64_t total = 0;
  for (const auto& [time, file] : newest_first) {
    total += file.second;
    if (total > bound || bound == 0) unlink(file.first.c_str());
  }
}

}  // namespace hipjit
