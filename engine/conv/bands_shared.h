// How a convolution is cut into bands. The host and the kernels both compile this file.
#pragma once

#ifdef __cplusplus
namespace espalier::shared {
#endif

// Pitches are in floats: see band_layout.h.
typedef struct {
    int images, rows, columns;  // of output, in a whole band
    int stride_y, halo_y, halo_x;
    int copies;  // of each input channel
    int row_pitch, image_pitch, copy_pitch, sum_pitch;
    int staged;   // input channels at a time
    int slab;     // output channels a work-item
    int fetched;  // floats of each channel that land in local memory before they are staged
} Bands;

#ifdef __cplusplus
/// See paired_rows.h.
inline constexpr int paired_set = 16;
}
#endif
