// Weights that are stored as sparse initializers, or in a file of their own.
#include <cstring>

#include "base/files.h"
#include "tests/formats/onnx/protos.h"
#include "tests/support/scratch.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

const Tensor small_gemm_weight{{2, 3}, {1, 0, 0, 0, 5, 6}};

ModelProto sparse_gemm(const Shape& form, const Shape& indices, const Shape& shape = {2, 3}) {
    ModelProto model = small_gemm();
    model.mutable_graph()->clear_initializer();
    onnx::SparseTensorProto& sparse = *model.mutable_graph()->add_sparse_initializer();
    sparse.mutable_dims()->Add(shape.begin(), shape.end());
    EXPECT_TRUE(onnx::OnnxParser::Parse(*sparse.mutable_values(), "float[3] w = {1, 5, 6}").IsOK());
    sparse.mutable_indices()->set_data_type(TensorProto::INT64);
    sparse.mutable_indices()->mutable_dims()->Add(form.begin(), form.end());
    sparse.mutable_indices()->set_raw_data(indices.data(), indices.size() * sizeof(std::int64_t));
    return model;
}

TEST(SparseInitializer, TakesFlatIndicesOrCoordinates) {
    EXPECT_EQ(load(sparse_gemm({3}, {0, 4, 5})).constants.at("w"), small_gemm_weight);
    EXPECT_EQ(load(sparse_gemm({3, 2}, {0, 0, 1, 1, 1, 2})).constants.at("w"), small_gemm_weight);
}

TEST(SparseInitializer, RefusesBadIndicesByName) {
    EXPECT_THAT(refusal(sparse_gemm({3}, {0, 4, 6})), HasSubstr("'w': its index 6 is out of"));
    EXPECT_THAT(refusal(sparse_gemm({3}, {-1, 4, 5})), HasSubstr("'w': its index -1 is out of"));
    EXPECT_THAT(refusal(sparse_gemm({3, 2}, {0, 0, 0, 4, 1, 2})), HasSubstr("index 4 is out of"));
    EXPECT_THAT(refusal(sparse_gemm({3}, {0, 4, 4})), HasSubstr("repeat"));
    EXPECT_THAT(refusal(sparse_gemm({4}, {0, 3, 4, 5})), HasSubstr("'w': it has 3 values"));
    EXPECT_THAT(refusal(sparse_gemm({3}, {0, 4, 5}, {1 << 15, 1 << 14})), HasSubstr("limit"));
}

class ExternalData : public ::testing::Test {
protected:
    ExternalData() {
        std::string bytes(8 + 24, '\0');
        std::memcpy(&bytes[8], small_gemm_weight.values.data(), 24);
        make_folder(scratch.path() / "model");
        scratch.write("model/weights.bin", bytes);
        scratch.write("outside.bin", bytes);
    }

    static ModelProto stored_at(const std::string& location, const std::string& offset = "8",
                                const std::string& length = "24") {
        ModelProto model = small_gemm();
        TensorProto& weight = initializer(model, "w");
        weight.clear_float_data();
        weight.set_data_location(TensorProto::EXTERNAL);
        for (const auto& [key, value] :
             {std::pair{"location", location}, {"offset", offset}, {"length", length}}) {
            onnx::StringStringEntryProto& entry = *weight.add_external_data();
            entry.set_key(key);
            entry.set_value(value);
        }
        return model;
    }

    ScratchFolder scratch;
    fs::path path = scratch.path() / "model/net.onnx";
};

TEST_F(ExternalData, IsReadFromBesideTheModel) {
    write_file(path, stored_at("weights.bin").SerializeAsString());
    EXPECT_EQ(read_onnx(path).constants.at("w"), small_gemm_weight);
}

TEST_F(ExternalData, MustStayInsideTheModelsFolder) {
    fs::create_symlink("../outside.bin", scratch.path() / "model/link.bin");
    for (const fs::path& location :
         {fs::path("../outside.bin"), fs::path("link.bin"), scratch.path() / "outside.bin"}) {
        EXPECT_THAT(refusal(stored_at(location), path), HasSubstr("outside the model's folder"));
    }
}

TEST_F(ExternalData, MustBeWhole) {
    EXPECT_THAT(refusal(stored_at("gone.bin"), path), HasSubstr("'gone.bin' is missing"));
    EXPECT_THAT(refusal(stored_at("weights.bin", "9"), path), HasSubstr("cut short"));
    EXPECT_THAT(refusal(stored_at("weights.bin", "-1"), path), HasSubstr("offset '-1'"));
    EXPECT_THAT(refusal(stored_at("weights.bin", "8", "20"), path), HasSubstr("20 bytes"));
}

}  // namespace
}  // namespace espalier
