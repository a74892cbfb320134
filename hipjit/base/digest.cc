#include "hipjit/base/digest.h"

#include <xxhash.h>

namespace hipjit {

std::string Digest::hex() const {
  std::string text;
  for (const std::uint64_t half : {high, low}) {
    for (int shift = 60; shift >= 0; shift -= 4) text += "0123456789abcdef"[(half >> shift) & 15U];
  }
  return text;
}

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::uint64_t checksum_of(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

Hasher& Hasher::add(std::uint64_t number) {
  bytes_ += bytes_of(number);
  return *this;
}

Hasher& Hasher::add(std::string_view text) {
  add(text.size());
  bytes_ += text;
  return *this;
}

Hasher& Hasher::add(const std::vector<std::string>& texts) {
  add(texts.size());
  for (const std::string& text : texts) add(text);
  return *this;
}

}  // namespace hipjit
