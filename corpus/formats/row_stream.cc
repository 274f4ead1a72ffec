// Each part is given the file's header with a smaller number of rows, and goes to the usual
// decoder.

#include "corpus/formats/row_stream.h"

#include <zlib.h>

#include <array>
#include <charconv>

#include "corpus/base/error.h"
#include "corpus/formats/idx.h"

namespace dxp::inline formats {
namespace {

constexpr size_t kPartBytes = size_t{1} << 20;
constexpr size_t kLeastBytes = 4 * kPartBytes;
constexpr size_t kLeastFileBytes = size_t{64} << 10;
constexpr double kMostGrowth = 100;  // As for any gzip file.
constexpr size_t kMostHeaderBytes = 1 << 16;

size_t BigEndian(std::string_view bytes) {
  size_t value = 0;
  for (const unsigned char byte : bytes) value = (value << 8) | byte;
  return value;
}

}  // namespace

RowStream::RowStream(Path file)
    : file_(std::move(file)), stream_(gzopen(file_.c_str(), "rbe"), gzclose) {}

std::unique_ptr<RowStream> RowStream::Open(const Path& file) {
  std::error_code error;
  const size_t size = std::filesystem::file_size(file, error);
  if (error || size < kLeastFileBytes) return nullptr;
  std::unique_ptr<RowStream> rows(new RowStream(file));
  if (!rows->stream_ || !rows->Append(rows->header_, 4)) return nullptr;
  if (!(IsIdx(rows->header_) ? rows->ReadIdxHeader() : rows->ReadNpyHeader())) return nullptr;
  const double bytes = rows->rows_ * rows->row_bytes_;
  const double most = gzdirect(rows->stream_.get()) != 0 ? size : kMostGrowth * size;
  const bool suits = bytes >= kLeastBytes && bytes <= most && rows->row_bytes_ < kMaxFileBytes;
  return suits ? std::move(rows) : nullptr;
}

bool RowStream::Append(std::string& bytes, size_t count) {
  const size_t start = bytes.size();
  bytes.resize(start + count);
  return gzfread(bytes.data() + start, 1, count, stream_.get()) == count;
}

bool RowStream::ReadIdxHeader() {
  // By the type's code, from 8 on.
  constexpr std::array kValueBytes = {1, 1, 0, 2, 4, 4, 8};
  const size_t rank = static_cast<unsigned char>(header_[3]);
  if (rank < 2 || !Append(header_, 4 * rank)) return false;
  rows_ = BigEndian(header_.substr(4, 4));
  row_bytes_ = kValueBytes.at(header_[2] - 8);
  for (size_t axis = 1; axis < rank; ++axis)
    row_bytes_ *= BigEndian(header_.substr(4 + (4 * axis), 4));
  return true;
}

bool RowStream::ReadNpyHeader() {
  if (!Append(header_, 4) || !IsNpy(header_) || !Append(header_, header_[6] == 1 ? 2 : 4))
    return false;
  const size_t length = BigEndian(std::string(header_.rbegin(), header_.rend() - 8));
  if (length > kMostHeaderBytes || !Append(header_, length)) return false;
  if (header_.find("True") != std::string::npos) return false;  // Its rows do not lie together.
  count_at_ = header_.find_first_not_of("( ", header_.find('(', header_.find("shape")));
  if (count_at_ == std::string::npos) return false;
  const char* count = &header_[count_at_];
  count_digits_ = std::from_chars(count, header_.data() + header_.size(), rows_).ptr - count;
  if (rows_ == 0) return false;
  try {
    row_bytes_ = NpyLength(HeaderFor(1), file_.string()) - header_.size();
  } catch (const InputError&) {
    return false;
  }
  return true;
}

std::string RowStream::HeaderFor(size_t rows) const {
  std::string count = fmt::format("{:>{}}", rows, count_digits_);
  if (is_idx()) {
    count.clear();
    for (const int shift : {24, 16, 8, 0}) count += static_cast<char>(rows >> shift);
  }
  return std::string(header_).replace(count_at_, count.size(), count);
}

NpyArray RowStream::Next(size_t most) {
  const auto row_bytes = static_cast<size_t>(row_bytes_);
  const size_t rows = std::clamp<size_t>(kPartBytes / row_bytes, 1, most);
  std::string part = HeaderFor(rows);
  const bool whole = Append(part, rows * row_bytes);
  gzungetc(gzgetc(stream_.get()), stream_.get());  // After the last row, this checks the sum.
  int error = Z_OK;
  gzerror(stream_.get(), &error);
  if (!whole || error != Z_OK) throw InputError("{} is truncated or damaged.", file_.string());
  return is_idx() ? DecodeIdx(part, file_.string(), rows) : DecodeNpy(part, file_.string());
}

}  // namespace dxp::inline formats
