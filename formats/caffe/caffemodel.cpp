#include "formats/caffe/caffemodel.h"

#include <caffemodel.pb.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "base/half.h"
#include "formats/caffe.h"

namespace espalier {
namespace caffe_format {
namespace {

static_assert(std::endian::native == std::endian::little, "raw_data is copied as it is");

enum RawType { raw_double, raw_float, raw_half };

Shape shape_of(const stored::Blob& blob) {
    if (blob.has_num() || blob.has_channels() || blob.has_height() || blob.has_width())
        return {blob.num(), blob.channels(), blob.height(), blob.width()};
    return {blob.shape().dim().begin(), blob.shape().dim().end()};
}

/// Old files pad every shape to four axes: a vector's anywhere, and any other's in front.
bool fits(Shape stored, Shape wanted) {
    const bool vector = wanted.size() < 2;
    for (Shape* shape : {&stored, &wanted}) {
        if (vector) std::erase(*shape, 1);
        shape->erase(shape->begin(), std::ranges::find_if(*shape, [](auto n) { return n != 1; }));
    }
    return stored == wanted;
}

template <class Stored, class Convert>
std::vector<float> unpacked(const std::string& bytes, Convert convert) {
    std::vector<float> values(bytes.size() / sizeof(Stored));
    for (std::size_t i = 0; i < values.size(); ++i) {
        Stored value;
        std::memcpy(&value, &bytes[i * sizeof value], sizeof value);
        values[i] = static_cast<float>(convert(value));
    }
    return values;
}

template <class Stored>
std::string packed(const std::vector<float>& values) {
    const std::vector<Stored> wide(values.begin(), values.end());
    return {reinterpret_cast<const char*>(wide.data()), wide.size() * sizeof(Stored)};
}

bool is_raw(const stored::Blob& blob) {
    return blob.has_raw_data() && blob.data().empty() && blob.double_data().empty();
}

std::vector<float> values_of(const stored::Blob& blob) {
    if (!blob.double_data().empty()) return {blob.double_data().begin(), blob.double_data().end()};
    if (!is_raw(blob)) return {blob.data().begin(), blob.data().end()};
    switch (blob.has_raw_data_type() ? blob.raw_data_type() : -1) {
        case raw_double:
            return unpacked<double>(blob.raw_data(), std::identity());
        case raw_float:
            return unpacked<float>(blob.raw_data(), std::identity());
        case raw_half:
            return unpacked<std::uint16_t>(blob.raw_data(), half_to_float);
        default:
            throw InputError("its raw_data_type is not DOUBLE, FLOAT or FLOAT16");
    }
}

Tensor tensor_of(const stored::Blob& blob, const Shape& shape) {
    Tensor tensor{shape, values_of(blob)};
    if (std::ssize(tensor.values) != element_count(shape)) {
        throw InputError("it holds {} values, and its shape {} needs {}", tensor.values.size(),
                         format_shape(shape), element_count(shape));
    }
    if (!std::ranges::all_of(tensor.values, [](float value) { return std::isfinite(value); }))
        throw InputError("it holds NaN or infinity");
    return tensor;
}

void store(const std::vector<float>& values, stored::Blob& blob) {
    if (!blob.double_data().empty()) {
        blob.mutable_double_data()->Assign(values.begin(), values.end());
    } else if (!is_raw(blob)) {
        blob.mutable_data()->Assign(values.begin(), values.end());
    } else if (blob.raw_data_type() == raw_double) {
        blob.set_raw_data(packed<double>(values));
    } else {
        blob.set_raw_data_type(raw_float);
        blob.set_raw_data(packed<float>(values));
    }
}

using BlobList = google::protobuf::RepeatedPtrField<stored::Blob>;

/// Of all layers only a batch norm has five blobs. Before 0.16, NVIDIA's and TI's had them as
/// scale, bias, mean, variance and one value that was not used.
bool is_old_batch_norm(const BlobList& blobs) {
    return blobs.size() == 5 && fits(shape_of(blobs[4]), {1}) && !fits(shape_of(blobs[2]), {1});
}

int stored_index(const BlobList& blobs, std::size_t index) {
    return static_cast<int>(is_old_batch_norm(blobs) ? (index + 2) % 5 : index);
}

}  // namespace

Tensor read_mean_picture(const std::filesystem::path& path) {
    stored::Blob blob;
    Shape shape = blob.ParseFromString(read_file(path)) ? shape_of(blob) : Shape{};
    if (shape.size() == 4 && shape[0] == 1) shape.erase(shape.begin());
    if (shape.size() != 3) {
        throw InputError(
            "{}: it is not a mean picture\n  give the .binaryproto that compute_image_mean wrote",
            path.string());
    }
    return at_place(path.string(), [&] { return tensor_of(blob, shape); });
}

struct Caffemodel::Blobs {
    BlobList* list;
};

Caffemodel::Caffemodel(std::filesystem::path path)
    : path_(std::move(path)), net_(std::make_unique<stored::Net>()) {
    const auto index = [&](auto& layers) {
        for (auto& layer : layers) {
            if (!layer.blobs().empty()) layers_[layer.name()] = {layer.mutable_blobs()};
        }
    };
    if (net_->ParseFromString(read_file(path_))) {
        index(*net_->mutable_layers());
        index(*net_->mutable_layer());
    }
    if (layers_.empty()) {
        throw InputError(
            "{}: it is not a .caffemodel, or it is cut short\n"
            "  give the binary weights, not a .solverstate, an HDF5 file or a Git LFS pointer",
            path_.string());
    }
}

Caffemodel::~Caffemodel() = default;

std::size_t Caffemodel::blob_count(const std::string& layer) const {
    return layers_.contains(layer) ? layers_.at(layer).list->size() : 0;
}

bool Caffemodel::is_from_fork() const {
    return std::ranges::any_of(layers_, [](const auto& layer) {
        const BlobList& list = *layer.second.list;
        return list.size() == 5 || std::any_of(list.begin(), list.end(), is_raw);
    });
}

void Caffemodel::expect_shapes(const std::string& layer, const std::vector<Shape>& shapes) const {
    const auto misfit = [&](const std::string& stored, const std::string& wanted) {
        return InputError(
            "{}: layer '{}' has {}, and the network needs {}\n"
            "  give the weights of this network, or rename the layer to start it afresh",
            path_.string(), layer, stored, wanted);
    };
    if (blob_count(layer) != shapes.size())
        throw misfit(fmt::format("{} blobs", blob_count(layer)), std::to_string(shapes.size()));
    const BlobList& list = *layers_.at(layer).list;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        Shape shape = shape_of(list[stored_index(list, i)]);
        if (fits(shape, shapes[i])) continue;
        shape.resize(std::min(shape.size(), max_rank));
        throw misfit("a blob of " + format_shape(shape), format_shape(shapes[i]));
    }
}

std::vector<Tensor> Caffemodel::blobs(const std::string& layer,
                                      const std::vector<Shape>& shapes) const {
    expect_shapes(layer, shapes);
    const BlobList& list = *layers_.at(layer).list;
    std::vector<Tensor> tensors;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        const int index = stored_index(list, i);
        tensors.push_back(
            at_place(fmt::format("{}: layer '{}', blob {}", path_.string(), layer, index),
                     [&] { return tensor_of(list[index], shapes[i]); }));
    }
    return tensors;
}

