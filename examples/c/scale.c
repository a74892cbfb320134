// The C API. With no GPU, run it with HIPJIT_DEVICE=host.
//   cc scale.c $(pkg-config --cflags --libs hipjit)
#include <hipjit/hipjit_c.h>
#include <stdio.h>
#include <stdlib.h>

static void check(hipjit_status status) {
  if (status == HIPJIT_OK) return;
  fprintf(stderr, "%s\n", hipjit_last_error());
  exit(1);
}

int main(void) {
  const char* source = "template <class T> __global__ void scale(T factor, T* data) { data[threadIdx.x] *= factor; }";
  const char* name = "scale<float>";
  const char* target;
  hipjit_jit* jit;
  hipjit_device* device;
  hipjit_program* program;
  hipjit_binary* binary;
  hipjit_module* module;
  hipjit_kernel* kernel;
  check(hipjit_jit_create(&jit));
  check(hipjit_device_open(NULL, &device));
  check(hipjit_device_target(device, &target));
  check(hipjit_program_from_text(jit, source, NULL, 0, &program));
  check(hipjit_compile(program, target, &name, 1, &binary));
  check(hipjit_module_load(device, binary, &module));
  check(hipjit_module_kernel(module, name, &kernel));

  float values[] = {1, 2, 3, 4};
  hipjit_buffer* buffer;
  void* data;
  check(hipjit_buffer_create(device, sizeof values, &buffer));
  check(hipjit_buffer_upload(buffer, values, sizeof values));
  check(hipjit_buffer_data(buffer, &data));

  const float factor = 2.5F;
  const hipjit_argument arguments[] = {{&factor, sizeof factor}, {(const void*)&data, sizeof data}};
  const hipjit_launch_config config = {.struct_size = sizeof config, .grid = {1, 1, 1}, .block = {4, 1, 1}};
  check(hipjit_launch(kernel, &config, arguments, 2));
  check(hipjit_buffer_download(buffer, values, sizeof values));
  printf("%g\n", values[3]);  // 10

  hipjit_buffer_destroy(buffer);
  hipjit_kernel_destroy(kernel);
  hipjit_module_destroy(module);
  hipjit_binary_destroy(binary);
  hipjit_program_destroy(program);
  hipjit_device_destroy(device);
  hipjit_jit_destroy(jit);
  return 0;
}
