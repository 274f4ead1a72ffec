#include "corpus/formats/cells.h"
#include "mutators/core/moves.h"
#include "tests/harnesses/domains/table/table.h"

namespace dxp {
namespace {

using testing::HasSubstr;

TEST(RowConstraint, WholeColumnsMoveByWholeDeviationsAndStayWithinTheData) {
  const Table table("name,change,std\nup,increase,1.9\nany,either,1.9\nrare,either,0.4\nid,fixed,9",
                    "up,any,rare,id\n5,5,5,5\n0,4,0,0\n5,7,5,5\n");
  EXPECT_EQ(table.Corner(0, &Box::high), (Cells{"up: 5 → 8", "any: 5 → 7"}));
  EXPECT_EQ(table.Corner(0, &Box::low), Cells{"any: 5 → 4"});
  EXPECT_THAT(table.constraint().Describe(), HasSubstr("frozen unless given a `limit`: rare"));
}

TEST(RowConstraint, ALargeNumberWithASmallDeviationMovesByOnes) {
  const Table table("name,mean,std,min\nt,1700000000000.25,1.5,0", "t\n1700000000007\n");
  EXPECT_EQ(table.Corner(0, &Box::high), Cells{"t: 1700000000007 → 1700000000010"});
  ModelSpec model;
  table.domain.prepare(model.preprocessing);
  EXPECT_EQ(table.rows[0].values[0] - model.preprocessing.mean[0], 6.75);
  model.preprocessing = {.mean = {1700000000001}};
  table.domain.prepare(model.preprocessing);
  EXPECT_EQ(table.rows[0].values[0] - model.preprocessing.mean[0], 6);
  EXPECT_TRUE(model.preprocessing.std.empty());
}

TEST(RowConstraint, StepsAndLimitsGiveShortDecimals) {
  const Table table("name,step,limit,min\np,0.01,0.03,0", "p\n19.99\n");
  EXPECT_EQ(table.Corner(0, &Box::high), Cells{"p: 19.99 → 20.02"});
  EXPECT_EQ(table.Corner(0, &Box::low), Cells{"p: 19.99 → 19.96"});
}

TEST(RowConstraint, ProtectedColumnsTakeTheirWholeRangeAndOthersStay) {
  const std::string features =
      "name,change,protected,categories\nage,fixed,yes,\nsex,fixed,yes,f|m\npay,either,no,";
  const Table table(features, "30,f,1\n17,m,5\n90,m,9", {.constraints = {"protected"}});
  EXPECT_EQ(table.Corner(0, &Box::high), (Cells{"age: 30 → 90", "sex: f → m"}));
  EXPECT_EQ(table.Corner(0, &Box::low), Cells{"age: 30 → 17"});
  EXPECT_THAT([] { Table("name,std\na,1", "1", {.constraints = {"protected"}}); },
              Refuses("features.csv", "is protected"));
}

TEST(RowConstraint, TheTotalGoesToTheColumnsThatPromiseMost) {
  const Table table("name,std\na,1\nb,1\nc,1", "0,0,0", {.bounds = {{"max_total_change", 3}}});
  Rng rng(1);
  const RootPtr& root = table.rows[0].origin.root;
  EXPECT_EQ(table.constraint().Place(*root, Values{1, -100, 10}, rng), (std::vector{2, 0}));
  EXPECT_EQ(table.constraint().Open(root, {0, 0}), nullptr);
  EXPECT_EQ(table.constraint().Open(root, {7}), nullptr);
}

constexpr const char* kFeatures = R"(name,change,mean,std,type,min,max,step,categories,encoding
count,increase,3,2.6,,,,,,
time,either,3e8,5e8,,,,,,
nanos,either,1.7e18,1000,,,,,,
ratio,decrease,0.5,0.1,,,,,,
level,either,5000,0.3,,,5000.7,,,
price,either,10,1,,0,,0.05,,
id,fixed,0,1,,,,,,
flag,either,,,boolean,,,,,
size,increase,,,,,,,s|m|l,index
colour,either,,,,,,,red|green|blue,
)";

constexpr const char* kSeeds = R"(count,time,nanos,ratio,level,price,id,flag,size,colour
0,-1,1700000000000000123,0.123456789012,4999.9,9.99,9007199254740993,TRUE,s,red
7,1343627509,1699999999999999001,0.7,5000.61,0.1,2,FALSE,m,blue
16777217,900000001,1700000000000000777,0.3,5000.123456789,12,3,TRUE,l,green
)";

Cells RowIn(const std::string& text, size_t row) {
  CsvReader reader(text, ',', "");
  Cells cells;
  for (size_t i = 0; i <= row + 1; ++i) reader.Next(cells);
  return cells;
}

