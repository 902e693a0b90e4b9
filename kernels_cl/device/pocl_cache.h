// Where PoCL keeps its own compiled kernels.
#pragma once

namespace espalier {

/// PoCL offers no device unless it can write a cache of its own. If it could not where it would
/// look, and POCL_CACHE_DIR is not set, this sets that to a folder inside ours.
void give_pocl_a_cache();

}  // namespace espalier
