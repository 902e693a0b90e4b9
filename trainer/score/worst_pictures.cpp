#include "trainer/score/worst_pictures.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "data/layout.h"
#include "graph/shapes.h"
#include "trainer/objective.h"

namespace espalier {
namespace {

/// Of a picture that is kept, in pixels.
constexpr double longest_side = 480;

/// Less than these is rounding: a move in the chances or the boxes, and an error over the source's
/// range.
constexpr double least_move = 0.005;
constexpr double least_error = 1e-4;

bool is_picture(const Shape& batch) {
    if (batch.size() != 4) return false;
    const Shape sample = layout_of(batch).sample;
    return (sample[0] == 1 || sample[0] == 3 || sample[0] == 4) && sample[1] > 1 && sample[2] > 1;
}

/// Whether a map of `size` could be laid over the picture: it has the same proportions, but for
/// rounding.
bool lies_over(const Shape& size, const Shape& picture) {
    return size.size() == 2 &&
           std::abs(size[0] * picture[1] - size[1] * picture[0]) <= picture[0] + picture[1];
}

Raster shrunk(Raster raster, Filter filter) {
    Shape size = without_first(raster.shape);
    const double scale = std::min(1.0, longest_side / static_cast<double>(std::ranges::max(size)));
    for (std::int64_t& side : size)
        side = std::max<std::int64_t>(std::llround(static_cast<double>(side) * scale), 1);
    return resize(std::move(raster), size, filter);
}

/// What is shown as black, and as white.
struct Levels {
    double low = std::numeric_limits<double>::max();
    double high = std::numeric_limits<double>::lowest();
};

Levels levels_of(std::span<const float> values) {
    Levels levels;
    for (const double value : values) {
        if (std::isfinite(value))
            levels = {std::min(levels.low, value), std::max(levels.high, value)};
    }
    return levels.low < levels.high ? levels : Levels{0, std::max(levels.high, 1.0)};
}

const std::vector<float>& floats_of(const Raster& raster) {
    return std::get<std::vector<float>>(raster.values);
}

/// Without its alpha.
Raster as_bytes(Raster raster, Levels levels) {
    raster = shrunk(std::move(raster), Filter::bilinear);
    raster.shape[0] = std::min<std::int64_t>(raster.shape[0], 3);
    std::vector<std::uint8_t> bytes(element_count(raster.shape));
    const std::vector<float>& values = floats_of(raster);
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        const double level = 255 * (values[i] - levels.low) / (levels.high - levels.low);
        bytes[i] = level > 0 ? static_cast<std::uint8_t>(std::lround(std::min(level, 255.0))) : 0;
    }
    return {raster.shape, std::move(bytes)};
}

/// Stored bytes are shown as they are. Floats and deeper integers fill the range.
Raster shown_input(Raster stored) {
    const Levels levels = levels_of(floats_of(stored));
    const bool bytes = levels.low > -0.01 && levels.high > 16 && levels.high < 255.01;
    return as_bytes(std::move(stored), bytes ? Levels{0, 255} : levels);
}

Tensor one_sample(const Tensor& batch, BatchShare share, std::int64_t row) {
    const std::int64_t count = std::ssize(batch.values) / share.size;
    const auto first = batch.values.begin() + row * count;
    return {with_first(1, without_first(batch.shape)), {first, first + count}};
}

BoxDifference box_difference(const ObjectBoxes& before, const ObjectBoxes& after) {
    BoxDifference difference;
    const std::vector<std::optional<std::size_t>> matches = match_boxes(before, after);
    std::vector<bool> matched(after.size());
    for (std::size_t i = 0; i < before.size(); ++i) {
        const std::optional<std::size_t> match = matches[i];
        (match ? difference.kept_before : difference.lost).push_back(before[i]);
        if (!match) continue;
        matched[*match] = true;
        difference.drift += 1 - overlap(before[i].place, after[*match].place);
    }
    for (std::size_t i = 0; i < after.size(); ++i)
        (matched[i] ? difference.kept_after : difference.added).push_back(after[i]);
    difference.drift /= std::max(static_cast<double>(difference.kept_before.size()), 1.0);
    return difference;
}

struct Ranked {
    /// 0 if it is not worth showing.
    double size = 0;
    std::function<decltype(PictureDifference::change)()> describe;
};

Ranked rank_classes(const Tensor& source, const Tensor& model, const DecisionRule& rule,
                    bool are_chances) {
    const std::vector<double> before = chances_of(source.values, are_chances);
    const std::vector<double> after = chances_of(model.values, are_chances);
    const auto top_of = [&](const Tensor& scores) -> ClassDifference::Chance {
        const std::int32_t label = decide(scores, rule)[0];
        if (label == no_class) return {label};
        return {label, before[label], after[label]};
    };
    const ClassDifference difference{top_of(source), top_of(model)};
    double move = 0;
    for (std::size_t i = 0; i < before.size(); ++i) move += std::abs(before[i] - after[i]) / 2;
    move = move < 1 ? move : 1;
    const bool changed = difference.source.label != difference.result.label;
    return {changed ? 2 + move : move >= least_move ? move : 0, [=] { return difference; }};
}

Ranked rank_masks(const Tensor& source, const Tensor& model, const DecisionRule& rule,
                  const Shape& size) {
    std::vector<std::int32_t> before = decide(source, rule);
    std::vector<std::int32_t> after = decide(model, rule);
    const double changed = std::transform_reduce(before.begin(), before.end(), after.begin(), 0.0,
                                                 std::plus{}, std::not_equal_to{}) /
                           static_cast<double>(before.size());
    return {changed, [=, first = std::move(before), second = std::move(after)] {
                const auto mask_of = [&](const std::vector<std::int32_t>& classes) {
                    return shrunk(
                        {with_first(1, size), std::vector<float>(classes.begin(), classes.end())},
                        Filter::nearest);
                };
                return MaskDifference{mask_of(first), mask_of(second), changed};
            }};
}

/// An output with the input's channels is taken to be normalised as that is.
Raster output_picture(const Tensor& output, const Dataset& data) {
    const InputLayout layout = layout_of(output.shape);
    const InputLayout input = layout_of(data.input_shapes(1)[0]);
    if (layout.sample[0] == input.sample[0] && layout.channels_last == input.channels_last)
        return data.restored(output, 0);
    const Raster stored{without_first(output.shape), output.values};
    return layout.channels_last ? to_channels_first(stored) : stored;
}

/// The result refers to its arguments.
Ranked rank_outputs(const Tensor& source, const Tensor& model, const Dataset& data) {
    double squares = 0;
    for (std::size_t i = 0; i < source.values.size(); ++i)
        squares += std::pow(static_cast<double>(source.values[i]) - model.values[i], 2);
    const double error = std::sqrt(squares / static_cast<double>(source.values.size()));
    const Levels range = levels_of(source.values);
    if (error <= least_error * (range.high - range.low)) return {};
    return {std::isnan(error) ? std::numeric_limits<double>::infinity() : error, [&, error] {
                const Raster before = output_picture(source, data);
                const Levels levels = levels_of(floats_of(before));
                return OutputDifference{as_bytes(before, levels),
                                        as_bytes(output_picture(model, data), levels), error};
            }};
}

}  // namespace

