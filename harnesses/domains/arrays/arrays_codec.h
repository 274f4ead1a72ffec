// NPZ files with an array for each input of a model.

#pragma once

#include "corpus/formats/codec.h"
#include "corpus/formats/formats.h"

namespace dxp::inline domains {

// The array for an input: the one of its name, or the only one that has its role. Null if none is.
const Block* ArrayFor(const Field& field, const std::vector<Field>& fields,
                      const std::vector<Block>& arrays);

std::shared_ptr<const Codec> MakeArraysCodec(std::vector<Field> fields);

}  // namespace dxp::inline domains
