#include "python/src/tuning.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "hipjit/api/program.h"
#include "hipjit/base/digest.h"
#include "hipjit/base/text.h"
#include "hipjit/graph.h"
#include "hipjit/launch/launch_observer.h"
#include "python/src/helpers.h"
#include "python/src/streams.h"

namespace hipjit::python {
namespace {

nb::dict to_dict(const Choice& choice, const std::vector<TuneAxis>& space) {
  nb::dict values;
  for (const TuneAxis& axis : space) values[to_text(axis.name)] = choice[axis.name];
  return values;
}

// For a thread that does not hold the GIL.
auto with_gil(const auto& work) {
  const HeldGil gil;
  try {
    return work();
  } catch (nb::python_error& raised) {
    rethrow_for_library(raised);
  }
}

// The function takes the stream's handle.
Trial to_trial(nb::object function) {
  return [kept = share(std::move(function))](const Stream& stream) {
    const DefaultStreamScope scope(stream.native());
    with_gil([&] { call(*kept, nb::make_tuple(reinterpret_cast<std::uintptr_t>(stream.native()))); });
  };
}

std::vector<MemoryRange> ranges_of(nb::handle arrays, const Device& device) {
  const Queue queue{
      .device = device, .dlpack_device = dlpack_device_of(device), .stream = nullptr, .is_arrays_own = true};
  std::vector<MemoryRange> ranges;
  for (const nb::handle value : arrays) {
    if (value.is_none()) continue;
    try {
      const std::optional<Array> array = read_array(value, library_of(value), queue);
      if (!array) throw Refusal(cat("a value of type ", type_of(value)));
      if (!array->is_contiguous)
        throw nb::type_error("an array in scratch is not contiguous, so its gaps would not be restored either");
      ranges.push_back(array->memory(value).range);
    } catch (const Refusal& refusal) {
      throw nb::type_error(cat("scratch takes arrays, and not ", refusal.what()).c_str());
    }
  }
  return ranges;
}

// `given` is a hipjit._tuning.Settings. It must outlive the result, as must the other arguments.
TuneOptions options_of(nb::handle given, const Device& device, const std::vector<TuneAxis>& space) {
  TuneOptions options{.budget = nb::cast<std::size_t>(given.attr("budget")),
                      .seed = nb::cast<std::uint64_t>(given.attr("seed")),
                      .scratch = ranges_of(given.attr("scratch"), device),
                      .start = nb::cast<std::map<std::string, int>>(given.attr("start")),
                      .rtol = nb::cast<std::optional<double>>(given.attr("rtol")),
                      .atol = nb::cast<std::optional<double>>(given.attr("atol")),
                      .cold_cache = nb::cast<bool>(given.attr("cold_cache"))};
  if (const auto limit = nb::cast<std::optional<std::int64_t>>(given.attr("milliseconds")))
    options.time_limit.emplace(*limit);
  if (!given.attr("reference").is_none()) options.reference = to_trial(given.attr("reference"));
  if (!given.attr("check").is_none()) {
    options.check = [given, &space](const Choice& choice) {
      return with_gil(
          [&] { return nb::cast<bool>(call(nb::getattr(given, "check"), nb::make_tuple(to_dict(choice, space)))); });
    };
  }
  if (!given.attr("reset").is_none()) {
    // An array library restores the data on a stream of its own.
    options.reset = [given, &device](const Stream& stream) {
      stream.synchronize();
      with_gil([&] { call(nb::getattr(given, "reset")); });
      device.synchronize();
    };
  }
  if (!given.attr("progress").is_none()) {
    options.on_progress = [given](const TuneProgress& progress) {
      with_gil([&] {
        call(nb::getattr(given, "progress"), nb::make_tuple(progress.timed + progress.ruled_out, progress.total));
      });
    };
  }
  return options;
}

// Gives the choice, and whether it is provisional.
nb::tuple tune(const Program& program, const Device& device, const std::string& id,
               const std::vector<std::pair<std::string, std::vector<int>>>& axes, nb::handle prepare,
               nb::handle settings) {
  std::vector<TuneAxis> space;
  for (const auto& [name, values] : axes) space.push_back({.name = name, .values = values});
  // Once Python is exiting, no other thread can take the GIL, and nothing can be imported.
  const bool is_exiting = Py_IsInitialized() == 0;
  const nb::object named = settings.attr("stream");
  void* stream = nullptr;
  if (!is_exiting && !device.id().starts_with("host"))
    stream = named.is_none() ? current_stream_on(device) : to_stream(named);
  const bool is_captured =
      stream != nullptr && capture_state(Stream::borrow(device, stream)).phase != CaptureState::Phase::kNone;
  // Nothing touches the device before the first candidate is prepared.
  const auto prepare_candidate = [&](const Choice& choice) {
    if (is_exiting) throw Error(ErrorCode::kUnsupported, "cannot tune while Python is exiting");
    if (is_captured) {
      throw Error(ErrorCode::kUnsupported, cat(quote(id),
                                               " is not tuned yet, and cannot be while a graph is being captured; call "
                                               "it once with such arguments before the capture"));
    }
    return with_gil([&] {
      nb::object function = call(prepare, nb::make_tuple(to_dict(choice, space)));
      return function.is_none() ? Trial() : to_trial(std::move(function));
    });
  };
  const TuneOptions options = options_of(settings, device, space);
  const Chosen chosen =
      interruptibly([&] { return tune_program(program, device, id, space, prepare_candidate, options); });
  return nb::make_tuple(to_dict(chosen.choice, space), chosen.is_provisional);
}

// Within a trial: has the array saved, since its library is about to write to it.
void will_write(const Device& device, nb::handle value) try {
  const std::optional<Array> array = peek_at_array(value, library_of(value));
  LaunchObserver* tuner = LaunchObserver::current();
  if (!array || tuner == nullptr || !can_reach(dlpack_device_of(device), array->device)) return;
  const KnownMemory memory = array->memory(value);
  const ReleasedGil released;
  tuner->will_write(memory);
} catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): it has no plain memory, as a sparse tensor has not
}

