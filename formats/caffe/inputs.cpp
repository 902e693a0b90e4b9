#include "formats/caffe/inputs.h"

#include <fmt/format.h>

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

}  // namespace

Field data_settings(const Layer& source) {
    for (const Field& field : source.settings.fields) {
        if (field.has("batch_size")) return field;
    }
    return source.settings.section("data_param");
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
        const Shape deployed = deployed_image_shape(network);
        Shape shape = cropped_to(source);
        if (shape.empty()) shape = resized_to(source);
        if (shape.empty() && !deployed.empty()) shape = {deployed[2], deployed[3]};
        std::int64_t channels = stated_channels(source);
        if (channels == 0) channels = deployed.empty() ? colour_channels : deployed[1];
        if (!shape.empty())
            return {data_settings(source).integer("batch_size", 1), channels, shape[0], shape[1]};
    }
    throw source.error(
        "nothing gives the size of '{}'\n"
        "  give --shape, set model.input, or put a deploy.prototxt that has the size beside this "
        "file",
        source.tops[top]);
}

std::map<std::string, std::string> input_convention(const Layer& source, const Shape& shape) {
    const Field transform = source.settings.section("transform_param");
    const std::int64_t channels = shape.size() > 1 ? shape[1] : 1;
    std::vector<double> mean = transform.numbers("mean_value");
    if (mean.empty()) mean = {0};
    if (mean.size() > 1 && std::ssize(mean) != channels) {
        throw transform.error("there are {} mean_value fields, and the input has {} channels",
                              mean.size(), channels);
    }
    const double scale = transform.number("scale", data_settings(source).number("scale", 1));
    if (static_cast<float>(scale) <= 0) throw source.error("its scale must be above 0");
    return {{"espalier.scale", "1"},
            {"espalier.channels", channels == colour_channels ? "bgr" : "rgb"},
            {"espalier.mean", fmt::format("{}", fmt::join(mean, ","))},
            {"espalier.std", fmt::format("{}", 1 / scale)}};
}

}  // namespace espalier::caffe_format
