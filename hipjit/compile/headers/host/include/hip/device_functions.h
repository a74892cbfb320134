// <hip/device_functions.h> for the host, whose prelude has what it declares.
