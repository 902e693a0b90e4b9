#include "data/batches/variation.h"

#include <algorithm>
#include <cmath>

#include "data/raster.h"

namespace espalier {

bool are_photographs(const std::vector<Shape>& inputs) {
    constexpr std::int64_t least_side = 16;
    const Shape& shape = inputs[0];
    return inputs.size() == 1 && shape.size() == 4 && shape[1] == 3 &&
           std::min(shape[2], shape[3]) >= least_side;
}

void vary(Tensor& pictures, std::int64_t row, bool mirrored, Random random) {
    constexpr float least_zoom = 0.6F;
    const Shape shape(pictures.shape.begin() + 1, pictures.shape.end());
    const auto first = pictures.values.begin() + row * element_count(shape);
    const Shape size{shape[1], shape[2]};
    Box box{.mirrored = mirrored};
    const float zoom = random.uniform(least_zoom, 1);
    for (const std::int64_t side : size) {
        box.size.push_back(std::llround(zoom * static_cast<float>(side)));
        box.origin.push_back(random.below(side - box.size.back() + 1));
    }
    const Raster whole{shape, std::vector(first, first + element_count(shape))};
    const Raster part = resize(cut(whole, box), size, Filter::bilinear);
    std::ranges::copy(std::get<std::vector<float>>(part.values), first);
}

}  // namespace espalier
