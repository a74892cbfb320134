// <hip/hip_fp8.h> for NVIDIA, which has the two formats that are not AMD's own.
#pragma once

#include <cuda_fp8.h>

typedef __nv_fp8_e4m3 __hip_fp8_e4m3;
typedef __nv_fp8_e5m2 __hip_fp8_e5m2;
