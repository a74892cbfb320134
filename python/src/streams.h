// Which stream a launch goes to, and how its arrays outlive it there.
#pragma once

#include <optional>
#include <vector>

#include "python/src/arrays.h"

namespace hipjit::python {

// Of a number, or of a library's stream.
void* to_stream(nb::handle stream);

// The stream on which the library would now queue work for this GPU. Empty unless it is PyTorch or CuPy.
std::optional<void*> current_stream_of(Library library, const DlpackDevice& device);
// For a launch with no array: the one that those libraries have made current, if the application uses any.
void* current_stream_on(const Device& device);

// For its own life, this thread's launches go to the stream unless they name one.
class DefaultStreamScope {
 public:
  explicit DefaultStreamScope(void* stream);
  DefaultStreamScope(const DefaultStreamScope&) = delete;
  DefaultStreamScope& operator=(const DefaultStreamScope&) = delete;
  ~DefaultStreamScope();

  static std::optional<void*> current();

 private:
  std::optional<void*> before_;
};

// Holds references to the arrays until the work that is on the stream now has ended. A later launch lets go of them.
void keep_until_done(std::vector<nb::object> arrays, const Device& device, void* stream);
void release_finished_arrays();

}  // namespace hipjit::python
