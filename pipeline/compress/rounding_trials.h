// Chooses the trials that settle on floats, halves or int8, and which layers are int8, before any
// are pruned.
#pragma once

#include "pipeline/compress/workshop.h"

namespace espalier {

/// Nothing once one loses little enough, or if int8 gains nothing or cannot be mended.
std::optional<Attempt> next_rounding(Workshop& workshop);

/// The attempt whose form of export the pruned ones are to have: the source's, halves or int8.
std::size_t form_to_prune(const Workshop& workshop);

/// Whether the verdict lets that one stand. Were it refused at the end, so would all that is built
/// on it be, with no time left to make another.
bool confirm_form(Workshop& workshop);

}  // namespace espalier
