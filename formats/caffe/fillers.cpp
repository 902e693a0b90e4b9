#include "formats/caffe/fillers.h"

#include <cmath>
#include <numbers>

namespace espalier::caffe_format {
namespace {

/// By Box and Muller's method.
Tensor gaussian(const Shape& shape, double mean, double deviation, Random& random) {
    Tensor blob = filled(shape, 0);
    for (float& value : blob.values) {
        const double radius = std::sqrt(-2 * std::log(1.0 - random.uniform(0, 1)));
        const double angle = 2 * std::numbers::pi * random.uniform(0, 1);
        value = static_cast<float>(mean + deviation * radius * std::cos(angle));
    }
    return blob;
}

double fan(const Field& filler, const Shape& shape) {
    const auto count = static_cast<double>(element_count(shape));
    const double inputs = shape.empty() ? count : count / shape[0];
    const double outputs = shape.size() < 2 ? count : count / shape[1];
    const std::string norm = filler.text("variance_norm", "FAN_IN");
    if (norm == "FAN_IN") return inputs;
    if (norm == "FAN_OUT") return outputs;
    if (norm == "AVERAGE") return (inputs + outputs) / 2;
    throw filler.error("variance_norm is '{}', and must be FAN_IN, FAN_OUT or AVERAGE", norm);
}

/// The filter with which a deconvolution interpolates.
Tensor bilinear(const Field& filler, const Shape& shape) {
    if (shape.size() != 4 || shape[2] != shape[3])
        throw filler.error("a bilinear filler needs a square 2-D kernel");
    const std::int64_t side = shape[3];
    const double factor = std::ceil(side / 2.0);
    const auto tent = [&](std::int64_t at) { return 1 - std::abs(at - (side - 1) / 2.0) / factor; };
    Tensor blob = filled(shape, 0);
    for (std::int64_t i = 0; i < std::ssize(blob.values); ++i)
        blob.values[i] = static_cast<float>(tent(i % side) * tent(i / side % side));
    return blob;
}

}  // namespace

Tensor fill_blob(const Field& filler, const Shape& shape, float fallback, Random random) {
    if (filler.fields.empty()) return filled(shape, fallback);
    const std::string type = filler.text("type", "constant");
    if (type == "constant") return filled(shape, filler.number("value", 0));
    if (type == "xavier") return noise(shape, random, std::sqrt(3 / fan(filler, shape)));
    if (type == "msra") return gaussian(shape, 0, std::sqrt(2 / fan(filler, shape)), random);
    if (type == "bilinear") return bilinear(filler, shape);
    if (type == "gaussian")
        return gaussian(shape, filler.number("mean", 0), filler.number("std", 1), random);
    if (type == "uniform") {
        const double low = filler.number("min", 0);
        const double high = filler.number("max", 1);
        Tensor blob = filled(shape, 0);
        for (float& value : blob.values) value = random.uniform(low, high);
        return blob;
    }
    throw filler.error(
        "the filler '{}' is not supported\n"
        "  give weights, or use constant, uniform, gaussian, xavier, msra or bilinear",
        type);
}

}  // namespace espalier::caffe_format
