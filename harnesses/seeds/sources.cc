#include "harnesses/seeds/sources.h"

#include <fmt/ranges.h>

namespace dxp {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostWarnings = 10;

struct Listed {
  SampleSource source;
  bool in_folder = false;
  double weight = 0;  // In the progress.
};

void List(const Path& path, bool data_set, std::vector<Listed>& files) {
  std::error_code unknown;
  if (fs::is_directory(path, unknown)) {
    for (const Path& file : ListFiles(path))
      files.push_back({{file, file.lexically_relative(path).string()}, true, 1});
    return;
  }
  constexpr double kUsualBytes = 1000;
  const size_t bytes = fs::file_size(path, unknown);
  files.push_back(
      {{path, path.filename().string(), data_set}, false, unknown ? 1 : 1 + (bytes / kUsualBytes)});
}

void Report(const SeedSources& sources, const std::vector<std::string>& unreadable, bool any,
            const Messages& messages) {
  if (!any) {
    if (!unreadable.empty()) throw InputError("{}", unreadable[0]);
    std::vector<std::string> places(sources.data_sets.begin(), sources.data_sets.end());
    places.insert(places.end(), sources.paths.begin(), sources.paths.end());
    throw InputError("there are no seeds in {}. Name a folder of inputs, or use -seed_inputs=FILE.",
                     places.empty() ? "the arguments" : fmt::to_string(fmt::join(places, ", ")));
  }
  if (sources.lenient) return;
  for (size_t i = 0; i < std::min(unreadable.size(), kMostWarnings); ++i) {
    messages.warning(unreadable[i] + " It is skipped.");
  }
  if (unreadable.size() > kMostWarnings) {
    messages.warning(fmt::format("{} more files cannot be read, and are skipped.",
                                 unreadable.size() - kMostWarnings));
  }
}

}  // namespace

std::vector<Sample> WalkSources(const SeedSources& sources, const Messages& messages,
                                const SampleReader& read,
                                const std::function<void(std::vector<Sample>&)>& settle) {
  std::vector<Listed> files;
  for (const Path& path : sources.data_sets) List(path, /*data_set=*/true, files);
  for (const Path& path : sources.paths) List(path, /*data_set=*/false, files);
  double total = 0;
  for (const Listed& file : files) total += file.weight;

  std::vector<Sample> samples;
  std::vector<std::string> unreadable;
  size_t room = sources.max_seeds;
  double done = 0;
  for (const Listed& file : files) {
    if (samples.size() >= sources.enough) break;
    bool settling = false;  // A failure there is no fault of this file.
    try {
      read(file.source, room, [&](std::vector<Sample> part, double share) {
        for (Sample& sample : part) {
          if (!sample.origin && room == 0) break;
          if (!sample.origin) --room;
          samples.push_back(std::move(sample));
        }
        settling = true;
        settle(samples);
        settling = false;
        if (sources.progress) sources.progress((done + (share * file.weight)) / total);
      });
    } catch (const Mismatch&) {
      throw;
    } catch (const InputError& error) {
      if (settling || !(file.in_folder || sources.lenient)) throw;
      // Another process may have retired it since the folder was listed.
      std::error_code unknown;
      if (fs::exists(fs::symlink_status(file.source.file, unknown)))
        unreadable.emplace_back(error.what());
    }
    done += file.weight;
  }
  Report(sources, unreadable, !samples.empty(), messages);
  return samples;
}

}  // namespace dxp
