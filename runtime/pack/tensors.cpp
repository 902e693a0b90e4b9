#include "runtime/pack/tensors.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <optional>

#include "base/error.h"
#include "base/files.h"

namespace espalier {
namespace {

void check_room(const flatbuffers::FlatBufferBuilder& file, std::uint64_t bytes) {
    constexpr std::uint64_t room_for_the_rest = 64 << 20;
    if (file.GetSize() + bytes > max_file_bytes - room_for_the_rest)
        throw InputError("a pack holds at most {}\n  use fewer or smaller shapes",
                         format_bytes(max_file_bytes));
}

void require_fit(bool fits, const Shape& shape) {
    if (!fits)
        throw InputError("a tensor of shape {} has the wrong number of values",
                         format_shape(shape));
}

/// Calls `visit` with the place of each of the first `count` bits that is set.
void for_each_bit(const flatbuffers::Vector<std::uint8_t>& mask, std::size_t count,
                  const auto& visit) {
    for (std::size_t first = 0; first < count; first += 64) {
        std::uint64_t bits = 0;
        if (count - first >= 64) {
            std::memcpy(&bits, mask.Data() + first / 8, 8);
        } else {
            std::memcpy(&bits, mask.Data() + first / 8, mask.size() - first / 8);
            bits &= (std::uint64_t{1} << (count - first)) - 1;
        }
        for (; bits != 0; bits &= bits - 1) visit(first + __builtin_ctzll(bits));
    }
}

/// Where the weights of a run are.
struct RunsOfLevels {
    RunsOfLevels(const Shape& shape, std::size_t each)
        : length(each),
          taps(each == 1 ? 1 : plane_size(shape)),
          count(element_count(shape) / each) {}

    static bool suit(const Shape& shape, std::size_t length) {
        return length == 1 || (length == 4 && shape.size() > 1 && shape[1] % 4 == 0);
    }

    /// The others are `taps` apart.
    std::size_t first(std::size_t run) const { return run / taps * length * taps + run % taps; }

    std::size_t length, taps, count;
};

struct StoredLevels {
    std::vector<std::int8_t> levels;
    std::vector<std::uint8_t> mask;
    std::uint8_t run = 1;

