// A hipRTC client that knows nothing of hipjit. Usage: plain_client LIBRARY [FILE NAME OPTION... --]...
#include <dlfcn.h>
#include <hip/hiprtc.h>
#include <stdio.h>
#include <string.h>

#define RTC(name) ((__typeof__(&hiprtc##name))dlsym(library, "hiprtc" #name))

int main(int argc, char** argv) {
  static char text[1 << 20];
  static char code[1 << 20];
  void* library = dlopen(argv[1], RTLD_LAZY);
  if (library == NULL) return 1;
  for (int first = 2, end = 2; first < argc; first = ++end) {
    while (strcmp(argv[end], "--") != 0) ++end;
    FILE* file = fopen(argv[first], "r");
    if (file == NULL) return 1;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    const char* name = argv[first + 1];
    hiprtcProgram program;
    size_t size = 0;
    if (fclose(file) != 0 || RTC(CreateProgram)(&program, text, "kernel.hip", 0, NULL, NULL) != 0 ||
        (strchr(name, '<') != NULL && RTC(AddNameExpression)(program, name) != 0) ||
        RTC(CompileProgram)(program, end - first - 2, (const char**)&argv[first + 2]) != 0 ||
        RTC(GetCodeSize)(program, &size) != 0 || size == 0 || size > sizeof code || RTC(GetCode)(program, code) != 0 ||
        RTC(DestroyProgram)(&program) != 0) {
      return 1;
    }
  }
  return 0;
}
