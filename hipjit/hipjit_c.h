// hipjit for C, and for languages that call C. Its ABI stays: later releases only add to it.
//
// Each function that can fail returns a status, and no exception crosses it. On failure its result is set to null.
// A handle keeps alive what it needs, so handles can be destroyed in any order; destroying null does nothing.
// Handles are safe to share between threads, but for a config or a source while it is being changed. Strings are UTF-8.
// pthread_cancel() takes effect only after a call has returned. The C++ headers describe each notion in full.
//
// A structure that begins with `struct_size` may grow at its end. The caller sets that field to the structure's size,
// also in one that hipjit fills in. Fields that only one side knows are zero.
//
// A function of yours that returns a status ends the call that it serves by returning a failure. To pass on the failure
// of a call to hipjit, with its message, return that call's status.
#ifndef HIPJIT_HIPJIT_C_H_
#define HIPJIT_HIPJIT_C_H_

#include <stddef.h>
#include <stdint.h>

#include "version.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// As hipjit::ErrorCode. Later releases may add to it.
typedef enum hipjit_status {
  HIPJIT_OK = 0,
  HIPJIT_INVALID_ARGUMENT = 1,
  HIPJIT_IO = 2,
  HIPJIT_UNKNOWN_TARGET = 3,
  HIPJIT_UNKNOWN_KERNEL = 4,
  HIPJIT_COMPILE_FAILED = 5,
  HIPJIT_COMPILER_CRASHED = 6,
  HIPJIT_TIMED_OUT = 7,
  HIPJIT_NO_COMPILER = 8,
  HIPJIT_NOT_CACHED = 9,
  HIPJIT_LIMIT_EXCEEDED = 10,
  HIPJIT_SIGNATURE_MISMATCH = 11,
  HIPJIT_NO_DEVICE = 12,
  HIPJIT_DRIVER = 13,
  HIPJIT_OUT_OF_MEMORY = 14,
  HIPJIT_UNSUPPORTED = 15,
  HIPJIT_INTERNAL = 1000
} hipjit_status;

typedef struct hipjit_config hipjit_config;
typedef struct hipjit_jit hipjit_jit;
typedef struct hipjit_source hipjit_source;
typedef struct hipjit_program hipjit_program;
typedef struct hipjit_request hipjit_request;
typedef struct hipjit_explanation hipjit_explanation;
typedef struct hipjit_binary hipjit_binary;
typedef struct hipjit_device hipjit_device;
typedef struct hipjit_module hipjit_module;
typedef struct hipjit_kernel hipjit_kernel;
typedef struct hipjit_buffer hipjit_buffer;

// The message of this thread's latest failure, with the compiler's log if there is one. Valid until the next failure,
// or until the thread or the program begins to exit.
const char* hipjit_last_error(void);

// HIPJIT_VERSION of the library that is loaded.
int hipjit_version(void);

// Frees the context of a function of yours. It is called once, on any thread, when hipjit has no more use for that
// context; also if the call that was given it fails. It may be null.
typedef void (*hipjit_release)(void* context);

// Settings ------------------------------------------------------------------------------------------------------------

// The defaults, overridden by the HIPJIT_* variables.
hipjit_status hipjit_config_create(hipjit_config** config);
// Sets what that variable would, such as "HIPJIT_MAX_SIZE" to "2G". An empty value is the default.
hipjit_status hipjit_config_set(hipjit_config* config, const char* variable, const char* value);
// The bytes are not copied, so they must outlive each Jit that is made from this config, and its programs.
hipjit_status hipjit_config_add_pack(hipjit_config* config, const void* pack, size_t bytes);

typedef enum hipjit_log_level { HIPJIT_LOG_WARN = 1, HIPJIT_LOG_INFO = 2, HIPJIT_LOG_DEBUG = 3 } hipjit_log_level;
// Receives each message in place of standard error, on any thread. It must not call into hipjit.
typedef void (*hipjit_log_sink)(void* context, hipjit_log_level level, const char* message);
hipjit_status hipjit_config_set_log_sink(hipjit_config* config, hipjit_log_sink sink, void* context,
                                         hipjit_release release);
void hipjit_config_destroy(hipjit_config* config);

// Takes its settings from the HIPJIT_* variables.
hipjit_status hipjit_jit_create(hipjit_jit** jit);
// Takes a copy of these settings.
hipjit_status hipjit_jit_create_with(const hipjit_config* config, hipjit_jit** jit);
void hipjit_jit_destroy(hipjit_jit* jit);

