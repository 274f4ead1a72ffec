// The functions that libFuzzer calls. They share a file with InitializeLibFuzzer, so that a call of
// it makes the linker take them from the library.

#include "fuzzer/cli/flags.h"
#include "fuzzer/libfuzzer/handover.h"
#include "fuzzer/libfuzzer/target.h"
#include "fuzzer/report/console.h"

namespace dxp::libfuzzer {
namespace {

struct Engine {
  Engine(Arguments arguments, const Preprocess& preprocess)
      : session(std::move(arguments), preprocess), target(session) {
    if (!session.arguments.inherited) handover.emplace(session);
  }

  Session session;
  Target target;
  std::optional<Handover> handover;
};

Engine* engine = nullptr;

// A fault in the user's files, such as a full disk, is no crash of the input at hand. Any other
// exception, which may come from the user's code, is one.
template <typename Step>
auto Guarded(const Step& step) {
  try {
    return step();
  } catch (const InputError& error) {
    Say("ERROR: {}", error.what());
    if (engine != nullptr) engine->handover.reset();
    std::_Exit(kExitBadInput);
  }
}

void OnExit(int status, void* /*unused*/) {
  const bool finishes = status == 0 && engine->handover;
  const int code = finishes ? Guarded([] { return engine->handover->Finish(); }) : status;
  delete std::exchange(engine, nullptr);
  if (code == status) return;
  std::fflush(nullptr);
  std::_Exit(code);
}

void Replace(std::vector<std::string> arguments, int& argc, char**& argv) {
  static std::vector<std::string> words = std::move(arguments);
  static std::vector<char*> pointers = {argv[0]};
  for (std::string& word : words) pointers.push_back(word.data());
  argc = std::ssize(pointers);
  pointers.push_back(nullptr);
  argv = pointers.data();
}

void Initialize(int& argc, char**& argv, const Preprocess& preprocess) {
  Arguments arguments = ReadArguments({argv + 1, argv + argc});
  if (arguments.options.version) {
    fmt::print("{}\n", Version());
    std::exit(0);
  }
  if (arguments.options.help) {
    std::fputs(Usage().c_str(), stderr);
    return Replace({"-help=1"}, argc, argv);
  }
  if (arguments.options.models.empty() && arguments.options.harness.empty())
    throw InputError("name the models to compare: --models=a.onnx,b.onnx. -help=1 says more.");
  engine = new Engine(std::move(arguments), preprocess);
  on_exit(OnExit, nullptr);
  if (engine->handover) Replace(engine->handover->Words(), argc, argv);
}

std::string_view View(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

size_t Put(std::string_view unit, uint8_t* out, size_t room) {
  return unit.size() > room ? 0 : std::ranges::copy(unit, out).out - out;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return size > 0 && Guarded([&] { return engine->target.Execute(View(data, size)); }) ? 0 : -1;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  if (engine->handover) engine->handover->DropSeeds();
  return Put(Guarded([&] { return engine->target.Mutate(View(data, size), Rng(seed)); }), data,
             room);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* other,
                                            size_t other_size, uint8_t* out, size_t room,
                                            unsigned seed) {
  const auto cross = [&] {
    return engine->target.CrossOver(View(data, size), View(other, other_size), Rng(seed));
  };
  return Put(Guarded(cross), out, room);
}

}  // namespace dxp::libfuzzer

int dxp::InitializeLibFuzzer(int* argc, char*** argv, const Preprocess& preprocess) {
  libfuzzer::Guarded([&] { libfuzzer::Initialize(*argc, *argv, preprocess); });
  return 0;
}
