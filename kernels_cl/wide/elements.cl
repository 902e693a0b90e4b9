// Activations of floats, halves or words of four bytes. Halves are read and written as floats,
// which needs no extension. Defines: X, Y and, for a residual, R: each float, half or uint.

#include "kernels_cl/tensor/epilogue.cl"

#define READ_float(from, at) (from)[at]
#define READ_uint(from, at) (from)[at]
#define READ_half(from, at) vload_half(0, (from) + (at))
#define WRITE_float(value, to, at) (to)[at] = (value)
#define WRITE_uint(value, to, at) (to)[at] = (value)
#define WRITE_half(value, to, at) vstore_half(value, 0, (to) + (at))

#define READ_X PASTE(READ_, X)
#define WRITE_Y PASTE(WRITE_, Y)

// Applies the epilogue to a sum that has its bias, and stores it at y[at].
#define FINISH_WIDE(sum, channel, at)                                                              \
    WRITE_Y(ACTIVATED(residual ? (sum) + PASTE(READ_, R)((const __global R*)residual, at) : (sum), \
                      channel),                                                                    \
            y, at)
