#include "trainer/step/annealing.h"

#include <algorithm>

namespace espalier {

double softness_left(std::int64_t iteration, std::int64_t iterations) {
    return static_cast<double>(std::max<std::int64_t>(0, 4 * iterations - 5 * iteration)) /
           static_cast<double>(4 * iterations);
}

Annealing::Annealing(Device& device) : device_(&device), left_(device.upload(std::vector{1.0F})) {}

void Annealing::set(double left) {
    *is_soft_ = left > 0;
    if (!*is_soft_) return;
    // A write would wait for the last step.
    device_->elementwise(Function::constant(static_cast<float>(left)), {}, flat(left_, 1))
        .enqueue();
}

Launch Annealing::either(Launch soft, Launch hard) const {
    std::string name = soft.name;
    return {std::move(name), [is_soft = is_soft_, soft = std::move(soft), hard = std::move(hard)] {
                (*is_soft ? soft : hard).enqueue();
            }};
}

}  // namespace espalier