WorstPictures::WorstPictures(const Dataset& data, const Followed& followed)
    : data_(data), detector_(followed.detector) {
    const std::vector<Shape> inputs = data.input_shapes(1);
    if (!is_picture(inputs[0])) return;
    if (detector_) {
        kind_ = Kind::boxes;
        return;
    }
    const Shape picture = without_first(layout_of(inputs[0]).sample);
    const Graph graph = without_indices(*followed.source);
    const Shapes shapes = infer_shapes(graph, inputs);
    const auto rules = decision_rules(*followed.source, inputs, task_of(followed, data));
    for (std::size_t i = 0; i < rules.size() && kind_ == Kind::nothing; ++i) {
        const Shape& shape = shapes.at(graph.outputs[i]);
        const std::optional<DecisionRule>& rule = rules[i];
        if (shape.empty() || shape[0] != 1) continue;
        output_ = i;
        if (!rule) {
            if (is_picture(shape) && lies_over(without_first(layout_of(shape).sample), picture))
                kind_ = Kind::pictures;
            continue;
        }
        rule_ = *rule;
        mask_size_ = shape;
        if (rule->axis) mask_size_[*rule->axis] = 1;
        std::erase(mask_size_, 1);
        gives_chances_ = ends_in_chances(graph, graph.outputs[i]);
        if (mask_size_.empty()) kind_ = Kind::classes;
        if (lies_over(mask_size_, picture)) kind_ = Kind::masks;
    }
}

void WorstPictures::offer(double size, const Batch& batch, BatchShare share, std::int64_t row,
                          const std::function<Change()>& describe) {
    if (size <= (worst_.size() < most_kept ? 0 : worst_.rbegin()->first)) return;
    Raster stored = data_.restored(batch.inputs[0], row);
    const Shape shape = stored.shape;
    worst_.emplace(size,
                   PictureDifference{data_.place(share.first + row), shown_input(std::move(stored)),
                                     shape[1], shape[2], describe()});
    if (worst_.size() > most_kept) worst_.erase(std::prev(worst_.end()));
}

void WorstPictures::add(const Batch& batch, BatchShare share, const std::vector<Tensor>& source,
                        const std::vector<Tensor>& model) {
    if (kind_ == Kind::nothing) return;
    if (detector_) {
        const std::vector<ObjectBoxes> before = detect(*detector_, source, batch);
        const std::vector<ObjectBoxes> after = detect(*detector_, model, batch);
        for (std::int64_t row = 0; row < share.samples; ++row) {
            BoxDifference boxes = box_difference(before[row], after[row]);
            const auto changed = static_cast<double>(boxes.lost.size() + boxes.added.size());
            offer(changed + (boxes.drift >= least_move ? boxes.drift : 0), batch, share, row,
                  [&] { return boxes; });
        }
        return;
    }
    for (std::int64_t row = 0; row < share.samples; ++row) {
        const Tensor before = one_sample(source[output_], share, row);
        const Tensor after = one_sample(model[output_], share, row);
        const Ranked ranked = kind_ == Kind::masks ? rank_masks(before, after, rule_, mask_size_)
                              : kind_ == Kind::classes
                                  ? rank_classes(before, after, rule_, gives_chances_)
                                  : rank_outputs(before, after, data_);
        offer(ranked.size, batch, share, row, ranked.describe);
    }
}

std::vector<PictureDifference> WorstPictures::found() const {
    std::vector<PictureDifference> pictures;
    pictures.reserve(worst_.size());
    for (const auto& entry : worst_) pictures.push_back(entry.second);
    return pictures;
}

}  // namespace espalier
