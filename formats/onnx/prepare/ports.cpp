#include "formats/onnx/prepare/ports.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "formats/onnx/limits.h"
#include "formats/onnx/port_types.h"
#include "formats/onnx/prepare/bytes.h"
#include "formats/onnx/tensors.h"

namespace espalier::onnx_format {
namespace {

using onnx::NodeProto;
using onnx::TensorProto;
using onnx::ValueInfoProto;

bool is_bytes(PortType::Element element) {
    return element == PortType::uint8 || element == PortType::int8;
}

class PortConverter {
public:
    PortConverter(onnx::GraphProto& file, const std::filesystem::path& folder,
                  std::map<std::string, std::string>& metadata)
        : file_(file), folder_(folder), metadata_(metadata) {}

    /// Calls `convert` with each of `ports` that has a type to be converted, and that type.
    void for_each(google::protobuf::RepeatedPtrField<ValueInfoProto>& ports,
                  void (PortConverter::*convert)(ValueInfoProto&, PortType::Element)) {
        std::set<std::string> constants;
        for (const TensorProto& tensor : file_.initializer()) constants.insert(tensor.name());
        std::int64_t count = 0;
        for (ValueInfoProto& port : ports) {
            const auto element = port_element(port.type().tensor_type().elem_type());
            if (!element || element == PortType::float32 || constants.contains(port.name()))
                continue;
            port_limit.check(++count);
            (this->*convert)(port, *element);
        }
    }

    void strip_input(ValueInfoProto& port, PortType::Element element) {
        const NodeProto* conversion = first_node([&](const NodeProto& node) {
            return is_conversion(node, "DequantizeLinear") && node.input(0) == port.name();
        });
        if (conversion != nullptr) strip(port, element, *conversion, conversion->output(0));
    }

    void strip_output(ValueInfoProto& port, PortType::Element element) {
        const NodeProto* conversion = first_node([&](const NodeProto& node) {
            return is_conversion(node, "QuantizeLinear") && node.output(0) == port.name();
        });
        if (conversion == nullptr) return;
        const bool indices = element != PortType::float16 && is_standard(*conversion, "Cast");
        if (strip(port, element, *conversion, conversion->input(0)) && indices)
            set_element(port, TensorProto::INT64);
    }

    /// A quantized input becomes the values that it stands for, and is rounded again.
    void convert_input(ValueInfoProto& port, PortType::Element element) {
        if (element == PortType::float16) return record(port, {element});
        if (!is_bytes(element)) return;
        std::set<std::string> carried{port.name()};
        const NodeProto* dequantizing = first_node([&](const NodeProto& node) {
            if (node.input_size() == 0 || !carried.contains(node.input(0))) return false;
            if (carries_bytes(node)) carried.insert(node.output().begin(), node.output().end());
            return is_standard(node, "DequantizeLinear");
        });
        if (dequantizing == nullptr) return set_port_type(metadata_, port.name(), {element});
        GridNames grid = grid_names(*dequantizing);
        const std::optional<PortType> type = on_grid(element, grid);
        if (!type) return set_port_type(metadata_, port.name(), {element});

        FreshNames names(file_);
        if (grid.zero_point.empty()) {
            TensorProto& zero = *file_.add_initializer();
            zero.set_name(grid.zero_point = names.like(port.name() + "_zero_point"));
            zero.set_data_type(stored_element(element));
            zero.add_int32_data(0);
        }
        const std::string bytes = names.like(port.name() + "_bytes");
        rename(port.name(), bytes);
        *file_.add_node() =
            make_node("QuantizeLinear", {port.name(), grid.scale, grid.zero_point}, bytes);
        auto& nodes = *file_.mutable_node();
        std::rotate(nodes.pointer_begin(), nodes.pointer_end() - 1, nodes.pointer_end());
        record(port, *type);
    }

    void convert_output(ValueInfoProto& port, PortType::Element element) {
        if (element == PortType::float16) return record(port, {element});
        if (const auto grid = grids.find(port.name()); grid != grids.end()) {
            const std::optional<PortType> type = on_grid(element, grid->second);
            if (!type) return;
            const std::string bytes = FreshNames(file_).like(port.name() + "_bytes");
            rename(port.name(), bytes);
            *file_.add_node() =
                make_node("DequantizeLinear", {bytes, grid->second.scale, grid->second.zero_point},
                          port.name());
            return record(port, *type);
        }
        // The indices of an ArgMax, made narrower.
        NodeProto* cast = first_node([&](const NodeProto& node) {
            return is_standard(node, "Cast") && node.output_size() == 1 &&
                   node.output(0) == port.name();
        });
        const auto reads_it = [&](const NodeProto& node) {
            return std::ranges::count(reads_of(node), port.name()) > 0;
        };
        if (cast == nullptr || first_node(reads_it) != nullptr) return;
        cast->clear_attribute();
        add_attribute(*cast, "to", std::int64_t{TensorProto::INT64});
        record(port, {element});
        set_element(port, TensorProto::INT64);
    }

