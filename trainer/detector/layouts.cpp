#include "trainer/detector/layouts.h"

#include <algorithm>

#include "trainer/detector/decoder.h"

namespace espalier {
namespace {

using Layout = DetectorLayout;

/// Fewer rows than this are no list of boxes, unless something else says so.
constexpr std::int64_t fewest_anchors = 10;

struct Model {
    const Graph& graph;
    Shapes shapes;
    PictureSize size;
    DetectorHints hints;

    const Shape& shape(std::size_t output) const { return shapes.at(graph.outputs[output]); }

    bool has_rank(std::size_t output, std::size_t rank) const {
        return shape(output).size() == rank && shape(output)[0] == 1;
    }

    Decoder decoder(std::size_t output, bool anchors_last) const {
        return {graph, shapes, graph.outputs[output], anchors_last};
    }

    bool selects_with(const char* selector) const {
        return graph.tail && graph.tail->selectors.contains(selector);
    }

    /// How many anchors each cell of a pyramid of grids has; 0 if they make no such pyramid.
    std::int64_t anchors_to_a_cell(std::int64_t anchors) const {
        if (!size.strides_for(anchors).empty()) return 1;
        return anchors % 3 == 0 && !size.strides_for(anchors / 3).empty() ? 3 : 0;
    }
};

/// With the settings of its authors' own demonstrations.
Detector usual(Layout layout, std::optional<std::int64_t> classes) {
    Detector detector{.layout = layout, .threshold = 0.25, .iou = 0.45, .classes = classes};
    switch (layout) {
        case Layout::yolov5:
            break;
        case Layout::yolov8:
            detector.iou = 0.7;
            break;
        case Layout::end_to_end:
            detector.iou.reset();
            break;
        case Layout::yolox:
            detector.threshold = 0.3;
            break;
        case Layout::fastestdet:
            detector.threshold = 0.65;
            break;
        case Layout::ssd:
            // With one class it finds faces or people, and a lone softmax is surer of itself.
            detector.threshold = classes == 1 ? 0.7 : 0.5;
            detector.iou = classes == 1 ? 0.3 : 0.45;
            break;
    }
    return detector;
}

/// An output that may have, for each anchor, a box and then its scores.
class YoloOutput {
public:
    YoloOutput(const Model& model, std::size_t output, bool anchors_last)
        : model_(model),
          output_(output),
          decoder_(model.decoder(output, anchors_last)),
          placed_(decoder_.placed_boxes(model.size)),
          to_a_cell_(model.anchors_to_a_cell(decoder_.anchors())),
          extras_(count_extras()) {}

    /// Of two ways to read an output, the one with more of this is right.
    auto evidence() const {
        return std::tuple(placed_.has_value(), names_fit(), has_sigmoids(), to_a_cell_ > 0,
                          decoder_.anchors(), decoder_.anchors_last());
    }

    LayoutSurvey survey() const {
        LayoutSurvey survey{.looks_like_a_detector =
                                placed_ || names_fit() || to_a_cell_ > 0 ||
                                (has_sigmoids() && !decoder_.is_sigmoid(0)) || model_.graph.tail ||
                                (could_be_rows() && decoder_.anchors() >= fewest_anchors &&
                                 !decoder_.is_softmax_from(0))};
        if (model_.hints.rotated) return survey;
        std::vector<Detector> likely;
        for (const Layout layout :
             {Layout::yolov5, Layout::yolov8, Layout::end_to_end, Layout::yolox}) {
            if (!fits(layout)) continue;
            survey.fitting.push_back(read_as(layout));
            if (is_likely(layout)) likely.push_back(survey.fitting.back());
        }
        // One more value may be an angle.
        const bool well_known =
            (names_fit() && (placed_ || model_.hints.end_to_end.has_value() || to_a_cell_ > 0)) ||
            (placed_ && has_sigmoids() && extras_ != 1) || is_bare_yolox() ||
            (could_be_rows() && said_end_to_end() == true);
        if (well_known && likely.size() == 1) survey.certain = likely[0];
        return survey;
    }

private:
    bool has_sigmoids() const { return decoder_.is_sigmoid(4) || decoder_.is_sigmoid(5); }