    std::size_t bytes() const { return levels.size() + mask.size(); }
};

StoredLevels without_zeros(const std::vector<std::int8_t>& levels, const RunsOfLevels& runs) {
    StoredLevels kept{{},
                      std::vector<std::uint8_t>((runs.count + 7) / 8),
                      static_cast<std::uint8_t>(runs.length)};
    for (std::size_t run = 0; run < runs.count; ++run) {
        bool live = false;
        for (std::size_t i = 0; i < runs.length; ++i)
            live |= kept.levels.emplace_back(levels[runs.first(run) + i * runs.taps]) != 0;
        if (live) kept.mask[run / 8] |= 1 << run % 8;
        if (!live) kept.levels.resize(kept.levels.size() - runs.length);
    }
    return kept;
}

/// The smallest form; nothing unless bytes give back every bit.
std::optional<StoredLevels> levels_to_store(const Tensor& tensor,
                                            const std::vector<float>& scales) {
    if (scales.empty() || tensor.values.size() % scales.size() != 0) return {};
    const std::size_t size = tensor.values.size() / scales.size();
    std::vector<std::int8_t> levels;
    for (const float value : tensor.values) {
        const float scale = scales[levels.size() / size];
        const float level = std::nearbyint(value / scale);
        if (!(level >= -128 && level <= 127)) return {};
        const float restored =
            scale * static_cast<float>(levels.emplace_back(static_cast<std::int8_t>(level)));
        if (std::bit_cast<std::uint32_t>(restored) != std::bit_cast<std::uint32_t>(value) ||
            !(scale > 0))
            return {};
    }
    StoredLevels best{levels};
    for (const std::size_t length : {1, 4}) {
        if (!RunsOfLevels::suit(tensor.shape, length)) continue;
        StoredLevels kept = without_zeros(levels, {tensor.shape, length});
        if (kept.bytes() < best.bytes()) best = std::move(kept);
    }
    return best;
}

}  // namespace

flatbuffers::Offset<stored::Tensor> store_tensor(flatbuffers::FlatBufferBuilder& file,
                                                 const Tensor& tensor) {
    std::vector<std::uint8_t> mask((tensor.values.size() + 7) / 8);
    std::vector<std::uint8_t> negative;
    std::vector<float> kept;
    for (std::size_t i = 0; i < tensor.values.size(); ++i) {
        const auto bits = std::bit_cast<std::uint32_t>(tensor.values[i]);
        if (bits << 1 != 0) {
            mask[i / 8] |= 1 << i % 8;
            kept.push_back(tensor.values[i]);
        } else if (bits != 0) {
            negative.resize(mask.size());
            negative[i / 8] |= 1 << i % 8;
        }
    }
    const std::size_t mask_bytes = mask.size() + negative.size();
    const bool masked = mask_bytes < (tensor.values.size() - kept.size()) * sizeof(float);
    const std::vector<float>& values = masked ? kept : tensor.values;
    check_room(file, mask_bytes + values.size() * std::uint64_t{sizeof(float)});
    return stored::CreateTensorDirect(file, &tensor.shape, &values, masked ? &mask : nullptr,
                                      masked && !negative.empty() ? &negative : nullptr);
}

flatbuffers::Offset<stored::Constant> store_constant(flatbuffers::FlatBufferBuilder& file,
                                                     const std::string& name, const Tensor& tensor,
                                                     const std::vector<float>* scales) {
    const auto stored_name = file.CreateString(name);
    const std::optional<StoredLevels> bytes =
        scales != nullptr ? levels_to_store(tensor, *scales) : std::nullopt;
    const auto stored_tensor = store_tensor(file, bytes ? Tensor{tensor.shape} : tensor);
    const auto stored_scales = scales != nullptr ? file.CreateVector(*scales) : 0;
    if (!bytes) return stored::CreateConstant(file, stored_name, stored_tensor, stored_scales);
    check_room(file, bytes->bytes());
    return stored::CreateConstant(
        file, stored_name, stored_tensor, stored_scales,
        stored::CreateLevelsDirect(file, &bytes->levels,
                                   bytes->mask.empty() ? nullptr : &bytes->mask, bytes->run));
}

Tensor restore_tensor(const stored::Tensor& saved) {
    Tensor tensor{numbers_of(saved.shape())};
    const auto count = static_cast<std::size_t>(element_count(tensor.shape));
    const auto require = [&](bool fits) { require_fit(fits, tensor.shape); };
    const auto* mask = saved.mask();
    if (mask == nullptr) {
        tensor.values = numbers_of(saved.values());
        require(tensor.values.size() == count);
        return tensor;
    }
    const auto* negative = saved.negative();
    require(mask->size() == (count + 7) / 8 &&
            (negative == nullptr || negative->size() == mask->size()));
    fill_on_large_pages(tensor.values, count);
    float* values = tensor.values.data();
    if (negative != nullptr)
        for_each_bit(*negative, count, [=](std::size_t i) { values[i] = -0.0F; });
    const std::uint8_t* next = saved.values()->Data();
    const std::uint8_t* end = next + sizeof(float) * saved.values()->size();
    for_each_bit(*mask, count, [&](std::size_t i) {
        if (next == end) require(false);
        std::memcpy(values + i, next, sizeof(float));
        next += sizeof(float);
    });
    require(next == end);
    return tensor;
}

Tensor restore_constant(const stored::Constant& saved) {
    if (saved.levels() == nullptr) return restore_tensor(*saved.tensor());
    Tensor tensor{numbers_of(saved.tensor()->shape())};
    const auto count = static_cast<std::size_t>(element_count(tensor.shape));
    const auto* scales = saved.scales();
    const auto* mask = saved.levels()->mask();
    const auto& levels = *saved.levels()->levels();
    require_fit(scales != nullptr && scales->size() > 0 && count % scales->size() == 0 &&
                    RunsOfLevels::suit(tensor.shape, saved.levels()->run()),
                tensor.shape);
    const RunsOfLevels runs(tensor.shape, saved.levels()->run());
    require_fit(mask != nullptr ? mask->size() == (runs.count + 7) / 8 : levels.size() == count,
                tensor.shape);
    fill_on_large_pages(tensor.values, count);
    const std::int8_t* next = levels.data();
    if (mask == nullptr) {
        std::copy_n(next, count, tensor.values.data());
    } else {
        const std::int8_t* end = next + levels.size();
        for_each_bit(*mask, runs.count, [&](std::size_t run) {
            if (next + runs.length > end) require_fit(false, tensor.shape);
            float* to = &tensor.values[runs.first(run)];
            for (std::size_t i = 0; i < runs.length; ++i) to[i * runs.taps] = *next++;
        });
        require_fit(next == end, tensor.shape);
    }
    float* value = tensor.values.data();
    for (const float scale : *scales) {
        for (const float* end = value + count / scales->size(); value < end; ++value)
            *value *= scale;
    }
    return tensor;
}

}  // namespace espalier
