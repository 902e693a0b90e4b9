// Sizes that are fixed. The host and the kernels both compile this file.
#pragma once

#ifdef __cplusplus
namespace espalier::shared {
#endif

enum {
    // The most work-items in a team of the wide shape: a multiple of every GPU's warp or wavefront.
    WIDE_TEAM = 128,
    // The sums of peak.cl that do not wait for each other.
    PEAK_CHAINS = 12
};

#ifdef __cplusplus
}
#endif
