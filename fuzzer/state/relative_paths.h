// Stored files, reports and exports are passed on to other people, so they name no absolute path.
#pragma once

#include <string>

#include "corpus/base/files.h"

namespace dxp::state {

// An absolute path as seen from the folder `base`. It starts with "~/" if the way there leads into
// the home folder from outside. A relative path stays as it is.
std::string StoredPath(const Path& path, const Path& base = ".");

// The same for a model as -models names it: a path with options, or a command.
std::string StoredSource(const std::string& source);

// The path that StoredPath was given.
Path LocatePath(const std::string& stored, const Path& base = "");

// Rewrites each absolute path in a command line or a message to start at the working folder. One
// that shares only the root with that folder starts at ~ if it can. A command still runs. Words
// such as "/conv1/Conv", whose first part is no folder, stay as they are.
std::string WithRelativePaths(std::string_view text);

}  // namespace dxp::state
