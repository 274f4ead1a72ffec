#include "fuzzer/commands/commands.h"

#include "corpus/error.h"
#include "corpus/text.h"
#include "fuzzer/cli/flags.h"

namespace dxp {
namespace {

// A missing first path is a corpus folder to create, unless it is plainly meant as a file.
bool IsFile(const Path& path) {
  std::error_code unknown;
  if (std::filesystem::exists(path, unknown)) return !std::filesystem::is_directory(path, unknown);
  constexpr std::string_view kExtensions[] = {".png", ".jpg", ".jpeg", ".npy",
                                              ".npz", ".gz",  ".csv",  ".tsv"};
  return path.filename().string().starts_with("crash-") ||
         std::ranges::count(kExtensions, Lower(path.extension().string())) > 0;
}

}  // namespace

int RunCommand(const Options& options) {
  if (options.help || options.version) {
    fmt::print("{}", options.help ? Help() : Version() + '\n');
    return 0;
  }
  if (!options.demo.empty()) return Demo(options);
  if (!options.init_harness.empty()) return InitHarness(options);
  if (options.inspect) return InspectModels(options);
  if (options.status) return ShowStatus(options);
  if (options.merge) return Merge(options);
  if (!options.gate.empty()) return Gate(options);
  if (options.paths.empty() || !IsFile(options.paths[0]))
    return options.fork > 0 || options.jobs > 0 ? Supervise(options) : Fuzz(options);
  if (const auto folder = std::ranges::find_if_not(options.paths, IsFile);
      folder != options.paths.end()) {
    throw InputError(
        "{} is a file to replay, but {} is not. To search, name the corpus folder first.",
        options.paths[0].string(), folder->string());
  }
  return Replay(options);
}

}  // namespace dxp
