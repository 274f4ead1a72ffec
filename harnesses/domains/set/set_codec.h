#pragma once

#include "corpus/codec.h"
#include "corpus/error.h"
#include "harnesses/domains/set/vocabulary.h"

namespace dxp {

// A set's file has a name a line. Names that the vocabulary lacks are unseen by the models, but are
// written back. A mutant's last line is `#dxp` and its origin in JSON.
std::shared_ptr<const Codec> MakeSetCodec(std::shared_ptr<const Vocabulary> vocabulary,
                                          Messages messages);

}  // namespace dxp
