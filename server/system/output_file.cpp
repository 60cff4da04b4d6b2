#include "server/system/output_file.h"

#include <fcntl.h>

#include <future>

#include "profile/base/text.h"

namespace stackwire {
namespace {

void write_all(int file, std::string_view text, std::string_view name) {
  while (!text.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file, text.data(), text.size()));
    if (count < 0) throw system_failure("cannot write " + std::string(name));
    text.remove_prefix(count);
  }
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  namespace fs = std::filesystem;
  if (path_ == "-") return;
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    destination_ = fs::weakly_canonical(path_, error);  // Through a link, not over it.
    if (error) throw system_failure("cannot write " + path_, error.value());
    temporary_ = destination_.parent_path() / (".stackwire-" + random_id() + ".tmp");
    const auto mode = fs::exists(status) ? static_cast<mode_t>(status.permissions()) : 0666;
    file_ = Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  }
  if (!file_) throw system_failure("cannot write " + path_);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(OutputGenerator content) {
  // One thread writes a batch, and has the disk start on it, while this one makes the next.
  constexpr std::size_t kBatchBytes = std::size_t{1} << 20;
  const auto write_batch = [this](const std::vector<std::string>& batch) {
    for (const std::string& piece : batch) {
      file_ ? write_all(file_.get(), piece, path_) : print_result(piece);
    }
    if (!temporary_.empty()) sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  };
  std::future<void> writing = std::async(std::launch::deferred, [] {});
  std::vector<std::string> batch;
  for (std::size_t bytes = 0; auto piece = content.next();) {
    bytes += batch.emplace_back(std::move(*piece)).size();
    if (bytes < kBatchBytes) continue;
    writing.get();
    writing = std::async(std::launch::async, write_batch, std::exchange(batch, {}));
    bytes = 0;
  }
  writing.get();
  write_batch(batch);
  if (temporary_.empty()) return;
  if (fdatasync(file_.get()) != 0 || rename(temporary_.c_str(), destination_.c_str()) != 0) {
    throw system_failure("cannot write " + path_);
  }
  temporary_.clear();
}

void print_result(std::string_view text) { write_all(STDOUT_FILENO, text, "standard output"); }

}  // namespace stackwire
