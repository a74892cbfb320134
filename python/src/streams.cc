#include "python/src/streams.h"

#include <deque>

#include "hipjit/base/text.h"
#include "hipjit/graph.h"
#include "python/src/helpers.h"
#include "python/src/tensors.h"

namespace hipjit::python {
namespace {

thread_local std::optional<void*> default_stream;

struct KeptArrays {
  Event done;
  std::vector<nb::object> arrays;
};
// Guarded by the GIL. It is never destroyed, since Python may be gone by then.
std::deque<KeptArrays>& kept_arrays() {
  static auto* const kAll = new std::deque<KeptArrays>;
  return *kAll;
}

}  // namespace

void* to_stream(nb::handle stream) {
  nb::object number = nb::borrow(stream);
  if (PyLong_Check(stream.ptr())) {
    // An integer is the stream's handle itself.
  } else if (nb::hasattr(stream, "cuda_stream")) {  // PyTorch
    number = stream.attr("cuda_stream");
  } else if (nb::hasattr(stream, "__cuda_stream__")) {
    number = stream.attr("__cuda_stream__")()[1];
  } else if (nb::hasattr(stream, "ptr") && nb::hasattr(stream, "synchronize")) {  // CuPy
    number = stream.attr("ptr");
  }
  std::uintptr_t handle = 0;
  if (PyBool_Check(number.ptr()) || !nb::try_cast(number, handle, /*convert=*/false)) {
    throw Error(
        ErrorCode::kInvalidArgument,
        cat("stream must be a stream of PyTorch or CuPy, or a stream's handle, not ", nb::repr(stream).c_str()));
  }
  return reinterpret_cast<void*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

std::optional<void*> current_stream_of(Library library, const DlpackDevice& device) {
  static constinit Member of_cupy("cupy.cuda", "get_current_stream");
  if (library == Library::kTorch) return torchs_current_stream(device);
  if (library != Library::kCupy) return std::nullopt;
  return pointer_from(call_builtin(of_cupy.get(), nb::int_(device.device_id)).attr("ptr"));
}

void* current_stream_on(const Device& device) {
  static constinit Member current_stream("hipjit._libraries", "current_stream");
  return pointer_from(current_stream(to_text(device.id())));
}

DefaultStreamScope::DefaultStreamScope(void* stream) : before_(std::exchange(default_stream, stream)) {}
DefaultStreamScope::~DefaultStreamScope() { default_stream = before_; }
std::optional<void*> DefaultStreamScope::current() { return default_stream; }

void keep_until_done(std::vector<nb::object> arrays, const Device& device, void* stream) {
  // A graph's arrays are its owner's to keep.
  if (arrays.empty() ||
      (stream != nullptr && capture_state(Stream::borrow(device, stream)).phase != CaptureState::Phase::kNone))
    return;
  const Event done(device);
  done.record(stream);
  kept_arrays().push_back({.done = done, .arrays = std::move(arrays)});
}

void release_finished_arrays() {
  const auto is_done = [](const Event& event) {
    try {
      return event.done();
    } catch (const Error&) {
      return true;  // its device has failed, or was reset
    }
  };
  while (!kept_arrays().empty() && is_done(kept_arrays().front().done)) {
    // Freeing an array may run Python code, and so another launch.
    const KeptArrays finished = std::move(kept_arrays().front());
    kept_arrays().pop_front();
  }
}

}  // namespace hipjit::python
