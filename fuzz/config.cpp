// A YAML config, and any --set flag on a last line that starts with "#--set ".
#include "pipeline/config/config.h"

#include "base/error.h"
#include "fuzz/target.h"

void espalier::fuzz(std::string_view bytes) {
    // A layer's `weights` would open whatever file the mutations had spelt.
    if (bytes.find("weights") != std::string_view::npos) return;
    constexpr std::string_view mark = "\n#--set ";
    const std::size_t flag = bytes.rfind(mark);
    std::vector<std::string> overrides;
    if (flag != std::string_view::npos) overrides.emplace_back(bytes.substr(flag + mark.size()));
    const Config config = parse_config(bytes.substr(0, flag), "/absent/run.yaml", overrides);
    try {
        require(parse_config(resolved_yaml(config), "/elsewhere/config.yaml") == config);
    } catch (const InputError&) {
        require(false);
    }
}
