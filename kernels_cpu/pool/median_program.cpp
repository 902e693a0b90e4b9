#include "kernels_cpu/pool/median_program.h"

#include <algorithm>
#include <map>

#include "engine/tensor/tile_network.h"
#include "kernels_cpu/simd/kernels.h"

namespace espalier {
namespace {

/// A wire's place is used again once its last reader has run, so that all fit a first-level cache.
class ProgramWriter {
public:
    ProgramWriter(const TileNetwork& network, const std::vector<std::int32_t>& taps,
                  std::int64_t lanes)
        : wire_words_(static_cast<std::int32_t>(simd::vectors_a_wire * lanes)) {
        program.words = 2 * wire_words_;
        for (std::int64_t wire = 0; wire < network.inputs; ++wire) wires_[wire].place = taps[wire];
        for (const TileNetwork::Step& step : network.steps) {
            for (const std::int64_t wire : step.a) ++wires_[wire].readers;
            for (const std::int64_t wire : step.b) ++wires_[wire].readers;
        }
        for (const std::int64_t median : network.medians) ++wires_[median].readers;
        for (const TileNetwork::Step& step : network.steps) add(step);
        for (const std::int64_t median : network.medians)
            program.results.push_back(wires_[median].place);
    }

    MedianProgram program;

private:
    struct Wire {
        std::int32_t place = 0;
        int readers = 0;
    };

    void add(const TileNetwork::Step& step) {
        auto a = static_cast<int>(step.a.size());
        auto b = static_cast<int>(step.b.size());
        TileNetwork::Wires made = step.made;
        int code = (step.kind == step.sort ? simd::first_sort : simd::first_select) + a - 1;
        if (step.kind == step.merge) {
            for (code = 0; simd::merge_lengths[code][0] < a || simd::merge_lengths[code][1] < b;)
                ++code;
            a = simd::merge_lengths[code][0];
            b = simd::merge_lengths[code][1];
            made.resize(a + b, TileNetwork::unread);
        }
        program.steps.push_back(code);
        read(step.a, a, step.kind != step.sort);
        read(step.b, b, true);
        for (const std::int64_t wire : made) write(wire);
    }

    /// The first wire fills the list up to `length`.
    void read(const TileNetwork::Wires& list, std::size_t length, bool frees) {
        for (const std::int64_t number : list) {
            Wire& wire = wires_[number];
            program.steps.push_back(wire.place);
            if (--wire.readers == 0 && frees) unused_.push_back(wire.place);
        }
        program.steps.resize(program.steps.size() + length - list.size());
    }

    /// What nothing reads goes to the second wire.
    void write(std::int64_t wire) {
        if (wire == TileNetwork::unread) return program.steps.push_back(wire_words_);
        if (unused_.empty()) {
            unused_.push_back(program.words);
            program.words += wire_words_;
        }
        program.steps.push_back(wires_[wire].place = unused_.back());
        unused_.pop_back();
    }

    std::int32_t wire_words_;
    std::map<std::int64_t, Wire> wires_;
    std::vector<std::int32_t> unused_;
};

}  // namespace

MedianProgram median_program(const Planes& planes, std::int64_t tile,
                             const std::vector<std::int32_t>& taps, std::int64_t lanes) {
    return ProgramWriter(tile_network(planes, tile, simd::longest_list), taps, lanes).program;
}

}  // namespace espalier
