#include "formats/caffe/inputs.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <span>

#include "formats/caffe/caffemodel.h"

namespace espalier::caffe_format {
namespace {

constexpr std::int64_t colour_channels = 3;

Shape sides(const Field& section, std::string_view height, std::string_view width) {
    const Shape both{section.integer(height, 0), section.integer(width, 0)};
    return both[0] > 0 && both[1] > 0 ? both : Shape{};
}

/// One shape serves all of the layer's tops.
Shape declared_shape(const Layer& source, std::size_t top) {
    const Field section =
        source.settings.section(source.type == "Input" ? "input_param" : "dummy_data_param");
    const std::vector<const Field*> shapes = section.sections("shape");
    if (shapes.size() == 1) top = 0;
    return top < shapes.size() ? shapes[top]->integers("dim") : Shape{};
}

Shape deployed_image_shape(const Network& network) {
    try {
        for (const Layer& layer :
             read_network(network.path.parent_path() / "deploy.prototxt").layers) {
            if (Shape shape = declared_shape(layer, 0); shape.size() == 4) return shape;
        }
    } catch (const InputError&) {
        // Nobody asked for this file, so it may be missing or broken.
    }
    return {};
}

/// 0 if the layer does not say.
std::int64_t stated_channels(const Layer& source) {
    const Field data = data_settings(source);
    const Field transform = source.settings.section("transform_param");
    if (transform.flag("force_gray", false) || !data.flag("is_color", true)) return 1;
    if (transform.flag("force_color", false)) return colour_channels;
    const auto means = std::ssize(transform.all("mean_value"));
    return data.integer("channels", means > 1 ? means : 0);
}

/// Its path starts wherever Caffe was run, and has seldom moved with the network.
std::optional<Tensor> mean_picture(const Network& network, const Layer& source) {
    const std::filesystem::path named = mean_file_of(source);
    const std::filesystem::path folder = network.path.parent_path();
    for (const std::filesystem::path& path : {folder / named, named, folder / named.filename()}) {
        if (std::error_code missing; std::filesystem::is_regular_file(path, missing))
            return at_place(source.place(), [&] { return read_mean_picture(path); });
    }
    return std::nullopt;
}

/// Caffe trains with the whole picture, and its own examples deploy with these.
std::vector<double> channel_means(const Tensor& picture, const Layer& source,
                                  std::vector<std::string>& warnings) {
    const std::size_t pixels = picture.values.size() / picture.shape[0];
    std::vector<double> means;
    double squares = 0;
    for (std::size_t first = 0; first < picture.values.size(); first += pixels) {
        const auto plane = std::span(picture.values).subspan(first, pixels);
        means.push_back(std::accumulate(plane.begin(), plane.end(), 0.0) /
                        static_cast<double>(pixels));
        for (const float value : plane) squares += std::pow(value - means.back(), 2);
    }
    // Rounding a picture to bytes changes it by as much.
    constexpr double unseen = 0.5;
    const double spread = std::sqrt(squares / static_cast<double>(picture.values.size()));
    if (spread > unseen) {
        warnings.push_back(fmt::format(
            "{}: its mean_file is taken as one mean for each channel, from which its pixels differ "
            "by {:.1f} (root mean square)",
            source.place(), spread));
    }
    return means;
}

/// Empty if the layer has a `mean_file` that is not there.
std::vector<double> mean_of(const Network& network, const Layer& source,
                            std::vector<std::string>& warnings) {
    std::vector<double> values = source.settings.section("transform_param").numbers("mean_value");
    if (mean_file_of(source).empty()) return values.empty() ? std::vector{0.0} : values;
    if (!values.empty()) throw source.error("it has both a mean_file and a mean_value\n  keep one");
    if (const std::optional<Tensor> picture = mean_picture(network, source))
        return channel_means(*picture, source, warnings);
    warnings.push_back(
        fmt::format("{}: its mean_file {} is not there, so the mean is unknown\n  put it beside {}",
                    source.place(), mean_file_of(source), network.path.string()));
    return {};
}

}  // namespace

std::string mean_file_of(const Layer& source) {
    return source.settings.section("transform_param")
        .text("mean_file", data_settings(source).text("mean_file"));
}

Field data_settings(const Layer& source) {
    for (const Field& field : source.settings.fields) {
        if (field.has("batch_size")) return field;
    }
    for (const Field& field : source.settings.fields) {
        if (field.name.ends_with("data_param")) return field;
    }
    return source.settings.section("data_param");
}

Databases databases_of(const Layer& source) {
    const Field data = data_settings(source);
    if (data.text("backend") != "LMDB") return {};
    if (source.type == "Data") return {data.text("source")};
    if (source.type != "ImageLabelData") return {};
    return {data.text("image_list_path"), data.text("label_list_path")};
}

Shape resized_to(const Layer& source) {
    const Field data = data_settings(source);
    const Field resize = source.settings.section("transform_param").section("resize_param");
    for (const Shape& found : {sides(data, "new_height", "new_width"),
                               sides(data, "height", "width"), sides(resize, "height", "width")}) {
        if (!found.empty()) return found;
    }
    return {};
}

Shape cropped_to(const Layer& source) {
    const Field transform = source.settings.section("transform_param");
    for (const Shape& found :
         {sides(transform, "crop_size", "crop_size"), sides(transform, "crop_h", "crop_w"),
          sides(data_settings(source), "crop_size", "crop_size")}) {
        if (!found.empty()) return found;
    }
    return {};
}

Shape source_shape(const Network& network, const Layer& source, std::size_t top) {
    if (Shape shape = declared_shape(source, top); !shape.empty()) return shape;
    if (source.type != "Input" && top == 0) {
        const std::optional<Tensor> mean = mean_picture(network, source);
        const Shape implied = mean ? Shape{1, mean->shape[0], mean->shape[1], mean->shape[2]}
                                   : deployed_image_shape(network);
        Shape shape = cropped_to(source);
        if (shape.empty()) shape = resized_to(source);
        if (shape.empty() && !implied.empty()) shape = {implied[2], implied[3]};
        std::int64_t channels = stated_channels(source);
        if (channels == 0) channels = implied.empty() ? colour_channels : implied[1];
        if (!shape.empty())
            return {data_settings(source).integer("batch_size", 1), channels, shape[0], shape[1]};
    }
    throw source.error(
        "nothing gives the size of '{}'\n"
        "  give --shape, set model.input, or put a deploy.prototxt that has the size beside this "
        "file",
        source.tops[top]);
}

std::map<std::string, std::string> input_convention(const Network& network, const Layer& source,
                                                    const Shape& shape,
                                                    std::vector<std::string>& warnings) {
    const std::int64_t channels = shape.size() > 1 ? shape[1] : 1;
    std::map<std::string, std::string> entries{
        {"espalier.scale", "1"},
        {"espalier.channels", channels == colour_channels ? "bgr" : "rgb"}};
    // These layers take values as they come, from a program or a file that has prepared them.
    static const std::set<std::string> passive{"Input", "Python", "HDF5Data", "DummyData"};
    if (passive.contains(source.type) && !source.settings.has("transform_param")) return entries;

    const std::vector<double> mean = mean_of(network, source, warnings);
    if (mean.size() > 1 && std::ssize(mean) != channels) {
        throw source.error("its {} has {} channels, and the input has {}",
                           mean_file_of(source).empty() ? "mean_value" : "mean_file", mean.size(),
                           channels);
    }
    if (mean.empty()) {
        entries["espalier.missing_mean_file"] =
            std::filesystem::path(mean_file_of(source)).filename().string();
    } else {
        entries["espalier.mean"] = fmt::format("{}", fmt::join(mean, ","));
    }
    const double scale = source.settings.section("transform_param")
                             .number("scale", data_settings(source).number("scale", 1));
    if (static_cast<float>(scale) <= 0) throw source.error("its scale must be above 0");
    entries["espalier.std"] = fmt::format("{}", 1 / scale);
    return entries;
}

}  // namespace espalier::caffe_format
