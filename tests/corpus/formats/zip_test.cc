#include "corpus/formats/zip.h"

#include "tests/support/files.h"

namespace dxp {
namespace {

// A member "a" of 1,000 x's, deflated by Python's zipfile with force_zip64, as NumPy calls it.
std::string PythonArchive() {
  const std::string hex =
      "504b03042d000000080000002100e6c9413bffffffffffffffff010014006101001000e8030000000000000b"
      "00000000000000aba81805a360140c770000504b01022d032d000000080000002100e6c9413b0b000000e803"
      "000001000000000000000000000080010000000061504b050600000000010001002f0000003e0000000000";
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

TEST(Zip, ReadsWhatItWrites) {
  const std::string bytes = WriteZip({{"b.npy", "second"}, {"a", ""}});
  ASSERT_TRUE(IsZip(bytes));
  const ZipReader reader(bytes, "a.npz");
  EXPECT_THAT(reader.Names(), testing::ElementsAre("b.npy", "a"));
  EXPECT_EQ(reader.Read("b.npy"), "second");
  EXPECT_EQ(reader.Read("a"), "");
  EXPECT_THAT([&] { reader.Read("c"); }, Refuses("a.npz lacks", "c"));
}

TEST(Zip, ReadsWhatPythonCompressed) {
  EXPECT_EQ(ZipReader(PythonArchive(), "").Read("a"), std::string(1000, 'x'));
}

TEST(Zip, AnArchiveThatUnpacksPastTheLimitIsRefused) {
  EXPECT_THAT([] { ZipReader(PythonArchive(), "a.npz", 999); }, Refuses("a.npz", "zip bomb"));
}

TEST(Zip, AMemberThatHidesItsSizeIsRefused) {
  std::string bytes = PythonArchive();
  bytes[bytes.find("PK\1\2") + 25] = 0;  // The size's second byte.
  EXPECT_THAT([&] { ZipReader(bytes, "a.npz").Read("a"); }, Refuses("a.npz"));
}

TEST(Zip, DamageIsNoticed) {
  std::string bytes = WriteZip({{"a", "content"}});
  EXPECT_THAT([&] { ZipReader(bytes.substr(0, 50), "a.npz"); }, Refuses("a.npz", "cut-short"));
  bytes[bytes.find("content")] = 'C';
  EXPECT_THAT([&] { ZipReader(bytes, "a.npz").Read("a"); }, Refuses("a.npz", "CRC"));
}

}  // namespace
}  // namespace dxp