// What one Jit has done in this process, as hipjit::Counters.
typedef struct hipjit_counters {
  size_t struct_size;
  uint64_t memory_hits, pack_hits, disk_hits, remote_hits;
  uint64_t misses, compiles, remote_uploads, cache_errors;
  uint64_t compile_microseconds, saved_microseconds;
} hipjit_counters;
hipjit_status hipjit_jit_counters(const hipjit_jit* jit, hipjit_counters* counters);

// Sources and programs ------------------------------------------------------------------------------------------------

// `name` is what messages call it; null is "source.hip".
hipjit_status hipjit_source_from_text(const char* text, const char* name, hipjit_source** source);
// The file is read each time a program is made from the source.
hipjit_status hipjit_source_from_file(const char* path, hipjit_source** source);
// A part for hipjit_program_link() that was built elsewhere.
hipjit_status hipjit_source_from_bitcode(const char* path, hipjit_source** source);

// A generator gives its text by calling hipjit_generated_set(), which copies it. It may be called on any thread.
// `target` is null under HIPJIT_FOR_ALL_TARGETS, where one record of the text can be warmed for any target.
typedef struct hipjit_generated hipjit_generated;
typedef hipjit_status (*hipjit_generator)(void* context, const char* target, hipjit_generated* generated);
typedef enum hipjit_generator_scope { HIPJIT_FOR_ALL_TARGETS = 0, HIPJIT_FOR_EACH_TARGET = 1 } hipjit_generator_scope;
// A launch that states no dynamic shared memory gets `dynamic_shared_bytes`.
hipjit_status hipjit_generated_set(hipjit_generated* generated, const char* text, size_t dynamic_shared_bytes);
// A Jit runs the generator once for each target and each id, with its tag, headers and options. So within one Jit,
// these must name one text. Code that was cached for another text is a miss.
hipjit_status hipjit_source_from_generator(const char* id, hipjit_generator generator, hipjit_generator_scope scope,
                                           void* context, hipjit_release release, hipjit_source** source);

// An in-memory header wins over files of that name. A tag is any text, which enters the key. Neither changes the
// programs that were made before.
hipjit_status hipjit_source_add_header(hipjit_source* source, const char* name, const char* text);
hipjit_status hipjit_source_set_tag(hipjit_source* source, const char* tag);
void hipjit_source_destroy(hipjit_source* source);

// `options` are clang's, one word a string. The last two make the source too.
hipjit_status hipjit_program_create(const hipjit_jit* jit, const hipjit_source* source, const char* const* options,
                                    size_t option_count, hipjit_program** program);
hipjit_status hipjit_program_from_text(const hipjit_jit* jit, const char* text, const char* const* options,
                                       size_t option_count, hipjit_program** program);
hipjit_status hipjit_program_from_file(const hipjit_jit* jit, const char* path, const char* const* options,
                                       size_t option_count, hipjit_program** program);
// A program whose requests compile each part, unless it is cached, and link them.
hipjit_status hipjit_program_link(const hipjit_program* const* parts, size_t part_count, hipjit_program** program);
void hipjit_program_destroy(hipjit_program* program);

// Compiling, which needs no GPU ---------------------------------------------------------------------------------------

// From a cache, or compiled. `names` are kernels or name expressions, such as "scale<float>".
hipjit_status hipjit_compile(const hipjit_program* program, const char* target, const char* const* names,
                             size_t name_count, hipjit_binary** binary);
// Never compiles: a miss is HIPJIT_NOT_CACHED.
hipjit_status hipjit_lookup(const hipjit_program* program, const char* target, const char* const* names,
                            size_t name_count, hipjit_binary** binary);

// As hipjit_compile(), in the background. Destroying the request does not wait, and does not end the compile.
hipjit_status hipjit_compile_async(const hipjit_program* program, const char* target, const char* const* names,
                                   size_t name_count, hipjit_request** request);
// Waits for at most this long, or without limit if it is negative, and gives the compile's status. If the compile has
// not ended, that is HIPJIT_OK, and the binary is null. It may be called again, and gives a new handle each time.
// In a forked child, it fails for a request that had not ended at the fork.
hipjit_status hipjit_request_wait(const hipjit_request* request, int64_t milliseconds, hipjit_binary** binary);
void hipjit_request_destroy(hipjit_request* request);

// Whether a request would hit, and if not, why. It never compiles. The strings live as long as the explanation.
hipjit_status hipjit_why(const hipjit_program* program, const char* target, const char* const* names, size_t name_count,
                         hipjit_explanation** explanation);
