
#include "fuzzer/state/findings_log.h"

#include <charconv>
#include <set>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "corpus/formats/codec.h"
#include "harnesses/domains/text/edits.h"

namespace dxp::state {
namespace {

constexpr int kVersion = 1;
constexpr size_t kMostOutputs = 16;

// JSON has no infinity, and a number keeps the field sortable.
constexpr double kInfiniteMargin = 1e38;

// Whether an unfinished last line is the start of one of ours.
bool IsTorn(std::string_view tail) {
  constexpr std::string_view kStart = R"({"artifact")";
  if (!kStart.starts_with(tail.substr(0, kStart.size()))) return false;
  try {
    return Json::parse(tail).is_discarded();
  } catch (const Json::parse_error& error) {
    return error.byte > tail.size();  // Nothing is wrong with it but that it ends.
  } catch (const Json::out_of_range&) {
    return false;
  }
}

std::string ReadIfPresent(const Path& log) { return Exists(log) ? ReadFile(log, SIZE_MAX) : ""; }

}  // namespace

double WrittenMargin(float margin) {
  return std::isinf(margin) ? kInfiniteMargin : std::stod(fmt::to_string(margin));
}

std::vector<std::string> ReadLog(const Path& log) {
  std::vector<std::string> lines = Split(ReadIfPresent(log), '\n');
  if (!lines.empty() && IsTorn(lines.back())) lines.pop_back();
  if (!lines.empty() && lines[0].starts_with("\xEF\xBB\xBF")) lines[0].erase(0, 3);
  return lines;
}

void MendLog(const Path& log) {
  const std::string text = ReadIfPresent(log);
  const std::string tail = text.substr(text.rfind('\n') + 1);
  if (tail.empty()) return;
  if (IsTorn(tail)) {
    ReadLines(log, /*repair=*/true);
  } else {
    AppendLine(log, "");
  }
}

std::string WriteLogLine(const Finding& finding, const std::string& artifact,
                         const Harness& harness, const std::string& provenance,
                         std::optional<int> true_label) {
  const Origin& origin = finding.input.origin;
  const Confirmed& confirmed = finding.confirmed;
  Json fields = {{"artifact", artifact},
                 {"kind", finding.Kind()},
                 {"seed", origin.root->name},
                 {"labels", confirmed.verdict.labels},
                 {"margin", WrittenMargin(confirmed.verdict.margin)},
                 {"bucket", finding.Bucket()},
                 {"seed_label", finding.seed.label},
                 {"seed_hash", Hex(origin.root->hash)},
                 {"constraint", origin.rule.constraint},
                 {"bounds", origin.rule.bounds}};
  if (true_label) fields["true_label"] = *true_label;
  if (confirmed.layer) fields["layer"] = confirmed.layer->layer;
  if (confirmed.other) fields["output"] = confirmed.other->output;
  if (!confirmed.detail.empty()) {
    fields[confirmed.verdict.kind == Verdict::Kind::kError ? "error" : "node"] = confirmed.detail;
  }
  if (harness.space.kind == InputKind::kText) fields["text"] = TextOf(finding.input.values);
  if (harness.oracle_spec.positions.kind != Positions::Kind::kNone) {
    fields["answers"] = harness.Answers(confirmed);
  } else if (!harness.has_classes() && confirmed.scores.columns <= kMostOutputs) {
    for (size_t model = 0; model < harness.models.size(); ++model) {
      fields["outputs"].push_back(
          Values(confirmed.scores[model].begin(), confirmed.scores[model].end()));
    }
  }
  if (const auto& codec = harness.space.codec) fields["changes"] = codec->Changes(finding.input);
  fields["version"] = kVersion;
  std::string line = ToLine(fields);
  line.back() = ',';
  return line.append(provenance, 1);
}

LogLine ReadLogLine(const std::string& text, const Path& log, size_t number) {
  try {
    Json fields = Json::parse(text);
    if (fields.at("version") != kVersion) {
      throw InputError("{}:{} has version {}. Use a later dxp-fuzz.", log.string(), number,
                       ToLine(fields["version"]));
    }
    const double margin = fields.at("margin");
    const std::string hash = fields.at("seed_hash");
    LogLine line{.artifact = fields.at("artifact"),
                 .untouched = fields.at("kind") == "seed",
                 .bucket = fields.at("bucket"),
                 .margin = margin >= kInfiniteMargin ? INFINITY : static_cast<float>(margin)};
    std::from_chars(hash.data(), hash.data() + hash.size(), line.seed, 16);
    line.fields = std::move(fields);
    return line;
  } catch (const Json::exception&) {
    throw InputError(
        "{}:{} is no finding of dxp-fuzz. Mend the line, or use another -artifact_prefix.",
        log.string(), number);
  }
}

std::vector<Logged> ReadLogs(const Workdir& workdir) {
  std::vector<Logged> all;
  std::set<std::string> named;
  for (const Path& log : workdir.Logs()) {
    size_t number = 0;
    for (const std::string& text : ReadLog(log)) {
      if (++number; Trim(text).empty()) continue;
      LogLine line = ReadLogLine(text, log, number);
      if (!named.insert(line.artifact).second) continue;
      const Path file = log.parent_path() / line.artifact;
      all.push_back({file, std::move(line)});
    }
  }
  return all;
}

}  // namespace dxp::state
