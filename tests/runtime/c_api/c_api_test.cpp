#include <espalier.h>

#include <barrier>
#include <thread>

#include "graph/builder.h"
#include "graph/quantization.h"
#include "graph/reference/reference.h"
#include "runtime/pack/pack.h"
#include "tests/support/expect.h"

namespace espalier {
namespace {

Pack small_pack() {
    Graph graph = GraphBuilder({1, 3, 5, 5}, 1).conv("conv", 7, {uniform_window(2, 3)}).finish();
    graph.metadata["key"] = "value";
    return {graph, {make_test_case(graph, {{1, 3, 5, 5}})}};
}

std::shared_ptr<espalier_model> open(const Pack& pack, const char* device) {
    const std::string bytes = serialize_pack(pack);
    espalier_model* model = nullptr;
    EXPECT_EQ(espalier_open_memory(bytes.data(), bytes.size(), device, &model), ESPALIER_OK)
        << espalier_error();
    return {model, espalier_close};
}

Tensor copy_of(const espalier_tensor* tensor) {
    return {{tensor->shape, tensor->shape + tensor->rank},
            {tensor->data, tensor->data + tensor->size}};
}

TEST(CApi, RunsAtEachShapeOnEveryEngine) {
    const Pack pack = small_pack();
    Random random(1);
    for (const char* device : {"", "native", "opencl", "reference"}) {
        const auto model = open(pack, device);
        EXPECT_EQ(copy_of(espalier_output(model.get(), 0)).shape, (Shape{1, 7, 3, 3}));
        EXPECT_STREQ(espalier_metadata(model.get(), "key"), "value");
        for (const Shape& shape : {Shape{2, 3, 9, 4}, Shape{1, 3, 3, 3}}) {
            ASSERT_EQ(espalier_set_shape(model.get(), 0, shape.data(), 4), ESPALIER_OK);
            EXPECT_EQ(espalier_output(model.get(), 0)->size,
                      shape[0] * 7 * (shape[2] - 2) * (shape[3] - 2));
            const Tensor x = noise(shape, random);
            std::ranges::copy(x.values, espalier_input(model.get(), 0)->data);
            ASSERT_EQ(espalier_run(model.get()), ESPALIER_OK);
            EXPECT_EQ(espalier_check(model.get()), ESPALIER_OK);
            EXPECT_TRUE(close_to(copy_of(espalier_output(model.get(), 0)),
                                 run_reference(pack.graph, {x})[0]));
        }
    }
}

TEST(CApi, TakesThreadsWithinTheLimit) {
    const std::string bytes = serialize_pack(small_pack());
    for (const int threads : {-1, 0, 3, 257}) {
        espalier_model* model = nullptr;
        const bool allowed = threads == 0 || threads == 3;
        EXPECT_EQ(espalier_open_memory_native(bytes.data(), bytes.size(), threads, &model),
                  allowed ? ESPALIER_OK : ESPALIER_BAD_INPUT);
        EXPECT_EQ(espalier_check(model) == ESPALIER_OK, allowed);
        espalier_close(model);
    }
}

std::shared_ptr<espalier_model> open_for_frames(const Shape& shape, const char* mean) {
    Graph graph = GraphBuilder(shape, 1).add("relu", Relu{}).finish();
    graph.metadata = {{"espalier.scale", "0.5"},
                      {"espalier.channels", "bgr"},
                      {"espalier.mean", mean},
                      {"espalier.std", "2"}};
    return open({graph, {make_test_case(graph, {shape})}}, "native");
}

TEST(CApi, NormalisesAFrameAsTheModelRecords) {
    // Two rows of one pixel, each with a byte to spare.
    const std::array<std::uint8_t, 8> bytes{40, 80, 120, 255, 200, 0, 4, 255};
    const auto loaded = [&](const Shape& shape, const char* mean, espalier_pixel_format format) {
        const auto model = open_for_frames(shape, mean);
        const espalier_frame frame{bytes.data(), 1, 2, 4, format};
        EXPECT_EQ(espalier_set_frame(model.get(), 0, &frame), ESPALIER_OK) << espalier_error();
        return copy_of(espalier_input(model.get(), 0)).values;
    };
    using Values = std::vector<float>;
    EXPECT_EQ(loaded({1, 3, 2, 1}, "0,2,4", ESPALIER_BGR), (Values{10, 50, 19, -1, 28, -1}));
    EXPECT_EQ(loaded({1, 3, 2, 1}, "0,2,4", ESPALIER_RGB), (Values{30, 1, 19, -1, 8, 48}));
    EXPECT_EQ(loaded({1, 2, 1, 3}, "0,2,4", ESPALIER_BGR), (Values{10, 19, 28, 50, -1, -1}));
    EXPECT_EQ(loaded({1, 3, 2, 1}, "0,2,4", ESPALIER_GREY), (Values{10, 50, 9, 49, 8, 48}));
    EXPECT_EQ(loaded({1, 1, 2, 1}, "0", ESPALIER_RGB), (Values{73 / 4.0F, 60 / 4.0F}));
}

TEST(CApi, AFrameGoesStraightIntoTheBytesOfAnInt8Model) {
    Random random(5);
    std::vector<std::uint8_t> pixels(7 * 32);
    for (std::uint8_t& byte : pixels) byte = static_cast<std::uint8_t>(random.below(256));
    for (const auto& [channels, format] :
         {std::pair{3, ESPALIER_RGB}, std::pair{3, ESPALIER_BGR}, std::pair{3, ESPALIER_GREY},
          std::pair{1, ESPALIER_BGR}}) {
        const Shape shape{1, channels, 7, 9};
        Graph graph = GraphBuilder(shape, 1)
                          .add("in", ByteGrid{0.013F, 110}.rounding())
                          .add("median", MedianPool{uniform_window(2, 3, 1, 1)})
                          .conv("conv", 5, {uniform_window(2, 3)}, false)
                          .add("out", ByteGrid{0.02F, 128}.rounding())
                          .finish();
        for (float& value : graph.constants.at("conv.weight").values)
            value = 0x1p-7F * static_cast<float>(random.below(41) - 20);
        graph.scales["conv.weight"] = {0x1p-7F};
        graph.metadata = {{"espalier.scale", "0.004"},
                          {"espalier.mean", channels == 1 ? "0.4" : "0.4,0.5,0.6"},
                          {"espalier.std", "0.25"}};
        const Pack pack{graph, {make_test_case(graph, {shape})}};
        const espalier_frame frame{pixels.data(), 9, 7, 32, format};
        const auto plain = open(pack, "reference");
        ASSERT_EQ(espalier_run_frame(plain.get(), &frame), ESPALIER_OK) << espalier_error();
        const auto model = open(pack, "native");
        ASSERT_EQ(espalier_run_frame(model.get(), &frame), ESPALIER_OK) << espalier_error();
        EXPECT_EQ(copy_of(espalier_output(model.get(), 0)).values,
                  run_reference(graph, {copy_of(espalier_input(plain.get(), 0))})[0].values);
        EXPECT_THAT(copy_of(espalier_input(model.get(), 0)).values, ::testing::Each(0));
    }
}

TEST(CApi, RefusesAFrameThatDoesNotFitOrHasNoRecordedScale) {
    const std::array<std::uint8_t, 100> bytes{};
    const auto refusal = [](const auto& model, espalier_frame frame) {
        EXPECT_EQ(espalier_set_frame(model.get(), 0, &frame), ESPALIER_BAD_INPUT);
        return std::string(espalier_error());
    };
    using ::testing::HasSubstr;
    const auto model = open_for_frames({1, 3, 4, 5}, "0");
    EXPECT_THAT(refusal(model, {bytes.data(), 4, 5, 12, ESPALIER_RGB}),
                HasSubstr("4 wide and 5 high"));
    EXPECT_THAT(refusal(model, {bytes.data(), 5, 4, 5, ESPALIER_RGB}),
                HasSubstr("row_stride is 5"));
    EXPECT_THAT(refusal(model, {nullptr, 5, 4, 15, ESPALIER_RGB}), HasSubstr("NULL"));
    EXPECT_THAT(refusal(open(small_pack(), "native"), {bytes.data(), 5, 5, 15, ESPALIER_RGB}),
                HasSubstr("does not record"));
}

/// Ends the process with the number of threads that failed.
[[noreturn]] void open_and_check_at_once() {
    constexpr int count = 4;
    const std::string bytes = serialize_pack(small_pack());
    std::barrier start(count);
    std::atomic failures = 0;
    std::vector<std::thread> threads(count);
    for (std::thread& thread : threads) {
        thread = std::thread([&] {
            start.arrive_and_wait();
            espalier_model* model = nullptr;
            failures +=
                espalier_open_memory(bytes.data(), bytes.size(), nullptr, &model) != ESPALIER_OK ||
                espalier_check(model) != ESPALIER_OK;
            espalier_close(model);
        });
    }
    for (std::thread& thread : threads) thread.join();
    _Exit(failures);
}

TEST(CApi, ThreadsMayAllBeTheFirstToOpen) {
    // This style starts the program afresh, with a driver that has not started.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    for (int trial = 0; trial < 4; ++trial)
        EXPECT_EXIT(open_and_check_at_once(), ::testing::ExitedWithCode(0), "");
}

TEST(CApi, SaysWhatIsWrongAndStaysUsable) {
    Pack pack = small_pack();
    pack.tests[0].expected[0].values[0] += 1;
    const auto model = open(pack, nullptr);
    EXPECT_EQ(espalier_check(model.get()), ESPALIER_CHECK_FAILED);
    const Shape misfit{1, 4, 5, 5};
    EXPECT_EQ(espalier_set_shape(model.get(), 0, misfit.data(), 4), ESPALIER_BAD_INPUT);
    EXPECT_THAT(espalier_error(), HasSubstr("layer 'conv'"));
    EXPECT_EQ(espalier_set_shape(model.get(), 1, misfit.data(), 4), ESPALIER_BAD_INPUT);
    EXPECT_EQ(espalier_input(model.get(), 1), nullptr);
    EXPECT_EQ(espalier_run(nullptr), ESPALIER_BAD_INPUT);
    EXPECT_EQ(espalier_run(model.get()), ESPALIER_OK);

    espalier_model* other = model.get();
    EXPECT_EQ(espalier_open("absent.pack", nullptr, &other), ESPALIER_BAD_INPUT);
    EXPECT_EQ(other, nullptr);
    const std::string bytes = serialize_pack(pack);
    EXPECT_EQ(espalier_open_memory(bytes.data(), bytes.size() - 1, nullptr, &other),
              ESPALIER_BAD_INPUT);
    EXPECT_EQ(espalier_open_memory(bytes.data(), bytes.size(), "no such device", &other),
              ESPALIER_DEVICE_ERROR);
}

}  // namespace
}  // namespace espalier
