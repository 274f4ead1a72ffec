#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "corpus/base/error.h"
#include "corpus/base/files.h"

namespace dxp {

// A file of this repository.
Path SourcePath(const std::string& relative);

// A file of the third-party models and data in $DXP_SHARED, or else in ../shared.
Path SharedPath(const std::string& relative);

#define SKIP_WITHOUT_SHARED()                         \
  if (!std::filesystem::exists(SharedPath("models"))) \
  GTEST_SKIP() << "needs the models and data in " << SharedPath("")

// An empty folder that is removed with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }
  Path operator/(const std::string& name) const { return path_ / name; }

 private:
  Path path_;
};

// Matches a function that throws an InputError with all these words.
template <typename... Words>
auto Refuses(const Words&... words) {
  return testing::ThrowsMessage<InputError>(testing::AllOf(testing::HasSubstr(words)...));
}

}  // namespace dxp
