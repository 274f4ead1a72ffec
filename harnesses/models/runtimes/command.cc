#include "harnesses/models/runtimes/command.h"

#include <ATen/ATen.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <mutex>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "corpus/base/hash.h"
#include "corpus/formats/npy.h"
#include "harnesses/models/graph/scores.h"
#include "harnesses/models/runtimes/runtime_options.h"

namespace dxp::inline runtimes {
namespace {

// A program that we talk to in NPY files, over its standard input and output. Its standard error
// is ours.

// Not for use from several threads at once.
class Child {
 public:
  // Starts `command` with /bin/sh.
  Child(const std::string& command, std::chrono::seconds patience);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // Closes its input, and kills it with all that it started unless it then ends promptly.
  ~Child();

  // Writes `request`, which may be empty, and reads one array. If the program dies, takes longer
  // than the patience or writes anything else, this throws, and the child is of no further use.
  NpyArray Exchange(std::string_view request);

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
  Descriptor input_;
  Descriptor output_;
  pid_t pid_ = -1;
};

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxAnswerBytes = size_t{1} << 30;
constexpr std::chrono::seconds kTimeToExit{1};

size_t AnswerLength(std::string_view start) {
  size_t length = 0;
  try {
    length = NpyLength(start, "its answer");
  } catch (const InputError&) {
    if (IsNpy(start)) throw;
    throw std::runtime_error(fmt::format(
        "the program wrote {:?} in place of an NPY array. It must log to stderr, not stdout.",
        start.substr(0, 60)));
  }
  if (length > kMaxAnswerBytes) throw std::runtime_error("the program's answer is over 1 GiB.");
  return length;
}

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

Child::Child(const std::string& command, std::chrono::seconds patience) : patience_(patience) {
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

NpyArray Child::Exchange(std::string_view request) {
  const Clock::time_point deadline = Clock::now() + patience_;
  const size_t size = request.size();
  std::string answer;
  while (!request.empty() || answer.size() < AnswerLength(answer)) {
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
    if (answer.size() > AnswerLength(answer) || early) {
      throw std::runtime_error("the program wrote more than one array for one batch.");
    }
    if (ends[1].revents != 0) Send(request);
  }
  return DecodeNpy(answer, "its answer");
}

constexpr std::string_view kPrefix = "cmd:";
constexpr int64_t kMaxProcesses = 1024;

// The command, and the files that it names: most often the program and the model.
uint64_t HashCommand(const std::string& command) {
  std::string all = command;
  std::istringstream words(command);
  for (std::string word; words >> word;) {
    std::erase_if(word, [](char letter) { return letter == '"' || letter == '\''; });
    const Path path = word.substr(word.find('=') + 1);
    std::error_code error;
    if (std::filesystem::file_size(path, error) > kMaxFileBytes || error) continue;
    all += Hex(Hash(ReadFile(path)));
  }
  return Hash(all);
}

// A pool of copies of the program. One that fails is dropped, and another starts when needed.
class CommandRuntime : public Runtime {
 public:
  CommandRuntime(std::string command, const ModelSpec& spec)
      : command_(std::move(command)),
        patience_(TimeoutOption(spec)),
        idle_(CountOption(spec, "processes", kMaxProcesses).value_or(1)) {
    idle_.back() = std::make_unique<Child>(command_, patience_);
    const NpyArray example = idle_.back()->Exchange({});
    if (example.shape.size() < 2 || example.shape[0] != 1 || example.values.empty()) {
      throw std::runtime_error(
          fmt::format("the program's example has the shape [{}], but must be a batch of one input.",
                      dxp::Describe(example.shape)));
    }
    port_ = {"input", example.type, example.shape};
    port_.shape[0] = -1;
  }

  const Port& port() const { return port_; }
  std::string Describe() const override { return "external program"; }
  bool PrefersBatches() const override { return true; }

  Returned Run(const at::Tensor& input) const override {
    const NpyArray answer = Ask(Encode(input), input.size(0) == 1);
    if (answer.shape.empty() || answer.shape[0] != input.size(0)) {
      throw std::runtime_error(
          fmt::format("the program answered a batch of {} with an array of shape [{}].",
                      input.size(0), dxp::Describe(answer.shape)));
    }
    return {{{.values = at::tensor(answer.values).view(answer.shape)}}};
  }

  void WatchState(const at::Tensor& sentinel) override {
    sentinel_ = Encode(sentinel);
    if (sentinel_ != first_request_)
      first_answer_ = at::tensor(Start()->Exchange(sentinel_).values);
    const auto is_first_answer = [&](const NpyArray& answer) {
      return Agree(first_answer_, at::tensor(answer.values), kJitter);
    };
    // A program that answers otherwise each time that it starts is random, which is no state.
    if (is_first_answer(Ask(sentinel_, false)) || is_first_answer(Start()->Exchange(sentinel_)))
      expected_ = first_answer_;
  }

  bool KeepsState() const override { return keeps_state_; }

 private:
  // Far above the jitter of kernels that sum in a varying order.
  static constexpr double kJitter = 1e-2;

  std::string Encode(const at::Tensor& input) const {
    const at::Tensor data = input.to(at::kFloat).contiguous();
    return EncodeNpy(data.sizes().vec(),
                     {data.data_ptr<float>(), static_cast<size_t>(data.numel())}, port_.type);
  }

  std::unique_ptr<Child> Start() const {
    auto child = std::make_unique<Child>(command_, patience_);
    child->Exchange({});
    return child;
  }

  bool IsSpoilt(Child& child) const {
    return expected_.defined() &&
           !Agree(expected_, at::tensor(child.Exchange(sentinel_).values), kJitter);
  }

  // Findings are confirmed `alone`, so that is when the sentinel must follow.
  NpyArray Ask(const std::string& request, bool alone) const {
    constexpr size_t kBatchesBetweenLooks = 8;
    std::unique_ptr<Child> child = Take();
    try {
      if (!child) child = Start();
      NpyArray answer = child->Exchange(request);
      std::call_once(first_, [&] {
        first_request_ = request;
        first_answer_ = at::tensor(answer.values);
      });
      if ((alone || keeps_state_ || ++batches_ % kBatchesBetweenLooks == 0) && IsSpoilt(*child)) {
        keeps_state_ = true;
        // An earlier input may be to blame.
        child = Start();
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

  std::unique_ptr<Child> Take() const {
    std::unique_lock lock(mutex_);
    given_.wait(lock, [&] { return !idle_.empty(); });
    std::unique_ptr<Child> child = std::move(idle_.back());
    idle_.pop_back();
    return child;
  }

  void Give(std::unique_ptr<Child> child) const {
    const std::scoped_lock lock(mutex_);
    const auto place = child ? idle_.end() : idle_.begin();
    idle_.insert(place, std::move(child));
    given_.notify_one();
  }

  std::string command_;
  std::chrono::seconds patience_;
  Port port_;
  // The first exchange is that of a fresh process.
  mutable std::once_flag first_;
  mutable std::string first_request_;
  mutable at::Tensor first_answer_;
  std::string sentinel_;
  at::Tensor expected_;  // Its answer; undefined until the program is watched.
  mutable std::atomic<size_t> batches_ = 0;
  mutable std::atomic<bool> keeps_state_ = false;
  mutable std::mutex mutex_;
  mutable std::condition_variable given_;
  // The places that no thread is using: first those with no program running, which are null.
  mutable std::vector<std::unique_ptr<Child>> idle_;
};

}  // namespace

bool IsCommand(const ModelSpec& spec) { return spec.path.starts_with(kPrefix); }

ImportedModel ImportCommand(const ModelSpec& spec) {
  CheckOptions(spec, {"processes", "timeout"});
  const std::string command = spec.path.substr(kPrefix.size());
  if (command.empty()) throw InputError("cmd: needs a program after the colon.");
  auto runtime = std::make_unique<CommandRuntime>(command, spec);
  const Port port = runtime->port();
  return {.port = port,
          .hash = HashCommand(command),
          .runtime = std::move(runtime),
          .black_box_reason = "it is an external program"};
}

}  // namespace dxp::inline runtimes
