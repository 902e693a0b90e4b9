// Activations of floats, halves or words of four bytes. Halves are read and written as floats,
// which needs no extension. Defines: X, Y and, if there is a residual, R: each float, half or uint.

#include "kernels_cl/tensor/epilogue.cl"

#define READ_float(from, at) (from)[at]
#define READ_uint(from, at) (from)[at]
#define READ_half(from, at) vload_half(0, (from) + (at))
#define WRITE_float(value, to, at) (to)[at] = (value)
#define WRITE_uint(value, to, at) (to)[at] = (value)
#define WRITE_half(value, to, at) vstore_half(value, 0, (to) + (at))

#define READ_X PASTE(READ_, X)
#define WRITE_Y PASTE(WRITE_, Y)

// A test for a null residual would be a masked load from it on a CPU, which is very slow.
#ifdef R
#define WITH_RESIDUAL(sum, at) ((sum) + PASTE(READ_, R)((const __global R*)residual, at))
#else
#define WITH_RESIDUAL(sum, at) (sum)
#endif

// Applies the epilogue to a sum that has its bias, and stores it at y[at].
#define FINISH_WIDE(sum, channel, at) WRITE_Y(ACTIVATED(WITH_RESIDUAL(sum, at), channel), y, at)
