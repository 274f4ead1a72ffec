#include "coverage/criterion.h"

namespace dxp {

std::span<const CriterionType> CriterionTypes() {
  static constexpr CriterionType kTypes[] = {
      {"nc", MakeNc},
      {"kmnc", MakeKmnc},
      {"snac", MakeSnac},
  };
  return kTypes;
}

}  // namespace dxp
