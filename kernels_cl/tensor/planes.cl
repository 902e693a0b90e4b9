// The sizes that convolution and pooling kernels take.

#include "kernels_cl/device/vector.cl"
#include "kernels_cl/tensor/shared.h"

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
