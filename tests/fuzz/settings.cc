#include "fuzzer/state/findings_log.h"
#include "fuzzer/state/provenance.h"
#include "harnesses/file/harness_file.h"
#include "tests/fuzz/targets.h"

namespace dxp::fuzz {

void FuzzHarness(std::string_view bytes) {
  HarnessSpec spec = ReadHarness(Save("harness.toml", bytes));
  NameModels(spec.models);
  ChooseModels({"a.onnx", "b.onnx:opt=none"}, spec);
}

void FuzzLog(std::string_view bytes) {
  static const Json kNow =
      Json::parse(R"({"min_margin": 0.1, "oracle": "top1", "cpu": [], "models": [
    {"name": "a", "hash": "1", "runtime": "", "options": {}, "output": "", "probabilities": true,
     "preprocessing": {"resize": [2, 2], "crop": [], "rounded": true, "scale": 1}},
    {"name": "b", "hash": "2", "runtime": "", "options": {}, "output": "", "probabilities": false,
     "preprocessing": {"resize": [], "crop": []}}]})");
  const Path log = Save(state::Workdir("").Log(), bytes);
  const std::vector<state::Logged> lines = state::ReadLogs(state::Workdir(""));
  for (const state::Logged& logged : lines) {
    state::SameModels(logged.line.fields, kNow);
    state::ModelNames(logged.line.fields);
    state::Changes(logged.line.fields, kNow);
  }
  state::MendLog(log);
  Require(state::ReadLogs(state::Workdir("")).size() == lines.size(),
          "mending a log changes its findings");
}

}  // namespace dxp::fuzz
