#include "fuzzer/engine/run_campaign.h"

#include <csignal>
#include <future>
#include <latch>

#include "fuzzer/config/harness_config.h"
#include "harnesses/demo/demo.h"
#include "tests/support/files.h"

namespace dxp::engine {
namespace {

class RunCampaignTest : public testing::Test {
 protected:
  RunCampaignTest() {
    const DemoFiles demo = LayOutDemo(folder_ / "demo");
    const config::HarnessConfig models{.models = {demo.models.begin(), demo.models.end()}};
    loaded_ = LoadHarness(config::SpecOf(models), {.paths = {demo.seeds}}, {"cpu"});
  }

  CampaignResult Run(const std::string& name, int64_t runs, const Events& events = {},
                     std::stop_token token = {}) const {
    const config::CampaignConfig config{
        .store = {.corpus = folder_ / name / "corpus", .artifact_prefix = folder_ / name / ""},
        .search = {.seed = 1, .threads = 1},
        .limits = {.runs = runs}};
    return RunCampaign(loaded_.harness, {loaded_.samples}, config, events, std::move(token));
  }

  std::string LogOf(const std::string& name) const {
    return ReadFile(folder_ / name / "findings.jsonl");
  }

 private:
  TemporaryFolder folder_;
  LoadedHarness loaded_;
};

auto HandlerOf(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

TEST_F(RunCampaignTest, TwoRunAtOnceAndOneStopsByItsTokenWithNothingPrinted) {
  const auto interrupt = HandlerOf(SIGINT);
  const auto crash = HandlerOf(SIGSEGV);
  // Neither starts its search before the other has judged its seeds.
  std::latch both_running(2);
  const auto meet = [&](const Status& status) {
    if (status.event != Status::Event::kSeedsJudged) return;
    both_running.arrive_and_wait();
    EXPECT_EQ(HandlerOf(SIGINT), interrupt);
    EXPECT_EQ(HandlerOf(SIGSEGV), crash);
  };
  std::stop_source source;
  size_t announced = 0;
  const auto stop_at_a_finding = [&](const Finding& finding, const Path& file) {
    if (finding.confirmed.layer) return;  // It belongs to the verdict, and is not counted.
    announced += finding.holds() && Exists(file) ? 1 : 0;
    source.request_stop();
  };

  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  auto endless = std::async(std::launch::async, [&] {
    return Run("endless", -1, {.on_finding = stop_at_a_finding, .on_status = meet},
               source.get_token());
  });
  const CampaignResult limited = Run("limited", 5000, {.on_status = meet});
  const CampaignResult stopped = endless.get();
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");

  EXPECT_EQ(stopped.stop, StopReason::kToken);
  EXPECT_GT(announced, 0);
  EXPECT_EQ(stopped.status.files, announced);
  EXPECT_EQ(limited.stop, StopReason::kNone);
  EXPECT_EQ(limited.status.counters.runs, 5000);
  EXPECT_TRUE(limited.failed);

  Run("alone", 5000);
  EXPECT_EQ(LogOf("limited"), LogOf("alone"));
}

TEST_F(RunCampaignTest, BadInputIsAnExceptionThatLeavesTheCallerRunning) {
  Run("first", 300);
  EXPECT_THAT([&] { Run("first/findings.jsonl", 300); }, Refuses("findings.jsonl"));
}

}  // namespace
}  // namespace dxp::engine
