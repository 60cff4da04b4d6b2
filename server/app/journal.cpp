#include "server/app/journal.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "profile/formats/journal/journal.h"
#include "profile/model/copy.h"
#include "server/system/output_file.h"

namespace stackwire::app {
namespace {

constexpr Duration kAppendEvery = std::chrono::milliseconds(500);

/// Creates the journal and sets `path` to its name. An earlier journal is never overwritten,
/// because a supervisor may have started this run after the earlier one was killed.
Descriptor create_journal(const std::string& output_path, std::string& path) {
  struct stat output{};
  const bool exists = stat(output_path.c_str(), &output) == 0;
  const bool is_stream = output_path == "-" || (exists && !S_ISREG(output.st_mode));
  const std::string stem =
      is_stream ? (std::filesystem::temp_directory_path() / fmt::format("stackwire-{}", getpid()))
                      .string()
                : output_path;
  for (int number = 1;; ++number) {
    path = number == 1 ? stem + ".partial" : fmt::format("{}.{}.partial", stem, number);
    Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kPrivateFileMode));
    if (file) return file;
    if (errno != EEXIST) throw system_failure("cannot write " + path);
  }
}

/// Call this inside a `catch`. It allocates nothing, because the failure may be a lack of memory.
void warn_of_failure(const Log& log) {
  log(LogLevel::warning, current_failure());
  log(LogLevel::warning,
      "cannot write the journal: if stackwire is killed, later samples are lost");
}

}  // namespace

Journal::Journal(const Service& service, const std::string& output_path)
    : service_(service), rows_(service.targets.size()), waiting_(service.targets.size()) {
  try {
    file_ = create_journal(output_path, path_);
    write_all(file_.get(), kJournalHeader, path_);
  } catch (...) {
    warn_of_failure(service_.log);
    return;
  }
  writer_ = std::jthread([this](const std::stop_token& stop) { keep_writing(stop); });
  for (std::size_t source = 0; source < rows_.size(); ++source) {
    if (!service.targets[source].live) continue;
    service.targets[source].live->observe([this, source](const SharedBatch& batch) {
      const MutexLock lock(mutex_);
      if (!failed_) waiting_[source].push_back(batch);
    });
  }
}

Journal::~Journal() {
  for (const Target& target : service_.targets) {
    if (target.live) target.live->observe(nullptr);
  }
  writer_ = {};
  if (!file_) return;
  if (discarded_ || std::ranges::all_of(rows_, [](std::size_t rows) { return rows == 0; })) {
    unlink(path_.c_str());
  } else {
    service_.log(LogLevel::warning, "the samples so far are kept in " + path_ +
                                        ". Use stackwire convert to read them.");
  }
}

void Journal::keep_writing(const std::stop_token& stop) {
  try {
    Duration pause = kAppendEvery;
    for (bool is_last = false; !is_last;) {
      std::vector<std::vector<SharedBatch>> batches(rows_.size());
      {
        MutexLock lock(mutex_);
        is_last = stopping_.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); });
        batches.swap(waiting_);
      }
      const auto start = std::chrono::steady_clock::now();
      for (std::size_t source = 0; source < batches.size() && !discarded_; ++source)
        append(source, batches[source]);
      // Each piece repeats the table of threads, so pieces are written less often if that takes
      // long.
      pause = std::clamp<Duration>(100 * (std::chrono::steady_clock::now() - start), kAppendEvery,
                                   3 * kAppendEvery);
    }
  } catch (...) {
    const MutexLock lock(mutex_);
    failed_ = true;
    warn_of_failure(service_.log);
  }
}

void Journal::append(std::size_t source, const std::vector<SharedBatch>& batches) {
  if (batches.empty() || rows_[source] >= service_.max_rows) return;
  ProfileBuilder builder(Clock::monotonic);
  for (const SharedBatch& batch : batches) {
    copy_into(builder, *batch, {.window = TimeRange{start_, Timestamp(kMaxTime)}});
  }
  builder.cover({start_, monotonic_now()});
  const Profile piece = std::move(builder).finish();
  std::size_t rows = piece.sample_rows();
  for (const Thread& thread : piece.threads) rows += thread.waits.size();
  // Not synced: the kernel keeps what a killed process has written.
  write_all(file_.get(), journal_piece(source, piece), path_);
  rows_[source] += rows;
}

}  // namespace stackwire::app
