#include "profile/readers/decode.h"

#include <fmt/core.h>
#include <iconv.h>
#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "profile/model/error.h"

namespace stackwire {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";

std::string gunzip(std::string_view packed) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);

  std::string plain;
  std::string block(std::size_t{1} << 20, '\0');
  for (std::string_view rest = packed;;) {
    const auto offered = static_cast<uInt>(std::min(rest.size(), block.size()));
    stream.next_in = reinterpret_cast<const Bytef*>(rest.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = static_cast<uInt>(block.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    rest.remove_prefix(offered - stream.avail_in);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw Error(fmt::format("byte {}: the gzip data is {}", packed.size() - rest.size(),
                              status == Z_BUF_ERROR ? "cut short" : "damaged"));
    }
    const std::size_t produced = block.size() - stream.avail_out;
    if (plain.size() + produced > kMaxDecodedBytes) {
      throw Error("it decompresses to more than the limit of 4 GiB");
    }
    plain.append(block, 0, produced);
    if (status != Z_STREAM_END) continue;
    if (!rest.starts_with(kGzipMagic)) return plain;
    inflateReset(&stream);  // Parallel compressors write several members.
  }
}

std::string utf16_to_utf8(std::string_view text) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(iconv_open("UTF-8", "UTF-16"),
                                                                iconv_close);
  std::string result(text.size() / 2 * 3, '\0');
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

Bytes decode(Bytes saved) {
  constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
  if (saved.data.starts_with(kGzipMagic)) saved = Bytes::from(gunzip(saved.data));
  if (saved.data.starts_with("\xFF\xFE") || saved.data.starts_with("\xFE\xFF")) {
    saved = Bytes::from(utf16_to_utf8(saved.data));
  }
  if (saved.data.starts_with(kUtf8Mark)) saved.data.remove_prefix(kUtf8Mark.size());
  return saved;
}

}  // namespace stackwire
