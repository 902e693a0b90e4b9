// Masks as people draw them: in colours, in the alpha channel, and behind palettes.
#include "tests/data/fixtures.h"
#include "tests/data/png_files.h"

namespace espalier {
namespace {

using ::testing::IsEmpty;

const std::string black = "\0\0\0"s;
const std::string red = "\xff\0\0"s;
const std::string green = "\0\xff\0"s;
const std::string blue = "\0\0\xff"s;

/// Each mask is a row of two pixels.
class DrawnMasks : public testing::Test {
protected:
    void add(const std::string& split, const std::string& row, PngType type,
             const std::string& colours = "") {
        const std::string name = fmt::format("{}.png", ++files);
        scratch.write(settings.path / split / "images" / name, plain_png(0, 1, 2));
        scratch.write(settings.path / split / "masks" / name,
                      png({2, {row}, type, 8, colours.empty() ? "" : chunk("PLTE", colours)}));
    }
    void start_again() { settings.path = scratch.path() / fmt::format("set{}", ++files); }
    void learn() { model.names = names_to_learn(settings, {model.count, {}, true}); }

    std::vector<std::int32_t> labels(Split split = Split::test) {
        Dataset data =
            load_dataset(settings, {.split = split, .inputs = {{1, 1, 1, 2}}, .classes = model});
        data.limit_labels(model.count.value_or(0));
        return everything_in(data).labels;
    }
    std::string fault() {
        return error_of([&] { labels(); });
    }