typedef struct hipjit_explanation_info {
  size_t struct_size;
  int hit;
  const char* key;  // of the entry that hits, else of the nearest one; empty if none is near
  size_t reason_count;
} hipjit_explanation_info;
hipjit_status hipjit_explanation_get_info(const hipjit_explanation* explanation, hipjit_explanation_info* info);
hipjit_status hipjit_explanation_reason(const hipjit_explanation* explanation, size_t index, const char** reason);
void hipjit_explanation_destroy(hipjit_explanation* explanation);

// What these three give lives as long as the binary.
hipjit_status hipjit_binary_code(const hipjit_binary* binary, const void** code, size_t* bytes);
hipjit_status hipjit_binary_log(const hipjit_binary* binary, const char** log);
hipjit_status hipjit_binary_symbol(const hipjit_binary* binary, const char* name, const char** symbol);
void hipjit_binary_destroy(hipjit_binary* binary);

// Where a request was answered from. Later releases may add to it.
typedef enum hipjit_origin {
  HIPJIT_ORIGIN_COMPILED = 0,
  HIPJIT_ORIGIN_MEMORY = 1,
  HIPJIT_ORIGIN_DISK = 2,
  HIPJIT_ORIGIN_PACK = 3,
  HIPJIT_ORIGIN_REMOTE = 4
} hipjit_origin;

typedef struct hipjit_binary_info {
  size_t struct_size;
  hipjit_origin origin;
  char key[33];  // of its entry in the cache: 32 hexadecimal digits
  size_t kernel_count;
  size_t dynamic_shared_bytes;  // what its generator stated
} hipjit_binary_info;
hipjit_status hipjit_binary_get_info(const hipjit_binary* binary, hipjit_binary_info* info);

// As hipjit::KernelInfo. What it points to lives as long as the binary or the kernel that gave it.
typedef struct hipjit_parameters hipjit_parameters;
typedef struct hipjit_kernel_info {
  size_t struct_size;
  const char* name;
  const char* symbol;
  const hipjit_parameters* parameters;  // for hipjit_parameter_get_info()
  size_t parameter_count;
  uint64_t shared_bytes, max_threads, registers, spills, scratch_bytes;
} hipjit_kernel_info;
hipjit_status hipjit_binary_kernel_info(const hipjit_binary* binary, size_t index, hipjit_kernel_info* info);
hipjit_status hipjit_kernel_get_info(const hipjit_kernel* kernel, hipjit_kernel_info* info);

typedef enum hipjit_parameter_kind {
  HIPJIT_PARAMETER_UNKNOWN = 0,  // the code object does not say, as on NVIDIA
  HIPJIT_PARAMETER_VALUE = 1,
  HIPJIT_PARAMETER_POINTER = 2
} hipjit_parameter_kind;

typedef struct hipjit_parameter_info {
  size_t struct_size;
  size_t offset, size;
  hipjit_parameter_kind kind;
  const char* type;  // as C++ spells it; empty if it is not known
} hipjit_parameter_info;
hipjit_status hipjit_parameter_get_info(const hipjit_parameters* parameters, size_t index, hipjit_parameter_info* info);

// Launching -----------------------------------------------------------------------------------------------------------

// "hip:1", "cuda", "host"; or null for what HIPJIT_DEVICE names, else the thread's current GPU.
hipjit_status hipjit_device_open(const char* id, hipjit_device** device);
// The same, with these settings in place of the variables.
hipjit_status hipjit_device_open_with(const hipjit_config* config, const char* id, hipjit_device** device);
// What to compile for. The text lives as long as the process.
hipjit_status hipjit_device_target(const hipjit_device* device, const char** target);
hipjit_status hipjit_device_synchronize(const hipjit_device* device);
void hipjit_device_destroy(hipjit_device* device);

// Each load has device variables of its own.
hipjit_status hipjit_module_load(const hipjit_device* device, const hipjit_binary* binary, hipjit_module** module);
hipjit_status hipjit_module_kernel(const hipjit_module* module, const char* name, hipjit_kernel** kernel);
// A __device__ or __constant__ variable that is not static, as a buffer that keeps the module alive.
hipjit_status hipjit_module_variable(const hipjit_module* module, const char* name, hipjit_buffer** variable);
void hipjit_module_destroy(hipjit_module* module);

// These compile if need be, and load. Asking again is cheap, since the program keeps what it has loaded.
hipjit_status hipjit_program_module(const hipjit_program* program, const hipjit_device* device,
                                    const char* const* names, size_t name_count, hipjit_module** module);
hipjit_status hipjit_program_kernel(const hipjit_program* program, const hipjit_device* device, const char* name,
                                    hipjit_kernel** kernel);
// Never waits for a compile. It starts one in the background, and until that has ended gives HIPJIT_OK and null.
hipjit_status hipjit_program_try_kernel(const hipjit_program* program, const hipjit_device* device, const char* name,
                                        hipjit_kernel** kernel);

