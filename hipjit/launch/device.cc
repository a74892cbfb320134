// Devices, and the streams and memory that they own.
#include "hipjit/device.h"

#include <limits>

#include "hipjit/base/access.h"
#include "hipjit/base/text.h"
#include "hipjit/buffer.h"
#include "hipjit/driver/device.h"
#include "hipjit/error.h"
#include "hipjit/stream.h"

namespace hipjit {
namespace {

driver::Device& driver_of(const Device& device) { return *detail::Access::state(device); }

void check_fits(std::size_t count, std::size_t size) {
  if (count > size)
    throw Error(ErrorCode::kInvalidArgument, cat("a copy of ", count, " elements, with a buffer of ", size));
}

}  // namespace

Device Device::open(const Config& config) { return open(config.device, config); }
Device Device::open(std::string_view id, const Config& config) { return Device(&driver::open_device(id, config)); }

const std::string& Device::id() const noexcept { return state_->properties().id; }
const std::string& Device::name() const noexcept { return state_->properties().name; }
const Target& Device::target() const noexcept { return state_->properties().target; }
const Limits& Device::limits() const noexcept { return state_->properties().limits; }
void Device::synchronize() const { state_->synchronize(); }

Stream::Stream(const Device& device)
    : device_(device),
      native_(driver_of(device).create_stream(), [device](void* stream) { driver_of(device).destroy_stream(stream); }) {
}

void Stream::synchronize() const { driver_of(device_).synchronize_stream(native()); }

detail::Allocation::Allocation(const Device& device, std::size_t count, std::size_t element_size)
    : device_(device), count_(count), element_size_(element_size) {
  if (count > std::numeric_limits<std::size_t>::max() / element_size) {
    throw Error(ErrorCode::kOutOfMemory, cat("cannot allocate ", count, " elements of ", element_size, " bytes"));
  }
  if (count == 0) return;
  memory_.reset(driver_of(device).allocate(count * element_size),
                [device](void* memory) { driver_of(device).free(memory); });
}

void detail::Allocation::upload(const void* from, std::size_t count) const {
  check_fits(count, count_);
  if (count > 0) driver_of(device_).copy_to_device(data(), from, count * element_size_);
}

void detail::Allocation::download(void* to, std::size_t count) const {
  check_fits(count, count_);
  if (count > 0) driver_of(device_).copy_to_host(to, data(), count * element_size_);
}

}  // namespace hipjit
