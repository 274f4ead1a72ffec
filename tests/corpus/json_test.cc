#include "corpus/base/json.h"

#include <gtest/gtest.h>

namespace dxp {
namespace {

TEST(Json, ReadsAWholeNumberUpToTheEndsOfItsType) {
  EXPECT_EQ(Json::parse("[-2147483648, 2147483647, 3.0]").get<std::vector<int>>(),
            (std::vector{INT_MIN, INT_MAX, 3}));
  EXPECT_EQ(Json::parse("18446744073709551615").get<uint64_t>(), UINT64_MAX);
  EXPECT_EQ(Json::parse("9223372036854775807").get<int64_t>(), INT64_MAX);
}

TEST(Json, RefusesANumberThatItsTypeCannotHold) {
  for (const char* text : {"[8e22]", "[-1e300]", "[2147483648]", "[-2147483649]"})
    EXPECT_THROW(Json::parse(text).get<std::vector<int>>(), Json::out_of_range) << text;
  for (const char* text : {"-1", "18446744073709551616"})
    EXPECT_THROW(Json::parse(text).get<uint64_t>(), Json::out_of_range) << text;
}

}  // namespace
}  // namespace dxp
