// Finds the pictures in a folder, so that none is passed over unseen or counted where it is not.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "data/folders/listing.h"

namespace espalier {

/// The files of `listing` that are pictures, by their extension or their content. Those of formats
/// that cannot be read are among them, to be refused by name.
std::vector<std::string> pictures_in(const Listing& listing);

/// Whether there is such a file in `folder` or below it. Links to folders are not followed.
bool holds_pictures(const std::filesystem::path& folder);

/// Lists folders whose pictures must stay apart, such as classes and splits.
class PictureFinder {
public:
    /// No link may lead from one of the `parts` into another. Throws InputError.
    explicit PictureFinder(const std::vector<std::filesystem::path>& parts = {});

    /// The pictures in `folder` and below it, in natural order. Throws InputError for a file that
    /// may be a picture of an unknown format, and for a link that loops, leads into another part,
    /// or leads to a folder that is listed already.
    std::vector<std::string> list(const std::filesystem::path& folder);

private:
    using Path = std::filesystem::path;

    void add(const Path& folder, const Path& own, std::vector<std::string>& pictures);
    void check_link(const Path& link, const Path& own) const;

    /// Both go from where a folder really is to the path that led there.
    std::map<Path, Path> parts_;
    std::map<Path, Path> listed_;
};

InputError no_pictures(const std::filesystem::path& folder);

}  // namespace espalier