    std::int64_t count_extras() const {
        const std::int64_t columns = decoder_.columns();
        if (has_sigmoids()) {
            std::int64_t end = 5;
            while (decoder_.is_sigmoid(end)) ++end;
            return columns - end;
        }
        std::int64_t extras = model_.hints.keypoint_values;
        // A map beside it holds the prototypes of masks, and each has a coefficient.
        if (model_.graph.outputs.size() == 2 && model_.has_rank(1 - output_, 4))
            extras = layout_of(model_.shape(1 - output_)).sample[0];
        return extras + 5 <= columns ? extras : 0;
    }

    /// The columns after the box, to the end of the scores.
    std::int64_t scores() const { return decoder_.columns() - 4 - extras_; }

    bool names_fit() const {
        return model_.hints.classes == scores() || model_.hints.classes == scores() - 1;
    }

    /// Boxes that have been chosen already, each with a score and the number of a class.
    bool could_be_rows() const {
        return scores() == 2 && !decoder_.anchors_last() && !placed_ && to_a_cell_ == 0 &&
               !decoder_.is_sigmoid(5);
    }

    /// Unset where nothing tells.
    std::optional<bool> has_objectness() const {
        if (names_fit() && !could_be_rows()) return model_.hints.classes == scores() - 1;
        if (to_a_cell_ == 3 || decoder_.differ_in_layer(4, 5) ||
            (decoder_.is_always_one(4) && decoder_.is_sigmoid(5)))
            return true;
        return std::nullopt;
    }

    bool is_bare_yolox() const {
        return to_a_cell_ == 1 && !decoder_.anchors_last() && decoder_.is_bare(0) &&
               decoder_.differ_in_layer(4, 5);
    }

    std::optional<bool> said_end_to_end() const {
        if (model_.selects_with("NonMaxSuppression")) return false;
        if (model_.selects_with("TopK")) return true;
        return model_.hints.end_to_end;
    }

    bool fits(Layout layout) const {
        const bool centres = placed_ && !placed_->corners;
        if (layout == Layout::yolov8) return has_objectness() != true;
        if (layout == Layout::end_to_end)
            return has_objectness() != true && (!centres || said_end_to_end() == true);
        if (scores() < 2 || decoder_.anchors_last() || has_objectness() == false ||
            (placed_ && !centres))
            return false;
        if (layout == Layout::yolov5) return !is_bare_yolox();
        return to_a_cell_ == 1 || (placed_ && to_a_cell_ == 0);
    }

    /// Of the layouts that fit. Once its boxes are placed, YOLOX is read as YOLOv5 is.
    bool is_likely(Layout layout) const {
        if (layout == Layout::end_to_end) return said_end_to_end() != false;
        if (said_end_to_end() == true) return false;
        if (layout == Layout::yolov8 || !placed_) return true;
        return (layout == Layout::yolox) == (fits(Layout::yolox) && decoder_.differ_in_layer(4, 5));
    }

    Detector read_as(Layout layout) const {
        const bool objectness = layout == Layout::yolov5 || layout == Layout::yolox;
        Detector detector = usual(layout, scores() - (objectness ? 1 : 0));
        if (layout == Layout::end_to_end && could_be_rows()) detector.classes.reset();
        detector.box_output = detector.score_output = output_;
        detector.box_anchors_last = detector.score_anchors_last = decoder_.anchors_last();
        detector.corners = placed_ ? placed_->corners : layout == Layout::end_to_end;
        if (placed_) detector.units = placed_->units;
        if (is_bare_yolox()) detector.units = Detector::Units::cells;
        detector.extras = extras_;
        return detector;
    }

