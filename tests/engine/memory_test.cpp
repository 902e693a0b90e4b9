// Typed buffers, on every engine.
#include "tests/support/engines.h"
#include "tests/support/expect.h"

namespace espalier {
namespace {

class Memory : public OnEveryEngine {
protected:
    template <class Value>
    void expect_round_trip(Element element, std::int64_t bytes) {
        const std::vector<Value> values{1, 0, 127};
        const Buffer buffer = engine.upload(values);
        EXPECT_EQ(buffer.element, element);
        EXPECT_EQ(buffer.bytes, bytes);
        EXPECT_EQ(engine.read<Value>(buffer), values);
    }
};
RUN_ON_EVERY_ENGINE(Memory);

TEST_P(Memory, HoldsEachTypeOfElementAtItsOwnSize) {
    expect_round_trip<float>(Element::float32, 12);
    expect_round_trip<std::uint16_t>(Element::float16, 6);
    expect_round_trip<std::int32_t>(Element::int32, 12);
    expect_round_trip<std::int8_t>(Element::int8, 3);
}

TEST_P(Memory, RefusesValuesOfAnotherTypeOrTooMany) {
    const Buffer bytes = engine.allocate(8, Element::int8);
    EXPECT_THROW(engine.write(bytes, std::vector<float>(2)), std::logic_error);
    EXPECT_THROW(engine.write(bytes, std::vector<std::int8_t>(9)), std::logic_error);
    EXPECT_THROW(engine.read(bytes), std::logic_error);
    EXPECT_THROW(bytes.as(3, Element::float32), std::logic_error);
    EXPECT_THROW(engine.copy(flat(bytes, 8), flat(engine.allocate(8), 8)), std::logic_error);
    EXPECT_THROW(engine.slice(bytes, 0, 9), std::logic_error);
}

TEST_P(Memory, ASliceSharesItsBufferAndKeepsItAlive) {
    const std::int64_t offset = engine.info().alignment_bytes;
    Buffer whole = engine.upload(std::vector<std::int8_t>(offset + 2, 5));
    const Buffer part = engine.slice(whole, offset, 2);
    engine.write(part, std::vector<std::int8_t>{-7});
    EXPECT_EQ(engine.read<std::int8_t>(whole).at(offset), -7);
    whole = {};
    EXPECT_THAT(engine.read<std::int8_t>(part), ElementsAre(-7, 5));
}

TEST_P(Memory, AWorkspaceIsSharedWhileItIsHeldAndFreedAfterwards) {
    engine.take_peak_bytes();
    const std::int64_t before = engine.take_peak_bytes();
    {
        const Buffer floats = engine.workspace(100);
        const Buffer bytes = engine.workspace(400, Engine::Workspace::inner, Element::int8);
        EXPECT_EQ(floats.memory, bytes.memory);
    }
    EXPECT_EQ(engine.take_peak_bytes(), before + 400);
    EXPECT_EQ(engine.take_peak_bytes(), before);
}

}  // namespace
}  // namespace espalier
