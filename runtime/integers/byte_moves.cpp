#include "runtime/integers/byte_moves.h"

#include "base/arithmetic.h"

namespace espalier {

ByteStep::Part move_channels(const Shape& input, std::int64_t first, std::int64_t count,
                             std::int64_t place) {
    const std::int64_t length = input[0] * plane_size(input);
    if (first % channels_a_word == 0 && place % channels_a_word == 0) {
        return {.count = round_up(count, channels_a_word) * length,
                .from = first * length,
                .to = place * length};
    }
    ByteStep::Part part;
    for (std::int64_t channel = 0; channel < count; ++channel) {
        part.runs.push_back({byte_place(input, 0, first + channel, 0), channels_a_word,
                             byte_place(input, 0, place + channel, 0), channels_a_word, length});
    }
    return part;
}

/// Every fourth pixel of a plane goes to the same byte of a word.
ByteStep::Part flatten_or_back(const Shape& from, const Shape& to) {
    const bool flattens = plane_size(to) == 1;
    const Shape& planes = flattens ? from : to;
    const Shape& flat = flattens ? to : from;
    const std::int64_t plane = plane_size(planes);
    ByteStep::Part part;
    for (std::int64_t row = 0; row < planes[0] * planes[1]; ++row) {
        const std::int64_t image = row / planes[1];
        const std::int64_t channel = row % planes[1];
        for (std::int64_t pixel = 0; pixel < std::min(plane, channels_a_word); ++pixel) {
            ByteRun& run = part.runs.emplace_back(ByteRun{
                byte_place(planes, image, channel, pixel), channels_a_word * channels_a_word,
                byte_place(flat, image, channel * plane + pixel, 0), channels_a_word * flat[0],
                divide_up(plane - pixel, channels_a_word)});
            if (!flattens) run = {run.to, run.to_step, run.from, run.from_step, run.count};
        }
    }
    return part;
}

/// A run is a plane where the two have the same, and otherwise a row; or one value, if the source's
/// last axis is its channels.
std::vector<ByteRun> repeat_bytes(const Shape& from, const Shape& to) {
    const std::int64_t plane = plane_size(to);
    const std::int64_t length = from.size() == to.size() ? plane : from.size() > 2 ? to.back() : 1;
    const View source = broadcast(row_major(from), to);
    const auto place_in = [](const Shape& shape, std::int64_t index) {
        const std::int64_t row = index / plane_size(shape);
        return byte_place(shape, row / shape[1], row % shape[1], index % plane_size(shape));
    };
    std::vector<ByteRun> runs;
    for (std::int64_t first = 0; first < element_count(to); first += length) {
        std::int64_t index = 0;
        for (std::int64_t axis = std::ssize(to) - 1, rest = first; axis >= 0; rest /= to[axis--])
            index += rest % to[axis] * source.steps[axis];
        runs.push_back(
            {place_in(from, index), channels_a_word, place_in(to, first), channels_a_word, length});
    }
    return runs;
}

}  // namespace espalier
