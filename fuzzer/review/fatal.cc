#include "fuzzer/review/fatal.h"

#include <set>

#include "corpus/base/text.h"
#include "fuzzer/state/relative_paths.h"
#include "fuzzer/html/logged_bucket.h"
#include "fuzzer/html/logged_case.h"
#include "fuzzer/state/replay_command.h"

namespace dxp {

void AddFatalCauses(const Options& options, const std::vector<Logged>& fatal, Review& review) {
  if (fatal.empty()) return;
  std::map<std::string, Cause> by_error;
  for (const Logged& logged : fatal) {
    Case one = CaseOf(logged, review.models.size(), VerdictFlags(options));
    one.change = "it ends the process";
    Cause& cause = by_error[logged.line.fields.value("error", "")];
    const auto failed = std::ranges::find(one.replies, kNoLabel, &Reply::label);
    if (failed != one.replies.end()) cause.model = review.models[failed - one.replies.begin()];
    cause.cases.push_back(review.cases.size());
    review.cases.push_back(std::move(one));
  }
  for (auto& [error, cause] : by_error) {
    std::set<std::string> buckets;
    for (const size_t i : cause.cases) buckets.insert(review.cases[i].bucket);
    cause.title = WithRelativePaths(error);
    cause.story = {"This is from the log. The inputs are not run again, except by a replay."};
    cause.buckets = buckets.size();
    cause.margin = INFINITY;
    SumUp(cause, review);
    review.causes.insert(review.causes.begin(), std::move(cause));
  }
  for (size_t place = 0; place < review.causes.size(); ++place) {
    for (const size_t i : review.causes[place].cases) review.cases[i].cause = place;
  }
  review.verdict = fmt::format("{} with {}; the worst: {}.", Count(review.cases.size(), "finding"),
                               Count(review.causes.size(), "cause"), review.causes[0].title);
}

}  // namespace dxp
