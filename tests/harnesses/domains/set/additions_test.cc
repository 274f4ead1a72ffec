#include <set>

#include "harnesses/domains/set/set_domain.h"
#include "harnesses/file/harness_file.h"
#include "mutators/core/moves.h"
#include "tests/support/files.h"

namespace dxp {
namespace {

using testing::ElementsAre;

// Even features are permissions, which may be added; odd ones are calls.
class SetTest : public testing::Test {
 protected:
  SetTest() {
    std::string names;
    for (int i = 0; i < 40; ++i)
      names += fmt::format("{}::f{}\n", i % 2 == 0 ? "permission" : "call", i);
    WriteFile(folder_ / "names.txt", names);
    HarnessSpec spec = ReadHarness("drebin");
    spec.input.features = folder_ / "names.txt";
    spec.bounds["max_added"] = 3;
    const NamedDomain domain = LoadSetDomain(spec, {});
    codec_ = domain.space.codec;
    constraint_ = std::move(domain.constrain({})[0]);
  }

  Input Read(const std::string& text) const {
    return codec_->Decode(text, "app", "app", 1).at(0).input;
  }

  const TemporaryFolder folder_;
  std::shared_ptr<const Codec> codec_;
  std::unique_ptr<Constraint> constraint_;
};

TEST_F(SetTest, NoChainOfMovesAndReloadsLeavesTheRules) {
  const RootPtr root = Read("call::f1\npermission::f4\nurl::unknown\n").origin.root;
  Rng rng(1);
  size_t most = 0;
  for (int lineage = 0; lineage < 50; ++lineage) {
    Values hint(lineage % 2 == 0 ? 40 : 0);
    std::ranges::generate(hint, [&] { return rng.Uniform(-1, 1); });
    auto region = constraint_->Open(root, constraint_->Place(*root, hint, rng));
    Point point = region->box().rest;
    for (int generation = 0; generation < 8; ++generation) {
      Jitter(region->box(), 2, rng, point);
      Patch(region->box(), 0.5F, 1, rng, point);
      Input mutant{{}, region->OriginAt(point)};
      region->Render(point, mutant.values);
      const std::string file = codec_->Encode(mutant);
      const Input loaded = Read(file);
      ASSERT_EQ(loaded.values, mutant.values);
      ASSERT_EQ(loaded.origin.root->hash, root->hash);
      ASSERT_THAT(file, testing::Not(testing::HasSubstr("url::unknown")));
      std::multiset<int> added(loaded.values.begin(), loaded.values.end());
      ASSERT_EQ(added.erase(1) + added.erase(4), 2);
      ASSERT_TRUE(std::ranges::all_of(added, [](int feature) { return feature % 2 == 0; }));
      most = std::max(most, added.size());
      region = constraint_->Open(loaded.origin.root, loaded.origin.rule.parameters);
      ASSERT_TRUE(region && region->Contains(loaded.values));
      point = region->Locate(loaded.values);
    }
  }
  EXPECT_EQ(most, 3);
}

TEST_F(SetTest, AFileThatBreaksTheRulesIsNoParent) {
  const RootPtr root = Read("call::f1").origin.root;
  EXPECT_EQ(constraint_->Open(root, {3}), nullptr);
  EXPECT_EQ(constraint_->Open(root, {0, 2, 4, 6}), nullptr);
}

TEST_F(SetTest, AListReadsTheSameHoweverItIsSaved) {
  using std::string_literals::operator""s;
  for (const std::string& text : {"permission::f4\r\ncall::f1\r\n"s,
                                  "\xEF\xBB\xBF  call::f1 \n\n\"permission::f4\"\ncall::f1"s}) {
    EXPECT_THAT(Read(text).values, ElementsAre(1, 4));
    EXPECT_EQ(Read(text).origin.root->hash, Read("call::f1\npermission::f4\n").origin.root->hash);
  }
  EXPECT_THAT([&] { Read("Some notes\n"); }, Refuses("app", "none of the feature names"));
}

TEST_F(SetTest, ChangesAreListedAndAnEditIsNoticed) {
  const Input mutant{{1, 2}, {Read("call::f1").origin.root, {"add"}}};
  EXPECT_THAT(codec_->Changes(mutant), ElementsAre("permission::f2: 0 → 1"));
  EXPECT_THAT([&] { Read("call::f3\n" + codec_->Encode(mutant)); }, Refuses("app", "edited"));
}

}  // namespace
}  // namespace dxp
