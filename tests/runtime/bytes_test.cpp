// Every engine that has integers keeps pools and additions in bytes, and gives the reference's.
#include <array>
#include <bit>
#include <set>

#include "graph/builder.h"
#include "graph/reference/reference.h"
#include "runtime/integers/random_network.h"
#include "runtime/session.h"
#include "tests/support/engines.h"
#include "tests/support/expect.h"

namespace espalier {
namespace {

class Bytes : public OnEveryEngine {
protected:
    void SetUp() override {
        if (engine.integers() == nullptr) GTEST_SKIP() << "it has no integer kernels";
    }

    /// Bytes of that shape, which an integer layer has made.
    static GraphBuilder bytes_of(const Shape& shape) {
        GraphBuilder builder({shape[0], shape[1], 1, plane_size(shape)}, 1);
        builder.add("in", ByteGrid{0.01F, 120}.rounding())
            .conv("conv", shape[1], {uniform_window(2, 1)}, false)
            .add("made", ByteGrid{0.02F, 100}.rounding())
            .add("bytes", Reshape{shape});
        return builder;
    }

    void expect_all_in_bytes(GraphBuilder& builder) {
        Graph graph = builder.add("out", ByteGrid{0.013F, 90}.rounding()).finish();
        for (auto& [name, weight] : graph.constants) {
            for (float& value : weight.values)
                value = 0x1p-5F * static_cast<float>(random.below(41) - 20);
            graph.scales[name] = {0x1p-5F};
        }
        const Tensor x = noise(graph.inputs[0].shape, random);
        Session session(engine, graph);
        EXPECT_EQ(session.run({x})[0].values, run_reference(graph, {x})[0].values);
        for (const LayerTime& layer : session.profile())
            EXPECT_EQ(layer.floats_because, std::nullopt) << layer.name;
    }
};
RUN_ON_EVERY_ENGINE(Bytes);

TEST_P(Bytes, PoolsWithThreeAxes) {
    const Window window{{3, 2, 3}, {2, 1, 1}, {1, 2, 1}, {1, 1, 1}, {1, 0, 1}};
    for (const Operator& op : std::vector<Operator>{
             MaxPool{window}, AveragePool{window}, AveragePool{window, true},
             MedianPool{window, Border::zero}, MedianPool{window, Border::replicate},
             Resize{{1, 1, 1.5F, 2, 0.7F}, {}, Resize::linear}, GlobalMaxPool{}, GlobalMedianPool{},
             GlobalAveragePool{}}) {
        SCOPED_TRACE(type_name(op));
        expect_all_in_bytes(bytes_of({2, 5, 5, 4, 19}).add("pool", op));
    }
}

TEST_P(Bytes, LargeMedians) {
    for (const auto& [stride, dilation, border] :
         {std::tuple{1, 1, Border::reflect}, {2, 3, Border::zero}, {17, 1, Border::replicate}}) {
        SCOPED_TRACE(stride);
        const Window window = uniform_window(2, 16, stride, 7 * dilation, dilation);
        expect_all_in_bytes(bytes_of({1, 5, 9, 23}).add("pool", MedianPool{window, border}));
    }
}

TEST_P(Bytes, AdditionsThatBroadcast) {
    const Shape whole{1, 6, 6, 6};
    const std::vector<std::vector<Operator>> terms{
        {GlobalMaxPool{}},
        {Slice{{{1, 2, 3}}}},
        {MaxPool{{{6, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}}},
        {GlobalMaxPool{}, Flatten{}},
        {MaxPool{{{6, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}}, Reshape{{1, 6, 6}}}};
    for (int number = 0; const std::vector<Operator>& ops : terms) {
        SCOPED_TRACE(number);
        GraphBuilder builder = bytes_of(whole);
        for (int i = 0; const Operator& op : ops) builder.add("term" + std::to_string(i++), op);
        std::vector<std::string> inputs{"bytes", builder.source()};
        if (++number % 2 == 0) std::swap(inputs[0], inputs[1]);
        expect_all_in_bytes(builder.join("sum", Binary{}, inputs));
    }
}

TEST_P(Bytes, AFloatBesideATieRoundsAsTheHostsDivisionDoes) {
    const ByteGrid grid{0.0371F, 77};
    Graph graph = GraphBuilder({1, 1, 1, 1280}, 1)
                      .add("in", grid.rounding())
                      .conv("conv", 1, {uniform_window(2, 1)}, false)
                      .add("out", grid.rounding())
                      .finish();
    graph.constants.at("conv.weight").values = graph.scales["conv.weight"] = {1};
    Tensor x{{1, 1, 1, 1280}};
    for (int byte = 0; byte < 256; ++byte) {
        float value =
            std::nextafter(std::nextafter(grid.value_of(byte) + grid.scale / 2, -99.0F), -99.0F);
        for (int i = 0; i < 5; ++i)
            x.values.push_back(std::exchange(value, std::nextafter(value, 99.0F)));
    }
    x.values[0] = NAN;
    x.values[1] = INFINITY;
    x.values[2] = -INFINITY;
    EXPECT_EQ(Session(engine, graph).run({x})[0].values, run_reference(graph, {x})[0].values);
}

/// Each network is several compiles, so the self-test has more of them.
TEST_P(Bytes, RandomNetworks) {
    for (int seed = 0; seed < 12; ++seed) {
        const auto [graph, input] = random_int8_network(seed);
        ASSERT_TRUE(Session(engine, graph).run({input}) == run_reference(graph, {input})) << seed;
    }
}

class Words : public OnEveryEngine {};
RUN_ON_EVERY_ENGINE(Words);

/// Padding, resizing and unfolding give words of bytes to the kernels for floats.
TEST_P(Words, MovingThemKeepsEveryBit) {
    // As floats: a negative zero, two signalling NaNs, a quiet one and two denormals.
    constexpr std::array<std::uint32_t, 6> words{0x80000000, 0x7f800001, 0xffa01234,
                                                 0xffffffff, 0x00000001, 0x80010203};
    const auto bits_in = [&](const Buffer& buffer) {
        std::vector<std::uint32_t> bits;
        for (const float value : engine.read(buffer))
            bits.push_back(std::bit_cast<std::uint32_t>(value));
        return bits;
    };
    for (const std::int64_t inner : {1, 37}) {
        for (std::size_t first = 0; first < words.size(); ++first) {
            std::vector<float> row(inner);
            std::vector<std::uint32_t> expected(inner, words[first]);
            for (std::int64_t i = 0; i < inner; ++i) {
                expected.push_back(words[(first + i) % words.size()]);
                row[i] = std::bit_cast<float>(expected.back());
            }
            const Buffer padded = engine.allocate(2 * inner);
            const Buffer copied = engine.allocate(2 * inner);
            const Blend pad{{.inner = inner}, {{}, {{0, 1}}}, row[0]};
            engine.blend(pad, engine.upload(row), padded).enqueue();
            engine.copy(flat(padded, 2 * inner), flat(copied, 2 * inner)).enqueue();
            EXPECT_EQ(bits_in(padded), expected);
            EXPECT_EQ(bits_in(copied), expected);
        }
    }
}

TEST(SignedBytes, AMaliGetsTheSameBytes) {
    DeviceInfo info = test_device(KernelShape::wide).info();
    info.name = "Mali-G610";
    OpenClEngine mali(info);
    ASSERT_TRUE(mali.integers()->byte_products().is_signed);
    for (int seed = 0; seed < 3; ++seed) {
        const auto [graph, input] = random_int8_network(seed);
        ASSERT_TRUE(Session(mali, graph).run({input}) == run_reference(graph, {input})) << seed;
    }
}

}  // namespace
}  // namespace espalier
