// Walks up to four strided views of one shape together. A segment is VEC neighbours along the first
// axis, and one work-item takes a `piece` of consecutive segments.

#include "kernels_cl/device/vector.cl"

#define MAX_AXES 8

// Mirrors Walk in elementwise.cpp. Each int4 has a lane for each view.
typedef struct {
    int4 steps[MAX_AXES];
    int4 offset;
    int sizes[MAX_AXES];
    int axes;
    int segments;
    int piece;
    int unused;
} Walk;

INLINE int4 row_start(const Walk* walk, int row) {
    int4 at = walk->offset;
    for (int axis = 1; axis < walk->axes; ++axis) {
        at += row % walk->sizes[axis] * walk->steps[axis];
        row /= walk->sizes[axis];
    }
    return at;
}

// Runs `statement` for each segment, with its indices in `at` and `count` elements left in its row.
#define FOR_SEGMENTS(walk, statement)                                       \
    const int row_segments = (walk.sizes[0] + VEC - 1) / VEC;               \
    const int4 step = walk.steps[0];                                        \
    int segment = get_global_id(0) * walk.piece;                            \
    const int end = min(segment + walk.piece, walk.segments);               \
    while (segment < end) {                                                 \
        const int first = segment % row_segments * VEC;                     \
        int4 at = row_start(&walk, segment / row_segments) + first * step;  \
        for (int count = walk.sizes[0] - first; count > 0 && segment < end; \
             count -= VEC, ++segment, at += VEC * step) {                   \
            statement;                                                      \
        }                                                                   \
    }
