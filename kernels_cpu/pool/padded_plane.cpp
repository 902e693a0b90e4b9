#include "kernels_cpu/pool/padded_plane.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/arithmetic.h"
#include "kernels_cpu/device/arguments.h"

namespace espalier {
namespace {

/// Where a position takes its value from; -1 for a zero.
std::int64_t source_of(const WindowAxis& axis, std::int64_t padded, Border border) {
    const std::int64_t at = padded - axis.pad_begin;
    const std::int64_t source = at >= 0 && at < axis.input ? at : source_on_axis(axis, at, border);
    return source >= 0 && source < axis.input ? source : -1;
}

}  // namespace

const float* PaddedPlane::row(std::int64_t number) const {
    const std::int64_t source = source_of(planes.y, number, border);
    return source < 0 ? nullptr : values + source * planes.x.input;
}

float PaddedPlane::at(const float* row, std::int64_t column) const {
    const std::int64_t source = row != nullptr ? source_of(planes.x, column, border) : -1;
    return source < 0 ? 0 : row[source];
}

bool PaddedPlane::make_keys(const simd::Kernels& kernels, std::int64_t row, std::int64_t first,
                            std::int64_t step, std::int64_t count, std::int32_t* keys) const {
    const float* line = this->row(row);
    const std::int64_t start = first - planes.x.pad_begin;
    const auto keys_before = [&](std::int64_t limit) {
        const std::int64_t room = line != nullptr ? limit - start : 0;
        return std::clamp<std::int64_t>(step == 1 ? room : divide_up(room, step), 0, count);
    };
    const std::int64_t begin = keys_before(0);
    const std::int64_t end = keys_before(planes.x.input);
    if (zero_word) {
        const auto pad = [&](std::int64_t i) {
            const std::int64_t source =
                line != nullptr ? source_of(planes.x, first + i * step, border) : -1;
            std::memcpy(keys + i,
                        source < 0 ? static_cast<const void*>(&*zero_word) : line + source,
                        sizeof(float));
        };
        for (std::int64_t i = 0; i < begin; ++i) pad(i);
        if (step == 1 && begin < end)
            std::memcpy(keys + begin, line + start + begin, (end - begin) * sizeof(float));
        for (std::int64_t i = step == 1 ? end : begin; i < count; ++i) pad(i);
        return false;
    }
    bool has_nan = begin < end && kernels.make_keys(line + start + begin * step, narrow(step),
                                                    keys + begin, narrow(end - begin));
    const auto pad = [&](std::int64_t i) {
        const float value = at(line, first + i * step);
        has_nan |= std::isnan(value);
        keys[i] = key_of(value);
    };
    for (std::int64_t i = 0; i < begin; ++i) pad(i);
    for (std::int64_t i = end; i < count; ++i) pad(i);
    return has_nan;
}

void PaddedPlane::spoil(const Region& region, float* first) const {
    const auto& [count, y, x] = planes;
    for (std::int64_t number = 0; number < (region.rows - 1) * y.stride + y.span(); ++number) {
        const float* line = row(region.top * y.stride + number);
        for (std::int64_t column = 0; column < region.columns; ++column) {
            bool has_nan = false;
            for (std::int64_t reach = 0; reach < x.span(); reach += x.dilation)
                has_nan |= std::isnan(at(line, (region.left + column) * x.stride + reach));
            for (std::int64_t reach = 0; has_nan && reach < y.span(); reach += y.dilation) {
                const std::int64_t top = number - reach;
                if (top >= 0 && top % y.stride == 0 && top / y.stride < region.rows)
                    first[top / y.stride * x.output + column] = NAN;
            }
        }
    }
}

}  // namespace espalier
