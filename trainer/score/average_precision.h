// Mean average precision of a detector, as COCO defines it and pycocotools computes it.
//
// In each picture, the 100 surest boxes of a class take labels in turn, each the free one that it
// overlaps most. A box that takes none is wrong, unless it lies in a crowd. All of a class's boxes
// are then ranked, and the best precision at each recall of 0, 0.01, ... 1 or above is averaged.
// Classes with no labels are left out of the mean.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "data/boxes.h"
#include "trainer/score/scores.h"

namespace espalier {

class AveragePrecision {
public:
    /// One picture. Where boxes are equally sure, the one added first ranks first.
    void add(const ObjectBoxes& found, const ObjectBoxes& labelled);

    /// A box must overlap its label by a half. Both throw InputError if no picture has a label.
    Score map50() const;
    /// The mean for overlaps of 0.5, 0.55, ... 0.95.
    Score map() const;

private:
    struct Found {
        float score;
        std::uint16_t group;
        /// Bit t is for the t-th overlap.
        std::uint16_t right = 0;
        std::uint16_t in_crowd = 0;
    };
    struct Class {
        std::vector<Found> found;
        /// How many, crowds apart, in each of the jackknife's groups.
        std::vector<std::int64_t> labels;
    };

    static void match(const ObjectBoxes& found, const ObjectBoxes& labelled, std::span<Found> into);
    static std::vector<double> precisions(std::span<const Found> ranked,
                                          std::span<const std::int64_t> labels, std::size_t bit);
    Score mean_over(std::size_t overlaps) const;

    std::map<std::int32_t, Class> classes_;
    std::int64_t pictures_ = 0;
};

}  // namespace espalier
