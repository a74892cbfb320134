#include "hipjit/tune/region.h"

#include "hipjit/error.h"

namespace hipjit {
namespace {

constexpr std::size_t kComparedParts = 64;

// Null unless as much again stays free, for the trials' own allocations.
std::shared_ptr<void> allocate_copy_on(const Device& device, std::size_t bytes) try {
  if (device.memory().free / 2 < bytes) return nullptr;
  detail::DeviceState& on = detail::DeviceState::of(device);
  void* data = on.driver.make("save the data that a trial writes", &driver::Api::allocate, bytes);
  return {data, [owner = own(on, data, &driver::Api::free)](void*) {}};
} catch (const Error& error) {
  if (error.code() != ErrorCode::kOutOfMemory) throw;
  return nullptr;
}

}  // namespace

void Region::copy(void* to, const void* from, std::size_t bytes, void* stream) const {
  detail::DeviceState::of(stream_.device())
      .driver.call("copy the data that a trial writes", &driver::Api::copy, to, from, bytes, stream);
}

// Not through the Stream, which would tell the observer that the trial waits.
void Region::wait() const {
  detail::DeviceState::of(stream_.device())
      .driver.call("wait for a copy", &driver::Api::synchronize_stream, stream_.native());
}

void Region::save() {
  if (copy_ || role == Role::kScratch) return;
  std::shared_ptr<void> place = allocate_copy_on(stream_.device(), memory.range.bytes);
  is_copy_on_device_ = place != nullptr;
  if (!place) place.reset(operator new(memory.range.bytes), [](void* bytes) { operator delete(bytes); });
  stream_.device().synchronize();  // any stream may be filling it
  copy(place.get(), memory.begin(), memory.range.bytes, stream_.native());
  wait();
  copy_ = std::move(place);
}

void Region::restore(void* stream) const {
  if (copy_) copy(memory.begin(), copy_.get(), memory.range.bytes, stream);
}

void Region::for_each_compared_part(const std::function<void(std::size_t offset, std::size_t bytes)>& visit) const {
  const std::size_t size = memory.range.bytes;
  if (size <= kMostCompared) return visit(0, size);
  constexpr std::size_t kPart = kMostCompared / kComparedParts;
  for (std::size_t i = 0; i < kComparedParts; ++i) {
    visit((size - kPart) / sizeof(double) * i / (kComparedParts - 1) * sizeof(double), kPart);
  }
}

void Region::read_from(const std::byte* source, std::string& bytes) const {
  bytes.resize(std::min(memory.range.bytes, kMostCompared));
  char* next = bytes.data();
  for_each_compared_part([&](std::size_t offset, std::size_t size) {
    copy(std::exchange(next, next + size), source + offset, size, stream_.native());
  });
  wait();
}

std::shared_ptr<const std::string> Region::read() {
  if (last_read_.use_count() != 1) last_read_ = std::make_shared<std::string>();
  read_from(memory.begin(), *last_read_);
  return last_read_;
}

bool Region::has_changed() {
  constexpr std::size_t kBeginning = 16 << 10;
  std::string beginning(std::min(memory.range.bytes, kBeginning), '\0');
  copy(beginning.data(), memory.begin(), beginning.size(), stream_.native());
  wait();
  return !start().starts_with(beginning) || *read() != start();
}

void Region::write(const std::string& bytes) const {
  const char* next = bytes.data();
  for_each_compared_part([&](std::size_t offset, std::size_t size) {
    copy(memory.begin() + offset, std::exchange(next, next + size), size, stream_.native());
  });
  wait();
}

void Region::write_poison() const {
  if (poisoned.empty()) return;
  if (!is_all_poison || poisoned.size() < memory.range.bytes) return write(poisoned);
  detail::DeviceState::of(stream_.device())
      .driver.call("fill an output", &driver::Api::fill8, memory.range.data, static_cast<unsigned char>(poisoned[0]),
                   poisoned.size(), stream_.native());
  wait();
}

const std::string& Region::start() {
  if (!poisoned.empty()) return poisoned;
  if (!original_) read_from(static_cast<const std::byte*>(copy_.get()), original_.emplace());
  return *original_;
}

}  // namespace hipjit
