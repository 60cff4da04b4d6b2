#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "profile/base/budget.h"
#include "server/http/exchange/exchange.h"

namespace stackwire::http {

/// One upload's share of the memory that all uploads have together, from its first byte until its
/// reply.
///
/// Bodies are counted as they arrive. They are then parsed one at a time, and the growth of the
/// process's memory is charged to the upload being parsed. That covers every table and library that
/// a reader uses, and refusing one oversized upload does not affect the others.
class Upload final : public budget::Meter {
 public:
  /// `max_memory` is the value of --max-memory.
  Upload(std::string name, std::size_t max_memory);
  Upload(const Upload&) = delete;
  ~Upload();

  /// Tells how much of the body has arrived. Throws `Failure` if other uploads leave no room.
  void received(std::size_t body_bytes);
  /// False while another upload is being read.
  [[nodiscard]] bool try_begin_reading();
  /// Makes the reader stop soon. It may be called from another thread.
  void cancel() { cancelled_ = true; }

  void check(std::size_t more_bytes) override;
  [[nodiscard]] std::size_t bytes_left() override;

  /// The error response, if `check` has stopped the reader.
  [[nodiscard]] const std::optional<Failure>& refusal() const { return refusal_; }

 private:
  [[nodiscard]] Failure crowded_out() const;
  [[noreturn]] void refuse(const Failure& failure);

  std::string name_;
  std::size_t limit_;
  std::size_t body_bytes_ = 0;
  bool is_reading_ = false;
  std::atomic<bool> cancelled_ = false;
  /// What the process held, apart from the bodies of uploads, when the reading began.
  std::int64_t baseline_bytes_ = 0;
  Timestamp next_check_;
  /// The deadline, on the CPU clock of the reader's thread.
  std::optional<Duration> deadline_;
  std::optional<Failure> refusal_;
};

}  // namespace stackwire::http
