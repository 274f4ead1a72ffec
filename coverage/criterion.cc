#include "coverage/criterion.h"

namespace dxp::inline coverage {

std::span<const CriterionType> CriterionTypes() {
  static constexpr CriterionType kTypes[] = {
      {"nc", MakeNc}, {"kmnc", MakeKmnc}, {"snac", MakeSnac}, {"nbc", MakeNbc}, {"tknc", MakeTknc},
  };
  return kTypes;
}

}  // namespace dxp::inline coverage
