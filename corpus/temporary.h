// Files on their way to their names. They are hidden, and named for the process that writes them.
#pragma once

#include "corpus/files.h"

namespace dxp {

// A name in the folder of `path` that no other thread, process or machine uses.
Path TemporaryBeside(const Path& path);

// Like WriteFile, but of several processes only the first succeeds. Returns whether this one did.
bool WriteNewFile(const Path& path, std::string_view bytes, Sync sync = Sync::kYes);

// Removes the temporary files that killed processes left in a folder.
void SweepTemporaries(const Path& folder);

}  // namespace dxp
