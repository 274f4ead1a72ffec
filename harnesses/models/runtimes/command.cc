#include "harnesses/models/runtimes/command.h"

#include <ATen/ATen.h>

#include <sstream>

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "corpus/base/hash.h"
#include "corpus/formats/npy.h"
#include "harnesses/models/runtimes/program_pool.h"
#include "harnesses/models/runtimes/runtime_options.h"

namespace dxp::inline runtimes {
namespace {

constexpr std::string_view kPrefix = "cmd:";
constexpr size_t kMaxAnswerBytes = size_t{1} << 30;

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

at::Tensor ReadAnswer(const std::string& bytes) {
  const NpyArray answer = DecodeNpy(bytes, "its answer");
  return at::tensor(answer.values).view(answer.shape);
}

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

class CommandRuntime : public Runtime {
 public:
  CommandRuntime(const std::string& command, const ModelSpec& spec) {
    const int64_t processes = ProcessesOption(spec, 1);
    const std::chrono::seconds patience = TimeoutOption(spec);
    auto first = std::make_unique<Child>(command, patience, AnswerLength);
    const NpyArray example = DecodeNpy(first->Exchange({}), "its answer");
    if (example.shape.size() < 2 || example.shape[0] != 1 || example.values.empty()) {
      throw std::runtime_error(
          fmt::format("the program's example has the shape [{}], but must be a batch of one input.",
                      dxp::Describe(example.shape)));
    }
    port_ = {"input", example.type, example.shape};
    port_.shape[0] = -1;
    const auto start = [=] {
      auto child = std::make_unique<Child>(command, patience, AnswerLength);
      child->Exchange({});
      return child;
    };
    pool_ = std::make_unique<ProgramPool>(std::move(first), processes, start, ReadAnswer);
  }

  const Port& port() const { return port_; }
  std::string Describe() const override { return "external program"; }
  bool PrefersBatches() const override { return true; }

  Returned Run(const at::Tensor& input) const override {
    const at::Tensor answer = ReadAnswer(pool_->Ask(Encode(input), input.size(0) == 1));
    if (answer.dim() == 0 || answer.size(0) != input.size(0)) {
      throw std::runtime_error(
          fmt::format("the program answered a batch of {} with an array of shape [{}].",
                      input.size(0), dxp::Describe(answer.sizes().vec())));
    }
    return {{{.values = answer}}};
  }

  void WatchState(const at::Tensor& sentinel) override { pool_->WatchState(Encode(sentinel)); }
  bool KeepsState() const override { return pool_->KeepsState(); }

 private:
  std::string Encode(const at::Tensor& input) const {
    const at::Tensor data = input.to(at::kFloat).contiguous();
    return EncodeNpy(data.sizes().vec(),
                     {data.data_ptr<float>(), static_cast<size_t>(data.numel())}, port_.type);
  }

  Port port_;
  std::unique_ptr<ProgramPool> pool_;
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
