#include "harnesses/models/runtimes/python_host.h"

#include <ATen/ATen.h>

#include <cstring>

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "corpus/base/text.h"
#include "harnesses/models/import/pytorch/signature.h"
#include "harnesses/models/runtimes/runtime_options.h"

namespace dxp::inline runtimes {
namespace {

// Both count bytes, and stand before the JSON and the data of a message.
using Sizes = std::array<uint64_t, 2>;

struct Message {
  Json fields;
  std::string_view data;
};

Sizes SizesOf(std::string_view start) {
  Sizes sizes{};
  if (start.size() >= sizeof sizes) std::memcpy(sizes.data(), start.data(), sizeof sizes);
  return sizes;
}

size_t MessageLength(std::string_view start) {
  constexpr uint64_t kMost = uint64_t{8} << 30;
  const auto [text, data] = SizesOf(start);
  if (text > kMost || data > kMost)
    throw std::runtime_error(fmt::format("Python wrote {:?} to its output.", start.substr(0, 60)));
  return sizeof(Sizes) + text + data;
}

std::string Encode(Json fields, const PythonHost::Tensors& tensors = {},
                   std::string_view file = {}) {
  std::string data;
  fields["arrays"] = Json::array();
  for (const auto& [name, given] : tensors) {
    const at::Tensor tensor = given.contiguous();
    fields["arrays"].push_back({{"name", name},
                                {"type", pytorch::TypeName(tensor.scalar_type())},
                                {"shape", tensor.sizes().vec()}});
    data.append(static_cast<const char*>(tensor.data_ptr()), tensor.nbytes());
  }
  data += file;
  const std::string text = ToLine(fields);
  const Sizes sizes{text.size(), data.size()};
  return std::string(reinterpret_cast<const char*>(sizes.data()), sizeof sizes) + text + data;
}

// Throws the error that the message tells of, if any.
Message Decode(std::string_view bytes) {
  const size_t text = SizesOf(bytes)[0];
  Message message{Json::parse(bytes.substr(sizeof(Sizes), text)),
                  bytes.substr(sizeof(Sizes) + text)};
  if (message.fields.contains("error"))
    throw InputError("{}", message.fields["error"].get<std::string>());
  return message;
}

Returned ReadOutputs(std::string_view bytes) {
  auto [fields, data] = Decode(bytes);
  Returned returned;
  for (const Json& array : fields.at("arrays")) {
    Returned::Output& output = returned.outputs.emplace_back(array.at("name"));
    if (!array.contains("shape")) continue;
    output.labels = array.at("labels");
    output.values = at::empty(array["shape"].get<Shape>(), at::kFloat);
    data.remove_prefix(
        data.copy(static_cast<char*>(output.values.data_ptr()), output.values.nbytes()));
  }
  return returned;
}

at::Tensor AllNumbers(const std::string& answer) {
  std::vector<at::Tensor> parts{at::empty({0})};
  for (const Returned::Output& output : ReadOutputs(answer).outputs) {
    if (output.values.defined()) parts.push_back(output.values.flatten());
  }
  return at::cat(parts);
}

// A program that was built from source has the package beside it, in the build folder or the
// prefix. These places also replace the working folder in Python's path.
std::string HostCommand() {
  const Path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return fmt::format(
      "exec \"${{DXP_FUZZ_PYTHON:-python3}}\" -c 'import sys; sys.path[:1] = sys.argv[1:]; "
      "from dxp_fuzz.runtimes.host import main; main()' {} {}",
      ShellWord((folder / "share/dxp-fuzz/python").string()),
      ShellWord((folder.parent_path() / "share/dxp-fuzz/python").string()));
}

}  // namespace

PythonHost::PythonHost(const ModelSpec& spec, const std::string& format) {
  // A runtime may compile the model on its first run, which takes minutes for a large one.
  constexpr std::chrono::seconds kPatience{600};
  const std::chrono::seconds patience = TimeoutOption(spec, kPatience);
  std::map<std::string, std::string> options = spec.options;
  for (const char* ours : {"processes", "timeout", "shape", "type"}) options.erase(ours);
  const Json request = {
      {"do", "open"}, {"path", spec.path}, {"format", format}, {"options", options}};

  auto first = std::make_unique<Child>(HostCommand(), patience, MessageLength);
  std::string answer;
  try {
    answer = first->Exchange(Encode(request));
  } catch (const std::runtime_error& error) {
    throw InputError(
        "{} runs in Python, but {} That is python3, or $DXP_FUZZ_PYTHON, in version 3.11 or later.",
        spec.path, error.what());
  }
  const Message opened = Decode(answer);
  about_ = opened.fields;
  translation_ = opened.data;
  const auto start = [=] {
    auto child = std::make_unique<Child>(HostCommand(), patience, MessageLength);
    Decode(child->Exchange(Encode(request)));
    return child;
  };
  pool_ = std::make_unique<ProgramPool>(
      std::move(first), ProcessesOption(spec, about_.at("processes")), start, AllNumbers);
}

Returned PythonHost::Run(const Tensors& inputs, std::string_view model) {
  const at::Tensor& first = inputs.at(0).second;
  return ReadOutputs(
      pool_->Ask(Encode({{"do", "run"}}, inputs, model), first.dim() == 0 || first.size(0) == 1));
}

std::string PythonHost::Export(const at::Tensor& example) try {
  return std::string(Decode(pool_->Ask(Encode({{"do", "export"}}, {{"", example}}), false)).data);
} catch (const std::runtime_error& error) {
  throw Unsupported(fmt::format("torch.export fails on it: {}", FirstLine(error.what())));
}

Json PythonHost::Ask(const Json& request) {
  return Decode(pool_->Ask(Encode(request), false)).fields;
}

void PythonHost::WatchState(const Tensors& sentinel) {
  pool_->WatchState(Encode({{"do", "run"}}, sentinel));
}

}  // namespace dxp::inline runtimes
