#pragma once

// Stored files get passed around, so their paths are relative and do not spell out a home folder.

#include "corpus/base/files.h"

namespace dxp {

// An absolute path as seen from the folder `base`. It starts with "~/" if the way there leads into
// the home folder from outside. A relative path stays as it is.
std::string StoredPath(const Path& path, const Path& base = ".");

// The same for a model as -models names it: a path with options, or a command.
std::string StoredSource(const std::string& source);

// The path that StoredPath was given.
Path LocatePath(const std::string& stored, const Path& base = "");

}  // namespace dxp