    /// Of the tensors that a QuantizeLinear makes.
    std::map<std::string, GridNames> grids;

private:
    /// A layer has a name, and these have none.
    static bool is_conversion(const NodeProto& node, std::string_view quantizing) {
        return node.name().empty() && is_among(node, {"Cast", quantizing}) &&
               node.input_size() > 0 && node.output_size() == 1;
    }

    static void set_element(ValueInfoProto& port, TensorProto::DataType type) {
        port.mutable_type()->mutable_tensor_type()->set_elem_type(type);
    }

    NodeProto* first_node(const std::function<bool(const NodeProto&)>& wanted) {
        for (NodeProto& node : *file_.mutable_node()) {
            if (wanted(node)) return &node;
        }
        return nullptr;
    }

    void record(ValueInfoProto& port, const PortType& type) {
        set_port_type(metadata_, port.name(), type);
        set_element(port, TensorProto::FLOAT);
    }

    void rename(const std::string& from, const std::string& to) {
        for_each_name(file_, [&](std::string& name) {
            if (name == from) name = to;
        });
    }

    /// Takes out `conversion`, and gives the port's name to the floats at its `other_end`.
    bool strip(ValueInfoProto& port, PortType::Element element, const NodeProto& conversion,
               const std::string& other_end) {
        const std::optional<PortType> type = is_standard(conversion, "Cast")
                                                 ? PortType{element}
                                                 : on_grid(element, grid_names(conversion));
        if (!type) return false;
        // Both names are in the node that is about to go.
        const std::pair<std::string, std::string> names(conversion.output(0), other_end);
        keep_nodes(file_, [&](const NodeProto& node) {
            return node.output_size() != 1 || node.output(0) != names.first;
        });
        rename(names.second, port.name());
        record(port, *type);
        return true;
    }

    /// Unset unless `name` is a constant of one number.
    std::optional<float> number(const std::string& name) {
        const auto stored = std::ranges::find(file_.initializer(), name, &TensorProto::name);
        const NodeProto* constant = first_node([&](const NodeProto& node) {
            return is_standard(node, "Constant") && node.output_size() == 1 &&
                   node.output(0) == name;
        });
        const auto* value = constant != nullptr ? find_attribute(*constant, "value") : nullptr;
        if (stored == file_.initializer().end() && value == nullptr) return std::nullopt;
        const std::vector<float> values = at_place(fmt::format("tensor '{}'", name), [&] {
            return decode_levels(value != nullptr ? value->t() : *stored, folder_);
        });
        return values.size() == 1 ? std::optional(values[0]) : std::nullopt;
    }

    std::optional<PortType> on_grid(PortType::Element element, const GridNames& grid) {
        const std::optional<float> scale = number(grid.scale);
        const std::optional<float> zero = grid.zero_point.empty() ? 0 : number(grid.zero_point);
        if (!is_bytes(element) || !scale || !zero || !std::isnormal(*scale) || *scale < 0 ||
            !(std::abs(*zero) < 256))
            return std::nullopt;
        return PortType{element, scale, static_cast<int>(*zero)};
    }

    onnx::GraphProto& file_;
    const std::filesystem::path& folder_;
    std::map<std::string, std::string>& metadata_;
};

}  // namespace

void strip_conversions(onnx::GraphProto& file, const std::filesystem::path& folder,
                       std::map<std::string, std::string>& metadata) {
    PortConverter converter(file, folder, metadata);
    converter.for_each(*file.mutable_input(), &PortConverter::strip_input);
    converter.for_each(*file.mutable_output(), &PortConverter::strip_output);
}

void make_ports_floats(onnx::GraphProto& file, const std::filesystem::path& folder,
                       std::map<std::string, std::string>& metadata) {
    PortConverter converter(file, folder, metadata);
    converter.for_each(*file.mutable_input(), &PortConverter::convert_input);
    converter.grids = expand_byte_carriers(file);
    converter.for_each(*file.mutable_output(), &PortConverter::convert_output);
}

}  // namespace espalier::onnx_format
