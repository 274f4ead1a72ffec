#include "harnesses/models/command/import.h"

#include <ATen/ATen.h>

#include <condition_variable>
#include <mutex>
#include <sstream>

#include "corpus/error.h"
#include "corpus/files.h"
#include "corpus/hash.h"
#include "harnesses/models/command/child.h"
#include "harnesses/models/torch/options.h"

namespace dxp {
namespace {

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
    const at::Tensor data = input.to(at::kFloat).contiguous();
    const NpyArray answer =
        Ask(EncodeNpy(data.sizes().vec(),
                      {data.data_ptr<float>(), static_cast<size_t>(data.numel())}, port_.type));
    if (answer.shape.empty() || answer.shape[0] != input.size(0)) {
      throw std::runtime_error(
          fmt::format("the program answered a batch of {} with an array of shape [{}].",
                      input.size(0), dxp::Describe(answer.shape)));
    }
    return {{{.values = at::tensor(answer.values).view(answer.shape)}}};
  }

 private:
  NpyArray Ask(const std::string& request) const {
    std::unique_ptr<Child> child = Take();
    try {
      if (!child) {
        child = std::make_unique<Child>(command_, patience_);
        child->Exchange({});
      }
      NpyArray answer = child->Exchange(request);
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

}  // namespace dxp