    ScratchFolder scratch;
    DataSettings settings{DataFormat::masks, scratch.path() / "set"};
    ModelClasses model{2};
    int files = 0;
};

TEST_F(DrawnMasks, ColoursAreNumberedOverAllSplitsAndThenMatchedByName) {
    model = {4};
    add("train", black + red, rgb);
    add("train", green + black, rgb);
    add("test", red + blue, rgb);
    learn();
    EXPECT_THAT(model.names, ElementsAre("#000000", "#0000ff", "#00ff00", "#ff0000"));
    EXPECT_THAT(labels(Split::train), ElementsAre(0, 3, 2, 0));
    EXPECT_THAT(labels(), ElementsAre(3, 1));

    start_again();
    add("test", "\1\0"s, palette, red + green);
    EXPECT_THAT(labels(), ElementsAre(2, 3));
    add("test", red + "\1\2\3", rgb);
    EXPECT_THAT(fault(), HasSubstr("6.png: has the colour #010203, and the model's classes are"));
}

TEST_F(DrawnMasks, ATrainedModelWithNoNamesNeedsTheColoursNumbered) {
    model = {3};
    add("test", black + red, rgb);
    add("test", green + red, rgb);
    EXPECT_THAT(fault(), HasSubstr("data.classes: {'#000000': N, '#00ff00': N, '#ff0000': N}"));
    settings.named_classes = {{"#FF0000", 1}, {"0, 255, 0", 2}};
    EXPECT_THAT(fault(), HasSubstr("1.png: has the colour #000000, which is none of the classes"));
    settings.named_classes["#000000"] = 255;
    settings.ignore_label = 255;
    EXPECT_THAT(labels(), ElementsAre(ignored_label, 1, 2, 1));
}

TEST_F(DrawnMasks, VocsColoursAndOneColourOnBlackNeedNoNames) {
    add("test", black + green, rgb);
    EXPECT_THAT(labels(), ElementsAre(0, 1));

    start_again();
    model = {21};
    settings.ignore_label = 255;
    add("test",
        "\xc0\x80\x80"
        "\0\x40\x80"s,
        rgb);  // VOC's person and monitor.
    add("test",
        "\x80\0\0"
        "\xe0\xe0\xc0"s,
        rgb);
    learn();
    EXPECT_THAT(labels(), ElementsAre(15, 20, 1, ignored_label));
}

TEST_F(DrawnMasks, SoftEdgesAreRefused) {
    add("test", black + red, rgb);
    add("test", "\x7f\0\0"s + red, rgb);
    EXPECT_THAT(error_of([&] { learn(); }),
                AllOf(HasSubstr("3 colours, and the model has 2"), HasSubstr("without smoothing")));
}

TEST_F(DrawnMasks, AMaskInTheAlphaChannelIsOneWhereItIsOpaque) {
    const std::string white = "\xff\xff\xff";
    for (const auto& [hidden, drawn] :
         {std::pair{black, black}, {white, white}, {red, red}, {blue, red}}) {
        start_again();
        add("test", fmt::format("{}{}{}\xff", hidden, '\0', drawn), rgba);
        add("test", fmt::format("{0}{2}{1}{2}", drawn, hidden, '\0'), rgba);
        settings.classes.clear();
        EXPECT_THAT(labels(), ElementsAre(0, 1, 0, 0));
        settings.classes = {{0, 0}, {255, 1}};
        EXPECT_THAT(labels(), ElementsAre(0, 1, 0, 0));
    }
    start_again();
    settings = {DataFormat::masks, settings.path};
    settings.ignore_label = 255;
    add("test", "\0\xff\0\0"s, grey_alpha);
    EXPECT_THAT(labels(), ElementsAre(1, 0));
}

TEST_F(DrawnMasks, BlackStrokesDifferFromATransparentGround) {
    model = {3};
    add("test", black + '\0' + black + '\xff', rgba);
    add("test", red + '\xff' + black + '\0', rgba);
    learn();
    EXPECT_THAT(model.names, ElementsAre("transparent", "#000000", "#ff0000"));
    EXPECT_THAT(labels(), ElementsAre(0, 1, 2, 0));
}

TEST_F(DrawnMasks, AlphaThatAddsNothingLeavesTheGreys) {
    model = {3};
    add("test", "\0\0\2\xff"s, grey_alpha);
    add("test", "\1\xff\2\xff", grey_alpha);
    learn();
    EXPECT_THAT(model.names, IsEmpty());
    EXPECT_THAT(labels(), ElementsAre(0, 2, 1, 2));
}

TEST_F(DrawnMasks, PalettesThatDisagreeGiveTheirColours) {
    add("train", "\0\1"s, palette, black + red);
    add("test", "\0\1"s, palette, red + black);
    EXPECT_THAT(labels(Split::train), ElementsAre(0, 1));
    EXPECT_THAT(labels(), ElementsAre(1, 0));

    model = {3};
    add("test", "\0\1"s, palette, black + green);
    EXPECT_THAT(fault(), AllOf(HasSubstr("indices cannot serve"), HasSubstr("data.classes: {")));
    learn();
    EXPECT_THAT(labels(), ElementsAre(2, 0, 0, 1));
}

TEST_F(DrawnMasks, AModelThatLearntFromAPaletteKnowsItsColours) {
    model = {3};
    add("test", "\2\1", palette, red + blue + green);
    learn();
    EXPECT_THAT(labels(), ElementsAre(2, 1));
    start_again();
    add("test", "\0\1"s, palette, green + blue);
    EXPECT_THAT(labels(), ElementsAre(2, 1));
    add("test", red + green, rgb);
    EXPECT_THAT(labels(), ElementsAre(2, 1, 0, 2));
}

TEST_F(DrawnMasks, AMaskWithNoImageIsNamedAndNotSurveyed) {
    add("test", "\0\1"s, grey);
    scratch.write(settings.path / "test/masks/legend.png", png({2, {red + green}, rgb}));
    EXPECT_THAT(labels(), ElementsAre(0, 1));
    EXPECT_THAT(load_dataset(settings, {Split::test}).warnings(),
                ElementsAre(HasSubstr("legend.png: has no image")));
}

TEST_F(DrawnMasks, PalettesThatDifferOnlyWhereUnusedKeepTheirIndices) {
    model = {4};
    add("test", "\0\1"s, palette, blue + red);
    add("test", "\2\3", palette, blue + black + green + green);
    EXPECT_THAT(labels(), ElementsAre(0, 1, 2, 3));
}

TEST_F(DrawnMasks, GreysKeepTheirValuesBehindAnyPalette) {
    Random random(3);
    model = {6};
    std::vector<std::int32_t> expected{4, 5};
    add("test", "\4\5", grey);
    for (int file = 0; file < 20; ++file) {
        const std::vector<std::int64_t> levels = epoch_order(6, random.branch(file));
        std::string colours;
        for (const std::int64_t level : levels) colours.append(3, static_cast<char>(level));
        const std::string row{static_cast<char>(random.below(6)),
                              static_cast<char>(random.below(6))};
        add("test", row, palette, colours);
        for (const char index : row) expected.push_back(levels[index]);
    }
    EXPECT_EQ(labels(), expected);
}

}  // namespace
}  // namespace espalier
