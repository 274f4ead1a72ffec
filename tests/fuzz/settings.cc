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
    {"name": "a", "hash": "1", "runtime": "", "options": {}, "output": "", "preprocessing": {"scale": 1}},
    {"name": "b", "hash": "2", "runtime": "", "options": {}, "output": "", "preprocessing": {}}]})");
  const Path log = Save(LogPath(""), bytes);
  const std::vector<Logged> lines = ReadLogs("");
  for (const Logged& logged : lines) {
    SameModels(logged.line.fields, kNow);
    ModelNames(logged.line.fields);
    Changes(logged.line.fields, kNow);
  }
  MendLog(log);
  Require(ReadLogs("").size() == lines.size(), "mending a log changes its findings");
}

}  // namespace dxp::fuzz
