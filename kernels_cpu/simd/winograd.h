// A dense 3x3 convolution by Winograd's method: see engine/conv/winograd.h. One item makes a patch
// of tiles for a slab of output channels.
//
// Here a vector holds channels and not pixels, so no lane is idle on a small plane. Rows of pixels
// are transposed as they come in and as they go out.
#pragma once

#include "engine/conv/winograd_shared.h"
#include "kernels_cpu/simd/functions.h"

namespace espalier::simd {
namespace {

inline constexpr float near = shared::near_point;
inline constexpr float far = shared::far_point;

template <int side>
INLINE void transform_input(const Floats* d, Index step, Floats* to, Index to_step) {
    const Floats d0 = d[0];
    const Floats d1 = d[step];
    const Floats d2 = d[2 * step];
    const Floats d3 = d[3 * step];
    if constexpr (side == 2) {
        to[0] = d0 - d2;
        to[to_step] = d1 + d2;
        to[2 * to_step] = d2 - d1;
        to[3 * to_step] = d1 - d3;
    } else {
        const Floats d4 = d[4 * step];
        const auto pair = [&](int first, float point, float other) {
            const Floats even = multiply_add(-other * other, d2, d4);
            const Floats odd = multiply_add(-other * other, d1, d3);
            to[first * to_step] = multiply_add(point, odd, even);
            to[(first + 1) * to_step] = multiply_add(-point, odd, even);
        };
        constexpr float product = near * near * far * far;
        constexpr float sum = near * near + far * far;
        to[0] = multiply_add(product, d0, multiply_add(-sum, d2, d4));
        pair(1, near, far);
        pair(3, far, near);
        to[5 * to_step] = multiply_add(product, d1, multiply_add(-sum, d3, d[5 * step]));
    }
}

template <int side>
INLINE void transform_output(const Floats* m, Index step, Floats* to, Index to_step,
                             Floats bias = splat(-0.0F)) {
    const Floats sum = m[step] + m[2 * step];
    const Floats difference = m[step] - m[2 * step];
    if constexpr (side == 2) {
        to[0] = m[0] + sum + bias;
        to[to_step] = difference - m[3 * step] + bias;
    } else {
        const Floats far_sum = m[3 * step] + m[4 * step];
        const Floats far_difference = m[3 * step] - m[4 * step];
        to[0] = m[0] + sum + far_sum + bias;
        to[to_step] = multiply_add(far, far_difference, multiply_add(near, difference, bias));
        to[2 * to_step] = multiply_add(far * far, far_sum, multiply_add(near * near, sum, bias));
        to[3 * to_step] =
            multiply_add(far * far * far, far_difference,
                         multiply_add(near * near * near, difference, m[5 * step] + bias));
    }
}

/// A dilated window is a plain one on each phase of the image, so a patch lies in one phase.
struct Patch {
    Patch(const WinogradJob& job, Index number) {
        const Axis& y = job.layer.planes.y;
        const Axis& x = job.layer.planes.x;
        const Index down = parts(parts(y.output, y.dilation), job.side);
        const Index across = parts(parts(x.output, x.dilation), job.side);
        const Index first_column = number % parts(across, job.columns) * job.columns;
        number /= parts(across, job.columns);
        const Index first_row = number % parts(down, job.rows) * job.rows;
        number /= parts(down, job.rows);
        image = number / y.dilation;
        top = first_row * job.side * y.dilation + number % y.dilation;
        left = first_column * job.side * x.dilation;
        rows = least(job.rows, down - first_row);
        columns = least(job.columns, across - first_column) * x.dilation;
        phases = x.dilation;
        pitch = (columns * job.side + 2 * phases + 2 * lanes) | 1;
    }

    /// Where a tile's first pixel is in its row. Each phase across has its own tiles.
    Index start_of(Index column, Index side) const {
        return column / phases * phases * side + column % phases;
    }

