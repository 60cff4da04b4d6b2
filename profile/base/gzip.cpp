#include <zlib.h>

#include "profile/base/encoding.h"

namespace stackwire {

OutputGenerator gzip(OutputGenerator plain) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  constexpr int kLevel = 3;  // Someone is waiting for the trace: favour speed.
  z_stream stream{};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner(&stream, deflateEnd);

  for (bool more = true; more;) {
    std::optional<std::string> input = plain.next();
    more = input.has_value();
    stream.next_in = input ? reinterpret_cast<Bytef*>(input->data()) : nullptr;
    stream.avail_in = input ? static_cast<uInt>(input->size()) : 0;
    do {
      std::string output(kPieceBytes, '\0');
      stream.next_out = reinterpret_cast<Bytef*>(output.data());
      stream.avail_out = kPieceBytes;
      deflate(&stream, more ? Z_NO_FLUSH : Z_FINISH);
      output.resize(kPieceBytes - stream.avail_out);
      if (!output.empty()) co_yield std::move(output);
    } while (stream.avail_out == 0);
  }
}

}  // namespace stackwire
