#include "hipjit/base/digest.h"

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include <charconv>
#include <random>

// Where the library has them, these use the widest vectors of this processor and give the same results.
extern "C" {
__attribute__((weak)) XXH_errorcode XXH3_128bits_update_dispatch(XXH3_state_t*, const void*, size_t);
__attribute__((weak)) XXH128_hash_t XXH3_128bits_dispatch(const void*, size_t);
__attribute__((weak)) XXH64_hash_t XXH3_64bits_withSeed_dispatch(const void*, size_t, XXH64_hash_t);
}

namespace hipjit {
namespace {

// The dispatching functions choose their code on first use without a lock, so the first use is made here, under one.
bool can_dispatch() {
  static const bool kCan = [] {
    if (XXH3_128bits_dispatch == nullptr || XXH3_64bits_withSeed_dispatch == nullptr) return false;
    const std::string long_enough(1024, ' ');
    XXH3_128bits_dispatch(long_enough.data(), long_enough.size());
    return true;
  }();
  return kCan;
}

}  // namespace

std::optional<Digest> parse_digest(std::string_view hex) {
  Digest digest;
  if (hex.size() != 32) return std::nullopt;
  std::from_chars(hex.begin(), hex.begin() + 16, digest.high, 16);
  std::from_chars(hex.begin() + 16, hex.end(), digest.low, 16);
  return digest.hex() == hex ? std::optional(digest) : std::nullopt;
}

Digest random_digest() {
  std::random_device random;
  return Hasher().add(random()).add(random()).add(random()).add(random()).finish();
}

std::string Digest::hex() const {
  std::string text;
  for (const std::uint64_t half : {high, low}) {
    for (int shift = 60; shift >= 0; shift -= 4) text += "0123456789abcdef"[(half >> shift) & 15U];
  }
  return text;
}

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = (can_dispatch() ? XXH3_128bits_dispatch : XXH3_128bits)(bytes.data(), bytes.size());
  return {.high = hash.high64, .low = hash.low64};
}

Digest digest_of_pieces(const std::function<std::string_view()>& next_piece) {
  const auto update = can_dispatch() ? XXH3_128bits_update_dispatch : XXH3_128bits_update;
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_128bits_reset(&state);
  for (std::string_view piece = next_piece(); !piece.empty(); piece = next_piece())
    update(&state, piece.data(), piece.size());
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return {.high = hash.high64, .low = hash.low64};
}

std::uint64_t checksum_of(std::string_view bytes, std::uint64_t seed) {
  return (can_dispatch() ? XXH3_64bits_withSeed_dispatch : XXH3_64bits_withSeed)(bytes.data(), bytes.size(), seed);
}

[[gnu::noinline]] Hasher& Hasher::append_to_many(std::string_view bytes) {
  if (many_.empty()) many_.assign(few_.data(), size_);
  many_ += bytes;
  size_ = many_.size();
  return *this;
}

[[gnu::flatten]] Hasher& Hasher::add(const std::vector<std::string>& texts) {
  add(texts.size());
  for (const std::string& text : texts) add(text);
  return *this;
}

}  // namespace hipjit
