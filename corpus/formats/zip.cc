#include "corpus/formats/zip.h"

#include <zip.h>

#include <limits>

#include "corpus/base/error.h"

namespace dxp::inline formats {
namespace {

zip_t* Open(std::string_view bytes, const std::string& name) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  zip_t* archive = source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr;
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (archive != nullptr) return archive;
  zip_source_free(source);
  throw InputError("{} is a damaged or cut-short zip archive ({}).", name, cause);
}

}  // namespace

bool IsZip(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

ZipReader::ZipReader(std::string_view bytes, std::string name, size_t limit)
    : name_(std::move(name)), archive_(Open(bytes, name_), zip_discard) {
  size_t left = limit;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    zip_stat_t member;
    if (zip_stat_index(archive_.get(), i, 0, &member) != 0) {
      throw InputError("{} is a damaged zip archive ({}).", name_, zip_strerror(archive_.get()));
    }
    if (member.size > left) {
      throw InputError("{} unpacks to more than the limit of {} MiB; it may be a zip bomb.", name_,
                       limit >> 20);
    }
    left -= member.size;
    names_.emplace_back(member.name);
  }
}

bool ZipReader::Has(const std::string& member) const {
  return zip_name_locate(archive_.get(), member.c_str(), 0) >= 0;
}

std::string ZipReader::Read(const std::string& member) const {
  zip_stat_t declared;
  if (zip_stat(archive_.get(), member.c_str(), 0, &declared) != 0) {
    throw InputError("{} lacks the member {:?}.", name_, member);
  }
  const auto damaged = [&](std::string_view cause) {
    return InputError("{} has a member {:?} that cannot be read ({}).", name_, member, cause);
  };
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen_index(archive_.get(), declared.index, 0), zip_fclose);
  if (!file) throw damaged(zip_strerror(archive_.get()));
  // Asking for a byte too many reaches the end, where the checksum is verified.
  std::string content(declared.size + 1, '\0');
  size_t filled = 0;
  while (filled < content.size()) {
    const zip_int64_t count = zip_fread(file.get(), &content[filled], content.size() - filled);
    if (count < 0) throw damaged(zip_file_strerror(file.get()));
    if (count == 0) break;
    filled += count;
  }
  if (filled != declared.size) throw damaged("its size is not the declared one");
  content.pop_back();
  return content;
}

std::string WriteZip(const std::vector<std::pair<std::string, std::string>>& members) {
  // In memory, libzip can fail only for lack of it.
  const auto require = [](bool done) {
    if (!done) throw std::bad_alloc();
  };
  const std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> target(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open_from_source(target.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  require(archive != nullptr);
  zip_source_keep(target.get());
  for (const auto& [name, content] : members) {
    constexpr zip_uint16_t kFirstDay =
        0x21;  // 1 January 1980, whatever the clock and the time zone.
    zip_source_t* source = zip_source_buffer(archive.get(), content.data(), content.size(), 0);
    const zip_int64_t index = zip_file_add(archive.get(), name.c_str(), source, ZIP_FL_ENC_UTF_8);
    require(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0 &&
            zip_file_set_dostime(archive.get(), index, 0, kFirstDay, 0) == 0);
  }
  require(zip_close(archive.get()) == 0);
  std::ignore = archive.release();
  zip_stat_t written;
  require(zip_source_stat(target.get(), &written) == 0 && zip_source_open(target.get()) == 0);
  std::string bytes(written.size, '\0');
  require(zip_source_read(target.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  return bytes;
}

}  // namespace dxp::inline formats
