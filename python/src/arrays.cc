#include "python/src/arrays.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <span>
#include <utility>

#include "hipjit/base/text.h"
#include "hipjit/launch/device_state.h"
#include "hipjit/stream.h"
#include "python/src/errors.h"
#include "python/src/helpers.h"
#include "python/src/tensors.h"

namespace hipjit::python {
namespace {

namespace device = nb::device;

constinit Member torch_tensors("torch", "Tensor");
constinit Member cupy_arrays("cupy", "ndarray");
constinit Member numpy_arrays("numpy", "ndarray");
constinit Member jax_arrays("jax", "Array");

// DLPack calls CUDA's default stream 1, and HIP's 0.
nb::object dlpack_stream(nb::handle value, const Queue& queue) {
  const nb::object place = call(nb::getattr(value, "__dlpack_device__"));
  const auto type = nb::cast<int>(nb::int_(place[0]));
  const bool is_cuda = queue.dlpack_device.device_type == device::cuda::value;
  const bool has_streams = is_cuda ? type == device::cuda::value || type == device::cuda_managed::value
                                   : type == device::rocm::value && type == queue.dlpack_device.device_type;
  if (!has_streams) return nb::none();
  const auto stream = reinterpret_cast<std::uintptr_t>(queue.stream);
  return nb::int_(is_cuda && stream == 0 ? 1 : stream);
}

Array read_dlpack(nb::handle value, const Queue& queue) {
  const nb::object method = value.attr("__dlpack__");
  const nb::dict keywords;
  keywords["stream"] = dlpack_stream(value, queue);
  keywords["max_version"] = nb::make_tuple(1, 0);
  try {
    return read_capsule(call(method, {}, keywords));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  // A library that predates DLPack 1.0 refuses max_version. The standard says to ask again without it.
  nb::del(keywords["max_version"]);
  return read_capsule(call(method, {}, keywords));
}

std::optional<Dtype> dtype_of_typestr(const std::string& typestr) {
  const std::size_t kind =
      typestr.size() < 3 || typestr[0] == '>' ? std::string::npos : std::string_view("iufcb").find(typestr[1]);
  if (kind == std::string::npos) return std::nullopt;
  constexpr std::array kCodes{DtypeCode::Int, DtypeCode::UInt, DtypeCode::Float, DtypeCode::Complex, DtypeCode::Bool};
  return make_dtype(kCodes.at(kind), parse_number(typestr.substr(2)).value_or(0));
}

// CuPy's attributes are far cheaper than DLPack.
Array read_cupy_array(nb::handle value) {
  static constinit Member is_hip("cupy.cuda.runtime", "is_hip");
  const nb::object memory = value.attr("data");
  Array array{.data = pointer_from(memory.attr("ptr")),
              .dtype = dtype_of_numpy_type(value.attr("dtype")),
              .device = {.device_type = nb::cast<bool>(is_hip.get()) ? device::rocm::value : device::cuda::value,
                         .device_id = nb::cast<int>(memory.attr("device_id"))}};
  if (nb::cast<bool>(value.attr("flags").attr("c_contiguous"))) {
    array.end = nb::cast<std::int64_t>(value.attr("nbytes"));
  } else {
    array.set_layout(nb::cast<std::vector<std::int64_t>>(value.attr("shape")),
                     nb::cast<std::vector<std::int64_t>>(value.attr("strides")).data(), 1,
                     nb::cast<std::int64_t>(value.attr("itemsize")));
  }
  return array;
}

// The interface does not say which device has the memory, so the driver is asked.
DlpackDevice device_of_pointer(void* data, const Queue& queue) {
  driver::Device& device = detail::DeviceState::of(queue.device).driver;
  const driver::Device::Scope scope(device);
  int ordinal = -1;
  const int status = device.api.get_pointer_attribute
                         ? device.api.get_pointer_attribute(&ordinal, driver::kPointerDeviceOrdinal, data)
                         : driver::kNotFound;
  if (status != 0) device.forget_error(status);
  if (status != 0 || ordinal < 0) throw Refusal(cat("a GPU array whose memory ", queue.device.id(), " does not know"));
  return {.device_type = queue.dlpack_device.device_type, .device_id = ordinal};
}

Array read_cuda_interface(const nb::dict& interface, const Queue& queue) {
  const auto optional_field = [&](const char* name) { return interface.attr("get")(name); };
  if (!optional_field("mask").is_none()) throw Refusal("a masked array");
  const auto typestr = nb::cast<std::string>(interface["typestr"]);
  const auto shape = nb::cast<std::vector<std::int64_t>>(interface["shape"]);
  const auto strides = nb::cast<std::optional<std::vector<std::int64_t>>>(optional_field("strides"));
  if (strides && strides->size() != shape.size()) throw Refusal("an array whose strides do not fit its shape");
  Array array{.data = pointer_from(interface["data"][0]),
              .dtype = dtype_of_typestr(typestr),
              .device = queue.dlpack_device,
              .is_read_only = nb::cast<bool>(nb::bool_(interface["data"][1]))};
  const auto item = parse_number(std::string_view(typestr).substr(std::min<std::size_t>(typestr.size(), 2)));
  array.set_layout(shape, strides ? strides->data() : nullptr, 1, static_cast<std::int64_t>(item.value_or(1)));
  if (array.is_empty()) return array;
  array.device = device_of_pointer(array.data, queue);
  const nb::object stream = optional_field("stream");
  // The interface calls the default stream 1.
  void* const handle = stream.is_none() || stream.equal(nb::int_(1)) ? nullptr : pointer_from(stream);
  if (!stream.is_none() && handle != queue.stream) {
    const Stream producer = Stream::borrow(queue.device, handle);
    const ReleasedGil released;
    producer.synchronize();
  }
  return array;
}

// Through the buffer protocol, since DLPack cannot describe an array of structs.
Array read_numpy_array(nb::handle value) {
  Array array{.dtype = dtype_of_numpy_type(value.attr("dtype")),
              .device = {.device_type = device::cpu::value, .device_id = 0}};
  Py_buffer view;
  if (PyObject_GetBuffer(value.ptr(), &view, PyBUF_STRIDES) != 0) throw nb::python_error();
  array.data = view.buf;
  array.is_read_only = view.readonly != 0;
  array.set_layout({view.shape, static_cast<std::size_t>(view.ndim)}, view.strides, 1, view.itemsize);
  PyBuffer_Release(&view);
  return array;
}

// Calls `read`. What a library raises there becomes a Refusal of one sentence.
std::optional<Array> refusing_on_error(nb::handle value, const auto& read) try {
  return read();
} catch (const nb::python_error& error) {
  static constinit Member own_errors("hipjit._errors", "Error");
  if (!error.matches(PyExc_Exception) || error.matches(own_errors.get())) throw;
  const std::string cause = nb::str(error.value()).c_str();
  throw Refusal(cat("a ", type_of(value), " that cannot be passed on: ", cause.substr(0, cause.find('\n'))));
}

}  // namespace

void Array::set_layout(std::span<const std::int64_t> shape, const std::int64_t* strides, std::int64_t unit,
                       std::int64_t item_bytes) {
  if (std::ranges::find(shape, 0) != shape.end()) return;
  end = item_bytes;
  std::int64_t dense = item_bytes;
  for (std::size_t i = shape.size(); i-- > 0; dense *= shape[i]) {
    const std::int64_t stride = strides != nullptr ? strides[i] * unit : dense;
    is_contiguous &= shape[i] == 1 || stride == dense;  // a dimension of one element may have any stride
    (stride < 0 ? begin : end) += stride * (shape[i] - 1);
  }
}

KnownMemory Array::memory(nb::handle value) const {
  static constinit Member owner_of("hipjit._libraries", "owner_of");
  const auto owner = [find = share(owner_of(value))]() -> std::shared_ptr<const void> {
    const HeldGil gil;
    nb::object keeper = call(*find);
    return keeper.is_none() ? nullptr : share(std::move(keeper));
  };
  return {.range = range(), .owner = owner};
}

MemoryRange Array::range() const {
  return {static_cast<std::byte*>(data) + begin, static_cast<std::size_t>(end - begin), element_type_of(dtype)};
}

Array read_capsule(nb::handle capsule) {
  Array array;
  // Only a failed import tells that the array is read-only. It leaves the capsule as it was.
  if (nb::ndarray<> writable; nb::try_cast(capsule, writable, /*convert=*/false)) {
    array.exported = nb::ndarray<nb::ro>(writable);
  } else {
    array.is_read_only = true;
    if (!nb::try_cast(capsule, array.exported, /*convert=*/false))
      throw Refusal("an array that DLPack cannot describe");
  }
  const auto& exported = array.exported;
  array.data = const_cast<void*>(exported.data());
  array.dtype = exported.dtype();
  array.device = {.device_type = exported.device_type(), .device_id = exported.device_id()};
  array.set_layout({exported.shape_ptr(), exported.ndim()}, exported.stride_ptr(), size_of(*array.dtype),
                   size_of(*array.dtype));
  return array;
}

// numpy has one object for each of its types, and spelling one is slow.
std::optional<Dtype> dtype_of_numpy_type(nb::object type) {
  static nb::handle last_type;
  static std::optional<Dtype> last_dtype;
  if (type.is(last_type)) return last_dtype;
  const auto typestr = nb::cast<std::string>(type.attr("str"));
  if (nb::cast<bool>(type.attr("hasobject"))) throw Refusal("an array of Python objects");
  if (typestr.starts_with('>')) throw Refusal("an array in the other byte order");
  // numpy's codes do not tell the types of ml_dtypes apart.
  const bool is_numpys_own = nb::cast<int>(type.attr("isbuiltin")) != 2;
  const auto dtype =
      is_numpys_own ? dtype_of_typestr(typestr) : narrow_dtype_named(nb::cast<std::string>(type.attr("name")));
  last_dtype = dtype;
  std::exchange(last_type, type.release()).dec_ref();
  return dtype;
}

Library library_of(nb::handle value) {
  if (torch_tensors.includes(value)) return Library::kTorch;
  if (numpy_arrays.includes(value)) return Library::kNumpy;
  if (cupy_arrays.includes(value)) return Library::kCupy;
  const nb::handle of_jax = jax_arrays.if_imported();
  return of_jax.is_valid() && nb::isinstance(value, of_jax) ? Library::kJax : Library::kOther;
}

nb::object array_in_strided(nb::handle value) {
  static constinit Member strided("hipjit._libraries", "strided");
  return value.type().is(strided.get()) ? nb::getattr(value, "array") : nb::object();
}

// Pinned host memory is in reach of the host and of its vendor's GPUs, and managed memory of all NVIDIA GPUs.
bool can_reach(const DlpackDevice& from, const DlpackDevice& memory) {
  const bool is_host = from.device_type == device::cpu::value;
  switch (memory.device_type) {
    case device::cpu::value:
      return is_host;
    case device::cuda_host::value:
      return is_host || from.device_type == device::cuda::value;
    case device::rocm_host::value:
      return is_host || from.device_type == device::rocm::value;
    case device::cuda_managed::value:
      return from.device_type == device::cuda::value;
    default:
      return memory.device_type == from.device_type && memory.device_id == from.device_id;
  }
}

DlpackDevice dlpack_device_of(const Device& device) {
  if (device.id().starts_with("host")) return {.device_type = device::cpu::value, .device_id = 0};
  return {.device_type = device.id().starts_with("hip") ? device::rocm::value : device::cuda::value,
          .device_id = device.ordinal()};
}

std::string name_of(const DlpackDevice& device) {
  switch (device.device_type) {
    case device::cpu::value:
    case device::cuda_host::value:
    case device::rocm_host::value:
      return "the host";
    case device::cuda::value:
    case device::cuda_managed::value:
      return cat("cuda:", device.device_id);
    case device::rocm::value:
      return cat("hip:", device.device_id);
    default:
      return cat("a device of DLPack's type ", device.device_type);
  }
}

std::optional<Array> peek_at_array(nb::handle value, Library library) {
  if (library == Library::kTorch) return read_tensor(value);
  return refusing_on_error(value, [&]() -> std::optional<Array> {
    if (library == Library::kNumpy) return read_numpy_array(value);
    return library == Library::kCupy ? std::optional(read_cupy_array(value)) : std::nullopt;
  });
}

std::optional<Array> read_array(nb::handle value, Library library, const Queue& queue) {
  if (library == Library::kTorch || library == Library::kNumpy || (library == Library::kCupy && queue.is_arrays_own)) {
    return peek_at_array(value, library);
  }
  static constinit Member jax_tracers("jax.core", "Tracer");
  if (jax_tracers.includes(value)) throw Refusal("a value that JAX is tracing; use hipjit.jax.call");
  return refusing_on_error(value, [&]() -> std::optional<Array> {
    if (nb::hasattr(value, "__dlpack__")) return read_dlpack(value, queue);
    const nb::object interface = optional_attribute(value, "__cuda_array_interface__");
    return interface.is_none() ? std::nullopt
                               : std::optional(read_cuda_interface(nb::cast<nb::dict>(interface), queue));
  });
}

}  // namespace hipjit::python
