
#include "fuzzer/engine/stop_condition.h"

namespace dxp::engine {

double StopCondition::Seconds() const {
  return limits_.seconds_spent +
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

bool StopCondition::stopped() const {
  constexpr double kSecondsBetweenLooks = 0.02;
  const double now = Seconds();
  const auto past = [&](double since, double limit) { return limit > 0 && now - since >= limit; };
  if (cancelled()) Stop(StopReason::kToken);
  if (past(0, limits_.max_total_time)) Stop(StopReason::kTime);
  if (past(progress_, limits_.stop_on_plateau)) Stop(StopReason::kPlateau);
  if (!limits_.stop_file.empty() && now >= next_look_) {
    next_look_ = now + kSecondsBetweenLooks;
    if (Exists(limits_.stop_file)) Stop(StopReason::kStopFile);
  }
  return reason_ != StopReason::kNone;
}

void StopCondition::Stop(StopReason reason) const {
  StopReason none = StopReason::kNone;
  reason_.compare_exchange_strong(none, reason);
}

}  // namespace dxp::engine
