
#include "fuzzer/output/own_files.h"

#include "corpus/base/error.h"
#include "corpus/base/hash.h"

namespace dxp::output {
namespace {

namespace fs = std::filesystem;

constexpr const char* kReceipts = ".dxp-outputs";

std::string SealOf(std::string_view bytes) {
  return fmt::format("<!-- dxp-fuzz {} -->\n", Hex(Hash(bytes)));
}

std::string ReceiptOf(const Path& name, std::string_view bytes) {
  return Hex(Hash(name.string())) + ' ' + Hex(Hash(bytes));
}

}  // namespace

std::string Sealed(std::string bytes) {
  bytes += SealOf(bytes);
  return bytes;
}

bool IsSealed(std::string_view bytes) {
  return bytes.size() >= kSealBytes &&
         bytes.ends_with(SealOf(bytes.substr(0, bytes.size() - kSealBytes)));
}

Receipts::Receipts(Path folder) : folder_(std::move(folder)) {
  const std::vector<std::string> lines = ReadLines(folder_ / kReceipts, /*repair=*/false);
  lines_.insert(lines.begin(), lines.end());
}

bool Receipts::Has(const Path& name, std::string_view bytes) const {
  return lines_.contains(ReceiptOf(name, bytes));
}

void Receipts::Write(const std::vector<std::pair<Path, std::string>>& files) {
  std::vector<std::string> added;
  for (const auto& [name, bytes] : files) {
    const auto [line, is_new] = lines_.insert(ReceiptOf(name, bytes));
    if (is_new) added.push_back(*line);
  }
  CreateFolder(folder_);
  if (!added.empty()) {
    ReadLines(folder_ / kReceipts, /*repair=*/true);
    AppendLine(folder_ / kReceipts, fmt::to_string(fmt::join(added, "\n")));
  }
  for (const auto& [name, bytes] : files) {
    CreateFolder((folder_ / name).parent_path());
    WriteFile(folder_ / name, bytes);
  }
}

Path BehindLink(const Path& path) {
  std::error_code error;
  if (!fs::is_symlink(path, error)) return path;
  Path target = fs::canonical(path, error);
  if (error) throw InputError("cannot follow the link {}: {}.", path.string(), error.message());
  return target;
}

std::string ContentToReplace(const Path& file, std::string_view flag) {
  constexpr size_t kLargestOutput = size_t{4} << 30;  // That of a zip archive.
  std::error_code unknown;
  if (!fs::exists(fs::symlink_status(file, unknown))) return "";
  if (IsFolder(file)) throw InputError("-{}={} is a folder, not a file.", flag, file.string());
  if (!fs::is_regular_file(file, unknown) || fs::file_size(file, unknown) > kLargestOutput)
    RefuseToReplace(file, flag);
  return ReadFile(file, kLargestOutput);
}

void RefuseToReplace(const Path& file, std::string_view flag) {
  throw InputError(
      "{} was not written by -{}, or has been edited since, and is left as it is. Give -{} "
      "another name, or remove that file.",
      file.string(), flag, flag);
}

}  // namespace dxp::output
