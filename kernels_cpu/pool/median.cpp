#include "kernels_cpu/pool/median.h"

#include <algorithm>

#include "kernels_cpu/device/arguments.h"
#include "kernels_cpu/pool/median_program.h"
#include "kernels_cpu/pool/median_ranks.h"
#include "kernels_cpu/pool/padded_plane.h"

namespace espalier {
namespace {

/// The keys of an item, unless one tile needs more.
constexpr std::int64_t most_keys = 6144;

/// Past this, ranks are quicker.
std::int64_t most_network_taps(const DeviceInfo& device) {
    return device.lanes() >= 16 ? 100 : 81;
}

/// An item makes the keys of some rows, with the padding written out and the phases of the stride
/// taken apart, and runs the network along them.
class NetworkMedian {
public:
    NetworkMedian(Cpu& cpu, const PoolShape& shape, const Buffer& x, const Buffer& y,
                  std::optional<std::int32_t> zero_word = {})
        : cpu_(&cpu),
          planes_(shape.planes),
          border_(shape.border),
          zero_word_(zero_word),
          x_(words_of(x)),
          y_(words_of(y)),
          phases_(std::min(planes_.x.stride, planes_.x.span())) {
        const WindowAxis& down = planes_.y;
        const WindowAxis& across = planes_.x;
        const std::int64_t lanes = cpu.info().lanes();
        const auto is_plain = [&](const WindowAxis& axis) {
            return axis.stride == 1 && axis.dilation == 1 && axis.kernel == down.kernel;
        };
        square_ = !zero_word && is_plain(down) && is_plain(across) && down.kernel % 2 == 1 &&
                  down.kernel > 1 && down.kernel <= 9;
        const std::int64_t taps = planes_.taps();
        const bool compiled =
            !zero_word && !square_ && (taps == 4 || taps == 9 || taps == 16 || taps == 25);
        if (!compiled && down.dilation == 1 && down.kernel > down.stride)
            tile_ = square_ || down.kernel <= 3 * down.stride ? 2
                    : down.kernel < 7 * down.stride           ? 4
                                                              : 8;
        length_ = across.output + (across.span() - 1) / across.stride;
        phase_pitch_ = round_up(length_ + (square_ ? 1 : simd::vectors_a_wire) * lanes, lanes);
        const std::int64_t pitch = phases_ * phase_pitch_;
        const std::int64_t most_rows =
            std::min(std::max(most_keys / pitch / down.stride, 4 * down.span()),
                     cpu.piece_of(planes_.count * down.output, across.output * planes_.taps()));
        rows_ = round_up(divide_up(down.output, divide_up(down.output, most_rows)), tile_);
        key_count_ = input_rows(rows_) * pitch;
        if (square_) return;
        if (phases_ > (zero_word ? 1 : 2) && across.stride <= 2 * phases_)
            row_keys_ =
                round_up(length_, lanes) * across.stride + round_up(phases_, lanes) + 2 * lanes;
        for (std::int64_t row = 0; row < (tile_ - 1) * down.stride + down.kernel; ++row) {
            for (std::int64_t reach = 0; reach < across.span(); reach += across.dilation)
                program_.steps.push_back(static_cast<std::int32_t>(
                    row * down.dilation * pitch + reach % across.stride * phase_pitch_ +
                    reach / across.stride));
        }
        if (!compiled) program_ = median_program(planes_, tile_, program_.steps, lanes);
    }

    Launch bind(Cpu& cpu, std::string name, std::vector<Buffer> held) const {
        return cpu.bind_pieces(std::move(name), planes_.count * pieces(),
                               rows_ * planes_.x.output * planes_.taps(),
                               key_count_ + program_.words + row_keys_, std::move(held), *this);
    }

    void operator()(std::int64_t first, std::int64_t end, float* scratch) const {
        for (std::int64_t item = first; item < end; ++item)
            run(item / pieces(), item % pieces() * rows_, reinterpret_cast<std::int32_t*>(scratch));
    }

private:
    std::int64_t pieces() const { return divide_up(planes_.y.output, rows_); }

