#include "tests/support/files.h"

#include <cstdlib>

namespace dxp {

Path SourcePath(const std::string& relative) { return Path(DXP_SOURCE_DIR) / relative; }

Path SharedPath(const std::string& relative) {
  const char* folder = std::getenv("DXP_SHARED");
  return (folder != nullptr ? Path(folder) : SourcePath("../shared")) / relative;
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "dxp-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace dxp
