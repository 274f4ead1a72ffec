#include "corpus/formats/gzip.h"
#include "tests/harnesses/domains/table/table.h"

namespace dxp {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kFeatures =
    "name,type,categories\nunit_price,,\ncolour,,red|=blue|?\nsold,boolean,\n";

std::string Replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST(TableCodec, ReadsATableHoweverItIsSaved) {
  for (const std::string& text : Cells{
           "unit_price,colour,sold\n1.5,red,1\n2000,?,0",
           "\xef\xbb\xbfUnit Price;Colour;SOLD\r\n1,5;Red;WAHR\r\n;;\r\n2.000;?;FALSCH\r\n",
           "Sales, all\n\nid\tsold\tcolour\tunit_price\n7\tt\tred\t1.5\n8\tf\t?\t2e3\n",
           "\"unit_price\",\"colour\",\"sold\",\n\"1.5\",\"red\",\"yes\",\n\"2,000\",?,no,\n",
           "sep=|\nunit_price|colour|sold\n1.5|red|T\nunit_price|colour|sold\n2000|?|F\n",
           "1.5, red, TRUE\n2000, ?, FALSE\n",
           "1,5;red;1\n2000;?;0\n",
           Gzip("unit_price,colour,sold\n1.5,red,1\n2000,?,0"),
       }) {
    const Table table(kFeatures, text);
    ASSERT_EQ(table.rows.size(), 2) << text;
    EXPECT_EQ(table.rows[0].values, (Values{1.5, 1, 0, 0, 1})) << text;
    EXPECT_EQ(table.rows[1].values, (Values{2000, 0, 0, 1, 0})) << text;
    EXPECT_EQ(table.rows[1].origin.root->name, "rows.csv#1") << text;
    EXPECT_EQ(table.warnings, "") << text;
  }
}

TEST(TableCodec, IncompleteRowsAreCountedAndKeepTheirNumbers) {
  const Table table(kFeatures,
                    "unit_price,colour,sold,id\n?,red,1,a\n1,,1,b\n1,red,1\n3,red,0,d\n");
  ASSERT_EQ(table.rows.size(), 1);
  EXPECT_EQ(table.rows[0].origin.root->name, "rows.csv#3");
  EXPECT_EQ(table.warnings,
            "rows.csv:2 has no value for `unit_price`, so it is left out, like 2 more incomplete "
            "rows.");
}

TEST(TableCodec, BadTablesAreRefusedWithThePlaceAndCause) {
  const std::string header = "unit_price,colour,sold\n";
  for (const auto& [text, cause] : std::map<std::string, std::string>{
           {header + "cheap,red,1", ":2: `cheap` in the column `unit_price` is not a number"},
           {header + "1,pink,1", ":2: `pink` in the column `colour` is not among"},
           {header + "1,red,2", "neither true nor false"},
           {header + "1e60,red,1", "too large"},
           {header + "1,5,red,1", ":2: the row has 4 cells instead of 3"},
           {header, "has no complete rows"},
           {"unit_price,color,sold\n1,red,1", "The nearest is `color`"},
           {"unit_price,colour,sold,sold\n1,red,1,0", "two columns are called `sold`"},
           {"a,b,c\n1,red,1", "If this is a header"},
           {"0,1,red,1", "4 cells where that lists 3 columns"},
       }) {
    EXPECT_THAT([&] { Table(kFeatures, text); }, Refuses("rows.csv", cause));
  }
}

TEST(TableCodec, BadFeaturesFilesAreRefusedWithTheLineAndKey) {
  for (const auto& [text, cause] : std::map<std::string, std::string>{
           {"column,change\na,fixed", "has no `name` column"},
           {"name,change\na,grow", ":2: the change `grow` must be one of"},
           {"name,change\na,either\na,fixed", ":3: the name `a` is listed twice"},
           {"name,change\na,fixed", "is fixed, so nothing can change"},
           {"name,mean\na,1", "`std` must be given"},
           {"name,mean,std\na,1,-1", "must not be below 0"},
           {"name,mean,std\na,,1\nb,0,1", "`a` has a std but no mean"},
           {"name,min,max\na,2,1", "is above `max`"},
           {"name,type\na,categorical", "must list two or more"},
           {"name,type,step\na,whole,0.5", "must be whole"},
           {"name,change,categories\na,increase,1|2", "needs an order"},
       }) {
    EXPECT_THAT([&] { Table(text, "a\n1\n"); }, Refuses("features.csv", cause));
  }
  EXPECT_THAT(Table("name,protectd\na,yes", "a\n1").warnings, HasSubstr("`protectd` is ignored"));
}

TEST(TableCodec, CellsThatDidNotChangeAreWrittenBackExactly) {
  const Table table(kFeatures,
                    "id,unit_price,note,colour,sold\n007,1700000000000000001,\"=a,b\",red,True\n");
  Input input = table.rows[0];
  input.values = {input.values[0], 0, 1, 0, 0};
  const std::string file = table.codec().Encode(input);
  EXPECT_THAT(file, StartsWith("unit_price,colour,sold,dxp_origin\n"
                               "1700000000000000001,'=blue,False,dxp1:"));
  EXPECT_EQ(table.codec().Changes(input), (Cells{"colour: red → =blue", "sold: True → False"}));
  EXPECT_EQ(table.codec().Encode(table.Decode(file)[0]), file);
}

TEST(TableCodec, RootsDifferByTheirExactNumbersAlone) {
  const Table table("name,change\nt,either", "t\n1700000000001\n1700000000002\n1700000000001.0\n");
  EXPECT_EQ(table.rows[0].values, table.rows[1].values);
  EXPECT_NE(table.rows[0].origin.root->hash, table.rows[1].origin.root->hash);
  EXPECT_EQ(table.rows[0].origin.root->hash, table.rows[2].origin.root->hash);
}

TEST(TableCodec, DigitsThatASpreadsheetDroppedAreRestoredButEditsCount) {
  const Table table("name,change\na,either\nb,either", "a,b\n123456789012,0.000123456789\n");
  const std::string file = table.codec().Encode(table.rows[0]);
  const std::string saved =
      Replaced(file, "123456789012,0.000123456789", "1.23457E+11,0.000123457");
  EXPECT_EQ(table.Decode(saved)[0].values, table.rows[0].values);
  EXPECT_EQ(table.codec().Changes(table.Decode(Replaced(file, "0.000123456789", "0.0001"))[0]),
            Cells{"b: 0.000123456789 → 0.0001"});
}

TEST(TableCodec, AnOriginThatCannotBeTrustedIsRefused) {
  const Table table("name,change\na,either\nb,either", "a,b\n1,2\n");
  const std::string file = table.codec().Encode(table.rows[0]);
  EXPECT_THAT([&] { table.Decode(file.substr(0, file.size() - 9)); }, Refuses(":2", "damaged"));
  EXPECT_THAT([&] { table.Decode(Replaced(file, "dxp1:", "dxp2:")); }, Refuses("version 2"));
  EXPECT_THAT([&] { Table("name,change\nb,either\na,either", file); }, Refuses("other columns"));
}

}  // namespace
}  // namespace dxp
