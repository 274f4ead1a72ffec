#include "fuzzer/search/reloader.h"

#include "corpus/base/hash.h"
#include "fuzzer/report/console.h"
#include "fuzzer/search/entries.h"

namespace dxp {
namespace {

constexpr double kShareOfTime = 0.02;

uint64_t KeyOf(const Path& file) { return Hash(file.native()); }

}  // namespace

Reloader::Reloader(const Options& options, Path folder)
    : folder_(options.reload > 0 && !options.dry() ? std::move(folder) : Path()),
      pace_(kShareOfTime, options.reload) {
  std::error_code unknown;
  if (!std::filesystem::is_directory(folder_, unknown)) return;
  for (const Path& file : ListFiles(folder_)) met_.insert(KeyOf(file));
}

void Reloader::ReloadIfDue(Campaign& campaign) {
  if (!folder_.empty()) pace_.IfDue([&] { Reload(campaign); });
}

void Reloader::Reload(Campaign& campaign) {
  campaign.findings.Refresh();
  const std::vector<Path> files = ListFiles(folder_);
  std::unordered_set<uint64_t> listed;
  for (const Path& file : files) listed.insert(KeyOf(file));
  campaign.corpus.Forget([&](const Entry& entry) {
    const uint64_t key = KeyOf(entry.file);
    if (!listed.contains(key)) return met_.contains(key);
    met_.insert(key);
    return false;
  });
  std::vector<Entry> entries;
  for (const Path& file : files) {
    // The artifact prefix may lie in the corpus folder.
    const bool artifact = file.filename().native().find("crash-") != std::string::npos;
    if (!met_.contains(KeyOf(file)) && !artifact) Read(file, campaign, entries);
  }
  met_ = std::move(listed);
  DropUnusable(campaign, entries);
  Adopt(std::move(entries), campaign, [](size_t, size_t) {});
}

void Reloader::Read(const Path& file, const Campaign& campaign, std::vector<Entry>& entries) {
  Input input;
  try {
    input = campaign.harness.Read(file);
  } catch (const InputError&) {
    return;  // It has gone again, or is no input. The next start says so.
  }
  const auto place = campaign.places.find(input.origin.root->hash);
  if (place == campaign.places.end()) {
    if (input.origin.rule.constraint == "none" && !std::exchange(told_of_seeds_, true))
      Say("INFO: new seeds, such as {}, are taken up at the next start.", file.string());
    return;
  }
  if (input.values == input.origin.root->values) return;
  input.origin.root = campaign.corpus.seeds()[place->second].root;
  std::error_code gone;
  const size_t bytes = std::filesystem::file_size(file, gone);
  if (!gone) entries.push_back({std::make_shared<Input>(std::move(input)), file, bytes});
}

}  // namespace dxp
