// The formats that hold arrays, on files that are put together here byte by byte.
#define ZLIB_CONST
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>

#include "base/files.h"
#include "data/codecs/idx.h"
#include "data/codecs/npy.h"
#include "tests/data/fixtures.h"

namespace espalier {
namespace {

std::string idx(const Shape& shape, std::string_view values, char type = 8) {
    std::string bytes{0, 0, type, static_cast<char>(shape.size())};
    for (const std::int64_t size : shape) {
        for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(size >> shift);
    }
    return bytes.append(values);
}

std::string gzip(std::string_view content) {
    z_stream stream{};
    deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    std::string packed(deflateBound(&stream, content.size()), '\0');
    stream.next_in = reinterpret_cast<const Bytef*>(content.data());
    stream.avail_in = content.size();
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = packed.size();
    deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    return packed;
}

class Files : public testing::Test {
protected:
    Tensor read(std::string_view bytes) { return read_npy(folder.write("a.npy", bytes)); }
    Array read_as_idx(std::string_view bytes) { return read_idx(folder.write("a.idx", bytes)); }
    std::string npy_error(std::string_view bytes) {
        return error_of([&] { read(bytes); });
    }
    std::string idx_error(std::string_view bytes) {
        return error_of([&] { read_as_idx(bytes); });
    }

    ScratchFolder folder;
};

TEST_F(Files, NpyReadsEveryTypeInBothByteOrders) {
    struct Case {
        std::string code;
        std::string bytes;
        float value;
    };
    for (Case one : std::vector<Case>{{"b1", "\x02", 1},
                                      {"u1", "\xfe", 254},
                                      {"i1", "\xfe", -2},
                                      {"u2", "\xfe\xff", 65534},
                                      {"i2", "\xfe\xff", -2},
                                      {"u4", raw<std::uint32_t>({1U << 31}), 0x1p31F},
                                      {"i4", raw<std::int32_t>({-70000}), -70000},
                                      {"u8", raw<std::uint64_t>({1ULL << 63}), 0x1p63F},
                                      {"i8", raw<std::int64_t>({-3}), -3},
                                      {"f2", "\x00\xbe"s, -1.5F},
                                      {"f2", "\x01\x00"s, 0x1p-24F},
                                      {"f2", "\x00\x7c"s, INFINITY},
                                      {"f4", raw<float>({0.1F}), 0.1F},
                                      {"f8", raw<double>({0.1}), 0.1F}}) {
        EXPECT_EQ(read(npy("'<" + one.code + "'", "(1,)", one.bytes)), (Tensor{{1}, {one.value}}));
        std::ranges::reverse(one.bytes);
        EXPECT_EQ(read(npy("'>" + one.code + "'", "()", one.bytes)), (Tensor{{}, {one.value}}));
    }
}

TEST_F(Files, NpyReadsEveryVersionAndPython2Sizes) {
    for (const char version : {1, 2, 3}) {
        EXPECT_EQ(read(npy("'|u1'", "(1L, 2L)", "\1\2", false, version)), (Tensor{{1, 2}, {1, 2}}));
    }
    EXPECT_THAT(npy_error(npy("'|u1'", "(1,)", "\1", false, 4)), HasSubstr("version 4"));
}

TEST_F(Files, FortranOrderBecomesRowMajor) {
    std::vector<std::int16_t> stored(24);
    for (int i = 0; i < 24; ++i) stored[i / 12 + 2 * (i / 4 % 3) + 6 * (i % 4)] = i;
    Tensor expected = filled({2, 3, 4}, 0);
    std::iota(expected.values.begin(), expected.values.end(), 0.0F);
    EXPECT_EQ(read(npy("'<i2'", "(2, 3, 4)", raw(stored), true)), expected);
}

TEST_F(Files, NpyIsWrittenAsNumPyWritesItAndReadsBack) {
    const auto path = folder.path() / "out.npy";
    write_npy(path, {{2}, {1, -2}});
    std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }";
    header.resize(117, ' ');
    EXPECT_EQ(read_file(path), "\x93NUMPY\1\0\x76\0"s + header + "\n" + raw<float>({1, -2}));