    /// Of its first output.
    Index image, top, left;
    /// In tiles.
    Index rows, columns;
    Index phases;
    /// From one row of pixels to the next, in vectors of scratch memory.
    Index pitch;
};

/// One row of the patch's input for up to `lanes` channels, with its padding.
NO_INLINE void gather_row(Floats* to, Index count, const Layer& layer, const float* planes,
                          Index channels, Index row, Index left) {
    const Axis& x = layer.planes.x;
    const Index step = layer.planes.count * layer.planes.y.input * x.input;
    const bool inside = row >= 0 && row < layer.planes.y.input;
    const Index first = inside ? least(most(-left, 0), count) : count;
    const Index end = most(least(x.input - left, count), first);
    for (Index i = 0; i < first; ++i) to[i] = Floats{};
    for (Index i = first; i < end; i += lanes) {
        const float* from = planes + row * x.input + left + i;
        const Index present = least(end - i, lanes);
        Floats block[lanes];
        UNROLL for (int c = 0; c < lanes; ++c) {
            block[c] = c < channels ? load_up_to(from + c * step, present) : Floats{};
            __builtin_prefetch(from + c * step + 2 * x.input);
        }
        transpose(block);
        UNROLL for (int c = 0; c < lanes; ++c) to[i + c] = block[c];
    }
    for (Index i = end; i < count; ++i) to[i] = Floats{};
}

/// The way back, with the epilogue.
NO_INLINE void scatter_row(const Floats* from, Index count, const Layer& layer, Index at,
                           Index step, Index channels) {
    const Storer put(layer.finish, layer.y);
    const Index ahead = 2 * layer.planes.x.output / layer.pool;
    for (Index i = 0; i < count; i += lanes) {
        Floats block[lanes];
        UNROLL for (int c = 0; c < lanes; ++c) block[c] = from[i + c];
        transpose(block);
        UNROLL for (int c = 0; c < lanes; ++c) {
            if (c >= channels) continue;
            __builtin_prefetch(put.y + at + c * step + i + ahead, 1);
            if (put.residual != nullptr)
                __builtin_prefetch(put.residual + at + c * step + i + ahead);
            put(block[c], at + c * step + i, count - i);
        }
    }
}

/// Two vectors of outputs for `count` tiles. A tile's inputs are `step` apart, `lanes` at a time.
template <int count>
NO_INLINE void multiply_tiles(const Floats* weights, const Floats* inputs, Index step, Index blocks,
                              Floats* products) {
    Floats sums[count][2] = {};
    const Index ahead = blocks * lanes * 2;
    NO_UNROLL for (; blocks > 0; --blocks, inputs += step) {
        const auto add = [&](auto input_of) {
            __builtin_prefetch(weights + ahead, 0, 2);
            if constexpr (lanes == 16) __builtin_prefetch(weights + ahead + 1, 0, 2);
            const Floats low = *weights++;
            const Floats high = *weights++;
            UNROLL for (int t = 0; t < count; ++t) {
                const Floats input = splat(input_of(t));
                sums[t][0] = multiply_add(input, low, sums[t][0]);
                sums[t][1] = multiply_add(input, high, sums[t][1]);
            }
        };
        if constexpr (multiplies_by_lane) {
            Floats held[count];
            UNROLL for (int t = 0; t < count; ++t) held[t] = inputs[t];
            UNROLL for (int c = 0; c < lanes; ++c) add([&](int t) { return held[t][c]; });
        } else {
            const auto* from = reinterpret_cast<const float*>(inputs);
            NO_UNROLL for (const float* end = from + lanes; from < end; ++from)
                add([&](int t) { return from[t * lanes]; });
        }
    }
    UNROLL for (int t = 0; t < count; ++t) {
        products[2 * t] = sums[t][0];
        products[2 * t + 1] = sums[t][1];
    }
}

template <int side>
class WinogradPatch {
public:
    WinogradPatch(const WinogradJob& job, Index number, float* scratch)
        : layer_(job.layer),
          patch_(job, number),
          tiles_(patch_.rows * patch_.columns),
          blocks_(parts(layer_.inputs, lanes)),
          // Odd, so that the points of a tile fall in different sets of the cache.
          input_pitch_((blocks_ * tiles_) | 1),
          product_pitch_(2 * tiles_ + 1),
          inputs_(reinterpret_cast<Floats*>(scratch)),
          products_(inputs_ + points * input_pitch_),
          pixels_(products_ + points * product_pitch_) {}

    NO_INLINE void take_inputs(Index group) const {
        const Geometry& planes = layer_.planes;
        const Index pitch = patch_.pitch;
        const Index phases = patch_.phases;
        for (Index block = 0; block < blocks_; ++block) {
            const float* from =
                layer_.x + ((group * layer_.inputs + block * lanes) * planes.count + patch_.image) *
                               planes.y.input * planes.x.input;
            Floats* to = inputs_ + block * tiles_;
            for (Index row = 0; row < patch_.rows; ++row) {
                // The rows go round a ring, since two serve the next row of tiles as well.
                for (Index y = row == 0 ? 0 : row * side + 2; y < row * side + size; ++y) {
                    gather_row(pixels_ + y % size * pitch, patch_.columns * side + 2 * phases,
                               layer_, from, layer_.inputs - block * lanes,
                               patch_.top + y * planes.y.dilation - planes.y.pad_begin,
                               patch_.left - planes.x.pad_begin);
                }
                const Floats* lines[size];
                UNROLL for (int y = 0; y < size; ++y) lines[y] =
                    pixels_ + (row * side + y) % size * pitch;
                for (Index column = 0; column < patch_.columns; ++column, ++to) {
                    const Index start = phases == 1 ? column * side : patch_.start_of(column, side);
                    Floats half[points];
                    UNROLL for (int y = 0; y < size; ++y)
                        transform_input<side>(lines[y] + start, phases, half + y * size, 1);
                    UNROLL for (int x = 0; x < size; ++x) transform_input<side>(
                        half + x, size, to + x * input_pitch_, size * input_pitch_);
                }
            }
        }
    }

