// A 2-D window sliding over planes.
// Defines: KERNEL_Y, KERNEL_X, STRIDE_Y, STRIDE_X, DILATION_Y, DILATION_X.

#include "kernels_cl/tensor/planes.cl"

#define TAPS (KERNEL_Y * KERNEL_X)

// Unrolling a larger window costs more in compiling than it gains.
#if TAPS <= 49
#define UNROLL_TAPS UNROLL
#else
#define UNROLL_TAPS NO_UNROLL
#endif
