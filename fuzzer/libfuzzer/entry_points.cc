// They share a file with Start, so that a call of it makes the linker take them from the library.

#include "fuzzer/libfuzzer/entry_points.h"

#include "fuzzer/libfuzzer/launcher.h"
#include "fuzzer/libfuzzer/target.h"
#include "fuzzer/output/console.h"

namespace dxp::libfuzzer {
namespace {

struct Process {
  Process(Arguments arguments, const Preprocess& preprocess)
      : session(std::move(arguments), preprocess), target(session) {
    if (!session.arguments.inherited) launcher.emplace(session);
  }

  Session session;
  Target target;
  std::optional<Launcher> launcher;
};

Process* process = nullptr;

// A fault in the user's files, such as a full disk, is no crash of the input at hand. Any other
// exception, which may come from the user's code, is one.
template <typename Step>
auto Guarded(const Step& step) {
  try {
    return step();
  } catch (const InputError& error) {
    output::Say("ERROR: {}", error.what());
    if (process != nullptr) process->launcher.reset();
    std::_Exit(config::kExitBadInput);
  }
}

void OnExit(int status, void* /*unused*/) {
  const bool finishes = status == 0 && process->launcher;
  const int code = finishes ? Guarded([] { return process->launcher->Finish(); }) : status;
  delete std::exchange(process, nullptr);
  if (code == status) return;
  std::fflush(nullptr);
  std::_Exit(code);
}

std::string_view View(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

size_t Put(std::string_view unit, uint8_t* out, size_t room) {
  return unit.size() > room ? 0 : std::ranges::copy(unit, out).out - out;
}

}  // namespace

std::optional<std::vector<std::string>> Start(Arguments arguments, const Preprocess& preprocess) {
  process = new Process(std::move(arguments), preprocess);
  on_exit(OnExit, nullptr);
  return process->launcher ? std::optional(process->launcher->Words()) : std::nullopt;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return size > 0 && Guarded([&] { return process->target.Execute(View(data, size)); }) ? 0 : -1;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  if (process->launcher) process->launcher->DropSeeds();
  return Put(Guarded([&] { return process->target.Mutate(View(data, size), Rng(seed)); }), data,
             room);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* other,
                                            size_t other_size, uint8_t* out, size_t room,
                                            unsigned seed) {
  const auto cross = [&] {
    return process->target.CrossOver(View(data, size), View(other, other_size), Rng(seed));
  };
  return Put(Guarded(cross), out, room);
}

}  // namespace dxp::libfuzzer
