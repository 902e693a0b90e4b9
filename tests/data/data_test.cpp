// Array files and data sets, on files that are put together here byte by byte.
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/files.h"
#include "data/dataset.h"
#include "data/idx.h"
#include "data/npy.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace espalier {
namespace {

using namespace std::string_literals;

static_assert(std::endian::native == std::endian::little, "`raw` makes the '<' fixtures");

template <class Value>
std::string raw(const std::vector<Value>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

std::string npy(std::string_view type, std::string_view shape, std::string_view values,
                bool fortran = false, char version = 1) {
    const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n",
                                           type, fortran ? "True" : "False", shape);
    std::string length(version == 1 ? 2 : 4, '\0');
    length[0] = static_cast<char>(header.size());
    return "\x93NUMPY"s + version + '\0' + length + header + std::string(values);
}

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

Array bytes_array(const Shape& shape, const std::vector<std::uint8_t>& values,
                  const std::string& source = "x") {
    return {source, shape, {}, raw(values)};
}

Array float_array(const Shape& shape, const std::vector<float>& values,
                  const std::string& source = "x") {
    return {source, shape, {ElementKind::real, 4}, raw(values)};
}

Batch batch_of(const Dataset& data, const std::vector<std::int64_t>& indices) {
    Batch batch;
    data.fill(indices, batch);
    return batch;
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
            const Array array = trial % 3 == 2 ? read_npy_array(path) : read_idx(path);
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

    const Batch batch = batch_of(load_dataset(settings, Split::test), {1, 0});
    EXPECT_EQ(batch.inputs, (Tensor{{2, 1, 1, 2}, {0.2F, 0.4F, 0, 1}}));
    EXPECT_THAT(batch.labels, ElementsAre(3, 7));
    EXPECT_THAT(error_of([&] { load_dataset(settings, Split::train); }),
                HasSubstr("has no file named train-images-idx3-ubyte"));
    EXPECT_THAT(error_of([&] { load_dataset({.path = folder.path() / "none"}, Split::test); }),
                HasSubstr("none: cannot read the folder"));
}

TEST_F(Files, NpyFolderScalesIntegersButNotFloats) {
    folder.write("train_x.npy", npy("'<i8'", "(1, 2)", raw<std::int64_t>({255, 51})));
    folder.write("test_x.npy", npy("'<f4'", "(1, 2)", raw<float>({255, 51})));
    folder.write("train_y.npy", npy("'<f8'", "(1, 1)", raw<double>({4})));
    folder.write("test_y.npy", npy("'|b1'", "(1,)", "\1"));
    const DataSettings settings{DataFormat::npy, folder.path()};
    const Batch train = batch_of(load_dataset(settings, Split::train), {0});
    EXPECT_EQ(train.inputs, (Tensor{{1, 2}, {1, 0.2F}}));
    EXPECT_THAT(train.labels, ElementsAre(4));
    EXPECT_EQ(batch_of(load_dataset(settings, Split::test), {0}).inputs,
              (Tensor{{1, 2}, {255, 51}}));
}

TEST(Dataset, ScalesThenReordersThenStandardises) {
    const Dataset data(bytes_array({1, 3, 1, 2}, {10, 20, 30, 40, 50, 60}), bytes_array({1}, {0}),
                       {0.5, ChannelOrder::bgr, {1, 2, 3}, {2}});
    EXPECT_THAT(batch_of(data, {0}).inputs.values, ElementsAre(12, 14.5, 6.5, 9, 1, 3.5));
}

TEST(Dataset, ReusedBatchTakesTheNewSize) {
    const Dataset data(float_array({3, 1}, {5, 6, 7}), bytes_array({3}, {0, 1, 2}));
    Batch batch = batch_of(data, {0, 1, 2});
    data.fill(std::vector<std::int64_t>{2}, batch);
    EXPECT_EQ(batch.inputs, (Tensor{{1, 1}, {7}}));
    EXPECT_THAT(batch.labels, ElementsAre(2));
}

TEST(Dataset, BadSamplesAndLabelsAreNamed) {
    const auto fault = [](const Array& samples, const Array& labels, const Normalization& n = {}) {
        return error_of([&] { return Dataset(samples, labels, n); });
    };
    const Array x = float_array({2, 2}, {1, 2, 3, 4});
    const Array y = bytes_array({2}, {0, 1}, "y");
    EXPECT_THAT(fault(x, bytes_array({1}, {0}, "y")), HasSubstr("y: has 1 labels, and x has 2"));
    EXPECT_THAT(fault(x, float_array({2}, {0, 1.5}, "y")),
                HasSubstr("y: sample 1 has the label 1.5"));
    EXPECT_THAT(fault(x, float_array({2}, {-1, 0})), HasSubstr("sample 0 has the label -1"));
    EXPECT_THAT(fault(x, float_array({2}, {0, NAN})), HasSubstr("sample 1 has the label nan"));
    EXPECT_THAT(fault(x, x), HasSubstr("argmax"));
    EXPECT_THAT(fault(y, x), HasSubstr("swapped"));
    EXPECT_THAT(fault(float_array({2, 2}, {1, 2, NAN, 4}), y), HasSubstr("x: sample 1 holds NaN"));
    EXPECT_THAT(fault(bytes_array({2, 8, 8, 3}, std::vector<std::uint8_t>(384)), y),
                HasSubstr("transpose(0, 3, 1, 2)"));
    EXPECT_THAT(fault(x, y, {.mean = {1, 2, 3}}), HasSubstr("data.mean has 3 values"));
    EXPECT_THAT(fault(x, y, {.channels = ChannelOrder::bgr}), HasSubstr("2 channels"));
}

TEST(Dataset, IsCheckedAgainstTheModel) {
    const Dataset data(bytes_array({2, 1, 2}, {1, 2, 3, 4}), bytes_array({2}, {1, 10}, "y"));
    EXPECT_NO_THROW(data.check_labels(11));
    EXPECT_THAT(error_of([&] { data.check_labels(10); }),
                AllOf(HasSubstr("y: sample 1 has the label 10"), HasSubstr("subtract 1")));
    EXPECT_NO_THROW(data.check_fits({1, 1, free_size, 2}));
    EXPECT_THAT(error_of([&] {
                    data.check_fits({1, 3, 1, 2});
                }),
                HasSubstr("x: its samples are 1x1x2, and the model takes 3x1x2"));
}

TEST(Dataset, FingerprintFollowsTheContentAndNotTheFileName) {
    const Array x = bytes_array({1, 4}, {1, 2, 3, 4});
    const Array y = bytes_array({1}, {0});
    const std::uint64_t original = Dataset(x, y).fingerprint();
    EXPECT_EQ(Dataset(bytes_array({1, 4}, {1, 2, 3, 4}, "moved"), y).fingerprint(), original);
    EXPECT_NE(Dataset(bytes_array({1, 4}, {1, 2, 3, 5}), y).fingerprint(), original);
    EXPECT_NE(Dataset(bytes_array({1, 2, 2}, {1, 2, 3, 4}), y).fingerprint(), original);
    EXPECT_NE(Dataset(x, bytes_array({1}, {1})).fingerprint(), original);
    EXPECT_NE(Dataset(float_array({1, 1}, {1}), y).fingerprint(),
              Dataset(float_array({1, 1}, {2}), y).fingerprint());
}

TEST(Dataset, FashionMnistHasItsPublishedCounts) {
    const DataSettings settings{DataFormat::idx, "/usr/share/datasets/fashion-mnist"};
    if (!std::filesystem::exists(settings.path)) GTEST_SKIP() << "install dataset-fashion-mnist";
    const Dataset data = load_dataset(settings, Split::test);
    EXPECT_THAT(data.sample_shape(), ElementsAre(1, 28, 28));
    EXPECT_EQ(data.size(), 10000);
    for (int label = 0; label < 10; ++label) {
        EXPECT_EQ(std::ranges::count(data.labels(), label), 1000);
    }
}

TEST(EpochOrder, IsAPermutationThatTheSeedDecides) {
    std::vector<std::int64_t> order = epoch_order(100, Random(1));
    EXPECT_EQ(order, epoch_order(100, Random(1)));
    EXPECT_NE(order, epoch_order(100, Random(2)));
    std::ranges::sort(order);
    for (int i = 0; i < 100; ++i) EXPECT_EQ(order[i], i);
}

TEST(Normalization, SurvivesMetadataExactly) {
    const Normalization original{1.0 / 255, ChannelOrder::bgr, {0.485, -1e-7, 1.0 / 3}, {0.25}};
    auto metadata = normalization_metadata(original);
    EXPECT_EQ(metadata.at("espalier.channels"), "bgr");
    EXPECT_EQ(metadata.at("espalier.std"), "0.25");
    EXPECT_EQ(normalization_from_metadata(metadata), original);
    EXPECT_EQ(normalization_from_metadata({{"author", "someone"}}), std::nullopt);
    metadata["espalier.std"] = "1,0";
    EXPECT_THAT(error_of([&] { normalization_from_metadata(metadata); }),
                HasSubstr("espalier.std: '0' is not a number above 0"));
}

}  // namespace
}  // namespace espalier
