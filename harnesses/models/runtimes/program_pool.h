// Runtimes in processes of their own, which we talk to over their standard input and output. Their
// standard error is ours.
#pragma once

#include <ATen/core/Tensor.h>
#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "harnesses/models/api/spec.h"

namespace dxp::inline runtimes {

// Not for use from several threads at once.
class Child {
 public:
  // How long the message that begins with `start` is at least; exact once `start` is that long.
  using Length = size_t (*)(std::string_view start);

  // Starts `command` with /bin/sh.
  Child(const std::string& command, std::chrono::seconds patience, Length length);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // Closes its input, and kills it with all that it started unless it then ends promptly.
  ~Child();

  // Writes `request`, which may be empty, and reads one message. If the program dies, takes longer
  // than the patience or writes anything else, this throws, and the child is of no further use.
  std::string Exchange(std::string_view request);

 private:
  struct Descriptor {
    Descriptor() = default;
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { Close(); }
    void Close();

    int number = -1;
  };

  static void OpenPipe(Descriptor& from, Descriptor& to);
  void Send(std::string_view& request) const;
  void Receive(std::string& answer);
  // Ends the program, and says how it ended.
  std::string Stop();

  std::chrono::seconds patience_;
  Length length_;
  Descriptor input_;
  Descriptor output_;
  pid_t pid_ = -1;
};

// How many copies of a model's program may run at once: the option `processes`.
int64_t ProcessesOption(const ModelSpec& spec, int64_t otherwise);

// Copies of one program. One that fails is dropped, and another starts when needed. Thread-safe.
class ProgramPool {
 public:
  using Starter = std::function<std::unique_ptr<Child>()>;
  using Reader = std::function<at::Tensor(const std::string& answer)>;

  // `first` is running already. `read` gives the numbers of an answer, or throws.
  ProgramPool(std::unique_ptr<Child> first, int64_t size, Starter start, Reader read);

  // `alone` says that the request holds one input, as it does when a finding is confirmed.
  std::string Ask(const std::string& request, bool alone);

  // As in Runtime.
  void WatchState(std::string sentinel);
  bool KeepsState() const { return keeps_state_; }

 private:
  bool IsSpoilt(Child& child) const;
  std::unique_ptr<Child> Take();
  void Give(std::unique_ptr<Child> child);

  Starter start_;
  Reader read_;
  // The first exchange is that of a fresh process.
  std::once_flag first_;
  std::string first_request_;
  std::string first_answer_;
  std::string sentinel_;
  at::Tensor expected_;  // Its answer; undefined until the program is watched.
  std::atomic<size_t> batches_ = 0;
  std::atomic<bool> keeps_state_ = false;
  std::mutex mutex_;
  std::condition_variable given_;
  // The places that no thread is using: first those with no program running, which are null.
  std::vector<std::unique_ptr<Child>> idle_;
};

}  // namespace dxp::inline runtimes
