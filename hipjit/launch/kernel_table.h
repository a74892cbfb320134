// What makes asking a Program again cheap.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "hipjit/base/digest.h"
#include "hipjit/instance.h"
#include "hipjit/launch/function.h"

namespace hipjit::detail {

// A request for a kernel, not yet spelled.
struct KernelQuery {
  const DeviceState* device;
  const SignatureInfo* signature;
  std::span<const NamePart> name;

  // Equal only for equal queries.
  [[nodiscard]] std::string bytes() const;
};

template <class Word>
std::uint64_t word_at(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Most names are a few bytes long, and there a call to xxHash or memcmp costs more than the work.
// Up to 8 bytes as one word, which differs for any two texts of one size; a checksum of more.
inline std::uint64_t word_of(std::string_view text) {
  const char* bytes = text.data();
  const std::size_t size = text.size();
  if (size > 8) return checksum_of(text);
  if (size >= 4) return word_at<std::uint32_t>(bytes) << 32U | word_at<std::uint32_t>(bytes + size - 4);
  if (size == 0) return 0;
  return word_at<std::uint8_t>(bytes) << 16U | word_at<std::uint8_t>(bytes + size / 2) << 8U |
         word_at<std::uint8_t>(bytes + size - 1);
}

// The kernels that one thread has asked one Program for. It starts afresh when it is full.
class alignas(64) KernelTable {
 public:
  static constexpr std::size_t kMostKernels = 1024;

  // Null if it is not here. Allocates nothing.
  [[nodiscard]] const FunctionPtr* find(const KernelQuery& query) const {
    const std::uint64_t hash = hash_of(query);
    for (std::size_t at = hash;; ++at) {
      const Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.device == nullptr) return nullptr;
      if (slot.hash == hash && slot.device == query.device && slot.signature == query.signature &&
          std::equal(slot.name.begin(), slot.name.end(), query.name.begin(), query.name.end())) [[likely]] {
        return &slot.function;
      }
    }
  }
  // Returns a handle with a reference count of this table's own, so that threads do not write to a shared one.
  FunctionPtr add(const KernelQuery& query, const FunctionPtr& function);

 private:
  struct Part {
    NamePart::Kind kind;
    std::uint64_t value;
    std::string text;

    bool operator==(const NamePart& asked) const {
      return kind == asked.kind && value == asked.value && text.size() == asked.text.size() &&
             (text.size() <= 8 ? word_of(text) == word_of(asked.text) : text == asked.text);
    }
  };
  struct alignas(64) Slot {
    std::uint64_t hash = 0;
    const DeviceState* device = nullptr;  // null in an empty slot
    const SignatureInfo* signature = nullptr;
    std::vector<Part> name;
    FunctionPtr function;
  };

  static std::uint64_t hash_of(const KernelQuery& query) {
    auto hash = reinterpret_cast<std::uintptr_t>(query.device) + reinterpret_cast<std::uintptr_t>(query.signature);
    for (const NamePart& part : query.name) {
      hash = (hash + part.value + word_of(part.text)) * 0x9e3779b97f4a7c15U;
      hash ^= hash >> 32U;
    }
    return hash;
  }
  Slot& place(Slot slot);

  std::vector<Slot> slots_ = std::vector<Slot>(8);  // open addressing; a power of two, at most half full
  std::size_t used_ = 0;
};

// A small number that no other living thread has; or kMostThreads, if there are more threads than that.
inline constexpr std::size_t kMostThreads = 256;
std::size_t thread_number();
// The same, but above kMostThreads until the thread has asked for it.
extern constinit thread_local std::size_t known_thread_number;

}  // namespace hipjit::detail
