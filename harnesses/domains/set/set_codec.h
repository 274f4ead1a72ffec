#pragma once

#include <optional>
#include <unordered_map>

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "corpus/formats/codec.h"

namespace dxp::inline domains {

// The names of a sparse input's features, in the order of the models' inputs.

// The names in a list, one a line. Empty lines are passed over, and so are the quotes that a
// spreadsheet adds.
struct ListedName {
  std::string name;
  size_t line = 0;
};
std::vector<ListedName> ReadList(std::string_view bytes, const std::string& file);

class Vocabulary {
 public:
  // Throws an InputError.
  explicit Vocabulary(const Path& file);
  Vocabulary(const Vocabulary&) = delete;
  Vocabulary& operator=(const Vocabulary&) = delete;

  int size() const { return static_cast<int>(names_.size()); }
  const std::string& operator[](int feature) const { return names_[feature]; }
  std::optional<int> Find(std::string_view name) const;
  const Path& file() const { return file_; }

 private:
  Path file_;
  std::vector<std::string> names_;
  std::unordered_map<std::string_view, int> places_;
};

// A set's file has a name a line. Names that the vocabulary lacks are unseen by the models, but are
// written back. A mutant's last line is `#dxp` and its origin in JSON.
std::shared_ptr<const Codec> MakeSetCodec(std::shared_ptr<const Vocabulary> vocabulary,
                                          Messages messages);

}  // namespace dxp::inline domains
