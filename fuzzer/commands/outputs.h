#pragma once

// Keeps what a command writes apart from what it reads.


namespace dxp {

// Whether `path` is `folder` or lies in it, once links are followed. Neither need exist.
bool IsWithin(const Path& path, const Path& folder);

// Makes the folder of a file that -flag names, or the folder itself if `path` ends with a slash.
// Throws an InputError if it cannot be written, or if it is or would become one of the inputs.
void PrepareOutput(const Options& options, const std::string& flag, const Path& path);

}  // namespace dxp
