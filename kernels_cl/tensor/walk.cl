// Walks up to four strided views of one shape together. A segment is VEC neighbours along the first
// axis, and one work-item takes a `piece` of consecutive segments.

#include "kernels_cl/device/vector.cl"
#include "kernels_cl/tensor/shared.h"

// A Walk is too large for one vector.
#define WALK_PARAMETERS int16 walk_words0, int16 walk_words1, int16 walk_words2

// A lane for each view.
#define OF_EACH_VIEW(values) ((int4)(values[0], values[1], values[2], values[3]))

// Unrolled, so that a GPU keeps the walk in registers.
INLINE int4 row_start(const Walk* walk, int row) {
    int4 at = OF_EACH_VIEW(walk->offsets);
    UNROLL for (int axis = 1; axis < WALK_AXES; ++axis) {
        if (axis >= walk->axes) break;
        at += row % walk->sizes[axis] * OF_EACH_VIEW(walk->steps[axis]);
        row /= walk->sizes[axis];
    }
    return at;
}

// Runs `statement` for each segment, with its indices in `at` and `count` elements left in its row.
#define FOR_SEGMENTS(statement)                                             \
    const union {                                                           \
        int16 words[3];                                                     \
        Walk fields;                                                        \
    } walk_both = {{walk_words0, walk_words1, walk_words2}};                \
    const Walk walk = walk_both.fields;                                     \
    const int row_segments = (walk.sizes[0] + VEC - 1) / VEC;               \
    const int4 step = OF_EACH_VIEW(walk.steps[0]);                          \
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
