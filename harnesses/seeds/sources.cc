#include "harnesses/seeds/sources.h"

#include <fmt/ranges.h>

#include <map>

namespace dxp {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostWarnings = 10;

struct Listed {
  SampleSource source;
  bool in_folder = false;
  double weight = 0;  // In the progress.
  size_t turn = 0;    // Its place among the files of its own folder, from 1.
  size_t taken = 0;   // The seeds that it has given.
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

// Folders are often classes, so the first seeds must come from all of them. Puts the first file of
// each folder first, then the second of each, and so on; data sets stay in front. Returns the
// number of folders.
size_t TakeTurns(std::vector<Listed>& files) {
  std::map<std::string, size_t> counts;
  for (Listed& file : files) {
    if (!file.source.data_set) file.turn = ++counts[file.source.file.parent_path()];
  }
  std::ranges::stable_sort(files, {}, &Listed::turn);
  return counts.size();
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
  if (sources.on_unreadable) sources.on_unreadable(unreadable.size());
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

  const bool limited = sources.max_seeds != SeedSources().max_seeds;
  const size_t folders = std::max<size_t>(limited ? TakeTurns(files) : 1, 1);
  // What one file may give at first, so that a file of many rows leaves room for other folders.
  const size_t fair = std::max<size_t>(sources.max_seeds / folders, 1);

  std::vector<Sample> samples;
  std::vector<std::string> unreadable;
  size_t room = sources.max_seeds;
  double done = 0;
  // Takes up to `most` seeds of a file, after those that it has given.
  const auto take = [&](Listed& file, size_t most) {
    const size_t before = file.taken;
    size_t met = 0;
    bool settling = false;  // A failure there is no fault of this file.
    try {
      read(file.source, before + most, [&](std::vector<Sample> part, double share) {
        for (Sample& sample : part) {
          if (sample.origin ? before > 0 : ++met <= before) continue;
          if (!sample.origin) {
            if (file.taken == before + most) break;
            ++file.taken;
            --room;
          }
          samples.push_back(std::move(sample));
        }
        settling = true;
        settle(samples);
        settling = false;
        if (sources.progress && before == 0)
          sources.progress((done + (share * file.weight)) / total);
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
  };
  for (Listed& file : files) {
    if (samples.size() >= sources.enough) break;
    take(file, file.source.data_set ? room : std::min(room, fair));
    done += file.weight;
  }
  for (Listed& file : files) {
    if (room > 0 && !file.source.data_set && file.taken == fair) take(file, room);
  }
  Report(sources, unreadable, !samples.empty(), messages);
  return samples;
}

}  // namespace dxp
