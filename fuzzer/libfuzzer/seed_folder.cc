#include "fuzzer/libfuzzer/seed_folder.h"

#include <cstdlib>

#include "corpus/base/error.h"
#include "corpus/formats/formats.h"

namespace dxp::libfuzzer {

SeedFolder::SeedFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const Path parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string name = parent / "dxp-libfuzzer-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw InputError("cannot create a folder in {}: {}. Set TMPDIR to another place.",
                     parent.string(), std::generic_category().message(errno));
  }
  top_ = name;
}

SeedFolder::~SeedFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(top_, ignored);
}

void SeedFolder::Write(const std::vector<RootPtr>& roots, const Space& space) {
  CreateFolder(units());
  std::vector<std::string> files;
  for (const RootPtr& root : roots) {
    const std::string bytes = Encode({root->values, {root}}, space);
    files.push_back(units() / std::to_string(files.size()));
    WriteFile(files.back(), bytes, Sync::kNo);
    largest_ = std::max(largest_, bytes.size());
  }
  WriteFile(list(), fmt::to_string(fmt::join(files, ",")), Sync::kNo);
}

}  // namespace dxp::libfuzzer
