#include "fuzzer/commands/outputs.h"

#include <unistd.h>

#include "corpus/base/error.h"
#include "fuzzer/state/findings_log.h"

namespace dxp {
namespace {

namespace fs = std::filesystem;

std::string Resolved(const Path& path) {
  std::error_code unknown;
  return fs::weakly_canonical(fs::absolute(path / ".", unknown), unknown) / "";
}

}  // namespace

bool IsWithin(const Path& path, const Path& folder) {
  return Resolved(path).starts_with(Resolved(folder));
}

void PrepareOutput(const Options& options, const std::string& flag, const Path& path) {
  std::vector<Path> inputs = {options.features, options.harness, options.gate_accept};
  for (const auto* names :
       {&options.seed_inputs, &options.profile, &options.models, &options.labels}) {
    for (const std::string& name : *names) {
      inputs.emplace_back(name);
      inputs.emplace_back(name.substr(0, name.rfind(':')));
    }
  }
  std::ranges::copy_if(options.paths, std::back_inserter(inputs),
                       [](const Path& one) { return LogsOf(one / "").empty(); });
  for (const Path& input : inputs) {
    if (input.empty() || !IsWithin(path, input)) continue;
    throw InputError("-{}={} would write to {}, which this run reads. Name another place.", flag,
                     path.string(), input.string());
  }
  const Path folder = path.has_parent_path() ? path.parent_path() : ".";
  CreateFolder(folder);
  std::error_code unknown;
  if (path.has_filename() && fs::is_directory(path, unknown))
    throw InputError("-{}={} is a folder, not a file.", flag, path.string());
  if (access(folder.c_str(), W_OK) != 0)
    throw InputError("cannot write {}: {}.", path.string(), std::generic_category().message(errno));
}

}  // namespace dxp