    std::int64_t input_rows(std::int64_t rows) const {
        return (rows - 1) * planes_.y.stride + planes_.y.span();
    }

    void run(std::int64_t plane, std::int64_t top, std::int32_t* keys) const {
        const auto& [count, y, x] = planes_;
        const PaddedPlane input{planes_, border_, cpu_->now(x_) + plane * y.input * x.input,
                                zero_word_};
        const std::int64_t rows = std::min(rows_, y.output - top);
        const std::int64_t pitch = phases_ * phase_pitch_;
        bool has_nan = false;
        for (std::int64_t row = 0; row < input_rows(rows); ++row) {
            if (row_keys_ > 0) {
                std::int32_t* whole = keys + key_count_ + program_.words;
                has_nan |= input.make_keys(cpu_->kernels(), top * y.stride + row, 0, 1,
                                           (x.output - 1) * x.stride + x.span(), whole);
                cpu_->kernels().split_phases(whole, narrow(x.stride), narrow(phases_),
                                             narrow(length_), keys + row * pitch,
                                             narrow(phase_pitch_));
                continue;
            }
            for (std::int64_t phase = 0; phase < phases_; ++phase)
                has_nan |= input.make_keys(cpu_->kernels(), top * y.stride + row, phase, x.stride,
                                           length_, keys + row * pitch + phase * phase_pitch_);
        }
        const simd::MedianRows job{keys,
                                   narrow(tile_ * y.stride * pitch),
                                   narrow(rows),
                                   narrow(x.output),
                                   narrow(tile_),
                                   cpu_->now(y_) + (plane * y.output + top) * x.output,
                                   program_.steps.data(),
                                   std::ssize(program_.steps),
                                   program_.results.empty() ? nullptr : program_.results.data(),
                                   keys + key_count_};
        if (zero_word_) {
            cpu_->integer_kernels().median(job);
        } else if (square_) {
            cpu_->kernels().median_of_squares(job, y.kernel);
        } else {
            cpu_->kernels().median_by_steps(job);
        }
        if (has_nan) input.spoil({top, 0, rows, x.output}, job.y);
    }

    const Cpu* cpu_;
    Planes planes_;
    Border border_;
    /// As in `PaddedPlane`.
    std::optional<std::int32_t> zero_word_;
    const float* x_;
    float* y_;
    std::int64_t phases_;
    bool square_ = false;
    std::int64_t tile_ = 1;
    /// Of a phase's keys.
    std::int64_t length_ = 0;
    std::int64_t phase_pitch_ = 0;
    /// Of an item.
    std::int64_t rows_ = 0;
    std::int64_t key_count_ = 0;
    /// Where there are many phases, the keys of a whole row are made first, in this much room.
    std::int64_t row_keys_ = 0;
    MedianProgram program_;
};

}  // namespace

Launch median_pool(Cpu& cpu, const PoolShape& shape, const Buffer& x, const Buffer& y) {
    const Planes& planes = shape.planes;
    // One window in a row would fill one lane, and a widely dilated one would need keys for all
    // that lies between its taps.
    const std::int64_t under_a_row =
        planes.y.span() * (planes.x.output * planes.x.stride + planes.x.span());
    if (planes.taps() > most_network_taps(cpu.info()) || planes.x.output == 1 ||
        under_a_row > 16 * planes.taps() * planes.x.output + most_keys)
        return large_median(cpu, shape, x, y);
    return NetworkMedian(cpu, shape, x, y).bind(cpu, "median_network", {x, y});
}

Launch median_of_bytes(Cpu& cpu, const PoolShape& shape, std::int32_t zero_word, const Buffer& x,
                       const Buffer& y) {
    return NetworkMedian(cpu, shape, x, y, zero_word).bind(cpu, "int8_median", {x, y});
}

}  // namespace espalier
