#include "corpus/formats/zip.h"

#include <zip.h>
#include <zlib.h>

#include <limits>

#include "corpus/base/error.h"

namespace dxp {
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

// Appends the low bytes of a number, least first.
void Put(std::string& bytes, uint64_t number, int count) {
  for (int i = 0; i < count; ++i) bytes += static_cast<char>(number >> (8 * i));
}

// The fields that a member's own header and its entry in the directory share.
std::string DescribeMember(const std::string& name, const std::string& content) {
  std::string fields;
  Put(fields, 20, 2);       // The version needed to read it.
  Put(fields, 1 << 11, 2);  // The name is UTF-8.
  Put(fields, 0, 4);        // No compression, and midnight
  Put(fields, 0x21, 2);     // on 1 January 1980.
  Put(fields, crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()), 4);
  Put(fields, content.size(), 4);
  Put(fields, content.size(), 4);
  Put(fields, name.size(), 2);
  Put(fields, 0, 2);  // No extra field.
  return fields;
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

// libzip would do, but it stamps members in the local time zone and with its own version.
std::string WriteZip(const std::vector<std::pair<std::string, std::string>>& members) {
  std::string bytes;
  std::string directory;
  for (const auto& [name, content] : members) {
    const std::string fields = DescribeMember(name, content);
    directory += "PK\1\2";
    Put(directory, 20, 2);  // The version that wrote it.
    directory += fields;
    directory.append(10, '\0');  // No comment, disk number or attributes.
    Put(directory, bytes.size(), 4);
    directory += name;
    bytes.append("PK\3\4").append(fields).append(name).append(content);
  }
  const size_t start = bytes.size();
  if (start + directory.size() >= std::numeric_limits<uint32_t>::max() ||
      members.size() >= std::numeric_limits<uint16_t>::max()) {
    throw std::length_error("a zip archive is limited to 4 GiB and 65,534 members");
  }
  bytes.append(directory).append("PK\5\6");
  Put(bytes, 0, 4);  // Disk numbers.
  Put(bytes, members.size(), 2);
  Put(bytes, members.size(), 2);
  Put(bytes, directory.size(), 4);
  Put(bytes, start, 4);
  Put(bytes, 0, 2);  // No comment.
  return bytes;
}

}  // namespace dxp
