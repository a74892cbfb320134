#pragma once

#include <memory>
#include <optional>
#include <string>

#include "hipjit/launch/known_memory.h"
#include "hipjit/launch/resource.h"

namespace hipjit {

// A range of memory that trials write, and its copy. No two overlap.
class Region {
 public:
  enum class Role : std::uint8_t {
    kOutput,
    kVariable,  // a module's own: it is restored, and not compared
    kScratch,   // it is neither
  };
  // Of a larger region, evenly spaced parts of this total size are compared.
  static constexpr std::size_t kMostCompared = 256 << 20;

  Region(const Stream& stream, KnownMemory where, Role as, std::string called)
      : memory(std::move(where)), role(as), name(std::move(called)), stream_(stream) {}

  // Copies it unless there is a copy, and waits for that. The copy is on the device if that has room to spare.
  void save();
  [[nodiscard]] bool is_saved() const { return copy_ != nullptr; }
  [[nodiscard]] bool is_saved_on_device() const { return is_copy_on_device_; }
  void drop_copy() { copy_.reset(); }
  // Queues the copy's way back.
  void restore(void* stream) const;

  // These five concern the part that is compared, and wait.
  std::shared_ptr<const std::string> read();
  // Whether it differs from start(). It reads little if the beginning does.
  bool has_changed();
  void write(const std::string& bytes) const;
  void write_poison() const;
  // What a candidate finds there: `poisoned`, or else the caller's data.
  const std::string& start();

  KnownMemory memory;
  const Role role;
  const std::string name;  // for messages
  // Whether it is the caller's, as opposed to a workspace that one candidate has made for itself.
  bool is_shared = false;
  bool is_mixed = false;  // pointers of several types lead into it
  // Whether a run's result may depend on what the run before has left there. Unknown until it has been probed.
  std::optional<bool> is_read{};
  bool is_added_to = false;  // a candidate was seen to add its results to what is there
  // The caller's data, with nonsense in the elements that candidates overwrite. Empty if there are none.
  std::string poisoned{};
  bool is_all_poison = false;

 private:
  void read_from(const std::byte* source, std::string& bytes) const;
  void wait() const;
  void copy(void* to, const void* from, std::size_t bytes, void* stream) const;
  void for_each_compared_part(const std::function<void(std::size_t offset, std::size_t bytes)>& visit) const;

  Stream stream_;
  std::shared_ptr<void> copy_;
  bool is_copy_on_device_ = false;
  std::optional<std::string> original_;
  std::shared_ptr<std::string> last_read_;  // used again once nothing else holds it, since new pages are slow
};

using RegionPtr = std::shared_ptr<Region>;

}  // namespace hipjit