    void multiply(const Floats* weights) const {
        constexpr int most_tiles = multiplies_by_lane ? registers / 4 : (registers - 4) / 2;
        for (Index point = 0; point < points; ++point, weights += blocks_ * lanes * 2) {
            for (Index done = 0, rounds = parts(tiles_, most_tiles); rounds > 0; --rounds) {
                const Index count = parts(tiles_ - done, rounds);
                with_constant<most_tiles>(count, [&](auto known) {
                    multiply_tiles<known.value>(weights, inputs_ + point * input_pitch_ + done,
                                                tiles_, blocks_,
                                                products_ + point * product_pitch_ + 2 * done);
                });
                done += count;
            }
        }
    }

    /// The products' first or second vector, which has `channels` from `channel` on.
    NO_INLINE void give_outputs(Index second, Index channel, Index channels) const {
        const Geometry& planes = layer_.planes;
        const Index pool = layer_.pool;
        const Index height = planes.y.output / pool;
        const Index width = planes.x.output / pool;
        const Index step = planes.count * height * width;
        const Index count = least(patch_.columns * side, planes.x.output - patch_.left) / pool;
        const Index pitch = patch_.pitch;
        const Index phases = patch_.phases;
        const float* biases = layer_.finish.bias;
        const Floats bias = biases != nullptr ? load_up_to(biases + channel, channels) : Floats{};
        const Floats* from = products_ + second;
        const Index first = channel * step + (patch_.image * height + patch_.top / pool) * width +
                            patch_.left / pool;
        const Index down = planes.y.dilation;
        const Index rows =
            least(patch_.rows * side / pool, parts(height - patch_.top / pool, down));
        for (Index row = 0; row < rows; row += side / pool) {
            for (Index column = 0; column < patch_.columns; ++column, from += 2) {
                Floats half[side * size];
                UNROLL for (int x = 0; x < size; ++x) transform_output<side>(
                    from + x * product_pitch_, size * product_pitch_, half + x, size);
                Floats* to =
                    pixels_ + (phases == 1 ? column * side : patch_.start_of(column, side));
                UNROLL for (int y = 0; y < side; ++y) {
                    transform_output<side>(half + y * size, 1, to + y * pitch, phases, bias);
                }
            }
            for (Index y = 0; y < least(side / pool, rows - row); ++y) {
                Floats* line = pixels_ + y * pool * pitch;
                for (Index i = 0; pool == 2 && i < count; ++i) {
                    line[i] = larger(larger(line[2 * i], line[2 * i + 1]),
                                     larger(line[2 * i + pitch], line[2 * i + pitch + 1]));
                }
                scatter_row(line, count, layer_, first + (row + y) * down * width, step, channels);
            }
        }
        for (Index c = 0; c < least(channels, lanes); ++c)
            activate(layer_.finish, channel + c, layer_.y + first + c * step, count, rows,
                     down * width);
    }

    static constexpr int size = side + 2;
    static constexpr int points = size * size;

private:
    const Layer& layer_;
    Patch patch_;
    Index tiles_, blocks_, input_pitch_, product_pitch_;
    /// By point, block of channels and tile; by point, tile and vector; and a few rows.
    Floats* inputs_;
    Floats* products_;
    Floats* pixels_;
};

template <int side>
void winograd_of(const WinogradJob& job, Index item, float* scratch) {
    const Layer& layer = job.layer;
    const WinogradPatch<side> patch(job, item / (job.slabs * layer.groups), scratch);
    const Index group = item / job.slabs % layer.groups;
    const Index panels = parts(layer.outputs, 2 * lanes);
    const Index first = item % job.slabs * job.panels;
    const Index panel_vectors = patch.points * parts(layer.inputs, lanes) * lanes * 2;
    patch.take_inputs(group);
    for (Index panel = first; panel < least(first + job.panels, panels); ++panel) {
        patch.multiply(reinterpret_cast<const Floats*>(layer.weights) +
                       (group * panels + panel) * panel_vectors);
        for (Index second = 0; second < 2; ++second) {
            const Index output = (2 * panel + second) * lanes;
            if (output < layer.outputs)
                patch.give_outputs(second, group * layer.outputs + output, layer.outputs - output);
        }
    }
}

inline void winograd(const WinogradJob& job, Index item, float* scratch) {
    (job.side == 2 ? winograd_of<2> : winograd_of<4>)(job, item, scratch);
}

}  // namespace
}  // namespace espalier::simd