void Caffemodel::set_blobs(const std::string& layer, const std::string& type,
                           const std::vector<Tensor>& blobs) {
    if (!layers_.contains(layer)) {
        const auto name = [&](auto* added) {
            added->set_name(layer);
            layers_[layer] = {added->mutable_blobs()};
            return added;
        };
        if (net_->layer().empty()) {
            name(net_->add_layers());
        } else {
            name(net_->add_layer())->set_type(type);
        }
        for (const Tensor& blob : blobs) {
            stored::Dimensions* shape = layers_.at(layer).list->Add()->mutable_shape();
            shape->mutable_dim()->Assign(blob.shape.begin(), blob.shape.end());
        }
    }
    expect_shapes(layer, shapes_of(blobs));
    BlobList& list = *layers_.at(layer).list;
    for (std::size_t i = 0; i < blobs.size(); ++i)
        store(blobs[i].values, list[stored_index(list, i)]);
}

std::vector<StoredBatchNorm> Caffemodel::batch_norms() const {
    std::vector<StoredBatchNorm> found;
    std::map<std::string, std::string> makers;
    std::string previous;
    for (const stored::Layer& layer : net_->layer()) {
        if (layer.type() == "BatchNorm" && layer.bottom().empty()) {
            found.push_back({layer.name(), previous, ""});
        } else if (layer.type() == "BatchNorm") {
            const std::string& bottom = layer.bottom(0);
            const bool in_place = std::ranges::count(layer.top(), bottom) > 0;
            found.push_back({layer.name(), makers[bottom], in_place ? "" : bottom});
        }
        for (const std::string& top : layer.top()) makers[top] = layer.name();
        previous = layer.name();
    }
    return found;
}

std::string Caffemodel::serialize() const {
    if (net_->ByteSizeLong() > max_file_bytes)
        throw InputError("{}: its copy would be over the limit of 2 GB", path_.string());
    return net_->SerializeAsString();
}

}  // namespace caffe_format

bool is_caffemodel(std::string_view bytes) {
    caffe_format::stored::Net net;
    const auto has_blobs = [](const auto& layer) { return !layer.blobs().empty(); };
    return net.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
           (std::any_of(net.layer().begin(), net.layer().end(), has_blobs) ||
            std::any_of(net.layers().begin(), net.layers().end(), has_blobs));
}

}  // namespace espalier
