#include "fuzzer/output/gate_result.h"

#include <regex>

#include "corpus/base/text.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/print_verdicts.h"
#include "fuzzer/state/findings_log.h"
#include "fuzzer/state/relative_paths.h"
#include "fuzzer/state/replay_command.h"

namespace dxp::output {
namespace {

constexpr size_t kMostListed = 20;

std::string Share(const analysis::SplitShare& share) {
  return fmt::format("{} of {} ({})", Grouped(share.split), Grouped(share.seeds),
                     Percent(share.split, share.seeds));
}

void PrintBuckets(const analysis::GateResult& result, analysis::Standing standing,
                  std::string_view title, const std::string& findings) {
  std::vector<const analysis::GateBucket*> buckets;
  for (const analysis::GateBucket& bucket : result.buckets) {
    if (bucket.standing == standing) buckets.push_back(&bucket);
  }
  std::ranges::stable_partition(
      buckets, [](const auto* one) { return one->outcome == analysis::Outcome::kFailed; });
  PrintRow(title, fmt::format("{}; {}", Count(buckets.size(), "bucket"), findings));
  for (const analysis::GateBucket* bucket :
       std::span(buckets).first(std::min(kMostListed, buckets.size()))) {
    if (bucket->findings.empty()) {
      Say("    ok    {}", bucket->name);
    } else if (standing == analysis::Standing::kNotJudged &&
               bucket->outcome == analysis::Outcome::kFailed) {
      Say("    FAIL  {}  {}", bucket->name, bucket->reason);
    } else if (bucket->outcome == analysis::Outcome::kFailed) {
      const analysis::Rechecked& worst = bucket->findings[0];
      Say("    FAIL  {}  {}: {}", bucket->name, worst.file.string(), worst.answers);
    } else {
      Say("    ok    {}  {}{}", bucket->name,
          bucket->outcome == analysis::Outcome::kAccepted ? "accepted: " : "", bucket->reason);
    }
  }
  if (buckets.size() > kMostListed)
    Say("    and {} more, which -gate_json lists", Grouped(buckets.size() - kMostListed));
}

constexpr int kVersion = 1;

Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json ToJson(const std::vector<analysis::Rechecked>& findings) {
  Json list = Json::array();
  for (const analysis::Rechecked& one : findings) {
    list.push_back({{"artifact", state::StoredPath(one.file)},
                    {"seed", one.seed},
                    {"logged_bucket", OrNull(one.was)},
                    {"bucket", OrNull(one.bucket)},
                    {"margin", state::WrittenMargin(one.margin)},
                    {"answers", one.answers},
                    {"doubt", OrNull(one.doubt)}});
  }
  return list;
}

Json ToJson(const std::optional<analysis::SplitShare>& share) {
  if (!share) return {};
  return {{"split", share->split}, {"seeds", share->seeds}, {"percent", share->percent()}};
}

// A test case for each bucket, so that a CI server can follow one from build to build.

constexpr std::string_view kStart = R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="dxp-fuzz" )";

// XML takes neither control characters, nor bytes that are not UTF-8, nor U+FFFE and U+FFFF, and a
// file's name may hold them all.
std::string Escape(const std::string& text) {
  static const std::regex kNoCharacter("\xEF\xBF[\xBE\xBF]");
  const std::string unicode = Json::parse(ToLine(state::WithRelativePaths(text)));
  std::string escaped;
  for (const unsigned char letter : std::regex_replace(unicode, kNoCharacter, "?")) {
    if (letter == '<' || letter == '>' || letter == '&' || letter == '"') {
      escaped += fmt::format("&#{};", letter);
    } else {
      escaped += letter < ' ' && letter != '\n' ? '?' : static_cast<char>(letter);
    }
  }
  return escaped;
}

class Suite {
 public:
  void Pass(const std::string& name) { Add(name, ""); }

  void Skip(const std::string& name, const std::string& why) {
    ++skipped_;
    Add(name, fmt::format(R"(<skipped message="{}"/>)", Escape(why)));
  }

  void Fail(const std::string& name, const std::string& type, const std::string& message,
            const std::string& details) {
    ++failures_;
    Add(name, fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", type, Escape(message),
                          Escape(details)));
  }