// Up to what a GPU's widest load needs. Zero for an empty array, so that what is tuned on no data serves no other call.
std::uint8_t alignment_of(const Array& array) {
  if (array.is_empty()) return 0;
  const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(array.data) | 16U;
  return static_cast<std::uint8_t>(bits & -bits);
}

// Empty for what is no array of PyTorch, CuPy or numpy, and for one that a launch will refuse.
std::optional<Array> try_peeking(nb::handle value) try {
  return peek_at_array(value, library_of(value));
} catch (const Refusal&) {
  return std::nullopt;
}

// On each call of a tuned kernel: bytes that differ if the arrays' dtypes, devices or alignments do, and the arguments
// with hipjit.strided() taken off.
nb::tuple summarize_arguments(const nb::tuple& arguments) {
  static constinit Member describe_other("hipjit._libraries", "describe_other_array");
  std::string traits;
  traits.reserve(arguments.size() * 8);
  nb::object plain = arguments;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    nb::handle value = arguments[i];
    if (PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr()) || value.is_none()) continue;
    if (const nb::object inner = array_in_strided(value)) {
      if (plain.is(arguments)) plain = nb::list(arguments);
      plain[i] = inner;
      value = inner;
    }
    if (const std::optional<Array> array = try_peeking(value)) {
      const Dtype dtype = array->dtype.value_or(Dtype{});
      const std::array<std::uint8_t, 6> own{static_cast<std::uint8_t>(i),
                                            dtype.code,
                                            dtype.bits,
                                            alignment_of(*array),
                                            static_cast<std::uint8_t>(array->device.device_type),
                                            static_cast<std::uint8_t>(array->device.device_id)};
      traits += bytes_of(own);
    } else {
      traits += nb::str(describe_other(value)).c_str();
    }
  }
  return nb::make_tuple(nb::bytes(traits.data(), traits.size()), plain);
}

// The names of its dtype and its device, and its alignment.
nb::object describe_array(nb::handle value) {
  const std::optional<Array> array = try_peeking(value);
  if (!array) return nb::none();
  return nb::make_tuple(array->dtype ? name_of(*array->dtype) : "struct", name_of(array->device), alignment_of(*array));
}

}  // namespace

void bind_tuning(nb::module_& module) {
  module.def("tune", &tune);
  module.def("will_write", &will_write);
  module.def("summarize_arguments", &summarize_arguments);
  module.def("describe_array", &describe_array, nb::arg().none());
}

}  // namespace hipjit::python
