// Chooses the pictures on which a model differs most from its source, as both are scored.
//
// Pictures are ranked by their lost and new boxes, and then by how far the others move; by the
// share of their pixels that change class; by whether the top class changes, and then by how far
// the chances move; or by the error of an output that is a picture.
#pragma once

#include "trainer/score/decisions.h"
#include "trainer/score/differences.h"
#include "trainer/score/fidelity.h"

namespace espalier {

class WorstPictures {
public:
    static constexpr std::size_t most_kept = 6;

    /// `followed` has a source. `data` must outlive this.
    WorstPictures(const Dataset& data, const Followed& followed);

    /// For `Followed::visit`.
    void add(const Batch& batch, BatchShare share, const std::vector<Tensor>& source,
             const std::vector<Tensor>& model);

    /// The worst first. None if the samples are not pictures, no output can be shown, or nothing
    /// differs.
    std::vector<PictureDifference> found() const;

private:
    enum class Kind { nothing, boxes, masks, classes, pictures };
    using Change = decltype(PictureDifference::change);

    /// `describe` is called only if the sample is among the worst so far.
    void offer(double size, const Batch& batch, BatchShare share, std::int64_t row,
               const std::function<Change()>& describe);

    const Dataset& data_;
    std::optional<Detector> detector_;
    Kind kind_ = Kind::nothing;
    /// The output that is shown, and the height and width of a mask.
    std::size_t output_ = 0;
    Shape mask_size_;
    DecisionRule rule_;
    bool gives_chances_ = false;
    std::multimap<double, PictureDifference, std::greater<>> worst_;
};

}  // namespace espalier
