#include "fuzzer/cli/flags.h"

#include "fuzzer/cli/help.h"
#include "tests/support/files.h"

namespace dxp {
namespace {

using testing::ElementsAre;

auto Parsing(const std::string& argument) {
  return [=] { ParseArguments({argument}); };
}

TEST(Flags, TakeOneDashOrTwoAndAnyOrder) {
  const Options options =
      ParseArguments({"--models=a, b", "work", "-scale=1/255", "--max-seeds=7", "--", "-odd"});
  EXPECT_THAT(options.models, ElementsAre("a", "b"));
  EXPECT_THAT(options.paths, ElementsAre("work", "-odd"));
  EXPECT_EQ(options.scale, 1.0 / 255);
  EXPECT_EQ(options.max_seeds, 7);
}

TEST(Flags, SuggestTheNearestName) {
  EXPECT_THAT(Parsing("-max_totl_time=3"), Refuses("Did you mean -max_total_time?"));
  EXPECT_THAT(Parsing("-constraint=ligth"), Refuses("Did you mean light?"));
}

TEST(Flags, RefuseMalformedValues) {
  for (const char* argument :
       {"-runs=10x", "-runs=-2", "-threads=1.5", "-linf=0", "-linf=nan", "-min_margin=-1",
        "-std=1,0", "-range=2,1", "-models=", "-coverage=none,nc", "-print_coverage=2",
        "-error_exitcode=256", "-seed=99999999999999999999"}) {
    EXPECT_THAT(Parsing(argument), Refuses(argument));
  }
  EXPECT_THAT(Parsing("-models"), Refuses("-models=A,B"));
}

TEST(Flags, PassOverByteLevelFlags) {
  EXPECT_EQ(ParseArguments({"-dict=words", "-use_value_profile=1", "-fork=0", "-runs=5"}).runs, 5);
}

TEST(Help, ListsEveryFlag) {
  for (const FlagGroup& group : FlagGroups()) {
    for (const Flag& flag : group.flags)
      EXPECT_THAT(Help(), testing::HasSubstr("\n  -" + flag.name + "="));
  }
}

}  // namespace
}  // namespace dxp
