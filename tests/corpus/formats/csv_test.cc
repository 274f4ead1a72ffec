#include "corpus/formats/csv.h"

#include "corpus/formats/cells.h"
#include "corpus/formats/gzip.h"
#include "tests/support/files.h"

namespace dxp {
namespace {

std::vector<Cells> ReadAll(std::string_view text, char delimiter = ',') {
  CsvReader reader(text, delimiter, "t.csv");
  std::vector<Cells> rows;
  for (Cells cells; reader.Next(cells);) rows.push_back(cells);
  return rows;
}

// How a file of these rows reads the cell.
std::string Plain(std::string_view rows, char delimiter, std::string_view cell,
                  const std::vector<size_t>& whole = {}) {
  return Notation({rows, delimiter, "t.csv"}, {0, 1}, whole).Plain(cell).value_or("refused");
}

TEST(Csv, QuotesHoldDelimitersQuotesAndLineEnds) {
  EXPECT_EQ(ReadAll("a, \"b,\"\"c\"\"\" ,\"d\ne\"\n\n,,\n 1 ,,"),
            (std::vector<Cells>{{"a", "b,\"c\"", "d\ne"}, {"1", "", ""}}));
}

TEST(Csv, AnOpenQuoteIsRefusedWithItsLine) {
  EXPECT_THAT([] { ReadAll("\"a\nb\"\n\n\"c\n"); }, Refuses("t.csv:4", "never closed"));
}

TEST(Csv, FormulasAreWrittenAsTextAndNumbersAsNumbers) {
  EXPECT_EQ(CsvLine({"=1+1", "-3.5", "@a", "+b,c", "-", "x\"y"}),
            "'=1+1,-3.5,'@a,\"'+b,c\",'-,\"x\"\"y\"\n");
  EXPECT_EQ(Bare("'=1+1"), "=1+1");
  EXPECT_EQ(Bare("'tis"), "'tis");
}

TEST(Csv, TextIsUnpackedAndDecoded) {
  EXPECT_EQ(TableText(Gzip("\xef\xbb\xbfx\r\ny\rz"), "t"), "x\ny\nz");
  EXPECT_EQ(TableText({"\xff\xfe\xe9\0\r\0\n\0", 8}, "t"), "é\n");
  EXPECT_EQ(TableText("caf\xe9", "t"), "café");
  EXPECT_THAT([] { TableText("PK\x03\x04", "t.xlsx"); }, Refuses("t.xlsx", "as CSV"));
}

TEST(Csv, AGzipBombIsRefusedAtTheLimit) {
  const std::string member = Gzip(std::string(size_t{1} << 20, '0'));
  std::string bomb;
  for (int i = 0; i < 4096; ++i) bomb += member;
  EXPECT_THAT([&] { TableText(bomb, "t.gz"); }, Refuses("t.gz", "512 MiB"));
}

TEST(Cells, NumbersThatCanBeReadOneWayDecideForTheRest) {
  EXPECT_EQ(Plain("1,234;0,5", ';', "1,234"), "1.234");
  EXPECT_EQ(Plain("1.234;0,5", ';', "1.234"), "1234");
  EXPECT_EQ(Plain("1.234;0.5", ';', "1.234"), "1.234");
  EXPECT_EQ(Plain("\"1,234\",0.5", ',', "1,234"), "1234");
  EXPECT_EQ(Plain("1.234,5", ',', "1.234"), "1.234");
  EXPECT_EQ(Plain("\"1,234\",5", ',', "1,234", {0}), "1234");
  EXPECT_EQ(Plain("0,5", ';', "\u22121\u00a0234,5"), "-1234.5");
}

TEST(Cells, AmbiguousNumbersAreRefused) {
  EXPECT_EQ(Plain("1.234;5", ';', "1.234"), "refused");
  EXPECT_EQ(Plain("\"1,234\",5", ',', "1,234"), "refused");
  EXPECT_EQ(Plain("0,5;0.5\n1.234;1", ';', "1.234"), "refused");
  EXPECT_THAT(Notation::Complaint("1,234"), testing::HasSubstr("may be 1234 or 1.234"));
  for (const char* cell : {"1/2", "1.2.3", "12,34.5", "inf", "1e999", "0x10", "5%", "--1"})
    EXPECT_EQ(Plain("0.5", ',', cell), "refused") << cell;
}

TEST(Cells, IntegersBeyondADoubleAreExact) {
  EXPECT_EQ(*ParseExact("1700000000000000001") - *ParseExact("1700000000000000000.0"), 1);
}

TEST(Cells, TruthValuesKeepTheirManner) {
  EXPECT_EQ(SpellTruth(false, "TRUE"), "FALSE");
  EXPECT_EQ(SpellTruth(true, "No"), "Yes");
  EXPECT_EQ(SpellTruth(true, "falsch"), "wahr");
}

}  // namespace
}  // namespace dxp
