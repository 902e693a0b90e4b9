// A .caffemodel: the blobs of named layers, to read and to replace.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "graph/tensor/tensor.h"

namespace espalier::caffe_format {

namespace stored {
class Net;
}

/// Whatever form the file has, a batch norm's blobs are in this order here, the last two only under
/// NVIDIA's and TI's `scale_bias`. BVLC's layer divides the statistics by the factor.
enum BatchNormBlob { mean_blob, variance_blob, factor_blob, scale_blob, bias_blob };

struct StoredBatchNorm {
    std::string name;
    /// The layer that it reads.
    std::string feeder;
    /// The blob that it reads, unless it overwrites that.
    std::string bottom;
};

/// The channels, height and width of the picture in a `mean_file`. Throws InputError.
Tensor read_mean_picture(const std::filesystem::path& path);

/// Every function throws InputError, naming the file and the layer.
class Caffemodel {
public:
    explicit Caffemodel(std::filesystem::path path);
    ~Caffemodel();
    Caffemodel(const Caffemodel&) = delete;
    Caffemodel& operator=(const Caffemodel&) = delete;

    const std::filesystem::path& path() const { return path_; }

    /// 0 if the file has no such layer.
    std::size_t blob_count(const std::string& layer) const;

    /// Whether it has what only NVIDIA's and TI's Caffe write: raw data, or five blobs in a layer.
    bool is_from_fork() const;

    /// The layer's blobs, which must have `shapes`.
    std::vector<Tensor> blobs(const std::string& layer, const std::vector<Shape>& shapes) const;

    /// Each blob keeps its form, except that half floats become floats. A layer that the file lacks
    /// is added, with `type`.
    void set_blobs(const std::string& layer, const std::string& type,
                   const std::vector<Tensor>& blobs);

    std::vector<StoredBatchNorm> batch_norms() const;

    std::string serialize() const;

private:
    struct Blobs;

    void expect_shapes(const std::string& layer, const std::vector<Shape>& shapes) const;

    std::filesystem::path path_;
    std::unique_ptr<stored::Net> net_;
    std::map<std::string, Blobs> layers_;
};

}  // namespace espalier::caffe_format
