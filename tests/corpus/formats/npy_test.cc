#include "corpus/formats/npy.h"

#include "tests/support/files.h"

namespace dxp {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::string Npy(const std::string& descr, const std::string& shape, const std::string& data,
                bool fortran = false, char version = 1) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n",
                                         descr, fortran ? "True" : "False", shape);
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

auto Decoding(const std::string& bytes) {
  return [bytes] { DecodeNpy(bytes, "a.npy"); };
}

TEST(Npy, ReadsEveryVersionAndBothByteOrders) {
  for (const char version : {1, 2, 3}) {
    const NpyArray array = DecodeNpy(Npy("'>i2'", "(2,)", "\x01\x02\xff\xfe", false, version), "");
    EXPECT_EQ(array.type, "int16");
    EXPECT_THAT(array.values, ElementsAre(258, -2));
  }
  EXPECT_THAT(DecodeNpy(Npy("'<f2'", "(2,)", "\x00\x3e\x00\xc0"s), "").values,
              ElementsAre(1.5, -2));
  EXPECT_THAT(DecodeNpy(Npy("'|b1'", "()", "\x02"), "").values, ElementsAre(1));
}

TEST(Npy, TurnsFortranOrderIntoCOrder) {
  const NpyArray array = DecodeNpy(Npy("'|u1'", "(2L, 3L)", "\1\4\2\5\3\6", true), "");
  EXPECT_THAT(array.shape, ElementsAre(2, 3));
  EXPECT_THAT(array.values, ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(Npy, WritesTheBytesThatNumPyWrites) {
  const std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': (4,), }";
  EXPECT_EQ(EncodeNpy({4}, Values{-3, 2.5, 3.5, 300}, "uint8"),
            "\x93NUMPY\1\0v\0"s + header + std::string(60, ' ') + "\n\0\2\4\xff"s);
}

TEST(Npy, EveryTypeSurvivesARoundTrip) {
  for (const char* type : {"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
                           "float16", "float32", "float64"}) {
    const NpyArray array = DecodeNpy(EncodeNpy({1, 3}, Values{0, 7, 127}, type), "");
    EXPECT_EQ(array.type, type);
    EXPECT_THAT(array.values, ElementsAre(0, 7, 127));
  }
}

TEST(Npy, RefusesWhatIsNotPlainNumbers) {
  EXPECT_THAT(Decoding(Npy("'|O'", "(1,)", "\x80\4")), Refuses("a.npy", "never unpickled"));
  EXPECT_THAT(Decoding(Npy("[('a', '<i4')]", "(1,)", "1234")), Refuses("a.npy", "structured"));
  EXPECT_THAT(Decoding(Npy("'<c8'", "(1,)", "12345678")), Refuses("a.npy", "c8"));
}

TEST(Npy, RefusesAbsurdHeaders) {
  EXPECT_THAT(Decoding(Npy("'<f4'", "(4294967296, 4294967296)", "")), Refuses("a.npy", "limit"));
  EXPECT_THAT(Decoding(Npy("'<f4'", "(0, 4611686018427387904)", "")), Refuses("a.npy", "limit"));
  EXPECT_THAT(Decoding(Npy("'<f4'", "(-1,)", "")), Refuses("a.npy", "damaged"));
  EXPECT_THAT(Decoding(Npy("'<f4'", "(1,", "")), Refuses("a.npy", "damaged"));
  EXPECT_THAT(Decoding(Npy("'<f4'", "(1,)", "1234", false, 9)), Refuses("a.npy", "version 9"));
}

TEST(Npy, AFileCutAnywhereIsRefusedAndAsksForMore) {
  const std::string whole = EncodeNpy({2}, Values{1, 2});
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(Decoding(whole.substr(0, size)), Refuses("a.npy is cut short"));
    EXPECT_GT(NpyLength(whole.substr(0, size), ""), size);
    EXPECT_LE(NpyLength(whole.substr(0, size), ""), whole.size());
  }
}

}  // namespace
}  // namespace dxp
