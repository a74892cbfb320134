// <hip/hip_common.h> for the host, whose prelude has what it declares.
