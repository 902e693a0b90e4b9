#include "formats/onnx/read/probes.h"

#include <algorithm>

#include "base/error.h"
#include "graph/shapes.h"

namespace espalier::onnx_format {

bool ProbedShape::is_free(std::size_t axis) const {
    return std::any_of(at.begin() + batch_probe + 1, at.end(),
                       [&](const auto& shape) { return shape && (*shape)[axis] != own()[axis]; });
}

ProbedShape same_at_every_probe(const Shape& shape) {
    ProbedShape probed;
    probed.at.fill(shape);
    return probed;
}

ProbedShape probe_input(const Shape& own, const Shape& declared, bool has_batch) {
    ProbedShape probed = same_at_every_probe(own);
    if (has_batch) probed.at[batch_probe]->front() *= 2;
    for (std::int64_t axis = 1; axis < std::ssize(own); ++axis) {
        if (declared[axis] != free_size) continue;
        probed.at[2]->at(axis) = own[axis] * (2 + axis % 2);
        probed.at[3]->at(axis) = own[axis] * 2 + 1;
        probed.at[4]->at(axis) = own[axis] * 2 - 1;
    }
    return probed;
}

std::optional<Shape> output_if_it_fits(const Operator& op, const std::vector<Shape>& inputs) {
    try {
        return output_shape(op, inputs);
    } catch (const InputError&) {
        return std::nullopt;
    }
}

ProbedShape probe_output(const Operator& op, const std::vector<ProbedShape>& inputs) {
    ProbedShape output;
    for (std::size_t probe = 0; probe < probe_count; ++probe) {
        std::vector<Shape> shapes;
        for (const ProbedShape& input : inputs) {
            if (input.at[probe]) shapes.push_back(*input.at[probe]);
        }
        if (shapes.size() < inputs.size()) continue;
        output.at[probe] =
            probe == own_probe ? output_shape(op, shapes) : output_if_it_fits(op, shapes);
    }
    return output;
}

}  // namespace espalier::onnx_format
