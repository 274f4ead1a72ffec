// Our own files, and damaged ones. tests/harnesses/seeds compares other people's with Pillow.
#include "corpus/formats/formats.h"
#include "corpus/formats/gzip.h"
#include "corpus/formats/origin.h"
#include "corpus/formats/png.h"
#include "tests/support/files.h"

namespace dxp {
namespace {

using testing::ElementsAre;
using namespace std::string_literals;

const Space kSpace{InputKind::kImage, {1, 2, 3}};

Input Mutant() {
  return {{0, 1, 2, 253, 254, 255},
          {MakeRoot({9, 8, 7, 6, 5, 4}, "cats/\"é\".jpg"), {"occl", {{"occl", 1}}, {0, 1}}}};
}

std::string PngWith(const std::string& origin) {
  return EncodePng({{1, 2, 3, {0, 1, 2, 253, 254, 255}}, origin});
}

TEST(Png, CarriesValuesAndOriginExactly) {
  const std::string bytes = Encode(Mutant(), kSpace);
  const Decoded decoded = Decode(bytes, "a.png");
  EXPECT_EQ(decoded.blocks.at(0).array.shape, kSpace.shape);
  EXPECT_THAT(decoded.blocks.at(0).array.values, ElementsAre(0, 1, 2, 253, 254, 255));
  const Origin& origin = decoded.origin.value();
  EXPECT_THAT(origin.root->values, ElementsAre(9, 8, 7, 6, 5, 4));
  EXPECT_EQ(origin.root->name, "cats/\"é\".jpg");
  EXPECT_EQ(origin.rule.constraint, "occl");
  EXPECT_EQ(origin.rule.bounds.at("occl"), 1);
  EXPECT_THAT(origin.rule.parameters, ElementsAre(0, 1));
  EXPECT_FALSE(LacksOrigin(bytes));
}

TEST(Png, WithoutAnOriginIsARoot) {
  EXPECT_FALSE(Decode(PngWith(""), "a.png").origin);
  EXPECT_TRUE(LacksOrigin(PngWith("")));
}

TEST(Png, CutAnywhereIsRefused) {
  const std::string bytes = Encode(Mutant(), kSpace);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT([&] { Decode(bytes.substr(0, size), "a.png"); }, Refuses("a.png")) << size;
  }
}

TEST(Png, WithADamagedOriginNeverPassesForARootOrGetsAnother) {
  const Input mutant = Mutant();
  const std::string bytes = Encode(mutant, kSpace);
  const std::string origin = EncodeOrigin(mutant.origin, kSpace);
  size_t refused = 0;
  for (size_t i = 0; i < origin.size(); ++i) {
    std::string damaged = bytes;
    damaged[bytes.find(origin) + i] ^= 0x10;
    try {
      EXPECT_EQ(Decode(damaged, "a.png").origin.value().root->values, mutant.origin.root->values);
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), testing::StartsWith("a.png"));
      ++refused;
    }
  }
  EXPECT_GT(refused, origin.size() / 2);
}

TEST(Png, WithTheOriginOfAnotherSizeOrALaterVersionIsRefused) {
  const std::string smaller =
      EncodeOrigin({MakeRoot({1, 2}, "seed")}, {InputKind::kImage, {1, 2, 1}});
  EXPECT_THAT([&] { Decode(PngWith(smaller), "a.png"); }, Refuses("a.png", "damaged origin"));
  EXPECT_THAT([] { Decode(PngWith("{\"version\":2}\n"), "a.png"); }, Refuses("version 2"));
}

TEST(Idx, IsBigEndianAndStopsAtTheRowsAskedFor) {
  const std::string bytes = "\0\0\x0b\x02\0\0\0\x02\0\0\0\x02\x01\x02\xff\xfe\0\x03\0\x04"s;
  const NpyArray all = Decode(bytes, "a.idx").blocks.at(0).array;
  EXPECT_THAT(all.shape, ElementsAre(2, 2));
  EXPECT_THAT(all.values, ElementsAre(258, -2, 3, 4));
  EXPECT_THAT(Decode(Gzip(bytes), "a.gz", 1).blocks.at(0).array.values, ElementsAre(258, -2));
}

TEST(Idx, OfLabelsOrOfMoreThanItHoldsIsRefused) {
  EXPECT_THAT([] { Decode("\0\0\x08\x01\0\0\0\x01\x07"s, "a.idx"); }, Refuses("a.idx", "labels"));
  EXPECT_THAT([] { Decode("\0\0\x08\x03"s + std::string(13, '\xff'), "a.idx"); },
              Refuses("a.idx", "truncated"));
}

TEST(Gzip, JoinsMembersAndRefusesACutOrTooMuch) {
  EXPECT_EQ(Gunzip(Gzip("ab") + Gzip("c"), "a.gz", 3), "abc");
  const std::string packed = Gzip(std::string((1 << 20) + 1, 'x'));
  EXPECT_THAT([&] { Gunzip(packed, "a.gz", 1 << 20); }, Refuses("a.gz", "limit of 1 MiB"));
  EXPECT_THAT([&] { Gunzip(packed.substr(0, 99), "a.gz", 1 << 30); }, Refuses("a.gz", "truncated"));
}

}  // namespace
}  // namespace dxp
