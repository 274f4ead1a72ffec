#pragma once

// Copies of this process. They are forked before any model is loaded or any thread is started, so
// each is fresh, and has the options and whatever a program of the user's own has registered.

#include <sys/mman.h>
#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>

namespace dxp::supervise {

struct ExitStatus {
  int code = 0;    // As a shell gives it: 128 plus the number for a signal.
  int signal = 0;  // That it died of, or 0.
};

// The return value of `work`. An exception becomes a message and an exit code.
int ExitCodeFrom(const std::function<int()>& work);

class ChildProcess {
 public:
  // Runs `work` in a child that cannot outlive this process. The child's standard output and error
  // go to `output`, unless that is -1.
  ChildProcess(const std::function<int()>& work, int output);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  void Signal(int signal) const;

  // Nothing while it runs.
  std::optional<ExitStatus> Poll();

  // Ends it, and whatever it has started.
  ExitStatus Kill();

 private:
  pid_t pid_;
  std::optional<ExitStatus> exit_status_;
};

// Whether this is a forked child whose parent has gone. It must then end.
bool Orphaned();

// Kills the programs of cmd: models that this process has started or inherited. They have sessions
// of their own, and one that hangs does not notice the end of its input.
void KillPrograms();

// An object that children which are forked later share with this process.
template <typename T>
std::shared_ptr<T> MakeShared() {
  void* place = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (place == MAP_FAILED) throw std::bad_alloc();
  return {new (place) T(), [](T* object) { munmap(object, sizeof(T)); }};
}

}  // namespace dxp::supervise