  bool empty() const { return tests_ == 0; }

  std::string Text() const {
    return fmt::format(R"({}tests="{}" failures="{}" errors="0" skipped="{}" time="0">
{}  </testsuite>
</testsuites>
)",
                       kStart, tests_, failures_, skipped_, cases_);
  }

 private:
  void Add(const std::string& name, const std::string& result) {
    ++tests_;
    cases_ +=
        fmt::format("    <testcase classname=\"dxp-fuzz\" name=\"{}\" time=\"0\">{}</testcase>\n",
                    Escape(name), result);
  }

  std::string cases_;
  size_t tests_ = 0;
  size_t failures_ = 0;
  size_t skipped_ = 0;
};

std::string Details(const analysis::GateBucket& bucket, const config::HarnessConfig& settings) {
  std::string text =
      fmt::format("{}. Replay the worst:\n{}\n", Count(bucket.findings.size(), "finding"),
                  state::ReplayCommand(settings, bucket.findings[0].file));
  for (size_t i = 0; i < std::min(kMostListed, bucket.findings.size()); ++i) {
    const analysis::Rechecked& one = bucket.findings[i];
    text += fmt::format("\n{} from {}: {}", one.file.string(), one.seed, one.answers);
  }
  return text;
}

}  // namespace

void PrintGateResult(const analysis::GateResult& result, const config::HarnessConfig& settings) {
  const size_t old = result.fixed.size() + result.ended.size() + result.still_failing.size() +
                     result.not_judged.size();
  const auto of_old = [&](const std::vector<analysis::Rechecked>& part) {
    return fmt::format("{} of {}", Grouped(part.size()), Count(old, "old finding"));
  };
  Say("");
  for (const analysis::GateVerdict& one : result.verdicts) {
    // Its files may lie in the old folder or the new one.
    state::ModelVerdict verdict = one.verdict;
    for (state::VerdictCause& cause : verdict.causes) cause.artifact.clear();
    PrintVerdicts({verdict}, "");
  }
  PrintBuckets(result, analysis::Standing::kFixed, "Fixed", of_old(result.fixed));
  if (!result.ended.empty()) {
    PrintBuckets(
        result, analysis::Standing::kEnded, "Ended",
        of_old(result.ended) + ", which held only under the preprocessing of version 0.2.0");
  }
  if (!result.not_judged.empty())
    PrintBuckets(result, analysis::Standing::kNotJudged, "Not judged",
                 Count(result.not_judged.size(), "finding"));
  PrintBuckets(
      result, analysis::Standing::kStillFailing, "Still failing",
      of_old(result.still_failing) +
          (result.searched ? fmt::format(", and {} found again", Grouped(result.found_again.size()))
                           : ""));
  PrintBuckets(result, analysis::Standing::kNew, "New",
               result.searched ? Count(result.added.size(), "fresh finding")
                               : "there was no search, which needs seeds and a limit");
  if (result.split)
    PrintRow("Seeds split", Share(*result.split) +
                                (result.old_split ? "; before, " + Share(*result.old_split) : ""));
  const auto worst =
      std::ranges::find(result.buckets, analysis::Outcome::kFailed, &analysis::GateBucket::outcome);
  if (worst != result.buckets.end())
    PrintRow("Replay it", state::ReplayCommand(settings, worst->findings[0].file));
  Say("");
  for (const analysis::Acceptance& entry : result.unused)
    Say("WARNING: {}: `{}` matches no finding that holds.", entry.place, entry.pattern);
  if (!result.unchecked.empty())
    Say("ERROR: the gate is incomplete: {}.", fmt::join(result.unchecked, "; "));
  if (result.failures.empty()) return Say("GATE: passed");
  Say("GATE: failed: {}", fmt::join(result.failures, "; "));
}

bool IsGateJson(const std::string& text) {
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return std::ranges::all_of(std::array{"version", "passed", "unused_entries", "still_failing"},
                             [&](const char* key) { return json.contains(key); });
}

