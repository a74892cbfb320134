#include "hipjit/launch/kernel_table.h"

#include <array>
#include <cstring>
#include <utility>

#include "hipjit/base/digest.h"
#include "hipjit/base/text.h"

namespace hipjit::detail {
namespace {

template <class Word>
std::uint64_t load(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Names are a few bytes long. At that length a call to xxHash or memcmp costs more than the work.
// Up to 8 bytes as one word, which differs for any two texts of one size.
std::uint64_t short_word(const char* text, std::size_t size) {
  if (size >= 4) return load<std::uint32_t>(text) << 32U | load<std::uint32_t>(text + size - 4);
  if (size == 0) return 0;
  return load<std::uint8_t>(text) << 16U | load<std::uint8_t>(text + size / 2) << 8U |
         load<std::uint8_t>(text + size - 1);
}

bool same_text(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  return a.size() <= 8 ? short_word(a.data(), a.size()) == short_word(b.data(), a.size()) : a == b;
}

std::uint64_t hash_of(const KernelQuery& query) {
  auto hash = reinterpret_cast<std::uintptr_t>(query.device) + reinterpret_cast<std::uintptr_t>(query.signature);
  for (const NamePart& part : query.name) {
    const std::string_view text = part.text;
    hash += part.value + (text.size() <= 8 ? short_word(text.data(), text.size()) : checksum_of(text));
    hash *= 0x9e3779b97f4a7c15U;
    hash ^= hash >> 32U;
  }
  return hash;
}

std::array<std::atomic<bool>, kMostThreads> numbers_taken;
constexpr std::size_t kUnnumbered = SIZE_MAX;
constinit thread_local std::size_t own_number = kUnnumbered;

struct NumberLease {
  NumberLease() {
    for (own_number = 0; own_number < kMostThreads && numbers_taken[own_number].exchange(true);) ++own_number;
  }
  NumberLease(const NumberLease&) = delete;
  NumberLease& operator=(const NumberLease&) = delete;
  ~NumberLease() {
    if (own_number < kMostThreads) numbers_taken[std::exchange(own_number, kMostThreads)] = false;
  }
};

}  // namespace

std::size_t thread_number() {
  if (own_number == kUnnumbered) thread_local const NumberLease lease;
  return own_number;
}

std::string KernelQuery::bytes() const {
  std::string key = cat(bytes_of(static_cast<const void*>(device)), bytes_of(static_cast<const void*>(signature)));
  for (const NamePart& part : name)
    key += cat(bytes_of(part.kind), bytes_of(part.value), bytes_of(part.text.size()), part.text);
  return key;
}

const FunctionPtr* KernelTable::find(const KernelQuery& query) const {
  const auto same_part = [](const Part& kept, const NamePart& asked) {
    return kept.kind == asked.kind && kept.value == asked.value && same_text(kept.text, asked.text);
  };
  const std::uint64_t hash = hash_of(query);
  for (std::size_t at = hash;; ++at) {
    const Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.device == nullptr) return nullptr;
    if (slot.hash == hash && slot.device == query.device && slot.signature == query.signature &&
        std::equal(slot.name.begin(), slot.name.end(), query.name.begin(), query.name.end(), same_part)) {
      return &slot.function;
    }
  }
}

FunctionPtr KernelTable::add(const KernelQuery& query, const FunctionPtr& function) {
  if (used_ == kMostKernels) *this = {};
  if (2 * ++used_ > slots_.size()) {
    for (Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (old.device != nullptr) place(std::move(old));
    }
  }
  struct alignas(64) Holder {
    FunctionPtr function;
  };
  Slot slot{hash_of(query),
            query.device,
            query.signature,
            {},
            FunctionPtr(std::make_shared<Holder>(Holder{function}), function.get())};
  for (const NamePart& part : query.name) slot.name.push_back({part.kind, part.value, std::string(part.text)});
  return place(std::move(slot)).function;
}

KernelTable::Slot& KernelTable::place(Slot slot) {
  std::size_t at = slot.hash;
  while (slots_[at &= slots_.size() - 1].device != nullptr) ++at;
  return slots_[at] = std::move(slot);
}

}  // namespace hipjit::detail
