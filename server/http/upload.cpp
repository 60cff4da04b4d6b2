#include "server/http/upload.h"

#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>

#include "server/system/cpu_clock.h"
#include "server/system/procfs.h"

namespace stackwire::http {
namespace {

constexpr std::size_t kMegabyte = std::size_t{1} << 20;
/// With a smaller limit, the process's other work could use up an upload's budget.
constexpr std::size_t kMinUploadMemory = 64 * kMegabyte;
constexpr Duration kMeasureEvery = std::chrono::milliseconds(2);
constexpr Duration kTimeForAnyUpload = std::chrono::seconds(5);
constexpr Duration kTimeForAMegabyte = std::chrono::seconds(2);

/// Memory is measured for the whole process, so all of its servers share this.
struct AllUploads {
  std::atomic<std::int64_t> body_bytes = 0;
  std::atomic<bool> has_reader = false;
  /// The reader's memory use at its last check, not counting the request bodies.
  std::atomic<std::int64_t> reader_bytes = 0;
};
constinit AllUploads all_uploads;

std::int64_t private_bytes() { return procfs::anonymous_bytes(getpid()).value_or(0); }

}  // namespace

Upload::Upload(std::string name, std::size_t max_memory)
    : name_(std::move(name)), limit_(std::max(max_memory, kMinUploadMemory)) {}

Upload::~Upload() {
  all_uploads.body_bytes -= static_cast<std::int64_t>(body_bytes_);
  if (!is_reading_) return;
  all_uploads.reader_bytes = 0;
  all_uploads.has_reader = false;
}

Failure Upload::crowded_out() const {
  return {429, fmt::format("The uploads in progress need more than the {} MB that they share. Send "
                           "{} again when the others have finished.",
                           limit_ / kMegabyte, name_)};
}

void Upload::received(std::size_t body_bytes) {
  all_uploads.body_bytes +=
      static_cast<std::int64_t>(body_bytes - std::exchange(body_bytes_, body_bytes));
  if (std::cmp_greater(all_uploads.body_bytes + all_uploads.reader_bytes, limit_))
    throw crowded_out();
}

bool Upload::try_begin_reading() { return is_reading_ = !all_uploads.has_reader.exchange(true); }

std::size_t Upload::bytes_left() {
  if (!deadline_) {
    // Memory that glibc has kept from an earlier upload would be used again without being noticed.
    malloc_trim(0);
    baseline_bytes_ = private_bytes() - all_uploads.body_bytes;
    deadline_ = own_cpu_time() + kTimeForAnyUpload +
                kTimeForAMegabyte * static_cast<std::int64_t>(body_bytes_ / kMegabyte);
  }
  const std::int64_t used = std::max<std::int64_t>(private_bytes() - baseline_bytes_, 0);
  all_uploads.reader_bytes = std::max<std::int64_t>(used - all_uploads.body_bytes, 0);
  return limit_ - std::min<std::size_t>(used, limit_);
}

void Upload::refuse(const Failure& failure) {
  refusal_ = failure;
  throw budget::Exceeded(failure.what());
}

void Upload::check(std::size_t more_bytes) {
  if (cancelled_) refuse({503, "The server is stopping."});
  const Timestamp now = monotonic_now();
  if (more_bytes == 0 && now < next_check_) return;
  next_check_ = now + kMeasureEvery;
  if (const std::size_t left = bytes_left(); more_bytes >= left) {
    // A retry can help only if the other uploads hold a large part of the memory.
    const std::size_t of_others = all_uploads.body_bytes - body_bytes_;
    if (of_others > limit_ / 8 && more_bytes < left + of_others) refuse(crowded_out());
    refuse(
        {413, fmt::format("Reading {} takes more than the {} MB that this server has for uploads. "
                          "Start the server with a larger --max-memory, or name the file on its "
                          "command line.",
                          name_, limit_ / kMegabyte)});
  }
  if (own_cpu_time() > *deadline_) {
    refuse({413, fmt::format("Reading {} takes far longer than is normal for its size. Name the "
                             "file on the server's command line instead.",
                             name_)});
  }
}

}  // namespace stackwire::http
