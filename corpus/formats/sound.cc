#include "corpus/formats/sound.h"

#include <sndfile.h>
#include <soxr.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>

#include "corpus/base/error.h"

namespace dxp::inline formats {
namespace {

constexpr std::string_view kOriginChunk = "dxpo";
constexpr size_t kRiffHeader = 8;

// A file in memory, as libsndfile reads and writes it.
struct Buffer {
  std::string bytes;
  sf_count_t place = 0;

  static Buffer& Of(void* self) { return *static_cast<Buffer*>(self); }

  using Handle = std::unique_ptr<SNDFILE, decltype(&sf_close)>;

  // The reason for a failure is kept in one place for the whole process.
  Handle Open(int mode, SF_INFO& info, std::string& error) {
    SF_VIRTUAL_IO calls{[](void* self) -> sf_count_t { return std::ssize(Of(self).bytes); },
                        [](sf_count_t offset, int whence, void* self) {
                          Buffer& own = Of(self);
                          const sf_count_t base = whence == SEEK_SET   ? 0
                                                  : whence == SEEK_CUR ? own.place
                                                                       : std::ssize(own.bytes);
                          return own.place = std::max<sf_count_t>(0, base + offset);
                        },
                        [](void* into, sf_count_t count, void* self) -> sf_count_t {
                          Buffer& own = Of(self);
                          if (own.place >= std::ssize(own.bytes) || count <= 0) return 0;
                          const auto read = static_cast<sf_count_t>(
                              own.bytes.copy(static_cast<char*>(into), count, own.place));
                          own.place += read;
                          return read;
                        },
                        [](const void* from, sf_count_t count, void* self) {
                          Buffer& own = Of(self);
                          own.bytes.resize(std::max<size_t>(own.bytes.size(), own.place + count));
                          std::memcpy(&own.bytes[own.place], from, count);
                          own.place += count;
                          return count;
                        },
                        [](void* self) { return Of(self).place; }};
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    Handle file(sf_open_virtual(&calls, mode, &info, this), sf_close);
    if (!file) error = sf_strerror(nullptr);
    return file;
  }
};

// libsndfile reads what is left of a WAV file without a word. A recorder that writes to a pipe
// leaves the size open.
bool IsCutShort(std::string_view bytes) {
  uint32_t size = 0;
  std::memcpy(&size, &bytes[4], sizeof size);
  constexpr uint32_t kLeftOpen = 0x7fff0000;
  return bytes.starts_with("RIFF") && size < kLeftOpen && size > bytes.size();
}

std::string ReadOrigin(SNDFILE* file, size_t most) {
  SF_CHUNK_INFO chunk{.id_size = kOriginChunk.size()};
  kOriginChunk.copy(chunk.id, kOriginChunk.size());
  const SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(file, &chunk);
  if (found == nullptr || sf_get_chunk_size(found, &chunk) != 0) return "";
  std::string origin(std::min<size_t>(chunk.datalen, most), '\0');
  chunk.data = origin.data();
  chunk.datalen = origin.size();
  sf_get_chunk_data(found, &chunk);
  // It begins with the padding that makes its length even.
  return origin.erase(0, origin.find_first_not_of(' '));
}

void RoundToSamples(Values& values) {
  for (float& value : values)
    value = std::clamp(std::nearbyint(value), -kFullScale, kFullScale - 1) + 0;
}

}  // namespace

bool IsSound(std::string_view bytes) {
  constexpr size_t kStart = 12;
  return bytes.size() >= kStart &&
         (bytes.starts_with("fLaC") || bytes.substr(kRiffHeader).starts_with("WAVE"));
}

Sound DecodeSound(std::string_view bytes, const std::string& name) {
  if (!IsSound(bytes)) throw InputError("{} is not a WAV or FLAC file.", name);
  if (IsCutShort(bytes)) throw InputError("{} is damaged: it ends before its header says.", name);
  Buffer buffer{std::string(bytes)};
  SF_INFO info{};
  std::string error;
  const Buffer::Handle file = buffer.Open(SFM_READ, info, error);
  if (!file) throw InputError("{} is damaged: {}", name, FirstLine(error));
  if (info.channels != 1) {
    throw InputError("{} has {} channels, but the models take one. Save it as mono.", name,
                     info.channels);
  }
  constexpr int kLeastRate = 1000;
  constexpr int kMostRate = 768'000;
  if (info.samplerate < kLeastRate || info.samplerate > kMostRate)
    throw InputError("{} is damaged: it claims {} samples a second.", name, info.samplerate);
  if (info.frames > sf_count_t{kLongestSound} * info.samplerate)
    throw InputError("{} is longer than {} seconds. Cut it into shorter clips.", name,
                     kLongestSound);
  if (info.frames == 0) throw InputError("{} holds no sound.", name);

  Sound sound{Values(info.frames), info.samplerate};
  if (sf_readf_float(file.get(), sound.samples.data(), info.frames) != info.frames ||
      sf_error(file.get()) != SF_ERR_NO_ERROR ||
      !std::ranges::all_of(sound.samples, [](float sample) { return std::isfinite(sample); }))
    throw InputError("{} is damaged: not all of its samples can be read.", name);
  for (float& sample : sound.samples) sample *= kFullScale;
  RoundToSamples(sound.samples);
  if (bytes.starts_with("RIFF")) sound.origin = ReadOrigin(file.get(), bytes.size());
  return sound;
}

Values Resample(const Sound& sound, int rate) {
  if (rate == sound.rate) return sound.samples;
  Values samples(((sound.samples.size() * rate) + sound.rate - 1) / sound.rate);
  const soxr_error_t error =
      soxr_oneshot(sound.rate, rate, 1, sound.samples.data(), sound.samples.size(), nullptr,
                   samples.data(), samples.size(), nullptr, nullptr, nullptr, nullptr);
  if (error != nullptr) throw std::runtime_error(error);
  RoundToSamples(samples);
  return samples;
}

std::string EncodeWav(const Sound& sound) {
  Buffer buffer;
  SF_INFO info{.samplerate = sound.rate, .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
  const std::vector<int16_t> samples(sound.samples.begin(), sound.samples.end());
  std::string error;
  if (const Buffer::Handle file = buffer.Open(SFM_WRITE, info, error)) {
    sf_writef_short(file.get(), samples.data(), std::ssize(samples));
  } else {
    throw std::runtime_error(error);
  }
  if (sound.origin.empty()) return buffer.bytes;

  // libsndfile writes no chunk that is larger than its header's buffer.
  const auto spell = [](uint32_t size) {
    return std::string(reinterpret_cast<const char*>(&size), sizeof size);
  };
  const std::string origin = std::string(sound.origin.size() % 2, ' ') + sound.origin;
  std::string bytes = buffer.bytes + std::string(kOriginChunk) + spell(origin.size()) + origin;
  return bytes.replace(4, 4, spell(bytes.size() - kRiffHeader));
}

}  // namespace dxp::inline formats
