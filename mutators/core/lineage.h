// One search's view of the campaign: a region around one root, and the questions that it can
// ask about a point. Only Judge can yield a finding or a corpus entry, and every answer is about
// the input as its file would hold it.
#pragma once

#include <coroutine>
#include <memory>
#include <optional>

#include "harnesses/harness.h"
#include "mutators/core/task.h"

namespace dxp::inline mutator_core {

struct Question {
  enum class Kind {
    kScore,  // One model's scores.
    kSlope,  // Those, an objective and its gradient.
    kJudge,  // All models, through coverage and the oracle.
    kClimb,  // A twin's error at a checkpoint as a multiple of its allowance, and a gradient.
  };

  Kind kind = Kind::kJudge;
  int model = 0;
  Objective objective;
  Values input;
  std::span<const int> support;  // As the region gives it.
  Climb climb;
};

struct Answer {
  Matrix scores;  // A row for each model that ran.
  float objective = 0;
  Point gradient;
  bool found = false;  // The runtimes confirm a finding, now or earlier in the same bucket.
};

// A model's objective, and whether the search wants it to rise (1) or fall (-1).
struct Aim {
  int model = 0;
  Objective objective;
  float sign = 1;
};

class Lineage {
 public:
  // `entry` is the parent, or null for the root. Then `constraint` says what may change.
  Lineage(const Harness& harness, RootPtr root, Reference reference, InputPtr entry,
          const Constraint* constraint, Rng rng)
      : harness_(&harness),
        root_(std::move(root)),
        reference_(std::move(reference)),
        entry_(std::move(entry)),
        constraint_(constraint),
        rng_(rng) {}

  const Harness& harness() const { return *harness_; }
  int label() const { return reference_.label; }  // What the models call the root.
  const Reference& reference() const { return reference_; }
  Rng& rng() { return rng_; }

  // Opens the region, and returns the parent's point in it. It comes before any question. An aim
  // helps a constraint that must choose a place.
  Task<Point> Begin(std::optional<Aim> aim);

  // Moves to another region around the root, and returns whether the parameters give one.
  bool Reopen(const std::vector<int>& parameters);
  const Constraint& constraint() const { return *constraint_; }
  const Region& region() const { return *region_; }
  const Box& box() const { return region_->box(); }

  // Awaited for the answer. The point must live until then.
  struct Pending : std::suspend_always {
    Lineage* lineage;
    const Point* point;

    void await_suspend(std::coroutine_handle<> search) const { lineage->waiting_ = search; }
    Answer await_resume() const;
  };

  Pending Score(int model, const Point& point) {
    return Ask(Question::Kind::kScore, {model}, point);
  }
  Pending Slope(const Aim& aim, const Point& point) {
    return Ask(Question::Kind::kSlope, aim, point);
  }
  Pending Judge(const Point& point) { return Ask(Question::Kind::kJudge, {}, point); }

  Pending Excess(int model, const Climb& climb, const Point& point) {
    question_.climb = climb;
    return Ask(Question::Kind::kClimb, {model}, point);
  }

  // For the worker: what the search waits for, and the way to let it go on.
  const Question& question() const { return question_; }
  void Reply(Answer answer);

  // The input of a kJudge question, with its origin.
  Input input() const { return {question_.input, region_->OriginAt(*asked_)}; }

 private:
  Pending Ask(Question::Kind kind, const Aim& aim, const Point& point);

  const Harness* harness_;
  RootPtr root_;
  Reference reference_;
  InputPtr entry_;
  const Constraint* constraint_;
  Rng rng_;
  std::unique_ptr<Region> region_;
  Question question_;
  const Point* asked_ = nullptr;
  Answer answer_;
  std::coroutine_handle<> waiting_;
};

}  // namespace dxp::inline mutator_core
