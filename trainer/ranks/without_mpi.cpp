// In place of mpi.cpp. The `world` stays one process, so a command refuses a launch of several.
#include "trainer/ranks/mpi.h"

namespace espalier {

void join_ranks() {}
void leave_ranks() {}
void end_all_ranks(Status /*status*/) {}

}  // namespace espalier
