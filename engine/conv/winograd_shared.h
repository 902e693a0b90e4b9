// What the transforms of Winograd's weights and those of its kernels must agree on.
#pragma once

namespace espalier::shared {

/// A side of 4 has the points 0, near, -near, far, -far and infinity. These lose a third as much
/// to rounding as 1 and 2 do. A side of 2 has 0, 1, -1 and infinity.
inline constexpr float near_point = 0.625F;
inline constexpr float far_point = 1.5F;

}  // namespace espalier::shared
