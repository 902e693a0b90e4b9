// The integer operators of a GPU or a DSP. Their kernels have the wide shape on both.
#pragma once

#include "engine/integers/integer_engine.h"
#include "kernels_cl/device/device.h"

namespace espalier {

class OpenClIntegers final : public IntegerEngine {
public:
    explicit OpenClIntegers(Device& device) : device_(device) {}

    ByteProducts byte_products() const override;
    Launch to_bytes(Rows channels, const ByteGrid& grid, const Buffer& x, const Buffer& y) override;
    Launch to_floats(Rows channels, const ByteGrid& grid, const Buffer& x,
                     const Buffer& y) override;
    Launch integer_conv(const IntegerConv& layer, const std::optional<IntegerConv>& filter,
                        const Buffer& x, const Buffer& y) override;
    Launch add_bytes(int zero_point, const Addition& addition, const Buffer& x,
                     const Buffer& y) override;
    Launch look_up(const std::optional<ByteTable>& table, std::int64_t count, const Buffer& x,
                   std::int64_t x_offset, const Buffer& y, std::int64_t y_offset) override;
    Launch move_bytes(const std::optional<ByteTable>& table, std::vector<ByteRun> runs,
                      const Buffer& x, const Buffer& y) override;
    Launch max_pool_bytes(const Planes& planes, const Buffer& x, const Buffer& y) override;
    Launch median_bytes(const PoolShape& shape, int zero_point, const Buffer& x,
                        const Buffer& y) override;
    Launch blend_bytes(const ByteBlend& blend, const Buffer& x, const Buffer& y) override;
    Launch average_bytes(Rows planes, int zero_point, float factor, const Rounding& rounding,
                         const Buffer& x, const Buffer& y) override;

private:
    /// An empty buffer for none.
    Buffer upload(const std::optional<ByteTable>& table);

    Device& device_;
};

}  // namespace espalier
