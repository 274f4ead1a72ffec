#pragma once

#include "harnesses/domains/constraint.h"
#include "harnesses/domains/text/edits.h"

namespace dxp::inline domains {

inline constexpr std::string_view kEdits = "edits";

// At most `most` of PossibleEdits, on different words. `fits` says whether the models take a text.
// Without a lexicon, any edit that a rule records is valid, since its synonyms may not be at hand.
std::unique_ptr<Constraint> MakeEdits(int most, std::optional<Lexicon> lexicon,
                                      std::function<bool(const Values&)> fits);

}  // namespace dxp::inline domains
