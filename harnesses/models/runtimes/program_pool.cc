#include "harnesses/models/runtimes/program_pool.h"

#include <ATen/ATen.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "harnesses/models/graph/scores.h"
#include "harnesses/models/runtimes/runtime_options.h"

namespace dxp::inline runtimes {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kTimeToExit{1};

// Far above the jitter of kernels that sum in a varying order.
constexpr double kJitter = 1e-2;

}  // namespace

void Child::Descriptor::Close() {
  if (number >= 0) close(std::exchange(number, -1));
}

void Child::OpenPipe(Descriptor& from, Descriptor& to) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
  }
  to.number = ends[0];
  from.number = ends[1];
}

Child::Child(const std::string& command, std::chrono::seconds patience, Length length)
    : patience_(patience), length_(length) {
  Descriptor its_input;
  Descriptor its_output;
  OpenPipe(input_, its_input);
  OpenPipe(its_output, output_);
  fcntl(input_.number, F_SETFL, O_NONBLOCK);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, its_input.number, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, its_output.number, STDOUT_FILENO);
  // In a session of its own it does not get the user's Ctrl-C, which would look like a crash.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  std::array<std::string, 3> words{"sh", "-c", command};
  const std::array<char*, 4> argv{words[0].data(), words[1].data(), words[2].data(), nullptr};
  const int error = posix_spawn(&pid_, "/bin/sh", &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start /bin/sh");
}

Child::~Child() {  // NOLINT(bugprone-exception-escape): Stop can only run out of memory.
  if (pid_ > 0) Stop();
}

std::string Child::Stop() {
  input_.Close();
  // It is reaped only after the kill, so that its group's id cannot have passed to another.
  siginfo_t end{};
  const Clock::time_point deadline = Clock::now() + kTimeToExit;
  while (waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid == 0 &&
         Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  kill(-pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
  pid_ = -1;
  if (end.si_pid == 0) return "closed its output";
  // The shell reports a signal as 128 plus its number.
  const int signal = end.si_code == CLD_EXITED ? end.si_status - 128 : end.si_status;
  if (signal > 0 && signal < NSIG)
    return fmt::format("died of signal {} ({})", signal, strsignal(signal));
  if (end.si_status == 127) return "was not found";
  return fmt::format("exited with status {}", end.si_status);
}

// If the program has gone, the request is dropped, and the end of its output tells why.
void Child::Send(std::string_view& request) const {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const ssize_t count = write(input_.number, request.data(), request.size());
  if (count >= 0) {
    request.remove_prefix(count);
  } else if (errno != EAGAIN && errno != EINTR) {
    request = {};
  }
  const timespec at_once{};
  sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Child::Receive(std::string& answer) {
  std::array<char, 1 << 16> buffer;
  const ssize_t count = read(output_.number, buffer.data(), buffer.size());
  if (count < 0 && errno == EINTR) return;
  if (count <= 0) throw std::runtime_error(fmt::format("the program {}.", Stop()));
  answer.append(buffer.data(), count);
}

std::string Child::Exchange(std::string_view request) {
  const Clock::time_point deadline = Clock::now() + patience_;
  const size_t size = request.size();
  std::string answer;
  while (!request.empty() || answer.size() < length_(answer)) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) {
      throw std::runtime_error(fmt::format(
          "the program gave no {} in {} s. It must flush its output; the option `timeout` allows "
          "more time.",
          size == 0 ? "example of its input" : "answer", patience_.count()));
    }
    std::array<pollfd, 2> ends{pollfd{output_.number, POLLIN, 0},
                               pollfd{request.empty() ? -1 : input_.number, POLLOUT, 0}};
    if (poll(ends.data(), ends.size(), static_cast<int>(left.count())) <= 0) continue;
    if (ends[0].revents != 0) Receive(answer);
    // An array that nobody asked for would be taken for the answer to the next batch.
    const bool early = size > 0 && request.size() == size && !answer.empty();
    if (answer.size() > length_(answer) || early) {
      throw std::runtime_error("the program wrote more than one array for one batch.");
    }
    if (ends[1].revents != 0) Send(request);
  }
  return answer;
}

int64_t ProcessesOption(const ModelSpec& spec, int64_t otherwise) {
  constexpr int64_t kMost = 1024;
  return CountOption(spec, "processes", kMost).value_or(otherwise);
}

ProgramPool::ProgramPool(std::unique_ptr<Child> first, int64_t size, Starter start, Reader read)
    : start_(std::move(start)), read_(std::move(read)), idle_(size) {
  idle_.back() = std::move(first);
}

void ProgramPool::WatchState(std::string sentinel) {
  sentinel_ = std::move(sentinel);
  const at::Tensor fresh =
      read_(sentinel_ == first_request_ ? first_answer_ : start_()->Exchange(sentinel_));
  const auto is_fresh = [&](const std::string& answer) {
    return Agree(fresh, read_(answer), kJitter);
  };
  // A program that answers otherwise each time that it starts is random, which is no state.
  if (is_fresh(Ask(sentinel_, false)) || is_fresh(start_()->Exchange(sentinel_))) expected_ = fresh;
}

bool ProgramPool::IsSpoilt(Child& child) const {
  return expected_.defined() && !Agree(expected_, read_(child.Exchange(sentinel_)), kJitter);
}

std::string ProgramPool::Ask(const std::string& request, bool alone) {
  constexpr size_t kBatchesBetweenLooks = 8;
  std::unique_ptr<Child> child = Take();
  try {
    if (!child) child = start_();
    std::string answer = child->Exchange(request);
    std::call_once(first_, [&] {
      first_request_ = request;
      first_answer_ = answer;
    });
    if ((alone || keeps_state_ || ++batches_ % kBatchesBetweenLooks == 0) && IsSpoilt(*child)) {
      keeps_state_ = true;
      // An earlier input may be to blame.
      child = start_();
      answer = child->Exchange(request);
      if (IsSpoilt(*child))
        throw std::runtime_error(
            "the program keeps state: after this input, it gives another answer to a seed.");
    }
    Give(std::move(child));
    return answer;
  } catch (...) {
    child.reset();
    Give(nullptr);
    throw;
  }
}

std::unique_ptr<Child> ProgramPool::Take() {
  std::unique_lock lock(mutex_);
  given_.wait(lock, [&] { return !idle_.empty(); });
  std::unique_ptr<Child> child = std::move(idle_.back());
  idle_.pop_back();
  return child;
}

void ProgramPool::Give(std::unique_ptr<Child> child) {
  const std::scoped_lock lock(mutex_);
  const auto place = child ? idle_.end() : idle_.begin();
  idle_.insert(place, std::move(child));
  given_.notify_one();
}

}  // namespace dxp::inline runtimes
