#include <fmt/core.h>
#include <iconv.h>
#include <zlib.h>

#include <functional>

#include "profile/base/budget.h"
#include "profile/base/encoding.h"
#include "profile/base/error.h"

namespace stackwire {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";

/// Passes each decompressed block to `take` until that returns false. Returns whether it reached
/// the end.
bool inflate_blocks(std::string_view packed, const std::function<bool(std::string_view)>& take) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  std::string block(std::size_t{256} << 10, '\0');
  for (std::string_view rest = packed;;) {
    const auto offered = static_cast<uInt>(std::min(rest.size(), block.size()));
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(rest.data()));
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = static_cast<uInt>(block.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    rest.remove_prefix(offered - stream.avail_in);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw Error(fmt::format("byte {}: the gzip data is {}", packed.size() - rest.size(),
                              status == Z_BUF_ERROR ? "cut short" : "damaged"));
    }
    budget::expect_bytes(0);
    if (!take({block.data(), block.size() - stream.avail_out})) return false;
    if (status != Z_STREAM_END) continue;
    if (!rest.starts_with(kGzipMagic)) return true;
    inflateReset(&stream);  // Parallel compressors write several members.
  }
}

std::string gunzip(std::string_view packed) {
  // Larger content is measured before it is stored, so that rejecting it takes no memory.
  std::size_t room = std::min(std::size_t{128} << 20, budget::bytes_left() / 4);
  std::string plain;
  const auto keep = [&](std::string_view block) {
    const bool fits = plain.size() + block.size() <= room;
    if (fits) plain += block;
    return fits;
  };
  if (inflate_blocks(packed, keep)) return plain;
  std::string().swap(plain);
  room = 0;
  const std::size_t limit = std::min(kMaxDecodedBytes, budget::bytes_left());
  inflate_blocks(packed, [&](std::string_view block) { return (room += block.size()) <= limit; });
  if (room > kMaxDecodedBytes) throw Error("it decompresses to more than the limit of 4 GiB");
  budget::expect_bytes(room);
  if (room > limit) throw budget::Exceeded("there is not enough memory to decompress it");
  plain.reserve(room + Bytes::kPadding);
  inflate_blocks(packed, keep);
  return plain;
}

std::string utf16_to_utf8(std::string_view text) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(iconv_open("UTF-8", "UTF-16"),
                                                                iconv_close);
  const std::size_t most = text.size() / 2 * 3;
  budget::expect_bytes(most);
  std::string result(most, '\0');
  char* in = const_cast<char*>(text.data());
  char* out = result.data();
  std::size_t in_left = text.size();
  std::size_t out_left = result.size();
  iconv(converter.get(), &in, &in_left, &out, &out_left);
  if (in_left > 0) throw Error(fmt::format("byte {}: invalid UTF-16", text.size() - in_left));
  result.resize(result.size() - out_left);
  return result;
}

}  // namespace

bool decompresses_beyond(std::string_view saved, std::size_t limit) {
  std::size_t size = 0;
  try {
    return saved.starts_with(kGzipMagic) && !inflate_blocks(saved, [&](std::string_view block) {
             return (size += block.size()) <= limit;
           });
  } catch (const Error&) {
    return false;
  }
}

Bytes decode(Bytes saved) {
  constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
  if (saved.data.starts_with(kGzipMagic)) saved = Bytes::from(gunzip(saved.data));
  if (saved.data.starts_with("\xFF\xFE") || saved.data.starts_with("\xFE\xFF")) {
    saved = Bytes::from(utf16_to_utf8(saved.data));
  }
  if (saved.data.starts_with(kUtf8Mark)) saved.data.remove_prefix(kUtf8Mark.size());
  budget::add_input(saved.data.size());
  return saved;
}

}  // namespace stackwire
