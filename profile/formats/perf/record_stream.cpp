#include "profile/formats/perf/record_stream.h"

#include <zstd.h>

#include "profile/base/budget.h"
#include "profile/formats/perf/prefetch.h"
#include "profile/native/machine/byte_reader.h"
#include "profile/native/records/perf_record.h"

namespace stackwire::perf {
namespace {

/// Removes a complete record from the front of `bytes`, if there is one.
std::optional<std::string_view> take_record(std::string_view& bytes) {
  const auto header = native::load<native::PerfHeader>(bytes, 0);
  if (!header || header->size < sizeof *header || header->size > bytes.size()) return std::nullopt;
  const std::string_view record = bytes.substr(0, header->size);
  bytes.remove_prefix(record.size());
  // Samples usually have the same size, so a later one can be prefetched. Decoding reads the fields
  // before its copy of the stack, and the size of that copy at its very end.
  constexpr std::size_t kRecordsAhead = 8;
  constexpr std::size_t kBytesBeforeStack = 5 * kCacheLine;
  const std::size_t ahead = kRecordsAhead * record.size();
  if (record.size() > kBytesBeforeStack && ahead + record.size() <= bytes.size()) {
    prefetch_bytes(bytes.substr(ahead, kBytesBeforeStack));
    __builtin_prefetch(&bytes[ahead + record.size() - 2 * sizeof(std::uint64_t)]);
  }
  return record;
}

}  // namespace

RecordStream::RecordStream(std::string_view data)
    : rest_(data), decompressor_(ZSTD_createDCtx(), ZSTD_freeDCtx) {}

std::optional<RecordStream::Entry> RecordStream::next() {
  while (!damaged_) {
    budget::spend();
    if (const auto record = take_record(unpacked_)) return Entry{*record, block_};
    if (has_more_) {
      unpack_more();
      continue;
    }
    const std::optional<std::string_view> record = take_record(rest_);
    if (!record) break;
    native::ByteReader body(record->substr(sizeof(native::PerfHeader)));
    const auto type = static_cast<ToolRecord>(*native::load<std::uint32_t>(*record, 0));
    if (type == ToolRecord::compressed || type == ToolRecord::compressed_aligned) {
      packed_ = type == ToolRecord::compressed ? body.rest() : body.bytes(body.u64());
      has_more_ = true;
    } else if (type == ToolRecord::tracing_data || type == ToolRecord::aux_trace) {
      // The payload of these records follows them, and is not included in the header's size.
      const std::uint64_t size = type == ToolRecord::tracing_data ? body.u32() : body.u64();
      damaged_ = size > rest_.size();
      if (!damaged_) rest_.remove_prefix(size);
    } else {
      return Entry{*record};
    }
  }
  return std::nullopt;
}

void RecordStream::unpack_more() {
  constexpr std::size_t kBlockBytes = std::size_t{256} << 10;
  // One zstd stream runs through all the packed records, and a record may straddle two of them.
  std::string block(unpacked_);
  block.resize(unpacked_.size() + kBlockBytes);
  ZSTD_inBuffer in{packed_.data(), packed_.size(), 0};
  ZSTD_outBuffer out{block.data(), block.size(), unpacked_.size()};
  damaged_ = unpacked_.size() > UINT16_MAX ||
             ZSTD_isError(ZSTD_decompressStream(decompressor_.get(), &out, &in)) != 0;
  packed_.remove_prefix(in.pos);
  has_more_ = !packed_.empty() || out.pos == out.size;
  budget::add_input(out.pos - unpacked_.size());
  budget::spend_bytes(block.size());
  block.resize(out.pos);
  block.shrink_to_fit();
  block_ = std::make_shared<const std::string>(std::move(block));
  unpacked_ = *block_;
}

}  // namespace stackwire::perf
