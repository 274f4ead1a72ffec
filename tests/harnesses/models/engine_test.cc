#include "harnesses/models/engine.h"

#include "tests/support/files.h"

namespace dxp {
namespace {

TEST(RivalOf, IsTheBestOtherClassUnlessOneIsNamed) {
  const std::vector<float> scores{5, 1, 3};
  EXPECT_EQ(RivalOf({.index = 0}, scores), 2);
  EXPECT_EQ(RivalOf({.index = 2}, scores), 0);
  EXPECT_EQ(RivalOf({.index = 0, .rival = 1}, scores), 1);
}

}  // namespace
}  // namespace dxp
