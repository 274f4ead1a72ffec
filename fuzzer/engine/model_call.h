// A runtime may crash, hang or use up the memory. The engine cannot prevent that, but it tells a
// monitor which inputs are in flight, so that the caller can find the one to blame.
#pragma once

#include <functional>

#include "corpus/base/input.h"

namespace dxp::engine {

class ModelCall;

// The base class does nothing. Several threads call a monitor at once.
class CallMonitor {
 public:
  virtual ~CallMonitor() = default;

  virtual void Enter(const ModelCall& /*call*/) {}
  virtual void Leave(const ModelCall& /*call*/) {}

  // Sets what must run before the monitor ends the process. It may be empty.
  virtual void BeforeAbort(const std::function<void()>& /*save*/) {}
};

// While one exists, its thread waits for a model.
class ModelCall {
 public:
  // Another thread calls it, and only if the process must end. So what it reads must not change
  // while the call exists.
  using Inputs = std::function<std::vector<Input>()>;

  explicit ModelCall(CallMonitor& monitor, Inputs inputs = {}, bool loading = false)
      : monitor_(monitor), inputs_(std::move(inputs)), loading_(loading) {
    monitor_.Enter(*this);
  }
  ModelCall(const ModelCall&) = delete;
  ModelCall& operator=(const ModelCall&) = delete;
  ~ModelCall() { monitor_.Leave(*this); }

  std::vector<Input> inputs() const { return inputs_ ? inputs_() : std::vector<Input>(); }

  // Whether a model is being tried while it loads.
  bool loading() const { return loading_; }

 private:
  CallMonitor& monitor_;
  Inputs inputs_;
  bool loading_;
};

// The inputs in flight while an input is confirmed together with its seed.
inline std::vector<Input> WithSeed(const Input& input) {
  return {Untouched(input.origin.root), input};
}

}  // namespace dxp::engine