// How many such blocks one multiprocessor runs at once; and the threads a block that keep the most threads resident.
hipjit_status hipjit_kernel_occupancy(const hipjit_kernel* kernel, const int64_t block[3], size_t shared_bytes,
                                      int* blocks);
hipjit_status hipjit_kernel_suggested_block(const hipjit_kernel* kernel, size_t shared_bytes, int* threads);
void hipjit_kernel_destroy(hipjit_kernel* kernel);

typedef struct hipjit_launch_config {
  size_t struct_size;  // sizeof(hipjit_launch_config)
  int64_t grid[3];     // in blocks; each at least 1
  int64_t block[3];    // in threads; each at least 1
  size_t shared_bytes;
  void* stream;  // a hipStream_t or CUstream; null is the default stream
} hipjit_launch_config;

typedef struct hipjit_argument {
  const void* value;  // for a pointer, the address of the pointer
  size_t size;
} hipjit_argument;

// Queues a launch, after checking the geometry, the shared memory, and the number and sizes of the arguments.
hipjit_status hipjit_launch(const hipjit_kernel* kernel, const hipjit_launch_config* config,
                            const hipjit_argument* arguments, size_t argument_count);

// Device memory, for a program that does not call HIP itself. The copies start at its first byte, and wait.
hipjit_status hipjit_buffer_create(const hipjit_device* device, size_t bytes, hipjit_buffer** buffer);
hipjit_status hipjit_buffer_data(const hipjit_buffer* buffer, void** device_pointer);
hipjit_status hipjit_buffer_size(const hipjit_buffer* buffer, size_t* bytes);
hipjit_status hipjit_buffer_upload(const hipjit_buffer* buffer, const void* from, size_t bytes);
hipjit_status hipjit_buffer_download(const hipjit_buffer* buffer, void* to, size_t bytes);
void hipjit_buffer_destroy(hipjit_buffer* buffer);

// Tuning --------------------------------------------------------------------------------------------------------------

typedef struct hipjit_axis {
  const char* name;
  const int* values;
  size_t value_count;
} hipjit_axis;

// As hipjit::ElementType.
typedef enum hipjit_element_type {
  HIPJIT_ELEMENT_OTHER = 0,
  HIPJIT_ELEMENT_INTEGER = 1,
  HIPJIT_ELEMENT_HALF = 2,
  HIPJIT_ELEMENT_BFLOAT16 = 3,
  HIPJIT_ELEMENT_FLOAT = 4,
  HIPJIT_ELEMENT_DOUBLE = 5,
  HIPJIT_ELEMENT_FLOAT8_E4M3 = 6,
  HIPJIT_ELEMENT_FLOAT8_E5M2 = 7
} hipjit_element_type;

typedef struct hipjit_range {
  void* data;
  size_t bytes;
  int type;  // a hipjit_element_type
} hipjit_range;

// As hipjit::Program::tune() and TuneOptions. `values` has one for each axis, in their order.
typedef struct hipjit_tuning {
  size_t struct_size;
  const char* id;
  const hipjit_axis* axes;
  size_t axis_count;
  void* context;  // for the functions below

  // Gets a candidate's kernels, on several threads at once, and sets `*candidate` to what `run` needs. Leaving it null
  // rules the candidate out, as does the status of a compile that failed or of a limit that was passed.
  hipjit_status (*prepare)(void* context, const int* values, void** candidate);
  // Queues one run on the stream.
  hipjit_status (*run)(void* context, void* candidate, void* stream);

  // The rest may be null or zero.
  hipjit_release release_candidate;
  hipjit_status (*check)(void* context, const int* values, int* is_right);  // after a candidate has run once
  hipjit_status (*reset)(void* context, void* stream);                      // queues what restores the data
  hipjit_status (*progress)(void* context, size_t done, size_t total);      // counts candidates
  size_t budget;
  int64_t time_limit_milliseconds;
  uint64_t seed;
  const hipjit_range* outputs;  // what trials write, other than hipjit's buffers; it is restored, and compared
  size_t output_count;
  const hipjit_range* scratch;  // what trials may write, and is neither restored nor compared
  size_t scratch_count;
  const int* start;     // the candidate to try first, and the result where tuning is off and nothing is stored
  uint64_t cold_cache;  // unless it is zero, the device's cache is emptied before each timed run
} hipjit_tuning;

// Sets `best`, one value for each axis, to the choice that is stored or to a new one. On failure it is left as it was.
hipjit_status hipjit_tune(const hipjit_program* program, const hipjit_device* device, const hipjit_tuning* tuning,
                          int* best);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
