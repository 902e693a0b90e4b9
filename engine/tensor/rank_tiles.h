// Tiles for the median of a large window, whose input is sorted once for each tile.
//
// 64 consecutive ranks make a bucket. For each bucket, a table has a word for every column and
// every row of outputs, with the bits of the elements that their windows can reach. So the AND of
// two words is a window's part of a bucket, and its popcount is one bin of the window's histogram.
//
// Each column of outputs keeps a pivot, the bucket of its last median, and how many of its window's
// elements are below it. Moving down corrects that count by the rows that enter and leave, and then
// walks the few buckets to the new median.
#pragma once

#include "engine/tensor/planes.h"

namespace espalier {

struct RankTile {
    /// In outputs.
    std::int64_t height, width;
    /// Of the input under it.
    std::int64_t rows, columns;
    /// Of the table.
    std::int64_t words;
    /// The tiles of all planes.
    std::int64_t count;
    /// An estimate for one tile on one x86 core, from profiles.
    double cycles;

    std::int64_t elements() const { return rows * columns; }
};

/// Those that are worth a look; none for a dilated window. A row, a column, a bucket and the change
/// in a count each fit 16 bits.
std::vector<RankTile> rank_tiles(const Planes& planes, std::int64_t lanes, int digit_bits);

}  // namespace espalier
