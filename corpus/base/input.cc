#include "corpus/base/input.h"

#include "corpus/base/hash.h"

namespace dxp {

RootPtr MakeRoot(Values values, std::string name) {
  const uint64_t hash = Hash(values);
  return std::make_shared<const Root>(Root{std::move(values), std::move(name), hash});
}

}  // namespace dxp
