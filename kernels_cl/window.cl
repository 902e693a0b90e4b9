// A 2-D window sliding over planes.
// Defines: KERNEL_Y, KERNEL_X, STRIDE_Y, STRIDE_X, DILATION_Y, DILATION_X.

#include "kernels_cl/vector.cl"

#define TAPS (KERNEL_Y * KERNEL_X)

// Unrolling a larger window costs more in compiling than it gains.
#if TAPS <= 49
#define UNROLL_TAPS UNROLL
#else
#define UNROLL_TAPS NO_UNROLL
#endif

// `count` planes, one after another. Mirrors PlanesArgument in planes.h.
typedef struct {
    int count;
    int in_height, in_width;
    int out_height, out_width;
    int pad_top, pad_left, pad_bottom, pad_right;
} Planes;

// A convolution's channels. Mirrors ChannelsArgument in conv.h.
typedef struct {
    int groups;
    int inputs, outputs;  // in each group
} Channels;

INLINE int input_pixels(Planes planes) {
    return planes.count * planes.in_height * planes.in_width;
}

INLINE int output_pixels(Planes planes) {
    return planes.count * planes.out_height * planes.out_width;
}

typedef struct {
    int plane, y, x;
} Place;

INLINE Place place_of(int index, int height, int width) {
    const int row = index / width;
    const Place place = {row / height, row % height, index % width};
    return place;
}
