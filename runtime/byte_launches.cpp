#include "runtime/byte_launches.h"

#include <bit>
#include <utility>

#include "runtime/forward.h"
#include "runtime/integers/byte_moves.h"

namespace espalier {
namespace {

/// Of a max pool or a median, over words.
PoolShape pool_of_words(const Node& node, const Shape& words) {
    if (const auto* pool = std::get_if<MaxPool>(&node.op)) return pool_shape(*pool, words);
    if (const auto* pool = std::get_if<MedianPool>(&node.op)) return pool_shape(*pool, words);
    PoolShape whole = pool_shape(GlobalMedianPool{}, words);
    if (node.is<GlobalMaxPool>() && words.size() == 4) {
        MaxPool pool{uniform_window(2, 1)};
        pool.window.kernel = {words[2], words[3]};
        whole.planes = pool_shape(pool, words).planes;
    }
    return whole;
}

/// For the kernels that only move floats.
Operand as_words(const Buffer& bytes, const Shape& shape) {
    return activation(bytes.as(bytes.size() / channels_a_word, Element::float32),
                      word_shape(shape));
}

Launch resample_words(const Call& call, const Operator& op, const ByteGrid& grid) {
    if (const auto* given = std::get_if<Pad>(&op)) {
        Pad pad = *given;
        pad.value = std::bit_cast<float>(word_of_bytes(grid.zero_point));
        return bind_forward(call, pad);
    }
    Resize resize = std::get<Resize>(op);
    if (!resize.sizes.empty()) resize.sizes = call.y.shape();
    return bind_forward(call, resize);
}

/// Floats hold the levels exactly.
Launch median_of_levels(Engine& engine, BufferPool& pool, const PoolShape& words, int zero_point,
                        const Buffer& x, const Buffer& y) {
    PoolShape apart{words.planes, PoolKind::picked_median, words.border};
    const std::int64_t count = apart.planes.count *= channels_a_word;
    const Rows read{count, apart.planes.input_pixels() / count};
    const Rows made{count, apart.planes.output_pixels() / count};
    const Lease levels = pool.take(apart.planes.input_pixels());
    const Lease medians = pool.take(apart.planes.output_pixels());
    const ByteGrid grid{1, zero_point};
    return in_sequence("int8_median", {engine.integers()->to_floats(read, grid, x, *levels),
                                       engine.pool(apart, *levels, *medians, {}),
                                       engine.integers()->to_bytes(made, grid, *medians, y)});
}

}  // namespace

Launch resample_bytes(Engine& engine, BufferPool& pool, const ByteStep& step, const Shapes& shapes,
                      const Buffer& x, const Buffer& y) {
    const Call call{engine,
                    pool,
                    {as_words(x, shapes.at(step.node->inputs[0]))},
                    as_words(y, shapes.at(step.tensor))};
    return renamed("int8_copy", resample_words(call, step.node->op, step.grid.value()));
}

Launch pick_in_windows(Engine& engine, BufferPool& pool, const ByteStep& step, const Shape& input,
                       const Buffer& x, const Buffer& y) {
    PoolShape shape = pool_of_words(*step.node, word_shape(input));
    const bool is_median = step.kind == ByteStep::median;
    const int padding = is_median ? step.grid.value().zero_point : 0;
    if (shape.unfolding) shape.unfolding->fill = std::bit_cast<float>(word_of_bytes(padding));
    return reading_unfolded(
        engine, shape.unfolding, as_words(x, input).buffer, [&](const Buffer& rows) {
            const Buffer bytes = rows.as(rows.bytes, Element::int8);
            if (is_median && shape.planes.taps() > most_byte_median_taps)
                return median_of_levels(engine, pool, shape, padding, bytes, y);
            return is_median ? engine.integers()->median_bytes(shape, padding, bytes, y)
                             : engine.integers()->max_pool_bytes(shape.planes, bytes, y);
        });
}

Launch add_terms(Engine& engine, BufferPool& pool, const ByteStep& step, const Shapes& shapes,
                 Addition addition, const Buffer& x, const Buffer& y) {
    std::array terms{x, addition.other};
    const Shape& whole = shapes.at(step.tensor);
    std::vector<Launch> launches;
    std::vector<Lease> held;
    const auto room_for = [&](const Shape& shape) {
        const std::int64_t words = element_count(word_shape(shape));
        return held.emplace_back(pool.take(words))->as(channels_a_word * words, Element::int8);
    };
    for (std::size_t i = 0; i < terms.size(); ++i) {
        Shape shape = shapes.at(step.node->inputs[i]);
        if (shape.size() != whole.size() || shape[1] != whole[1]) {
            const Shape own = shape;
            shape.insert(shape.begin(), whole.size() - own.size(), 1);
            shape[1] = whole[1];
            const Buffer from = std::exchange(terms[i], room_for(shape));
            launches.push_back(
                engine.integers()->move_bytes({}, repeat_bytes(own, shape), from, terms[i]));
        }
        if (shape == whole) continue;
        const Operand words = as_words(std::exchange(terms[i], room_for(whole)), shape);
        launches.push_back(engine.copy({words.buffer, broadcast(words.view, word_shape(whole))},
                                       as_words(terms[i], whole)));
    }
    addition.other = terms[1];
    launches.push_back(
        engine.integers()->add_bytes(step.layer->inputs[0].zero_point, addition, terms[0], y));
    return in_sequence(launches.back().name, launches);
}

}  // namespace espalier
