#include "cli/text/printable.h"

#include <algorithm>

namespace espalier {

std::string printable(std::string_view text) {
    std::string shown(text);
    std::ranges::replace_if(
        shown,
        [](unsigned char letter) { return (letter < ' ' && letter != '\n') || letter == 127; },
        '?');
    return shown;
}

}  // namespace espalier
