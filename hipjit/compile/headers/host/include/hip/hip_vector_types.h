// <hip/hip_vector_types.h> for the host, whose prelude has what it declares.
