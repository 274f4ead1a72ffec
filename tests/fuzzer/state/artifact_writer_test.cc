#include <sys/syscall.h>
#include <unistd.h>

#include "fuzzer/state/findings.h"
#include "tests/support/files.h"

namespace {

thread_local std::vector<std::string>* steps = nullptr;

}  // namespace

// Takes the place of the C library's, and notes the extension of each file that is synced.
extern "C" int fsync(int file) {  // NOLINT(readability-identifier-naming)
  if (steps != nullptr) {
    const dxp::Path path = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file));
    steps->push_back(is_directory(path) ? "folder" : path.extension().string());
  }
  return static_cast<int>(syscall(SYS_fsync, file));
}

namespace dxp {
namespace {

TEST(ArtifactWriterTest, SyncsTheArtifactsAndThenTheirLogOnceBeforeItAnnouncesThem) {
  const TemporaryFolder folder;
  std::vector<std::string> seen;
  steps = &seen;
  state::ArtifactWriter writer;
  for (const char* name : {"a.png", "b.png"}) {
    writer.AddArtifact(folder / name, "bytes", folder / "findings.jsonl", name,
                       [&] { seen.emplace_back("announced"); });
  }
  writer.Flush();
  steps = nullptr;
  EXPECT_THAT(seen, testing::ElementsAre(".tmp", ".tmp", "folder", ".jsonl", "folder", "announced",
                                         "announced"));
  EXPECT_EQ(ReadFile(folder / "findings.jsonl"), "a.png\nb.png\n");
}

}  // namespace
}  // namespace dxp
