// Where a pool's window reads when it hangs over the edge.
// Defines: BORDER, as one of the three names below.

#include "kernels_cl/tensor/planes.cl"

#define REPLICATE 0
#define REFLECT 1
#define FILLED 2

// Defines a function that gives the position that stands for `at` on an axis of `size`, or a
// negative number for the fill value.
#define DEFINE_SOURCE(name, type)                                                               \
    INLINE type name(type at, int size) {                                                       \
        const type last = (type)(size - 1);                                                     \
        const type before = BORDER == REPLICATE ? (type)0 : BORDER == REFLECT ? -at : (type)-1; \
        const type after = BORDER == REPLICATE ? last                                           \
                           : BORDER == REFLECT ? 2 * last - at                                  \
                                               : (type)-1;                                      \
        return at < 0 ? before : at > last ? after : at;                                        \
    }

DEFINE_SOURCE(source_of, int)
DEFINE_SOURCE(sources_of, intv)
