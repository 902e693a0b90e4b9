// PNG and JPEG files, and folders of them.
#include <cstdio>
#include <cstdlib>

// It needs <cstdio> first.
#include <jpeglib.h>

#include "base/files.h"
#include "data/batches/image_input.h"
#include "tests/data/fixtures.h"
#include "tests/data/png_files.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

using ::testing::FloatNear;
using ::testing::Pointwise;

/// 16 rows of 32 pixels, each `pixel`.
std::string jpeg(const std::string& pixel, J_COLOR_SPACE space, const std::string& exif = "") {
    jpeg_error_mgr errors{};
    jpeg_compress_struct writer{};
    writer.err = jpeg_std_error(&errors);
    jpeg_create_compress(&writer);
    unsigned char* buffer = nullptr;
    unsigned long size = 0;
    jpeg_mem_dest(&writer, &buffer, &size);
    writer.image_height = 16;
    writer.image_width = 32;
    writer.input_components = static_cast<int>(pixel.size());
    writer.in_color_space = space;
    jpeg_set_defaults(&writer);
    jpeg_set_quality(&writer, 100, TRUE);
    jpeg_start_compress(&writer, TRUE);
    const std::string marker = "Exif\0\0"s + exif;
    jpeg_write_marker(&writer, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(marker.data()),
                      marker.size());
    std::string row;
    for (int x = 0; x < 32; ++x) row += pixel;
    auto* start = reinterpret_cast<JSAMPROW>(row.data());
    for (int y = 0; y < 16; ++y) jpeg_write_scanlines(&writer, &start, 1);
    jpeg_finish_compress(&writer);
    jpeg_destroy_compress(&writer);
    std::string bytes(buffer, buffer + size);
    std::free(buffer);
    return bytes;
}

class Images : public testing::Test {
protected:
    Tensor read(std::string_view bytes, const Shape& model = {1, 1, free_size, free_size}) {
        return image_as_input(folder.write("a.png", bytes), model, unscaled, false);
    }
    std::vector<float> colours(std::string_view bytes) { return read(bytes, {1, 3, 1, 1}).values; }
    std::string read_error(std::string_view bytes) {
        return error_of([&] { read(bytes); });
    }

    Dataset load(DataFormat format, Split split = Split::train) {
        settings.format = format;
        return load_dataset(settings, {split, {input}});
    }
    std::string load_error(DataFormat format, Split split = Split::train) {
        return error_of([&] { load(format, split); });
    }

    void SetUp() override { testing::internal::CaptureStderr(); }
    void TearDown() override { EXPECT_EQ(testing::internal::GetCapturedStderr(), ""); }

    ScratchFolder folder;
    DataSettings settings{.path = folder.path(), .normalization = unscaled};
    Shape input{1, 1, 1, 1};
};

TEST_F(Images, EveryKindOfPngGivesValuesUpTo255) {
    EXPECT_THAT(colours(png({1, {"\7"}})), ElementsAre(7, 7, 7));
    EXPECT_THAT(colours(png({1, {"\7\1"}, grey_alpha})), ElementsAre(7, 7, 7));
    EXPECT_THAT(colours(png({1, {"\1\2\3"}, rgb})), ElementsAre(1, 2, 3));
    EXPECT_THAT(colours(png({1, {"\1\2\3\4"}, rgba})), ElementsAre(1, 2, 3));
    EXPECT_THAT(colours(png({1, {"\1\1\2\2\xff\xff"}, rgb, 16})), ElementsAre(1, 2, 255));
    EXPECT_THAT(
        colours(png({1, {"\x10"}, palette, 4, chunk("PLTE", "abcdef") + chunk("tRNS", "\1")})),
        ElementsAre('d', 'e', 'f'));
    EXPECT_THAT(read(png({3, {"\xa0"}, grey, 1})).values, ElementsAre(255, 0, 255));
    EXPECT_THAT(read(png({1, {"\0\1"s}, grey, 16})).values, ElementsAre(1 / 257.0F));
    EXPECT_THAT(read(png({1, {"\1\2\3\4"}, rgba}), {1, 4, 1, 1}).values, ElementsAre(1, 2, 3, 4));
    EXPECT_THAT(
        read(png({.width = 2, .rows = {"\1", "\2", "\3\4"}, .height = 2, .interlaced = 1})).values,
        ElementsAre(1, 2, 3, 4));
}

