// How many of a detector's boxes outlast a change to it, and how many are new.
#pragma once

#include "data/boxes.h"
#include "trainer/score/jackknife.h"

namespace espalier {

/// Even if all of fewer boxes were kept, the true share could well be under the default floor:
/// with none of n lost, up to 3 in n may be.
inline constexpr std::int64_t fewest_boxes = 20;

struct BoxCounts {
    /// What the source finds, those of them that the model finds too, and the model's others.
    std::int64_t source = 0;
    std::int64_t kept = 0;
    std::int64_t added = 0;
};

class KeptBoxes {
public:
    /// One picture.
    void add(const ObjectBoxes& source, const ObjectBoxes& found);

    const BoxCounts& counts() const { return counts_; }

    /// Both are over the number of the source's boxes, and unset if it has none.
    std::optional<Score> kept() const;
    std::optional<Score> added() const;

private:
    BoxCounts counts_;
    std::int64_t pictures_ = 0;
    GroupedSums kept_{2};
    GroupedSums added_{2};
};

}  // namespace espalier
