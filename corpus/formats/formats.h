// Inputs to and from files. A format is told by its content, never by its name.
#pragma once

#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/base/input.h"
#include "corpus/formats/npy.h"
#include "corpus/formats/zip.h"

namespace dxp::inline formats {

// An array that a file holds.
struct Block {
  enum class Content {
    kImage,  // Height x width x channels.
    kRows,   // An input along the first axis.
    kArray,  // One input or many: only the models can tell.
  };

  Content content = Content::kArray;
  NpyArray array;
  std::string member;  // Its name, in an archive of several.
};

struct Decoded {
  std::vector<Block> blocks;
  std::optional<Origin> origin;  // If there is one, the file is a single input.
};

// Throws an InputError that starts with `name`. Rows of a data set past `max_rows` may be left out.
Decoded Decode(std::string_view bytes, const std::string& name,
               size_t max_rows = std::numeric_limits<size_t>::max());

// The member of an NPZ file that holds its origin.
inline constexpr const char* kOriginMember = "dxp_origin";

// The arrays of numbers in an NPZ file, each with its name. Throws an InputError if there is none.
std::vector<Block> ReadArrays(const ZipReader& archive, const std::string& name);

// Whether a path ends as the files of inputs do. It is for paths that have no content to tell by.
bool HasInputExtension(const std::filesystem::path& path);

// Whether a file is an image with no origin, as far as can be told without decoding it.
bool LacksOrigin(std::string_view bytes);

// An ordinary file of the space that holds the values exactly, with the origin inside.
std::string Encode(const Input& input, const Space& space);

// The hash of an encoded input with the extension of its format.
std::string FileName(std::string_view bytes, const Space& space);

}  // namespace dxp::inline formats
