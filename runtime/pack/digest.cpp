#include "runtime/pack/digest.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace espalier {
namespace {

constexpr std::size_t least_sums = 4096;
/// Rounding errors of 1e-7 then come to a few of 1e-6 in a sum, far below the tolerance.
constexpr std::size_t most_values_a_sum = 1024;

std::size_t prime_from(std::size_t number) {
    for (;; ++number) {
        std::size_t factor = 2;
        while (factor * factor <= number && number % factor != 0) ++factor;
        if (factor * factor > number) return number;
    }
}

/// Packs store these, so the signs never change.
std::vector<double> signed_sums(const Tensor& tensor, std::size_t count, const Shape& left_out) {
    std::vector<double> sums(count);
    Random signs(1);
    auto next_out = left_out.begin();
    for (std::size_t i = 0; i < tensor.values.size(); ++i) {
        const double sign = signs.next() % 2 == 0 ? 1 : -1;
        if (next_out != left_out.end() && *next_out == static_cast<std::int64_t>(i)) {
            ++next_out;
        } else {
            sums[i % count] += sign * tensor.values[i];
        }
    }
    return sums;
}

}  // namespace

std::optional<Digest> digest_of(const Tensor& tensor, bool indices) {
    Digest digest;
    for (std::int64_t i = 0; i < std::ssize(tensor.values); ++i) {
        const float value = tensor.values[i];
        if (!std::isfinite(value)) return std::nullopt;
        if (indices && value < 0) digest.left_out.push_back(i);
        digest.largest = std::max(digest.largest, std::abs(value));
    }
    const std::size_t size = tensor.values.size();
    const std::size_t count = prime_from(std::max(least_sums, size / most_values_a_sum));
    if (count + 2 * digest.left_out.size() > size / 2) return std::nullopt;
    const std::vector<double> sums = signed_sums(tensor, count, digest.left_out);
    digest.sums.assign(sums.begin(), sums.end());
    const auto is_finite = [](float sum) { return std::isfinite(sum); };
    return std::ranges::all_of(digest.sums, is_finite) ? std::optional(digest) : std::nullopt;
}

double digest_error(const Tensor& actual, const Digest& expected) {
    const std::vector<double> sums = signed_sums(actual, expected.sums.size(), expected.left_out);
    double worst = 0;
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const double difference = std::abs(sums[i] - expected.sums[i]);
        if (std::isnan(difference)) return INFINITY;
        worst = std::max(worst, difference);
    }
    return worst / std::max(std::numeric_limits<float>::min(), expected.largest);
}

}  // namespace espalier
