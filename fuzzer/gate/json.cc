#include "corpus/base/json.h"

#include "fuzzer/gate/outputs.h"
#include "fuzzer/state/findings_log.h"

namespace dxp {
namespace {

constexpr int kVersion = 1;

Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json ToJson(const std::vector<Rechecked>& findings) {
  Json list = Json::array();
  for (const Rechecked& one : findings) {
    list.push_back({{"artifact", one.file.string()},
                    {"seed", one.seed},
                    {"logged_bucket", OrNull(one.was)},
                    {"bucket", OrNull(one.bucket)},
                    {"margin", WrittenMargin(one.margin)},
                    {"answers", one.answers},
                    {"doubt", OrNull(one.doubt)}});
  }
  return list;
}

Json ToJson(const std::optional<SplitShare>& share) {
  if (!share) return {};
  return {{"split", share->split}, {"seeds", share->seeds}, {"percent", share->percent()}};
}

}  // namespace

bool IsRulingJson(const std::string& text) {
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return std::ranges::all_of(std::array{"version", "passed", "unused_entries", "still_failing"},
                             [&](const char* key) { return json.contains(key); });
}

std::string RulingAsJson(const GateRuling& ruling, const Options& options) {
  Json buckets = Json::array();
  for (const RuledBucket& bucket : ruling.buckets) {
    const Rechecked* worst = bucket.findings.empty() ? nullptr : bucket.findings.data();
    buckets.push_back({{"bucket", bucket.name},
                       {"standing", ToString(bucket.standing)},
                       {"outcome", ToString(bucket.outcome)},
                       {"reason", OrNull(bucket.reason)},
                       {"findings", bucket.findings.size()},
                       {"margin", worst != nullptr ? Json(WrittenMargin(worst->margin)) : Json()},
                       {"worst", worst != nullptr ? Json(worst->file.string()) : Json()}});
  }
  Json unused = Json::array();
  for (const Acceptance& entry : ruling.unused)
    unused.push_back({{"bucket", entry.pattern}, {"reason", entry.reason}, {"place", entry.place}});
  const Json all = {{"version", kVersion},
                    {"passed", ruling.failures.empty()},
                    {"failures", ruling.failures},
                    {"old", options.gate},
                    {"searched", ruling.searched},
                    {"seeds_split", ToJson(ruling.split)},
                    {"seeds_split_before", ToJson(ruling.old_split)},
                    {"buckets", buckets},
                    {"unused_entries", unused},
                    {"fixed", ToJson(ruling.fixed)},
                    {"ended", ToJson(ruling.ended)},
                    {"not_judged", ToJson(ruling.not_judged)},
                    {"still_failing", ToJson(ruling.still_failing)},
                    {"found_again", ToJson(ruling.found_again)},
                    {"new", ToJson(ruling.added)}};
  return all.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace dxp
