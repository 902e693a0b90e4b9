#include "data/folders/picture_files.h"

#include <algorithm>
#include <set>

#include "base/names.h"
#include "data/codecs/image.h"
#include "data/mapped_file.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

/// Each list has a space after every extension.
constexpr std::string_view picture_extensions =
    ".png .apng .jpg .jpeg .jpe .jfif .bmp .dib .tif .tiff .webp "
    ".gif .heic .heif .avif .jxl .jp2 .j2k .jpx .ppm .pgm .pbm .pnm .pam .pfm .tga .pcx .sgi .ras "
    ".dds .qoi .exr .hdr .psd .xcf .svg .eps .xpm .xbm .ico .dcm .dicom .ima .nii .nrrd .mha .fits "
    ".raw .dng .cr2 .cr3 .nef .arw .orf .raf .rw2 ";

/// Files that are neither text nor pictures, and that often lie among pictures.
constexpr std::string_view companion_extensions =
    ".txt .csv .tsv .json .xml .yaml .yml .md .ini .log .db .sqlite .lnk .cache .pyc "
    ".pdf .doc .docx .xls .xlsx .ods .odt .pptx .parquet .mat .pkl .pickle "
    ".zip .tar .gz .tgz .bz2 .xz .7z .rar .mp4 .mov .avi .mkv .wav .mp3 "
    ".onnx .pt .pth .ckpt .pack .safetensors .caffemodel .binaryproto .h5 .keras .tflite ";

/// That of scan.nii.gz is .nii.
bool has_extension_among(const fs::path& file, std::string_view extensions) {
    const bool packed = file.extension() == ".gz" && file.stem().has_extension();
    const std::string extension = lower_case((packed ? file.stem() : file).extension().string());
    return !extension.empty() && extensions.find(extension + ' ') != std::string_view::npos;
}

bool is_picture_file(const fs::path& file) {
    if (has_extension_among(file, picture_extensions)) return true;
    std::error_code ignored;
    return fs::is_regular_file(file, ignored) && is_image(MappedFile(file).bytes());
}

/// The first bytes of a picture of almost any format hold a control character.
bool is_text_file(const fs::path& file) {
    const MappedFile mapped(file);
    const std::string_view start = mapped.bytes().substr(0, 1024);
    if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) return true;
    return std::ranges::none_of(
        start, [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < 0x1a); });
}

/// A file with a picture's name and another extension, such as its labels, belongs to it.
void refuse_unknown_files(const Listing& listing, const std::vector<std::string>& pictures) {
    if (pictures.size() == listing.files.size()) return;
    std::set<fs::path> stems;
    for (const std::string& picture : pictures) stems.insert(fs::path(picture).stem());
    for (const fs::path& file : listing.files) {
        std::error_code ignored;
        if (stems.contains(file.stem()) || has_extension_among(file, companion_extensions) ||
            !fs::is_regular_file(file, ignored) || is_text_file(file))
            continue;
        throw InputError(
            "{}: may be a picture, and is not a {} file\n"
            "  replace it with a PNG file, or move it out of the data's folder",
            file.string(), image_formats);
    }
}

fs::path real_path(const fs::path& path) {
    std::error_code code;
    fs::path real = fs::canonical(path, code);
    if (!code) return real;
    throw InputError("{}: is a link that cannot be followed: {}\n  mend the link, or remove it",
                     path.string(), code.message());
}

bool is_within(const fs::path& path, const fs::path& folder) {
    return std::ranges::mismatch(path, folder).in2 == folder.end();
}

void refuse_loop(const fs::path& link) {
    if (!is_within(real_path(fs::absolute(link).parent_path()), real_path(link))) return;
    throw InputError("{}: is a link back to {}, which holds it\n  remove the link", link.string(),
                     real_path(link).string());
}

}  // namespace

std::vector<std::string> pictures_in(const Listing& listing) {
    std::vector<std::string> pictures;
    for (const fs::path& file : listing.files) {
        if (is_picture_file(file)) pictures.push_back(file.string());
    }
    return pictures;
}

bool holds_pictures(const fs::path& folder) {
    const Listing listing = list_folder(folder);
    return std::ranges::any_of(listing.files, is_picture_file) ||
           std::ranges::any_of(listing.folders, [&](const fs::path& below) {
               return std::ranges::count(listing.links, below) == 0 && holds_pictures(below);
           });
}

PictureFinder::PictureFinder(const std::vector<fs::path>& parts) {
    for (const fs::path& part : parts) {
        if (std::error_code ignored; fs::is_symlink(part, ignored)) refuse_loop(part);
        parts_.emplace(real_path(part), part);
    }
    const auto outer = std::ranges::adjacent_find(
        parts_, [](const auto& a, const auto& b) { return is_within(b.first, a.first); });
    if (outer == parts_.end()) return;
    throw InputError(
        "{}: a link makes it hold {}, which is another class or split\n  remove the link",
        outer->second.string(), std::next(outer)->second.string());
}

std::vector<std::string> PictureFinder::list(const fs::path& folder) {
    std::vector<std::string> pictures;
    add(folder, real_path(folder), pictures);
    std::ranges::sort(pictures, natural_less);
    return pictures;
}

void PictureFinder::add(const fs::path& folder, const fs::path& own,
                        std::vector<std::string>& pictures) {
    if (const auto [entry, added] = listed_.emplace(real_path(folder), folder); !added) {
        throw InputError(
            "{}: a link makes it the same folder as {}, whose pictures would count twice\n"
            "  remove the link",
            folder.string(), entry->second.string());
    }
    const Listing listing = list_folder(folder);
    for (const fs::path& link : listing.links) check_link(link, own);
    const std::vector<std::string> here = pictures_in(listing);
    refuse_unknown_files(listing, here);
    pictures.insert(pictures.end(), here.begin(), here.end());
    for (const fs::path& below : listing.folders) add(below, own, pictures);
}

void PictureFinder::check_link(const fs::path& link, const fs::path& own) const {
    if (has_extension_among(link, companion_extensions)) return;
    refuse_loop(link);
    const fs::path target = real_path(link);
    if (is_within(target, own)) return;
    // Paths sort part by part, so those in `target` come right after it.
    auto other = parts_.lower_bound(target);
    if (other != parts_.end() && !is_within(other->first, target)) other = parts_.end();
    for (fs::path above = target; other == parts_.end() && above.has_relative_path();) {
        above = above.parent_path();
        other = parts_.find(above);
    }
    if (other == parts_.end()) return;
    throw InputError(
        "{}: is a link to pictures of {}, which is another class or split\n  remove the link",
        link.string(), other->second.string());
}

InputError no_pictures(const fs::path& folder) {
    return InputError("{}: has no {} files\n  put some there, or correct data.path and data.format",
                      folder.string(), image_formats);
}

}  // namespace espalier
