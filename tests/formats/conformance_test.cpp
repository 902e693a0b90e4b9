// ONNX's own test cases, imported and run on OpenCL, and again after a trip through our writer.
#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <set>
#include <sstream>

#include "base/files.h"
#include "formats/onnx.h"
#include "runtime/session.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;
using onnx::TensorProto;

const fs::path root = "/usr/share/libonnx-testdata/data";

/// Of these every input is data. Of the others only the first is, and the rest become constants.
const std::set<std::string> joining{"Add", "Concat", "Div", "MatMul", "Max",
                                    "Min", "Mul",    "Pow", "Sub"};

std::set<std::string> words_of(const std::string& text) {
    std::istringstream words(text);
    return {std::istream_iterator<std::string>(words), {}};
}

const std::set<std::string> others = words_of(
    "Abs ArgMax AveragePool BatchNormalization Clip Constant Conv ConvTranspose DepthToSpace "
    "Dropout Elu Erf Exp Expand Flatten Gather Gemm GlobalAveragePool GlobalMaxPool HardSigmoid "
    "HardSwish Identity InstanceNormalization LayerNormalization LeakyRelu Log LogSoftmax MaxPool "
    "Neg Pad PRelu Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean "
    "ReduceMin ReduceSum ReduceSumSquare Relu Reshape Resize ScatterND Selu Sigmoid Slice Softmax "
    "Sin Cos Softplus SpaceToDepth Split Sqrt Squeeze Tanh Tile Transpose Unsqueeze Upsample");

template <class Message>
Message read_message(const fs::path& path) {
    Message message;
    EXPECT_TRUE(message.ParseFromString(read_file(path))) << path;
    return message;
}

template <class Element>
std::vector<float> elements_of(const std::string& raw) {
    std::vector<Element> values(raw.size() / sizeof(Element));
    if (!values.empty()) std::memcpy(values.data(), raw.data(), raw.size());
    return {values.begin(), values.end()};
}

Tensor as_tensor(const TensorProto& stored) {
    return {{stored.dims().begin(), stored.dims().end()},
            stored.data_type() == TensorProto::INT64 ? elements_of<std::int64_t>(stored.raw_data())
                                                     : elements_of<float>(stored.raw_data())};
}

struct Case {
    onnx::ModelProto model;
    std::vector<Tensor> inputs;
};

fs::path data_file(const fs::path& folder, std::string_view kind, std::size_t index) {
    return folder / fmt::format("test_data_set_0/{}_{}.pb", kind, index);
}

/// Empty unless the case has float data, and only the operators above.
std::optional<Case> read_case(const fs::path& folder) {
    Case found{read_message<onnx::ModelProto>(folder / "model.onnx"), {}};
    onnx::GraphProto& graph = *found.model.mutable_graph();
    std::set<std::string> data;
    for (const onnx::NodeProto& node : graph.node()) {
        const bool joins = joining.contains(node.op_type());
        if (!joins && !others.contains(node.op_type())) return std::nullopt;
        for (int i = 0; i < node.input_size() && (i == 0 || joins); ++i) data.insert(node.input(i));
    }
    // Each case of a layer norm asks for its statistics too, which only training reads.
    while (graph.node(0).op_type() == "LayerNormalization" && graph.output_size() > 1)
        graph.mutable_output()->RemoveLast();
    std::size_t index = 0;
    for (const onnx::ValueInfoProto& input : graph.input()) {
        if (std::ranges::count(graph.initializer(), input.name(), &TensorProto::name) > 0) continue;
        const bool is_data = data.contains(input.name());
        if (is_data && input.type().tensor_type().elem_type() != TensorProto::FLOAT)
            return std::nullopt;
        auto stored = read_message<TensorProto>(data_file(folder, "input", index++));
        stored.set_name(input.name());
        if (is_data) {
            found.inputs.push_back(as_tensor(stored));
        } else {
            *graph.add_initializer() = stored;
        }
    }
    if (found.inputs.empty()) return std::nullopt;
    return found;
}

void expect_outputs(const fs::path& folder, const Graph& graph, const Case& found) {
    const std::vector<Tensor> outputs =
        Session(test_device(KernelShape::vector), graph).run(found.inputs);
    EXPECT_EQ(std::ssize(outputs), found.model.graph().output_size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        EXPECT_TRUE(close_to(outputs[i],
                             as_tensor(read_message<TensorProto>(data_file(folder, "output", i)))));
    }
    const std::string written = serialize_onnx(graph);
    check_onnx(written);
    EXPECT_TRUE(parse_onnx(written, "written.onnx") == graph);
}

bool names_an_operator(const std::string& message, const onnx::ModelProto& model) {
    return std::ranges::any_of(model.graph().node(), [&](const onnx::NodeProto& node) {
        return lower_case(message).find(lower_case(node.op_type())) != std::string::npos;
    });
}

TEST(Conformance, NineInTenCasesPassAndTheRestAreRefusedByName) {
    if (!fs::exists(root)) GTEST_SKIP() << "install libonnx-testdata";
    int passed = 0;
    std::set<std::string> refusals;
    for (const char* suite : {"node", "pytorch-converted"}) {
        for (const fs::path& folder : fs::directory_iterator(root / suite)) {
            const std::optional<Case> found = read_case(folder);
            if (!found) continue;
            SCOPED_TRACE(folder);
            Graph graph;
            try {
                graph = parse_onnx(found->model.SerializeAsString(), "model");
            } catch (const InputError& error) {
                EXPECT_TRUE(names_an_operator(error.what(), found->model)) << error.what();
                refusals.insert(fmt::format("{}: {}", folder.filename().string(), error.what()));
                continue;
            }
            EXPECT_NO_THROW(expect_outputs(folder, graph, *found));
            ++passed;
        }
    }
    const std::string count = fmt::format("{} of {}", passed, passed + refusals.size());
    RecordProperty("refusals", fmt::format("{}", fmt::join(refusals, "\n")));
    EXPECT_GE(passed, 9 * refusals.size()) << count;
    EXPECT_TRUE(read_file(DOCS_FOLDER "/reference/onnx.md").find(count) != std::string::npos)
        << "docs/reference/onnx.md must say " << count;
}

}  // namespace
}  // namespace espalier
