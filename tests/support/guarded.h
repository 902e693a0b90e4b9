// Buffers with canaries round them.
#pragma once

#include <algorithm>
#include <bit>

#include "engine/activations.h"
#include "tests/support/expect.h"

namespace espalier {

/// A tensor on the device, between two runs of a NaN that is its own: a stray read spoils a result,
/// and a stray write, even of another NaN, fails the test. Until something is written the tensor is
/// NaN too. Oclgrind checks only the ends of a whole buffer, so there it gets no margins.
class Guarded {
public:
    Guarded(Engine& device, const Shape& shape)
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
    Engine& device_;
    Shape shape_;
    std::int64_t margin_;
    Buffer whole_;
    Buffer buffer_;
};

struct GuardedActivation : Guarded {
    GuardedActivation(Engine& device, const Tensor& tensor) : Guarded(device, tensor.shape) {
        write_activation(device, *this, tensor);
    }
};

struct GuardedConstant : Guarded {
    GuardedConstant(Engine& device, const Tensor& tensor) : Guarded(device, tensor.shape) {
        device.write(*this, tensor.values);
    }
};

}  // namespace espalier
