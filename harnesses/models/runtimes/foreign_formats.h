// Files that people take for a model, but that we cannot run. Each gets an InputError that says
// what it is and how to get a file that works. None is parsed, so nothing is ever unpickled.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dxp::inline runtimes {

// These two return if they do not know the file, or if the path is no folder.
void RefuseForeignFile(const std::string& path, std::string_view bytes);
void RefuseFolder(const std::string& path);

// For a zip archive that is neither TorchScript nor from torch.export.
[[noreturn]] void RefuseForeignArchive(const std::string& path,
                                       const std::vector<std::string>& members);

}  // namespace dxp::inline runtimes