TEST_F(Images, ColourBecomesGreyByItsLuma) {
    EXPECT_THAT(read(png({3, {"\xff\0\0\0\xff\0\0\0\xff"s}, rgb})).values,
                ElementsAre(76, 150, 29));
}

TEST_F(Images, JpegMayBeGreyColourOrCmyk) {
    EXPECT_THAT(colours(jpeg("\x50", JCS_GRAYSCALE)), Pointwise(FloatNear(1), {80, 80, 80}));
    EXPECT_THAT(colours(jpeg("\xc8\x64\x0a", JCS_RGB)), Pointwise(FloatNear(1.5), {200, 100, 10}));
    EXPECT_THAT(colours(jpeg("\xff\x80\0\x80"s, JCS_CMYK)), Pointwise(FloatNear(1), {128, 64, 0}));
}

TEST_F(Images, ExifTurnsTheImageUpright) {
    const std::vector<std::vector<float>> upright{
        {1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1}, {4, 5, 6, 1, 2, 3},
        {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3}, {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
    for (char turn = 1; turn <= 8; ++turn) {
        const std::string exif = "MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s + turn + "\0\0"s;
        EXPECT_EQ(read(png({3, {"\1\2\3", "\4\5\6"}, grey, 8, chunk("eXIf", exif)})),
                  (Tensor{turn <= 4 ? Shape{1, 1, 2, 3} : Shape{1, 1, 3, 2}, upright[turn - 1]}));
    }
    const std::string little_endian = "II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\6\0\0\0"s;
    EXPECT_THAT(read(jpeg("a", JCS_GRAYSCALE, little_endian)).shape, ElementsAre(1, 1, 32, 16));
    EXPECT_THAT(read(jpeg("a", JCS_GRAYSCALE, "II*\0\xff\xff"s)).shape, ElementsAre(1, 1, 16, 32));
}

TEST_F(Images, InputFollowsTheModelsLayoutAndNormalisation) {
    const auto path = folder.write("a", png({2, {"\1\2\3\4\5\6"}, rgb}));
    const Normalization bgr{2, ChannelOrder::bgr, {1}};
    EXPECT_EQ(image_as_input(path, {8, 5, 5, 3}, bgr, true),
              (Tensor{{1, 1, 2, 3}, {5, 3, 1, 11, 9, 7}}));
    EXPECT_EQ(image_as_input(path, {8, 3, 1, 1}, bgr, false), (Tensor{{1, 3, 1, 1}, {8, 6, 4}}));
    EXPECT_THAT(error_of([&] {
                    image_as_input(path, {1, 6}, bgr, false);
                }),
                HasSubstr("the model takes 1x6"));
}

TEST_F(Images, EveryTruncationIsCalledOneFromTheStart) {
    for (const std::string& bytes : {plain_png(1, 9, 9), jpeg("abc", JCS_RGB)}) {
        for (std::size_t size = 8; size < bytes.size(); ++size) {
            EXPECT_THAT(error_of([&] { image_size(bytes.substr(0, size)); }),
                        HasSubstr("truncated"))
                << size;
        }
        EXPECT_NO_THROW(image_size(bytes + "a camera's own data"));
    }
}

TEST_F(Images, FaultsNameTheFile) {
    EXPECT_THAT(read_error(""), HasSubstr("a.png: is empty"));
    EXPECT_THAT(read_error("<html>"), HasSubstr("a.png: is not a PNG, JPEG, BMP"));
    EXPECT_THAT(read_error(png({.width = 2'000'000, .rows = {"a"}, .height = 70})),
                HasSubstr("a.png: is 70x2000000 pixels, and the limit"));
    std::string bytes = jpeg("abc", JCS_RGB);
    EXPECT_THAT(read_error(bytes.erase(bytes.size() - 12, 10)), HasSubstr("a.png: is a corrupt"));
    bytes.replace(bytes.find("\xff\xc0") + 5, 4, "\xf0\0\xf0\0"s);
    EXPECT_THAT(read_error(bytes), HasSubstr("is 61440x61440 pixels"));
}

TEST_F(Images, DamagedPixelsAreNamedWhenTheyAreUsed) {
    folder.write("train/1.png", plain_png(1));
    folder.write("train/2.png", png({.width = 1, .rows = {"a"}, .height = 2}));
    folder.write("test/3.png", plain_png(1).substr(0, 50));
    const Dataset data = load(DataFormat::images);
    EXPECT_NO_THROW(batch_of(data, {0}));
    EXPECT_THAT(error_of([&] { batch_of(data, {1}); }), HasSubstr("2.png: is a corrupt image"));
    EXPECT_THAT(load_error(DataFormat::images, Split::test), HasSubstr("3.png: is a corrupt"));
}

TEST_F(Images, ImagesComeInNaturalOrderWithoutLitter) {
    folder.write("10.JPG", plain_png(3));
    folder.write("2.png", plain_png(2, 4, 2));
    folder.write("01", plain_png(1));
    folder.write("more/1.png", plain_png(4));
    for (const char* name : {".DS_Store", "._2.png", "Thumbs.db", "notes.txt", "__MACOSX/2.png"}) {
        folder.write(name, "litter");
    }
    settings.test_last = 1;
    EXPECT_THAT(everything_in(load(DataFormat::images)).inputs[0].values,
                Pointwise(FloatNear(1e-5), {1, 2, 3}));
    EXPECT_THAT(everything_in(load(DataFormat::images, Split::test)).inputs[0].values,
                ElementsAre(4));

    folder.write("3.gif", "GIF89a");
    EXPECT_THAT(load_error(DataFormat::images), HasSubstr("3.gif: is not a PNG, JPEG, BMP"));
}

TEST_F(Images, MixedSizesNeedAFixedModelOrASetting) {
    folder.write("test/1.png", png({2, {"\0\x28"s}}));
    folder.write("test/2.png", plain_png(1, 5, 6));
    input = {1, 1, free_size, free_size};
    EXPECT_THAT(load_error(DataFormat::images, Split::test),
                AllOf(HasSubstr("2.png: is 5x6"), HasSubstr("set data.resize or data.crop")));
    // The first grows to 2x4, whose rows are 0, 10, 30, 40.
    settings.crop = {2};
    EXPECT_EQ(everything_in(load(DataFormat::images, Split::test)).inputs[0],
              (Tensor{{2, 1, 2, 2}, {10, 30, 10, 30, 1, 1, 1, 1}}));
}

TEST_F(Images, ClassesAreNumberedByTheTrainingFolders) {
    folder.write("train/cat/1.png", plain_png(1));
    folder.write("train/Zebra/2.png", plain_png(0));
    folder.write("train/dog/deep/3.png", plain_png(2));
    folder.write("Val/dog/1.png", plain_png(2));
    Dataset train = load(DataFormat::folder);
    EXPECT_THAT(everything_in(train).labels, ElementsAre(1, 0, 2));
    EXPECT_THAT(everything_in(train).inputs[0].values, ElementsAre(1, 0, 2));
    EXPECT_THAT(everything_in(load(DataFormat::folder, Split::test)).labels, ElementsAre(2));
    EXPECT_THAT(error_of([&] { train.limit_labels(2); }), HasSubstr("3.png has the label 2"));

    folder.write("Val/owl/1.png", plain_png(2));
    EXPECT_THAT(load_error(DataFormat::folder, Split::test), HasSubstr("owl: is not a class"));
    make_folder(folder.path() / "train/owl");
    EXPECT_THAT(load_error(DataFormat::folder), HasSubstr("owl: has no PNG, JPEG"));
}

TEST_F(Images, FoldersNumberedFromZeroAreTheirOwnClasses) {
    for (char label = 0; label < 12; ++label) {
        folder.write(fmt::format("{:d}/a.png", label), plain_png(label));
    }
    const Batch batch = everything_in(load(DataFormat::folder));
    EXPECT_EQ(batch.labels.size(), 11);
    EXPECT_THAT(batch.inputs[0].values, ElementsAreArray(batch.labels));
}

TEST_F(Images, TrainIsAClassUnlessThereIsATestFolder) {
    for (const char* name : {"bus/1.png", "bus/2.png", "train/1.png", "train/2.png"}) {
        folder.write(name, plain_png(0));
    }
    settings.test_last = 2;
    EXPECT_THAT(everything_in(load(DataFormat::folder, Split::test)).labels, ElementsAre(0, 1));
    settings.path /= "bus";
    EXPECT_THAT(load_error(DataFormat::folder), HasSubstr("data.format: images"));
}

TEST_F(Images, PathOneFolderTooHighIsNotOneClass) {
    folder.write("pets/cat/1.png", plain_png(0));
    folder.write("pets/dog/1.png", plain_png(0));
    EXPECT_THAT(load_error(DataFormat::folder), HasSubstr("has only one class, pets"));
}

TEST_F(Images, MasksGiveStoredNumbersAndPairByStem) {
    const std::vector masks{png({2, {"\x20"}, palette, 4, chunk("PLTE", "abcdefghi")}),
                            png({2, {"\x40"}, grey, 1}), png({2, {"\1\0\0\3"s}, grey, 16}),
                            png({2, {"\4\4\4\1\xff\xff\xff\1"}, rgba})};
    for (std::size_t i = 0; i < masks.size(); ++i) {
        folder.write(fmt::format("images/val/{}.jpg", i), plain_png(0, 1, 2));
        folder.write(fmt::format("masks/val/{}.png", i), masks[i]);
    }
    input = {1, 3, 1, 2};
    settings.ignore_label = 255;
    EXPECT_THAT(everything_in(load(DataFormat::masks, Split::test)).labels,
                ElementsAre(2, 0, 0, 1, 256, 3, 4, ignored_label));
    EXPECT_EQ(load(DataFormat::images, Split::test).size(), 4);
}

TEST_F(Images, MaskFaultsNameTheFileAndTheRemedy) {
    const auto fault = [&](const char* name, const std::string& bytes) {
        folder.write(fs::path("test") / name, bytes);
        return error_of([&] { load(DataFormat::masks, Split::test).limit_labels(2); });
    };
    EXPECT_THAT(fault("images/a.png", plain_png(0)), HasSubstr("has no folder named masks"));
    EXPECT_THAT(fault("masks/b.png", plain_png(0)), HasSubstr("a.png: has no mask"));
    EXPECT_THAT(fault("masks/a.png", plain_png(0, 2, 1)), HasSubstr("masks/a.png: is 2x1"));
    EXPECT_THAT(fault("masks/a.png", png({1, {"\1\2\3"}, rgb})),
                HasSubstr("a.png: has the colour #010203"));
    EXPECT_THAT(fault("masks/a.png", plain_png('\xff')),
                AllOf(HasSubstr("masks/a.png has the value 255"),
                      HasSubstr("data.classes: {0: 0, 255: 1}")));
    EXPECT_THAT(error_of([] { read_mask_header(jpeg("a", JCS_GRAYSCALE)); }),
                HasSubstr("is a JPEG"));
    EXPECT_THAT(fault("masks/a.jpg", plain_png(0)), HasSubstr("second mask"));
}

TEST_F(Images, FingerprintFollowsThePixelsAndNotThePlace) {
    const auto fingerprint = [&](const std::string& name, char value) {
        settings.path = folder.write(name + "/test/1.png", plain_png(value)).parent_path() / "..";
        return load(DataFormat::images, Split::test).fingerprint();
    };
    EXPECT_EQ(fingerprint("a", 1), fingerprint("b", 1));
    EXPECT_NE(fingerprint("a", 1), fingerprint("b", 2));
}

TEST(Membrane, LastSixImagesAreTiledForTheTest) {
    const char* reference = std::getenv("ESPALIER_REFERENCE_DATA");
    if (reference == nullptr) GTEST_SKIP() << "set ESPALIER_REFERENCE_DATA";
    const DataSettings settings{.format = DataFormat::masks,
                                .path = fs::path(reference) / "membrane",
                                .crop = {128},
                                .test_last = 6,
                                .classes = {{0, 0}, {255, 1}}};
    const Shape input{1, 1, 128, 128};
    EXPECT_EQ(load_dataset(settings, {Split::train, {input}}).size(), 24);
    const Batch test = everything_in(load_dataset(settings, {Split::test, {input}}));
    EXPECT_THAT(test.inputs[0].shape, ElementsAre(6 * 16, 1, 128, 128));
    // The white pixels of masks 24 to 29, as Pillow counts them.
    EXPECT_EQ(std::ranges::count(test.labels, 1), 1263859);
}

}  // namespace
}  // namespace espalier
