// The text of a config: encodings, faults of syntax, limits, and writing it back.
#include <cmath>

#include "base/files.h"
#include "base/random.h"
#include "tests/pipeline/config/fixture.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

/// With `width` bytes for each character.
std::string encoded(const std::u32string& text, int width, bool big_endian) {
    std::string bytes;
    for (const char32_t code : text) {
        for (int i = 0; i < width; ++i)
            bytes += static_cast<char>(code >> 8 * (big_endian ? width - 1 - i : i));
    }
    return bytes;
}

TEST_F(ConfigTest, EditorsEncodingsAndLineEndsChangeNothing) {
    const std::string text = data_line + "stages:\n- {epochs: 1, optimizer: {lr: 1}, name: ";
    const Config expected = load(text + "é€😀}\n");
    std::u16string wide = u"\ufeff" + std::u16string(text.begin(), text.end()) + u"é€😀}\r\n";
    for (const bool big_endian : {false, true}) {
        std::string bytes;
        for (const char16_t unit : wide) {
            bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
            bytes += static_cast<char>(big_endian ? unit : unit >> 8);
        }
        EXPECT_TRUE(load(bytes) == expected);
        EXPECT_TRUE(load(bytes.substr(2)) == expected);
    }
    EXPECT_TRUE(load("\xef\xbb\xbf---\r\n# caf\xe9\r" + text + "é€😀}\r\n---\r\n") == expected);
}

TEST_F(ConfigTest, Utf32AndLettersWithTheBytesOfLineEndsAreReadWhole) {
    const std::u32string text =
        U"data: {format: idx, path: /data}\r\nstages:\r\n- epochs: 1\r\n  optimizer: {lr: 1}\r\n"
        U"  name: Жčऊક€";
    const Config expected =
        load(data_line + "stages: [{epochs: 1, optimizer: {lr: 1}, name: Жčऊક€}]");
    const std::u32string marked = U"\ufeff" + text + U"\r\n";
    for (const int width : {2, 4}) {
        for (const bool big_endian : {false, true}) {
            EXPECT_TRUE(load(encoded(text, width, big_endian)) == expected);
            EXPECT_TRUE(load(encoded(marked, width, big_endian)) == expected);
            EXPECT_THAT(fault(encoded(U"seed: 1\r\nboards: 'host\r\n", width, big_endian)),
                        HasSubstr(":2: a quote"));
        }
    }
}

TEST_F(ConfigTest, Windows1252IsNamedWhereItWouldChangeTheMeaning) {
    const auto names = [](const std::string& what) {
        return HasSubstr("run.yaml:2: " + what + " is not UTF-8 text\n  save the file as UTF-8");
    };
    EXPECT_THAT(fault("seed: 1\ndata: {format: idx, path: caf\xe9}"), names("path"));
    EXPECT_THAT(fault(data_line + "seed: 1\xa0" + "000"), names("seed"));
    EXPECT_THAT(fault(data_line + "\x93seed\x94: 1"), names("this key"));
}

TEST_F(ConfigTest, AFolderThatExistsMayHaveAnyBytesInItsName) {
    const ScratchFolder elsewhere;
    const fs::path latin = elsewhere.path() / "caf\xe9";
    make_folder(latin);
    EXPECT_EQ(load("data: {format: idx, path: " + latin.string() + "}").data->path, latin);
}

TEST_F(ConfigTest, BrokenYamlIsNeverReadInPart) {
    EXPECT_THAT(fault(data_line + "seed: \"1\nboards: [host]\n"), HasSubstr(":2: a quote"));
    EXPECT_THAT(fault("---\n---\n" + data_line + "seed: \"1\nboards: [host]\n"),
                HasSubstr(":4: a quote"));
    EXPECT_THAT(fault("\ufeff```yaml\n" + data_line + "```\n"),
                HasSubstr(":1: this is a Markdown"));
    EXPECT_THAT(fault(data_line + "---\nseed: 2\n"), HasSubstr(":3: a second YAML document"));
    EXPECT_THAT(fault(data_line + "timing:\n\truns: 1\n"), HasSubstr(":3: this line is indented"));
    EXPECT_THAT(fault(data_line + "\4seed: 2\n"), HasSubstr(":2: this is not text"));
    EXPECT_THAT(fault(data_line + "boards: [host\n"), HasSubstr(":2: is not valid YAML"));
    EXPECT_THAT(fault(data_line + "seed: !env SEED\n"), HasSubstr(":2: the tag '!env'"));
    EXPECT_THAT(fault(data_line + "seed:\u00a02\n"),
                HasSubstr(":2: column 6 has a no-break space"));
    EXPECT_THAT(fault("```yaml\n" + data_line + "```\n"), HasSubstr(":1: this is a Markdown"));
    EXPECT_THAT(fault(","), HasSubstr("stray comma"));
}

TEST_F(ConfigTest, AModelInPlaceOfAConfigIsCalledOne) {
    for (const char* name : {"model.pack", "net.ONNX"}) {
        EXPECT_THAT([&] { load_config(name); },
                    ::testing::ThrowsMessage<InputError>(HasSubstr("this is a model")));
    }
}

TEST_F(ConfigTest, SizeNestingAndAliasesAreLimited) {
    EXPECT_THAT(fault(std::string(1'000'001, '#')), HasSubstr("the limit is 1.0 MB"));
    EXPECT_THAT(fault("a: " + std::string(5000, '[')), HasSubstr("32 levels"));
    EXPECT_THAT(fault("a: &a [*a]"), HasSubstr("inside the value it names"));
    std::string laughs = "k0: &k0 [x]\n";
    for (int i = 1; i < 12; ++i) {
        laughs += fmt::format("k{0}: &k{0} [*k{1}, *k{1}, *k{1}, *k{1}, *k{1}]\n", i, i - 1);
    }
    EXPECT_THAT(fault(laughs), HasSubstr("aliases expanded"));
}

TEST_F(ConfigTest, AnyNamesAndNumbersSurviveWriting) {
    const std::vector<std::string> pieces{
        "\"",   "'", "\\", "\n",   "\r", "\t",     {'\0'}, " ",      ": ",      " #",     "- ",
        "null", "~", "*a", "\x7f", "é",  "\u0085", "😀",    "\ufeff", "\n---\n", ":\u00a0"};
    Random random(3);
    Config config = load(other_keys);
    for (int trial = 0; trial < 60; ++trial) {
        StageSettings& stage = config.stages[0];
        stage.name.clear();
        for (auto left = random.below(5); left >= 0; --left) {
            stage.name += pieces[random.below(std::ssize(pieces))];
        }
        stage.sparsity.value().exclude = {stage.name, stage.name};
        stage.optimizer.lr = std::ldexp(static_cast<double>(random.next()), -random.below(150));
        expect_round_trip(config);
    }
}

TEST_F(ConfigTest, MutatedTextIsRefusedWithItsPlaceOrLoadsWhole) {
    constexpr std::string_view marks = "{}[]:,-&*!|>'\"#%?<~ \n\t09e.";
    Random random(4);
    for (int trial = 0; trial < 600; ++trial) {
        std::string text = trial < 300 ? other_keys : branched_keys;
        text.replace(random.below(std::ssize(text)), random.below(3), 1,
                     marks[random.below(std::ssize(marks))]);
        std::optional<Config> config;
        try {
            config = load(text);
        } catch (const InputError& error) {
            EXPECT_THAT(error.what(), HasSubstr("run.yaml:"));
        }
        if (config) expect_round_trip(*config);
    }
}

}  // namespace
}  // namespace espalier
