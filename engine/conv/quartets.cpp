#include "engine/conv/quartets.h"

#include <algorithm>
#include <array>

namespace espalier {
namespace {

/// `count` words of each of four filters, which are `pitch` apart.
void add_quartet(const std::int32_t* words, std::int64_t pitch, std::int64_t count,
                 std::array<std::vector<std::int32_t>, 16>& by_set,
                 WeightLists<std::int32_t>& lists) {
    for (std::vector<std::int32_t>& positions : by_set) positions.clear();
    for (std::int32_t at = 0; at < count; ++at) {
        int set = 0;
        for (int r = 0; r < 4; ++r) set |= (words[r * pitch + at] != 0 ? 1 : 0) << r;
        by_set[set].push_back(at);
    }
    lists.starts.push_back(static_cast<std::int32_t>(lists.values.size()));
    for (int set = 1; set < 16; ++set) {
        lists.starts.push_back(static_cast<std::int32_t>(lists.positions.size()));
        for (const std::int32_t at : by_set[set]) {
            lists.positions.push_back(at);
            for (int r = 0; r < 4; ++r) {
                if ((set >> r & 1) != 0) lists.values.push_back(words[r * pitch + at]);
            }
        }
    }
}

}  // namespace

WeightLists<std::int32_t> list_quartets(const ConvShape& shape,
                                        const std::vector<std::int32_t>& words,
                                        std::int64_t chunk) {
    const std::int64_t size = shape.filter_size();
    const std::int64_t positions = chunk * shape.planes.taps();
    WeightLists<std::int32_t> lists;
    std::array<std::vector<std::int32_t>, 16> by_set;
    for (std::int64_t group = 0; group < shape.groups; ++group) {
        for (std::int64_t begin = 0; begin < size; begin += positions) {
            for (std::int64_t m = 0; m < shape.outputs; m += 4) {
                add_quartet(&words[(group * shape.outputs + m) * size + begin], size,
                            std::min(positions, size - begin), by_set, lists);
            }
        }
    }
    add_quartet(nullptr, 0, 0, by_set, lists);  // It ends the last list.
    return lists;
}

}  // namespace espalier
