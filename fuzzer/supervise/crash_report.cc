
#include "fuzzer/supervise/crash_report.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "corpus/base/json.h"

namespace dxp::supervise {
namespace {

// Floats as bytes, and names as well, since they need not be UTF-8.
template <typename Items>
Json Pack(const Items& items) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(items.data());
  return Json::binary({bytes, bytes + (items.size() * sizeof(items[0]))});
}

template <typename Items>
Items Unpack(const Json& json) {
  const std::vector<uint8_t>& bytes = json.get_binary();
  Items items(bytes.size() / sizeof(typename Items::value_type), {});
  if (!bytes.empty()) std::memcpy(items.data(), bytes.data(), bytes.size());
  return items;
}

Json PackInput(const Input& input) {
  const auto& [root, rule] = input.origin;
  return Json::array({Pack(input.values), Pack(root->values), Pack(root->name), root->hash,
                      Pack(root->text), rule.constraint, rule.bounds, rule.parameters});
}

Input UnpackInput(const Json& json) {
  Root root{Unpack<Values>(json[1]), Unpack<std::string>(json[2]), json[3],
            Unpack<std::string>(json[4])};
  return {Unpack<Values>(json[0]),
          {std::make_shared<const Root>(std::move(root)), {json[5], json[6], json[7]}}};
}

}  // namespace

int ExitCodeOf(Failure failure, const config::ProcessConfig& process) {
  if (failure == Failure::kCrash) return process.error_exitcode;
  return failure == Failure::kTimeout ? process.timeout_exitcode : config::kExitMemory;
}

MemoryFile::MemoryFile() : descriptor_(memfd_create("dxp-fuzz", MFD_CLOEXEC)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "memfd_create");
}

MemoryFile::~MemoryFile() { close(descriptor_); }

Path MemoryFile::path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

bool MemoryFile::Write(const CrashReport& crash) const {
  Json suspects = Json::array();
  for (const Input& input : crash.suspects) suspects.push_back(PackInput(input));
  const std::vector<uint8_t> bytes =
      Json::to_cbor(Json::array({crash.failure, Pack(crash.what), std::move(suspects),
                                 crash.loading, crash.plain, crash.memory_limit, crash.seconds}));
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(descriptor_, &bytes[done], bytes.size() - done, done);
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

std::optional<CrashReport> MemoryFile::Take() const {
  const std::string bytes = ReadFile(path(), SIZE_MAX);
  if (ftruncate(descriptor_, 0) != 0) return std::nullopt;
  const Json json = Json::from_cbor(bytes, /*strict=*/true, /*allow_exceptions=*/false);
  if (!json.is_array()) return std::nullopt;
  CrashReport crash{json[0], Unpack<std::string>(json[1]), {}, json[3], json[4], json[5], json[6]};
  for (const Json& input : json[2]) crash.suspects.push_back(UnpackInput(input));
  return crash;
}

}  // namespace dxp::supervise
