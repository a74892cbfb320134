extern "C" __global__ void plain(int* out) { *out = 1; }