// Checks the written cells against kFeatures and kSeeds, and returns the total change.
Exact CheckRules(const Cells& seed, const Cells& row) {
  const auto now = [&](int i) { return *ParseExact(row[i]); };
  const auto move = [&](int i) { return now(i) - *ParseExact(seed[i]); };
  const Exact deviations[] = {2.6, 5e8, 1000, 0.1, 0.3, 1};
  const char* least[] = {"0", "-1", "1699999999999999001", "0.123456789012", "4999.9", "0"};
  Exact total = 0;
  for (int i = 0; i < std::ssize(deviations); ++i) {
    EXPECT_LE(std::abs(move(i)), (2 * deviations[i]) + 1e-12) << row[i];
    EXPECT_GE(now(i), *ParseExact(least[i])) << row[i];
    total += std::abs(move(i)) / deviations[i];
  }
  for (const int whole : {0, 1, 2}) EXPECT_EQ(now(whole), std::floor(now(whole))) << row[whole];
  EXPECT_GE(move(0), 0);
  EXPECT_LE(move(3), 0);
  EXPECT_LE(now(4), 5000.7);
  EXPECT_TRUE(move(5) == 0 || std::abs(std::remainder(now(5), 0.05L)) < 1e-12) << row[5];
  EXPECT_EQ(row[6], seed[6]);
  EXPECT_THAT(row[7], testing::AnyOf("TRUE", "FALSE"));
  EXPECT_GE(std::string("sml").find(row[8]), std::string("sml").find(seed[8]));
  EXPECT_THAT(row[9], testing::AnyOf("red", "green", "blue"));
  for (const int choice : {7, 8, 9}) total += row[choice] != seed[choice] ? 1 : 0;
  return total;
}

void Move(const Region& region, size_t width, Rng& rng, Point& point) {
  Values gradient(width);
  for (float& slope : gradient) slope = rng.Uniform(-1, 1);
  const Point slopes = region.PullBack(point, gradient);
  const size_t kind = rng.Below(4);
  if (kind == 0) Step(region.box(), slopes, rng.Uniform(-2, 2), point);
  if (kind == 1) Shift(region.box(), slopes, rng.Uniform(-1e9, 1e9), point);
  if (kind == 2) Jitter(region.box(), rng.Uniform(), rng, point);
  if (kind == 3) Patch(region.box(), 0.3F, 2, rng, point);
}

// Each link of a chain is a resume that knows nothing but the last file.
void CheckChains(const HarnessSpec& spec, double total) {
  const Table start(kFeatures, kSeeds, spec);
  std::vector<int> changes(10);
  for (int chain = 0; chain < 24; ++chain) {
    Rng rng(chain);
    const Cells seed = RowIn(kSeeds, chain % 3);
    Input input = start.rows[chain % 3];
    input.origin.rule.parameters = start.constraint().Place(*input.origin.root, {}, rng);
    std::string file = start.codec().Encode(input);
    for (int link = 0; link < 10; ++link) {
      const Table table(kFeatures, file, spec);
      ASSERT_EQ(table.constraint().Describe(), start.constraint().Describe());
      ASSERT_EQ(table.rows[0].values, input.values) << file;
      const Origin& origin = table.rows[0].origin;
      ASSERT_EQ(origin.root->hash, input.origin.root->hash);
      const auto region = table.constraint().Open(origin.root, origin.rule.parameters);
      ASSERT_TRUE(region->Contains(input.values)) << file;
      Point point = region->Locate(input.values);
      for (int i = 0; i < 3; ++i) Move(*region, input.values.size(), rng, point);
      input.origin = region->origin();
      region->Render(point, input.values);
      file = table.codec().Encode(input);
      const Cells row = RowIn(file, 0);
      ASSERT_LE(CheckRules(seed, row), total + 1e-9) << file;
      for (size_t i = 0; i < seed.size(); ++i) changes[i] += row[i] != seed[i] ? 1 : 0;
    }
  }
  EXPECT_EQ(std::ranges::count(changes, 0), 1) << "only `id` is fixed";
}

TEST(RowConstraint, NoChainOfMovesAndResumesLeavesTheRules) { CheckChains({}, INFINITY); }

TEST(RowConstraint, NoChainOfMovesAndResumesExceedsTheTotal) {
  CheckChains({.bounds = {{"max_total_change", 3.5}}}, 3.5);
}

TEST(RowConstraint, RowsOutsideTheRulesAreNotContained) {
  const Table table(kFeatures, kSeeds);
  const Input& seed = table.rows[1];
  const auto region = table.constraint().Open(seed.origin.root, {});
  for (const auto& [place, value] :
       {std::pair{0, 6.0F}, {0, 7.5F}, {0, 13.0F}, {5, 0.12F}, {6, 3.0F}, {7, 2.0F}, {9, 1.0F}}) {
    Values values = seed.values;
    values[place] = value;
    EXPECT_FALSE(region->Contains(values)) << place << ' ' << value;
  }
}

}  // namespace
}  // namespace dxp
