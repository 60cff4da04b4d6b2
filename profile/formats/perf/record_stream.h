#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct ZSTD_DCtx_s;

namespace stackwire::perf {

/// The records that perf itself adds among the kernel's.
enum class ToolRecord : std::uint32_t {  // NOLINT(performance-enum-size): any type is cast to it.
  attributes = 64,
  tracing_data = 66,
  build_id = 67,
  finished_round = 68,
  aux_trace = 71,
  event_update = 78,
  feature = 80,
  compressed = 81,
  compressed_aligned = 83,
};

/// Splits the data of a perf.data into records, and decompresses those of `perf record -z`.
class RecordStream {
 public:
  struct Entry {
    std::string_view bytes;
    /// Owns the bytes of a record that was decompressed.
    std::shared_ptr<const std::string> owner;
  };

  explicit RecordStream(std::string_view data);

  /// Returns `nullopt` at the end, or where no complete record follows.
  std::optional<Entry> next();

  /// The unread data. If it is not empty after `next` has returned `nullopt`, it is damaged.
  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool ended_cleanly() const {
    return rest_.empty() && unpacked_.empty() && !damaged_;
  }

 private:
  void unpack_more();

  std::string_view rest_;
  std::shared_ptr<ZSTD_DCtx_s> decompressor_;
  std::string_view packed_;
  /// Whether the decompressor may have more to give, even with no more input.
  bool has_more_ = false;
  bool damaged_ = false;
  std::shared_ptr<const std::string> block_;
  std::string_view unpacked_;
};

}  // namespace stackwire::perf