    const Model& model_;
    std::size_t output_;
    Decoder decoder_;
    std::optional<PlacedBoxes> placed_;
    std::int64_t to_a_cell_;
    std::int64_t extras_;
};

LayoutSurvey survey_yolos(const Model& model) {
    std::optional<YoloOutput> best;
    for (std::size_t output = 0; output < model.graph.outputs.size(); ++output) {
        if (!model.has_rank(output, 3)) continue;
        for (const bool anchors_last : {false, true}) {
            if (model.shape(output)[anchors_last ? 1 : 2] < 5) continue;
            YoloOutput reading(model, output, anchors_last);
            if (!best || reading.evidence() > best->evidence()) best.emplace(std::move(reading));
        }
    }
    return best ? best->survey() : LayoutSurvey{};
}

LayoutSurvey survey_pair(const Model& model, std::size_t box_output, std::size_t score_output) {
    const Shape& box_shape = model.shape(box_output);
    const Shape& score_shape = model.shape(score_output);
    if (box_shape[1] != 4 && box_shape[2] != 4) return {};
    const bool boxes_last = box_shape[2] != 4;
    const std::int64_t anchors = box_shape[boxes_last ? 2 : 1];
    if (score_shape[1] != anchors && score_shape[2] != anchors) return {};
    const Decoder boxes = model.decoder(box_output, boxes_last);
    if (boxes.is_softmax_from(0)) return {};
    const Decoder scores = model.decoder(score_output, score_shape[1] != anchors);
    const std::optional<PlacedBoxes> placed = boxes.placed_boxes(model.size);
    const bool background = scores.columns() > 1 && !scores.is_sigmoid(0);

    Detector detector = usual(Layout::ssd, scores.columns() - (background ? 1 : 0));
    detector.box_output = box_output;
    detector.score_output = score_output;
    detector.box_anchors_last = boxes_last;
    detector.score_anchors_last = scores.anchors_last();
    detector.corners = !placed || placed->corners;
    if (placed) detector.units = placed->units;
    detector.background = background;
    const bool certain = placed && background && scores.is_softmax_from(0);
    return {{detector},
            certain ? std::optional(detector) : std::nullopt,
            placed || anchors >= fewest_anchors};
}

LayoutSurvey survey_ssd(const Model& model) {
    const auto evidence = [](const LayoutSurvey& survey) {
        const bool fits = !survey.fitting.empty();
        return std::tuple(survey.certain.has_value(), fits && survey.fitting[0].units, fits);
    };
    LayoutSurvey best;
    for (std::size_t boxes = 0; boxes < model.graph.outputs.size(); ++boxes) {
        for (std::size_t scores = 0; scores < model.graph.outputs.size(); ++scores) {
            if (boxes == scores || !model.has_rank(boxes, 3) || !model.has_rank(scores, 3))
                continue;
            LayoutSurvey pair = survey_pair(model, boxes, scores);
            if (evidence(pair) > evidence(best)) best = std::move(pair);
        }
    }
    return best;
}

LayoutSurvey survey_fastestdet(const Model& model) {
    constexpr std::int64_t finest_stride = 4;
    if (model.graph.outputs.size() != 1 || !model.has_rank(0, 4)) return {};
    const Shape& shape = model.shape(0);
    if (shape[1] < 6 || plane_size(shape) > model.size.cells_at(finest_stride)) return {};
    Detector detector = usual(Layout::fastestdet, shape[1] - 5);
    detector.box_anchors_last = detector.score_anchors_last = true;
    detector.units = Detector::Units::fractions;
    const Decoder map = model.decoder(0, true);
    const bool looks =
        map.is_sigmoid(0) && map.is_bare(1) && map.is_bare(2) && map.is_bare(3) && map.is_bare(4);
    return {{detector},
            looks && map.is_softmax_from(5) ? std::optional(detector) : std::nullopt,
            looks};
}

}  // namespace

LayoutSurvey survey_layouts(const Graph& graph, const std::vector<Shape>& inputs,
                            const DetectorHints& hints) {
    LayoutSurvey all{.looks_like_a_detector = hints.end_to_end.has_value()};
    if (inputs[0].size() != 4) return all;
    const Model model{graph, infer_shapes(graph, inputs), PictureSize::of(inputs[0]), hints};
    const LayoutSurvey pair = survey_ssd(model);
    // Scores beside boxes would pass for a YOLO's output by their shape.
    const LayoutSurvey yolo = pair.looks_like_a_detector ? LayoutSurvey{} : survey_yolos(model);
    for (const LayoutSurvey& part : {pair, yolo, survey_fastestdet(model)}) {
        all.fitting.insert(all.fitting.end(), part.fitting.begin(), part.fitting.end());
        if (part.certain) all.certain = part.certain;
        all.looks_like_a_detector = all.looks_like_a_detector || part.looks_like_a_detector;
    }
    return all;
}

std::string_view shape_of_layout(DetectorLayout layout) {
    constexpr Names<Layout, 6> shapes{
        {"batch x anchors x (5 + classes): centre, size, objectness and scores",
         "batch x (4 + classes) x anchors, or transposed: centre, size and scores",
         "as yolov8 but with corners and no duplicates, or batch x boxes x 6: corners, score and "
         "class",
         "batch x anchors x (5 + classes), with one anchor for each cell of its grids",
         "batch x (5 + classes) x height x width",
         "scores of batch x anchors x classes, beside boxes of batch x anchors x 4"}};
    return shapes.of(layout);
}

}  // namespace espalier
