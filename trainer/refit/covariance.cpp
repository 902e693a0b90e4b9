#include "trainer/refit/covariance.h"

#include <algorithm>

namespace espalier {
namespace {

/// Enough patches that the totals are seldom read and written, unless there are many groups.
std::int64_t patches_a_chunk(std::int64_t groups) {
    return std::clamp<std::int64_t>(32768 / groups, 32, 512);
}

/// Calls `visit(place in the panels, place in a whole row, length)` for each run of neighbours.
void for_each_run_of(const Panels& panels, std::int64_t row, const auto& visit) {
    for (std::int64_t group = 0; group < panels.count; ++group) {
        for (std::int64_t column = 0; column < panels.columns; column += panels.width) {
            visit(panels.place(group, row, column), group * panels.columns + column,
                  std::min(panels.width, panels.columns - column));
        }
    }
}

/// From sums of products about the offsets, whose own means are `left` and `right`.
void take_means(Stack& products, double count, const std::vector<double>& left,
                const std::vector<double>& right) {
    for (std::int64_t group = 0; group < products.count; ++group) {
        const double* across = &right[group * products.columns];
        for (std::int64_t i = 0; i < products.rows; ++i) {
            float* row = products.row(group, i);
            const double down = left[group * products.rows + i];
            for (std::int64_t j = 0; j < products.columns; ++j)
                row[j] = static_cast<float>(row[j] / count - down * across[j]);
        }
    }
}

}  // namespace

CovarianceSums::CovarianceSums(Device& device, std::int64_t groups, std::int64_t filters,
                               std::int64_t filter_size, bool centred, Ranks& ranks)
    : device_(device),
      ranks_(ranks),
      centred_(centred),
      x_(make_side(groups, patches_a_chunk(groups), filter_size)),
      y_(make_side(groups, patches_a_chunk(groups), filters)),
      inputs_(make_product(device, x_.panels, x_.panels)),
      cross_(make_product(device, y_.panels, x_.panels)) {}

CovarianceSums::Side CovarianceSums::make_side(std::int64_t groups, std::int64_t rows,
                                               std::int64_t columns) {
    const Panels panels = make_panels(device_, groups, rows, columns);
    const std::vector<double> zeros(groups * columns);
    return {panels, std::vector<float>(panels.size()), std::vector<float>(zeros.size()), zeros,
            zeros};
}

void CovarianceSums::add(std::span<const float> patch, std::span<const float> sums) {
    const auto put = [&](Side& side, std::span<const float> values) {
        for_each_run_of(side.panels, waiting_,
                        [&](std::int64_t to, std::int64_t from, std::int64_t length) {
                            std::copy_n(&values[from], length, &side.chunk[to]);
                        });
    };
    put(x_, patch);
    put(y_, sums);
    if (++waiting_ == x_.panels.rows) multiply_chunk();
}

void CovarianceSums::send(Side& side) {
    const auto for_each_value = [&](const auto& visit) {
        for (std::int64_t row = 0; row < waiting_; ++row) {
            for_each_run_of(side.panels, row,
                            [&](std::int64_t at, std::int64_t column, std::int64_t length) {
                                for (std::int64_t i = 0; i < length; ++i)
                                    visit(side.chunk[at + i], column + i);
                            });
        }
    };
    if (centred_ && sent_ == 0) {
        const auto count = static_cast<float>(waiting_);
        for_each_value([&](float value, std::int64_t i) { side.offsets[i] += value / count; });
    }
    for_each_value([&](float& value, std::int64_t i) {
        value -= side.offsets[i];
        side.totals[i] += value;
        side.squares[i] += static_cast<double>(value) * value;
    });
    for (std::int64_t row = waiting_; row < side.panels.rows; ++row) {
        for_each_run_of(side.panels, row, [&](std::int64_t at, std::int64_t, std::int64_t length) {
            std::fill_n(&side.chunk[at], length, 0.0F);
        });
    }
    device_.write(side.panels.buffer, side.chunk);
}

void CovarianceSums::multiply_chunk() {
    send(x_);
    send(y_);
    const bool adds = sent_ > 0;
    panel_products(device_, x_.panels, x_.panels, inputs_,
                   {.adds = adds, .lower_half = true, .share = share_})
        .enqueue();
    panel_products(device_, y_.panels, x_.panels, cross_, {.adds = adds, .share = share_})
        .enqueue();
    sent_ += waiting_;
    waiting_ = 0;
}

Stack CovarianceSums::whole(const Panels& product, std::int64_t rows) const {
    Stack stack = read_stack(device_, product, rows);
    if (!ranks_.several()) return stack;
    for (std::int64_t i = 0; i < stack.count * rows; ++i) {
        for (std::int64_t column = 0; column < stack.columns; ++column) {
            if (!share_.has(i / rows, column)) stack.values[i * stack.columns + column] = 0;
        }
    }
    ranks_.add_up(stack.values);
    return stack;
}

Covariance CovarianceSums::finish() {
    if (waiting_ > 0) multiply_chunk();
    const auto count = static_cast<double>(sent_);
    for (Side* side : {&x_, &y_}) {
        for (double& total : side->totals) total = centred_ ? total / count : 0;
    }
    Covariance result{sent_, whole(inputs_, x_.panels.columns), whole(cross_, y_.panels.columns)};
    mirror_lower_half(result.inputs);
    take_means(result.inputs, count, x_.totals, x_.totals);
    take_means(result.cross, count, y_.totals, x_.totals);
    for (std::size_t i = 0; i < x_.totals.size(); ++i)
        result.input_means.push_back(x_.totals[i] + x_.offsets[i]);
    for (std::size_t i = 0; i < y_.totals.size(); ++i) {
        result.output_means.push_back(y_.totals[i] + y_.offsets[i]);
        result.variances.push_back(y_.squares[i] / count - y_.totals[i] * y_.totals[i]);
    }
    return result;
}

}  // namespace espalier
