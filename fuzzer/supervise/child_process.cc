
#include "fuzzer/supervise/child_process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "fuzzer/config/process_config.h"
#include "fuzzer/output/console.h"

namespace dxp::supervise {
namespace {

pid_t forked_by = 0;

ExitStatus StatusOf(int status) {
  if (WIFSIGNALED(status)) return {128 + WTERMSIG(status), WTERMSIG(status)};
  return {WEXITSTATUS(status)};
}

// The children of this process, each with whether it leads a session.
std::vector<std::pair<pid_t, bool>> Children() {
  std::vector<std::pair<pid_t, bool>> children;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
       entry.increment(error)) {
    std::string line;
    if (std::isdigit(entry->path().filename().native()[0]) == 0) continue;
    if (!std::getline(std::ifstream(entry->path() / "stat"), line)) continue;
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    pid_t group = 0;
    pid_t session = 0;
    const pid_t pid = std::stoi(line);
    if (fields >> state >> parent >> group >> session && parent == getpid())
      children.emplace_back(pid, session == pid);
  }
  return children;
}

}  // namespace

int ExitCodeFrom(const std::function<int()>& work) {
  try {
    return work();
  } catch (const InputError& error) {
    output::Say("ERROR: {}", error.what());
  } catch (const std::bad_alloc&) {
    output::Say("ERROR: out of memory. Lower -max_seeds, -batch or -threads.");
    return config::kExitMemory;
  } catch (const std::exception& error) {
    output::Say("ERROR: unexpected failure: {}", FirstLine(error.what()));
  }
  return config::kExitBadInput;
}

ChildProcess::ChildProcess(const std::function<int()>& work, int output) {
  // What a child leaves behind comes to us, so that KillPrograms finds it.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_DFL);
  std::fflush(nullptr);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (pid_ > 0) return;
  forked_by = parent;
  if (output >= 0) {
    output::SetListener({});
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
  }
  const int code = ExitCodeFrom(work);
  std::fflush(nullptr);
  std::_Exit(code);
}

ChildProcess::~ChildProcess() {
  Kill();
}  // NOLINT(bugprone-exception-escape): only if memory runs out.

void ChildProcess::Signal(int signal) const {
  if (!exit_status_) kill(pid_, signal);
}

std::optional<ExitStatus> ChildProcess::Poll() {
  int status = 0;
  if (exit_status_ || waitpid(pid_, &status, WNOHANG) != pid_) return exit_status_;
  KillPrograms();
  return exit_status_ = StatusOf(status);
}

ExitStatus ChildProcess::Kill() {
  if (exit_status_) return *exit_status_;
  int status = 0;
  kill(pid_, SIGKILL);
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) continue;
  KillPrograms();
  return *(exit_status_ = StatusOf(status));
}

bool Orphaned() { return forked_by != 0 && getppid() != forked_by; }

void KillPrograms() {
  for (const auto& [pid, leads] : Children()) {
    if (!leads) continue;
    kill(-pid, SIGKILL);
    // The program is most often a shell's child, which passes to us as the shell dies.
    while (waitpid(-pid, nullptr, 0) > 0 || errno == EINTR) continue;
  }
}

}  // namespace dxp::supervise
