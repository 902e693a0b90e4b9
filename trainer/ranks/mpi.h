// Ranks that `mpirun` has started. Only the `espalier` program links this.
#pragma once

#include "base/status.h"

namespace espalier {

/// Makes them the `world`, and gives each its cores. It must come before any device is opened.
void join_ranks();

/// Once the first rank has told the others that it is done.
void leave_ranks();

/// Has the launcher end every rank, and exit with `status`.
void end_all_ranks(Status status);

}  // namespace espalier