std::string GateResultAsJson(const analysis::GateResult& result) {
  Json buckets = Json::array();
  for (const analysis::GateBucket& bucket : result.buckets) {
    const analysis::Rechecked* worst = bucket.findings.empty() ? nullptr : bucket.findings.data();
    buckets.push_back(
        {{"bucket", bucket.name},
         {"standing", ToString(bucket.standing)},
         {"outcome", ToString(bucket.outcome)},
         {"reason", OrNull(bucket.reason)},
         {"findings", bucket.findings.size()},
         {"margin", worst != nullptr ? Json(state::WrittenMargin(worst->margin)) : Json()},
         {"worst", worst != nullptr ? Json(state::StoredPath(worst->file)) : Json()}});
  }
  Json verdicts = Json::array();
  for (const analysis::GateVerdict& one : result.verdicts) {
    Json& entry = verdicts.emplace_back(one.verdict);
    entry["outcome"] = ToString(one.outcome);
    entry["reason"] = OrNull(one.reason);
  }
  Json unused = Json::array();
  for (const analysis::Acceptance& entry : result.unused)
    unused.push_back({{"bucket", entry.pattern}, {"reason", entry.reason}, {"place", entry.place}});
  const Json all = {{"version", kVersion},
                    {"passed", result.failures.empty()},
                    {"failures", result.failures},
                    {"verdicts", verdicts},
                    {"old", state::StoredPath(result.config.gate)},
                    {"searched", result.searched},
                    {"seeds_split", ToJson(result.split)},
                    {"seeds_split_before", ToJson(result.old_split)},
                    {"buckets", buckets},
                    {"unused_entries", unused},
                    {"fixed", ToJson(result.fixed)},
                    {"ended", ToJson(result.ended)},
                    {"not_judged", ToJson(result.not_judged)},
                    {"still_failing", ToJson(result.still_failing)},
                    {"found_again", ToJson(result.found_again)},
                    {"new", ToJson(result.added)}};
  return all.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

// A report into which other suites were merged is not ours alone.
bool IsGateJunit(const std::string& text) {
  return text.starts_with(kStart) && text.find("<testsuite ", kStart.size()) == std::string::npos;
}

std::string GateResultAsJunit(const analysis::GateResult& result,
                              const config::HarnessConfig& settings) {
  Suite suite;
  for (const auto& [verdict, outcome, reason] : result.verdicts) {
    const std::string name = "verdict " + verdict.model;
    std::string causes;
    for (const state::VerdictCause& cause : verdict.causes)
      causes += fmt::format("CAUSE: {}\n{}\n", cause.Place(), cause.words);
    if (outcome == analysis::Outcome::kFailed) {
      suite.Fail(name, ToString(verdict.word), verdict.sentence, causes);
    } else if (verdict.fails() || verdict.word == state::VerdictWord::kUnknown) {
      suite.Skip(name, fmt::format("{}: {}", ToString(verdict.word),
                                   reason.empty() ? verdict.sentence : reason));
    } else {
      suite.Pass(name);
    }
  }
  for (const analysis::GateBucket& bucket : result.buckets) {
    if (bucket.standing == analysis::Standing::kEnded) {
      suite.Skip(bucket.name, "ended by a correction in dxp-fuzz, and not fixed");
    } else if (bucket.outcome == analysis::Outcome::kPassed) {
      suite.Pass(bucket.name);
    } else if (bucket.outcome == analysis::Outcome::kFailed) {
      suite.Fail(bucket.name, ToString(bucket.standing),
                 bucket.reason.empty() ? bucket.findings[0].answers : bucket.reason,
                 Details(bucket, settings));
    } else {
      suite.Skip(bucket.name, bucket.reason);
    }
  }
  if (!result.unchecked.empty())
    suite.Fail("complete", "unchecked", fmt::to_string(fmt::join(result.unchecked, "; ")), "");
  // Some servers take a report without a test for a failure.
  if (suite.empty()) suite.Pass("no findings");
  if (result.too_many_split) {
    suite.Fail("seeds split", "seeds_split",
               result.failures[result.failures.size() - result.unchecked.size() - 1], "");
  } else if (result.config.gate_max_split && result.unchecked.empty()) {
    suite.Pass("seeds split");
  }
  return suite.Text();
}

}  // namespace dxp::output
