#include "sparsity/tally.h"

#include <cmath>

namespace espalier {

std::int64_t count_up(double fraction, std::int64_t count) {
    constexpr double noise = 1e-14;
    return std::llround(std::ceil(fraction * static_cast<double>(count) * (1 - noise)));
}

void Tally::add(std::int64_t more_zeros, std::int64_t more_weights) {
    zeros += more_zeros;
    weights += more_weights;
}

void Tally::add_own(std::int64_t more_zeros, std::int64_t more_weights) {
    add(more_zeros, more_weights);
    own_zeros += more_zeros;
    own_weights += more_weights;
}

double Tally::sparsity() const {
    return weights == 0 ? 0 : static_cast<double>(zeros) / static_cast<double>(weights);
}

bool Tally::shared_part_meets(double target) const {
    return target == 0 ||
           (weights > 0 && zeros - own_zeros >= count_up(target, weights - own_weights));
}

bool Tally::meets(double target) const {
    return shared_part_meets(target) && (target == 0 || short_layers.empty());
}

}  // namespace espalier