    Random random(1);
    for (Shape shape; shape.size() < 6; shape.push_back(1 + random.below(5))) {
        const Tensor tensor = noise(shape, random);
        write_npy(path, tensor);
        EXPECT_EQ(read_npy(path), tensor);
    }
}

TEST_F(Files, NpyFaultsNameTheFileAndTheCause) {
    EXPECT_THAT(npy_error("1,2,3\n4,5,6\n"), HasSubstr("a.npy: is not an .npy file"));
    EXPECT_THAT(npy_error("PK\3\4"), HasSubstr(".npz"));
    EXPECT_THAT(npy_error(npy("'<c8'", "(1,)", "12345678")), HasSubstr("'<c8'"));
    EXPECT_THAT(npy_error(npy("[('a', '<f4')]", "(1,)", "1234")), HasSubstr("plain numbers"));
    EXPECT_THAT(npy_error(npy("'|u1'", "(0, 3)", "")), HasSubstr("holds no values"));
    EXPECT_THAT(npy_error(npy("'|u1'", "(-1,)", "")), HasSubstr("header is damaged"));
    EXPECT_THAT(npy_error(npy("'|u1'", "(1,)", "12")), HasSubstr("goes on after"));
    EXPECT_THAT(npy_error(npy("'<f8'", "(4294967296, 4294967296)", "")), HasSubstr("limit"));
}

TEST_F(Files, IdxIsBigEndianAndMayBeGzippedInPieces) {
    const std::string plain = idx({1, 2}, "\x01\x02\xff\xfe", 0x0b);
    for (const std::string& bytes :
         {plain, gzip(plain), gzip(plain.substr(0, 5)) + gzip(plain.substr(5)) + "\0\0"s}) {
        const Array array = read_as_idx(bytes);
        EXPECT_THAT(array.shape, ElementsAre(1, 2));
        EXPECT_THAT(to_floats(array), ElementsAre(258, -2));
    }
}

TEST_F(Files, EveryTruncationIsCalledOne) {
    const std::string plain = idx({2, 3}, "abcdef");
    for (const std::string& bytes : {plain, gzip(plain)}) {
        for (std::size_t size = 2; size < bytes.size(); ++size) {
            EXPECT_THAT(idx_error(bytes.substr(0, size)), HasSubstr("truncated")) << size;
        }
    }
    const std::string bytes = npy("'|u1'", "(2, 3)", "abcdef");
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        EXPECT_THAT(npy_error(bytes.substr(0, size)), HasSubstr("truncated")) << size;
    }
}

TEST_F(Files, GzipChecksumIsVerifiedEvenWhenAllValuesHaveArrived) {
    std::string bytes = gzip(idx({5000}, std::string(5000, 'a')));
    bytes[bytes.size() - 8] ^= 1;
    EXPECT_THAT(idx_error(bytes), HasSubstr("a.idx: its gzip data is damaged"));
}

TEST_F(Files, DecompressionBombIsNotUnpacked) {
    std::string bomb = gzip(idx({2}, "ab"));
    const std::string megabyte = gzip(std::string(1 << 20, '\0'));
    for (int i = 0; i < 200; ++i) bomb += megabyte;
    bomb.pop_back();  // Unpacking to the end would call the file truncated.
    EXPECT_THAT(idx_error(bomb), HasSubstr("goes on after"));
    EXPECT_THAT(idx_error(gzip(idx({1 << 30, 1 << 30}, ""))), HasSubstr("limit"));
    EXPECT_THAT(idx_error("<!DOCTYPE html>"), HasSubstr("is not an idx file"));
}

TEST_F(Files, DamagedFilesAreRefusedOrGiveWholeArrays) {
    Random random(2);
    const std::string plain = idx({2, 3}, "abcdefghijkl", 0x0b);
    const std::vector files{plain, gzip(plain), npy("'>i2'", "(2, 3)", "abcdefghijkl", true)};
    for (int trial = 0; trial < 300; ++trial) {
        std::string bytes = files[trial % 3];
        bytes[random.below(std::ssize(bytes))] = static_cast<char>(random.next());
        const auto path = folder.write("damaged", bytes);
        try {
            const Array array = trial % 3 == 2 ? read_whole(open_npy(path)) : read_idx(path);
            EXPECT_EQ(std::ssize(to_floats(array)), element_count(array.shape));
        } catch (const InputError& error) {
            EXPECT_THAT(error.what(), HasSubstr("damaged: "));
        }
    }
}

TEST_F(Files, IdxFolderIsFoundUnderMirrorsNamesAndSplitsLoadApart) {
    folder.write("T10K-Images.idx3-ubyte.GZ", gzip(idx({2, 1, 2}, "\x00\xff\x33\x66"s)));
    folder.write("t10k-labels-idx1-ubyte", idx({2}, "\7\3"));
    folder.write("t10k-labels-idx1-ubyte.gz", "an unfinished download");
    make_folder(folder.path() / "t10k-images-idx3-ubyte");
    const DataSettings settings{DataFormat::idx, folder.path()};

    const Batch batch = batch_of(load_dataset(settings, {Split::test}), {1, 0});
    EXPECT_EQ(batch.inputs.at(0), (Tensor{{2, 1, 1, 2}, {0.2F, 0.4F, 0, 1}}));
    EXPECT_THAT(batch.labels, ElementsAre(3, 7));
    EXPECT_THAT(error_of([&] { load_dataset(settings, {Split::train}); }),
                HasSubstr("has no file named train-images-idx3-ubyte"));
    EXPECT_THAT(error_of([&] { load_dataset({.path = folder.path() / "none"}, {Split::test}); }),
                HasSubstr("none: cannot read the folder"));
}

