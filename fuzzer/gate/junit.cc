// A test case for each bucket, so that a CI server can follow one from build to build.

#include <regex>

#include "corpus/base/json.h"
#include "corpus/base/text.h"
#include "fuzzer/gate/outputs.h"
#include "fuzzer/state/replay_command.h"

namespace dxp {
namespace {

constexpr std::string_view kStart = R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="dxp-fuzz" )";

// XML takes neither control characters, nor bytes that are not UTF-8, nor U+FFFE and U+FFFF, and a
// file's name may hold them all.
std::string Escape(const std::string& text) {
  static const std::regex kNoCharacter("\xEF\xBF[\xBE\xBF]");
  const std::string unicode = Json::parse(ToLine(text));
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

std::string Details(const RuledBucket& bucket, const Options& options) {
  constexpr size_t kMostListed = 20;
  std::string text =
      fmt::format("{}. Replay the worst:\n{}\n", Count(bucket.findings.size(), "finding"),
                  ReplayCommand(options, bucket.findings[0].file));
  for (size_t i = 0; i < std::min(kMostListed, bucket.findings.size()); ++i) {
    const Rechecked& one = bucket.findings[i];
    text += fmt::format("\n{} from {}: {}", one.file.string(), one.seed, one.answers);
  }
  return text;
}

}  // namespace

// A report into which other suites were merged is not ours alone.
bool IsRulingJunit(const std::string& text) {
  return text.starts_with(kStart) && text.find("<testsuite ", kStart.size()) == std::string::npos;
}

std::string RulingAsJunit(const GateRuling& ruling, const Options& options) {
  Suite suite;
  for (const RuledBucket& bucket : ruling.buckets) {
    if (bucket.standing == Standing::kEnded) {
      suite.Skip(bucket.name, "ended by a correction in dxp-fuzz, and not fixed");
    } else if (bucket.outcome == Outcome::kPassed) {
      suite.Pass(bucket.name);
    } else if (bucket.outcome == Outcome::kFailed) {
      suite.Fail(bucket.name, ToString(bucket.standing),
                 bucket.reason.empty() ? bucket.findings[0].answers : bucket.reason,
                 Details(bucket, options));
    } else {
      suite.Skip(bucket.name, bucket.reason);
    }
  }
  if (!ruling.unchecked.empty())
    suite.Fail("complete", "unchecked", fmt::to_string(fmt::join(ruling.unchecked, "; ")), "");
  // Some servers take a report without a test for a failure.
  if (suite.empty()) suite.Pass("no findings");
  if (ruling.too_many_split) {
    suite.Fail("seeds split", "seeds_split",
               ruling.failures[ruling.failures.size() - ruling.unchecked.size() - 1], "");
  } else if (options.gate_max_split && ruling.unchecked.empty()) {
    suite.Pass("seeds split");
  }
  return suite.Text();
}

}  // namespace dxp
