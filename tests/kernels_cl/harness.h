// Buffers with canaries round them, and the numerical check that every gradient passes.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "engine/activations.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace espalier {

/// A tensor on the device, between two runs of a NaN that is its own: a stray read spoils a result,
/// and a stray write, even of another NaN, fails the test. Until something is written the tensor is
/// NaN too. Oclgrind checks only the ends of a whole buffer, so there it gets no margins.
class Guarded {
public:
    Guarded(Device& device, const Shape& shape)
        : device_(device),
          shape_(shape),
          margin_(device.info().platform == "Oclgrind"
                      ? 0
                      : std::max<std::int64_t>(64, device.info().alignment_bytes / float_bytes)),
          whole_(device.upload(
              std::vector(element_count(shape) + 2 * margin_, std::bit_cast<float>(canary_)))),
          buffer_(device.slice(whole_, margin_, element_count(shape))) {}

    Guarded(const Guarded&) = delete;
    Guarded& operator=(const Guarded&) = delete;

    ~Guarded() {
        const std::vector<float> all = device_.read(whole_);
        const auto intact = [&](float value) {
            return std::bit_cast<std::uint32_t>(value) == canary_;
        };
        EXPECT_TRUE(std::all_of(all.begin(), all.begin() + margin_, intact))
            << "written before its start";
        EXPECT_TRUE(std::all_of(all.end() - margin_, all.end(), intact)) << "written past its end";
    }

    operator const Buffer&() const { return buffer_; }
    Tensor activation() const { return read_activation(device_, buffer_, shape_); }
    Tensor constant() const { return {shape_, device_.read(buffer_)}; }

private:
    static inline std::uint32_t last_canary = 0x7FC00000;
    std::uint32_t canary_ = ++last_canary;
    Device& device_;
    Shape shape_;
    std::int64_t margin_;
    Buffer whole_;
    Buffer buffer_;
};

struct GuardedActivation : Guarded {
    GuardedActivation(Device& device, const Tensor& tensor) : Guarded(device, tensor.shape) {
        write_activation(device, *this, tensor);
    }
};

struct GuardedConstant : Guarded {
    GuardedConstant(Device& device, const Tensor& tensor) : Guarded(device, tensor.shape) {
        device.write(*this, tensor.values);
    }
};

inline double dot(const Tensor& left, const Tensor& right) {
    double sum = 0;
    for (std::size_t i = 0; i < left.values.size(); ++i)
        sum += static_cast<double>(left.values[i]) * right.values.at(i);
    return sum;
}

/// Compares `gradient` with central differences of `loss` about `at`: on its first and last
/// elements, where edges go wrong, and on others at random.
inline ::testing::AssertionResult passes_numerical_check(
    const Tensor& gradient, Tensor at, float step,
    const std::function<double(const Tensor&)>& loss) {
    constexpr int probes = 16;
    double scale = 1e-3;
    for (const float value : gradient.values) scale = std::max<double>(scale, std::abs(value));
    Random random(3);
    const auto size = std::ssize(at.values);
    for (int probe = 0; probe < probes; ++probe) {
        const std::int64_t i = probe == 0 ? 0 : probe == 1 ? size - 1 : random.below(size);
        const float centre = at.values[i];
        at.values[i] = centre + step;
        const double above = loss(at);
        at.values[i] = centre - step;
        const double below = loss(at);
        at.values[i] = centre;
        const double slope = (above - below) / (2.0 * step);
        if (!(std::abs(slope - gradient.values[i]) <= 1e-3 * scale)) {
            return ::testing::AssertionFailure() << "element " << i << " has gradient "
                                                 << gradient.values[i] << " and slope " << slope;
        }
    }
    return ::testing::AssertionSuccess();
}

}  // namespace espalier
