
#include "fuzzer/analysis/accepted_buckets.h"

#include <fnmatch.h>

#include "corpus/base/error.h"
#include "corpus/base/text.h"

namespace dxp::analysis {
namespace {

const std::vector<std::string> kKinds = {"disagreement", "nan",     "error", "seed",
                                         "layer",        "verdict", "*"};
constexpr std::string_view kQuotes[] = {"\"", "'", "`", "“", "”"};

// Reads a bucket by its grammar, since blanks and commas may be inside it as well as after it.
class LineReader {
 public:
  LineReader(std::string_view line, std::string place) : rest_(line), place_(std::move(place)) {}

  Acceptance Read(size_t models) {
    Take("- ");
    const bool quoted = TakeAny(kQuotes);
    std::string pattern = Lower(TakeWord());
    const std::string kind = pattern;
    if (std::ranges::count(kKinds, kind) == 0) {
      const std::string nearest = Nearest(kind, kKinds);
      Fail(fmt::format("a bucket starts with disagreement, nan, error, seed or layer{}",
                       kind.empty() || nearest.empty() ? "" : "; did you mean " + nearest));
    }
    if (kind == "verdict") {
      rest_ = Trim(rest_);
      Take(":");
      rest_ = Trim(rest_);
      const std::string word = Lower(TakeWord());
      if (word != "lossy" && word != "faulty" && word != "*")
        Fail("`verdict` is followed by `:lossy` or `:faulty`");
      TakeAny(kQuotes);
      return {pattern + ':' + word, TakeReason(), place_};
    }
    size_t labels = 0;
    if (TakeLabel(':', pattern) && TakeLabel(':', pattern)) {
      // A reason may start with a number, so past the last label a comma needs to stand close.
      for (labels = 1; (labels < models || !rest_.starts_with(", ")) && TakeLabel(',', pattern);)
        ++labels;
    }
    if (labels > models || (labels < models && !pattern.ends_with('*'))) {
      Fail(fmt::format("`{}` needs the seed's label and one for each of {}, or a `*` for the rest",
                       pattern, Count(models, "model")));
    }
    if ((kind == "nan" || kind == "layer" || kind == "*" || rest_.starts_with(":output=")) &&
        rest_.starts_with(':') && !rest_.starts_with(": ")) {
      const size_t end = std::min(rest_.find_first_of(quoted ? "\"'`" : " \t;"), rest_.size());
      pattern += rest_.substr(0, end);
      rest_.remove_prefix(end);
    }
    TakeAny(kQuotes);
    return {std::move(pattern), TakeReason(), place_};
  }

 private:
  [[noreturn]] void Fail(const std::string& problem) const {
    throw InputError("{}: {}. A line reads like `disagreement:4:4,9 They look alike`.", place_,
                     problem);
  }

  bool Take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  bool TakeAny(std::span<const std::string_view> texts) {
    return std::ranges::any_of(texts, [&](std::string_view text) { return Take(text); });
  }

  std::string_view TakeWord() {
    const auto ends = [](unsigned char letter) {
      return std::isalnum(letter) == 0 && letter != '*';
    };
    const std::string_view word(rest_.begin(), std::ranges::find_if(rest_, ends));
    rest_.remove_prefix(word.size());
    return word;
  }

  // Takes nothing unless the separator and a label follow.
  bool TakeLabel(char separator, std::string& pattern) {
    const std::string_view before = std::exchange(rest_, Trim(rest_));
    if (Take({&separator, 1})) {
      rest_ = Trim(rest_);
      const std::string word = Lower(TakeWord());
      if (word == "nan" || word == "*" ||
          (!word.empty() && word.find_first_not_of("0123456789") == std::string::npos)) {
        pattern += separator + word;
        return true;
      }
    }
    rest_ = before;
    return false;
  }

  std::string TakeReason() {
    constexpr std::string_view kMarks[] = {" ", "\t", ":",  ",", ";", "|",
                                           "=", "# ", "- ", "–", "—", "\u00a0"};
    while (TakeAny(kMarks)) {
    }
    rest_ = rest_.substr(0, rest_.find_last_not_of(",; \t") + 1);
    if (rest_.size() >= 2 && rest_.starts_with('"') && rest_.ends_with('"'))
      rest_ = rest_.substr(1, rest_.size() - 2);
    if (rest_.find_first_not_of("#- ") == std::string_view::npos)
      Fail("say after the bucket why it is accepted");
    return std::string(rest_);
  }

  std::string_view rest_;
  std::string place_;
};

}  // namespace

bool Acceptance::Matches(const std::string& bucket) const {
  std::string glob;
  for (const char letter : pattern) glob += letter == '*' ? "*" : std::string{'\\', letter};
  // A NaN's bucket ends in its node, which an entry need not name.
  return fnmatch(glob.c_str(), bucket.c_str(), 0) == 0 ||
         (std::ranges::count(pattern, ':') == 2 &&
          fnmatch((glob + ":*").c_str(), bucket.c_str(), 0) == 0);
}

std::vector<Acceptance> ReadAccepted(const Path& file, size_t models) {
  std::vector<Acceptance> entries;
  size_t number = 0;
  for (const std::string& line : Split(ReadText(file), '\n')) {
    ++number;
    const size_t start = line.find_first_not_of("\",; \t");
    if (start == std::string::npos || line[start] == '#') continue;
    if (entries.empty() && Lower(line).substr(start).starts_with("bucket")) continue;  // A header.
    entries.push_back(LineReader(line, fmt::format("{}:{}", file.string(), number)).Read(models));
  }
  return entries;
}

}  // namespace dxp::analysis
