// The sizes that convolution and pooling kernels take.

#include "kernels_cl/device/vector.cl"

// `count` planes, one after another. Mirrors PlanesArgument in planes.h.
typedef struct {
    int count;
    int in_height, in_width;
    int out_height, out_width;
    int pad_top, pad_left, pad_bottom, pad_right;
} Planes;

// A convolution's channels. Mirrors ChannelsArgument in conv_shape.h.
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
