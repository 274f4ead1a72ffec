// All reading and writing of files. Every failure throws an InputError that names the file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace dxp::inline base {

using Path = std::filesystem::path;

// The most bytes that a seed file may hold, before or after decompression.
inline constexpr size_t kMaxFileBytes = size_t{2} << 30;

// Returns a whole regular file. One of more than `limit` bytes is refused.
std::string ReadFile(const Path& path, size_t limit = kMaxFileBytes);

// Whether a write waits for the disk. Only what a run can make again may do without.
enum class Sync { kYes, kNo };

// Creates or replaces a file. Readers see the old content or the new, never a part.
void WriteFile(const Path& path, std::string_view bytes, Sync sync = Sync::kYes);

// The same for several files by their paths, which go to the disk together.
void WriteFiles(const std::map<Path, std::string>& files);

// Adds a line to a log. If that fails, the log is left as it was.
void AppendLine(const Path& path, std::string_view line, Sync sync = Sync::kYes);

// Returns a log's complete lines; a missing log has none. With `repair`, a torn last line is cut
// off the file.
std::vector<std::string> ReadLines(const Path& path, bool repair);

// Whether nothing would be lost by a write: there is no such file, or it is empty.
bool IsVacant(const Path& path);

void CreateFolder(const Path& folder);

// The files in a folder and its sub-folders, sorted. Hidden and temporary files are left out, and
// so is what file managers leave behind.
std::vector<Path> ListFiles(const Path& folder);

// Files on their way to their names. They are hidden, and named for the process that writes them.

// A name in the folder of `path` that no other thread, process or machine uses.
Path TemporaryBeside(const Path& path);

// Like WriteFile, but of several processes only the first succeeds. Returns whether this one did.
bool WriteNewFile(const Path& path, std::string_view bytes, Sync sync = Sync::kYes);

// Removes the temporary files that killed processes left in a folder.
void SweepTemporaries(const Path& folder);

// Unlike those of std::filesystem, these say false where the answer cannot be had.
bool Exists(const Path& path);
bool IsFolder(const Path& path);

// Whether `path` is `folder` or lies in it, once links are followed. Neither need exist.
bool IsWithin(const Path& path, const Path& folder);

// Creates the folder of a file, and throws unless files can be written in it.
void PrepareFolderOf(const Path& file);

}  // namespace dxp::inline base