TEST_F(Files, NpyFolderScalesIntegersButNotFloats) {
    folder.write("train_x.npy", npy("'<i8'", "(1, 2)", raw<std::int64_t>({255, 51})));
    folder.write("test_x.npy", npy("'<f4'", "(1, 2)", raw<float>({255, 51})));
    folder.write("train_y.npy", npy("'<f8'", "(1, 1)", raw<double>({4})));
    folder.write("test_y.npy", npy("'|b1'", "(1,)", "\1"));
    const DataSettings settings{DataFormat::npy, folder.path()};
    const Batch train = batch_of(load_dataset(settings, {.wanted = Wanted::labels}));
    EXPECT_EQ(train.inputs.at(0), (Tensor{{1, 2}, {1, 0.2F}}));
    EXPECT_THAT(train.labels, ElementsAre(4));
    EXPECT_EQ(batch_of(load_dataset(settings, {Split::test}), {0}).inputs.at(0),
              (Tensor{{1, 2}, {255, 51}}));
}

TEST_F(Files, NpyFolderNeedsLabelsOnlyWhenTheyAreWanted) {
    folder.write("train_x.npy", npy("'|u1'", "(1, 2)", "ab"));
    folder.write("val_x.npy", npy("'|u1'", "(3, 2)", "abcdef"));
    const DataSettings settings{DataFormat::npy, folder.path()};
    EXPECT_EQ(load_dataset(settings, {Split::test}).size(), 3);
    EXPECT_EQ(load_dataset(settings, {}).target_kind(), TargetKind::none);
    EXPECT_THAT(error_of([&] { load_dataset(settings, {.wanted = Wanted::values}); }),
                HasSubstr("has no file named train_y.npy"));

    folder.write("train_y.npy", "damaged");
    EXPECT_NO_THROW(load_dataset(settings, {.wanted = Wanted::nothing}));
    EXPECT_THAT(error_of([&] { load_dataset(settings, {Split::test}); }), HasSubstr("val_y.npy"));
}

TEST_F(Files, FurtherInputsMoveWithTheFirstIfTheyHaveItsSize) {
    folder.write("test_x.npy", npy("'|u1'", "(1, 1, 3)", "\1\2\3"));
    folder.write("test_x2.npy", npy("'|u1'", "(1, 1, 3)", "\4\5\6"));
    const DataSettings settings{DataFormat::npy, folder.path(), {.scale = 1, .mean = {1}}, {}, {1}};
    const DataRequest request{Split::test, {{1, 1, 1}, {1, 1, 1}, {1, 2}}};
    EXPECT_THAT(error_of([&] { load_dataset(settings, request); }), HasSubstr("test_x3.npy"));
    folder.write("test_x3.npy", npy("'<f4'", "(1, 2)", raw<float>({7, 8})));
    EXPECT_THAT(
        batch_of(load_dataset(settings, request)).inputs,
        ElementsAre(Tensor{{1, 1, 1}, {1}}, Tensor{{1, 1, 1}, {4}}, Tensor{{1, 2}, {7, 8}}));
}

TEST_F(Files, DrawnSplitIsDisjointCompleteAndFollowsTheSeed) {
    std::string numbers(20, '\0');
    std::iota(numbers.begin(), numbers.end(), 0);
    folder.write("train_x.npy", npy("'|u1'", "(20, 1)", numbers));
    folder.write("train_y.npy", npy("'|u1'", "(20,)", numbers));
    DataSettings settings{DataFormat::npy, folder.path(), unscaled};
    const auto members = [&](Split split, std::uint64_t seed = 1) {
        const Batch batch = everything_in(load_dataset(settings, {.split = split, .seed = seed}));
        EXPECT_THAT(batch.inputs[0].values, ElementsAreArray(batch.labels));
        return batch.labels;
    };
    for (const auto& [fraction, count] : {std::pair{0.25, 5}, {0.001, 1}, {0.999, 19}}) {
        settings.test_fraction = fraction;
        std::vector<std::int32_t> all = members(Split::test);
        EXPECT_EQ(all.size(), count);
        for (const std::int32_t member : members(Split::train)) all.push_back(member);
        std::ranges::sort(all);
        EXPECT_THAT(all, ElementsAreArray(numbers));
    }
    settings.test_fraction.reset();
    EXPECT_EQ(members(Split::test).size(), 2);
    EXPECT_NE(members(Split::test, 1), members(Split::test, 2));

    std::vector<std::int32_t> training = members(Split::train);
    settings.validation = 1.0 / 3;
    std::vector<std::int32_t> both = members(Split::test);
    EXPECT_EQ(both.size(), 6);
    for (const std::int32_t member : members(Split::train)) both.push_back(member);
    EXPECT_THAT(both, ::testing::UnorderedElementsAreArray(training));
    settings.test_last = 3;
    EXPECT_EQ(members(Split::test, 1), members(Split::test, 2));
    settings.validation.reset();
    EXPECT_THAT(members(Split::test), ElementsAre(17, 18, 19));
    settings.test_last = 20;
    EXPECT_THAT(error_of([&] { members(Split::train); }), HasSubstr("between 1 and 19"));
    folder.write("test_x.npy", npy("'|u1'", "(1, 1)", "a"));
    EXPECT_THAT(error_of([&] { members(Split::train); }), HasSubstr("remove data.test_last"));
}

