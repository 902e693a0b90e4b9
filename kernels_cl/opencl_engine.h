// The OpenCL engine: a device, with the kernels of the rooms below as its operators.
#pragma once

#include "kernels_cl/device/device.h"
#include "kernels_cl/integers/opencl_integers.h"

namespace espalier {

class OpenClEngine final : public Device {
public:
    using Device::Device;

    /// On a CPU, integers are the native engine's affair.
    IntegerEngine* integers() override { return is_cpu_with_driver(info()) ? nullptr : &integers_; }

    Launch elementwise(Function function, const std::vector<Operand>& inputs,
                       const Operand& y) override;
    Launch scale_shift(Rows rows, const Buffer& x, const Buffer& scale, const Buffer& shift,
                       bool relu, const Buffer& y) override;
    Launch line_sums(Lines lines, const Buffer& x, float factor, const Buffer& sums) override;
    Launch line_maxima(Lines lines, const Buffer& x, bool last, const Buffer& maxima,
                       const Buffer& places) override;
    Launch softmax(Lines lines, bool log, const Buffer& x, const Buffer& y) override;
    Launch standardize(Rows rows, float epsilon, const Buffer& x, const Buffer& y) override;
    Launch multiply(const Operand& a, const Operand& b, const Operand& y) override;
    Launch blend(const Blend& blend, const Buffer& x, const Buffer& y) override;
    Launch pool(const PoolShape& shape, const Buffer& x, const Buffer& y,
                const Buffer& trace) override;
    Launch conv(const ConvCall& call) override;
    Launch from_columns(const ConvShape& shape, const Buffer& columns, const Buffer& y) override;
    Launch transposed_depthwise(const ConvShape& shape, const Buffer& x, const Buffer& weights,
                                const Epilogue& epilogue, const Buffer& y) override;

private:
    OpenClIntegers integers_{*this};
};

}  // namespace espalier
