#include "corpus/base/input.h"

#include "corpus/base/hash.h"

namespace dxp::inline base {

RootPtr MakeRoot(Values values, std::string name) {
  const uint64_t hash = Hash(values);
  return std::make_shared<const Root>(Root{std::move(values), std::move(name), hash});
}

uint64_t InputHash(const Input& input) {
  const Root& root = *input.origin.root;
  return input.values == root.values ? root.hash : Hash(input.values);
}

}  // namespace dxp::inline base