std::int64_t resident_bytes() {
    std::int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * ::sysconf(_SC_PAGESIZE);
}

TEST_F(Files, LargeNpyStaysInItsFileInEitherOrder) {
    // 5 GB, of which the disk holds only the two ends.
    constexpr std::int64_t rows = 5'000'000;
    for (const bool fortran : {false, true}) {
        const std::string header = npy("'|u1'", fmt::format("({}, 1000)", rows), "", fortran);
        const auto path = folder.write("large.npy", header + "\1\2");
        std::filesystem::resize_file(path, header.size() + rows * 1000 - 1);
        std::ofstream(path, std::ios::app) << '\3';

        const std::int64_t before = resident_bytes();
        const StoredArray array = open_npy(path);
        EXPECT_LT(resident_bytes() - before, 10'000'000);
        EXPECT_EQ(read_row(array, fortran ? 1 : 0).bytes[fortran ? 0 : 1], 2);
        EXPECT_EQ(read_row(array, rows - 1).bytes, std::string(999, '\0') + '\3');

        std::filesystem::resize_file(path, 1000);
        EXPECT_THAT(error_of([&] { read_row(array, 5); }), HasSubstr("large.npy: was changed"));
    }
}

std::string cifar_record(std::string_view labels, char red, char green, char blue) {
    return std::string(labels).append(1024, red).append(1024, green).append(1024, blue);
}

TEST_F(Files, CifarTenJoinsItsBatchesAndHundredHasFineLabels) {
    folder.write("ten/cifar-10-batches-bin/data_batch_1.bin", cifar_record("\4", 1, 2, 3));
    folder.write("ten/cifar-10-batches-bin/data_batch_2.bin", cifar_record("\7", 4, 5, 6));
    folder.write("ten/cifar-10-batches-bin/test_batch.bin", cifar_record("\1", 0, 0, 0));
    const DataSettings ten{DataFormat::cifar, folder.path() / "ten", unscaled, {}, {1}};
    const Batch batch = everything_in(load_dataset(ten, {}));
    EXPECT_EQ(batch.inputs[0], (Tensor{{2, 3, 1, 1}, {1, 2, 3, 4, 5, 6}}));
    EXPECT_THAT(batch.labels, ElementsAre(4, 7));
    EXPECT_THAT(everything_in(load_dataset(ten, {Split::test})).labels, ElementsAre(1));

    folder.write("hundred/test.bin", cifar_record("\x13\x63", 0, 0, 0));
    const DataSettings hundred{DataFormat::cifar, folder.path() / "hundred"};
    EXPECT_THAT(everything_in(load_dataset(hundred, {Split::test})).labels, ElementsAre(99));
}

TEST_F(Files, CifarFaultsNameTheCause) {
    const auto fault = [&](const char* name, std::string_view bytes) {
        folder.write(name, bytes);
        return error_of([&] { load_dataset({DataFormat::cifar, folder.path()}, {}); });
    };
    EXPECT_THAT(fault("readme.html", ""), HasSubstr("has no file named data_batch_1.bin"));
    EXPECT_THAT(fault("data_batch_1", "\x80\2}"), HasSubstr("Python version"));
    EXPECT_THAT(fault("data_batch_1.bin", "short"), HasSubstr("data_batch_1.bin: has 5 bytes"));
    EXPECT_THAT(fault("data_batch_1.bin", cifar_record("\x0a", 0, 0, 0)), HasSubstr("label 10"));
}

TEST(FashionMnist, HasItsPublishedCounts) {
    const DataSettings settings{DataFormat::idx, "/usr/share/datasets/fashion-mnist"};
    if (!std::filesystem::exists(settings.path)) GTEST_SKIP() << "install dataset-fashion-mnist";
    const Batch batch = everything_in(load_dataset(settings, {Split::test}));
    EXPECT_THAT(batch.inputs[0].shape, ElementsAre(10000, 1, 28, 28));
    for (int label = 0; label < 10; ++label) {
        EXPECT_EQ(std::ranges::count(batch.labels, label), 1000);
    }
}

}  // namespace
}  // namespace espalier
