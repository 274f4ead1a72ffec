
#include "fuzzer/analysis/merge_journal.h"

#include <absl/strings/escaping.h>

#include <set>
#include <sstream>

#include "corpus/base/error.h"
#include "corpus/base/hash.h"
#include "corpus/base/json.h"

namespace dxp::analysis {
namespace {

constexpr std::string_view kMagic = "dxp-fuzz merge ";
constexpr int kVersion = 1;

// The gaps between features, seven bits to a byte.
std::string Pack(std::vector<Feature> features) {
  std::ranges::sort(features);
  std::string bytes;
  Feature last = 0;
  for (const Feature feature : features) {
    Feature gap = feature - std::exchange(last, feature);
    for (; gap >= 128; gap >>= 7) bytes += static_cast<char>(gap | 128);
    bytes += static_cast<char>(gap);
  }
  return absl::WebSafeBase64Escape(bytes);
}

std::vector<Feature> Unpack(std::string_view bytes) {
  std::vector<Feature> features;
  Feature feature = 0;
  int shift = 0;
  for (const unsigned char byte : bytes) {
    feature += static_cast<Feature>(byte & 127) << shift;
    shift = byte < 128 ? 0 : shift + 7;
    if (byte < 128) features.push_back(feature);
  }
  return features;
}

std::string Seal(MergePlace next, const std::string& lines) {
  const std::string start = fmt::format("= {} {} ", next.source, next.row);
  return start + Hex(Hash(lines + start));
}

}  // namespace

void MergeJournal::CheckFile(const Path& file) {
  std::error_code unknown;
  if (!Exists(file)) return;
  std::string start(kMagic.size(), '\0');
  std::ifstream stream;
  if (std::filesystem::is_regular_file(file, unknown)) stream.open(file);
  start.resize(stream.read(start.data(), std::ssize(start)).gcount());
  if (!stream.is_open() || !kMagic.starts_with(start)) {
    throw InputError(
        "{} is no journal of a merge by dxp-fuzz, and is left as it is. Name another "
        "-merge_control_file.",
        file.string());
  }
  if (int version = 0; stream >> version && version > kVersion)
    throw InputError("{} has version {}. Use a later dxp-fuzz.", file.string(), version);
}

MergeJournal::MergeJournal(Path file, const std::string& key, std::vector<std::string> kept)
    : file_(std::move(file)), kept_(std::move(kept)) {
  // A name need not be UTF-8, so it is known by its hash.
  for (std::string& fingerprint : kept_) fingerprint = Hex(Hash(fingerprint));
  const std::string title = fmt::format("{}{} {}", kMagic, kVersion, key);
  if (!Resume(title)) {
    const std::string start = fmt::format("{}\n{}\n", title, ToLine(kept_));
    CreateFolder(file_.parent_path());
    WriteFile(file_, start);
    size_ = start.size();
  }
  reader_.open(file_);
}

bool MergeJournal::Resume(const std::string& title) {
  std::ifstream stream(file_);
  std::string line;
  const auto whole_line = [&] { return std::getline(stream, line) && !stream.eof(); };
  if (!whole_line() || line != title || !whole_line()) return false;
  const Json began = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  const std::set<std::string> now(kept_.begin(), kept_.end());
  const auto is_there = [&](const Json& one) { return one.is_string() && now.contains(one); };
  if (!began.is_array() || !std::ranges::all_of(began, is_there)) return false;
  kept_ = began.get<std::vector<std::string>>();
  size_ = stream.tellg();

  size_t sealed = 0;
  for (std::string lines; whole_line();) {
    std::istringstream fields(line);
    char kind = 0;
    MergeItem item;
    fields >> kind >> item.place.source >> item.place.row;
    if (kind != '=') {
      item.kind = static_cast<MergeItem::Kind>(kind);
      fields >> std::hex >> item.hash >> item.seed >> item.usable;
      item.offset = size_ + lines.size() + line.rfind(' ') + 1;
      items_.push_back(item);
      lines += line + '\n';
      continue;
    }
    if (line != Seal(item.place, std::exchange(lines, ""))) break;
    next_ = item.place;
    sealed = items_.size();
    size_ = stream.tellg();
  }
  items_.resize(sealed);
  std::error_code error;
  std::filesystem::resize_file(file_, size_, error);
  if (error) throw InputError("cannot repair {}: {}.", file_.string(), error.message());
  return true;
}

void MergeJournal::Add(MergeItem item, std::vector<Feature> features) {
  pending_ += fmt::format("{} {} {} {} {} {:d} ", static_cast<char>(item.kind), item.place.source,
                          item.place.row, Hex(item.hash), Hex(item.seed), item.usable);
  item.offset = size_ + pending_.size();
  pending_ += Pack(std::move(features)) + '\n';
  items_.push_back(item);
}

void MergeJournal::Commit(MergePlace next) {
  pending_ += Seal(next, pending_);
  AppendLine(file_, pending_);
  size_ += std::exchange(pending_, "").size() + 1;
  next_ = next;
}

std::vector<Feature> MergeJournal::FeaturesOf(const MergeItem& item) {
  std::string text;
  reader_.clear();
  std::string bytes;
  if (!std::getline(reader_.seekg(item.offset), text) || !absl::WebSafeBase64Unescape(text, &bytes))
    throw InputError("{} changed while the merge ran. Run it again.", file_.string());
  return Unpack(bytes);
}

}  // namespace dxp::analysis
