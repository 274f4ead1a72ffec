#include "fuzzer/engine/scheduler.h"

#include "tests/support/files.h"

namespace dxp {
namespace {

class Counted : public Mutator {
 public:
  Counted(std::string name, int jobs) : name_(std::move(name)), jobs_(jobs) {}
  std::string name() const override { return name_; }
  std::optional<Job> Plan(Rng& /*rng*/) override {
    return jobs_-- > 0 ? std::optional(Job()) : std::nullopt;
  }

 private:
  std::string name_;
  int jobs_;
};

engine::Scheduler Two(int jobs) {
  Mutators mutators;
  for (const char* name : {"a", "b"}) mutators.push_back(std::make_unique<Counted>(name, jobs));
  return engine::Scheduler(std::move(mutators));
}

TEST(SchedulerTest, FollowsWhatPaysNowAndStarvesNone) {
  engine::Scheduler scheduler = Two(1'000'000);
  Rng rng(1);
  for (const size_t payer : {0, 1}) {
    size_t share = 0;
    for (int round = 0; round < 40; ++round) {
      const std::vector<engine::PlannedJob> jobs = scheduler.Plan(200, rng);
      for (const engine::PlannedJob& job : jobs) {
        scheduler.Credit(job.mutator,
                         {.cost = 20, .searches = 1, .seeds = job.mutator == payer ? 1U : 0U});
      }
      if (round >= 30) share += std::ranges::count(jobs, payer, &engine::PlannedJob::mutator);
    }
    // The other keeps half of a twentieth, of 2,000 jobs.
    EXPECT_THAT(2000 - share, testing::AllOf(testing::Gt(25), testing::Lt(100)));
  }
}

TEST(SchedulerTest, GivesOnlyTheJobsThatThereAre) {
  Rng rng(1);
  EXPECT_EQ(Two(3).Plan(10, rng).size(), 6);
}

}  // namespace
}  // namespace dxp
