#include "server/system/output_file.h"

#include <fcntl.h>

#include <future>
#include <vector>

#include "profile/base/text.h"

namespace stackwire {
namespace {

OutputGenerator one_piece(std::string_view bytes) { co_yield std::string(bytes); }

}  // namespace

void write_all(int file, std::string_view text, std::string_view name) {
  while (!text.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file, text.data(), text.size()));
    if (count < 0) throw system_failure("cannot write " + std::string(name));
    text.remove_prefix(count);
  }
}

OutputFile::OutputFile(std::string path, mode_t mode) : path_(std::move(path)), mode_(mode) {
  namespace fs = std::filesystem;
  if (path_ == "-") return;
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file_) throw system_failure("cannot write " + path_);
    return;
  }
  // If the path is a symbolic link, its target is replaced and the link stays.
  destination_ = fs::weakly_canonical(path_, error);
  if (error) throw system_failure("cannot write " + path_, error.value());
  if (fs::exists(status)) mode_ = static_cast<mode_t>(status.permissions());
  // This temporary file only checks that writing is possible. It is not kept, so a process that is
  // killed before it writes leaves nothing behind.
  create_temporary();
  unlink(std::exchange(temporary_, {}).c_str());
  file_ = {};
}

void OutputFile::create_temporary() {
  const auto temporary = destination_.parent_path() / (".stackwire-" + random_id() + ".tmp");
  file_ = Descriptor(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode_));
  if (!file_) throw system_failure("cannot write " + path_);
  temporary_ = temporary;
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

bool OutputFile::is_terminal() const {
  return destination_.empty() && isatty(file_ ? file_.get() : STDOUT_FILENO) != 0;
}

void OutputFile::write(std::string_view content) { write(one_piece(content)); }

void OutputFile::write(OutputGenerator content) {
  if (!destination_.empty()) create_temporary();
  // A second thread writes each batch while this one makes the next. It also starts the disk on it
  // with sync_file_range, which leaves little for the final fdatasync to wait for.
  constexpr std::size_t kBatchBytes = std::size_t{1} << 20;
  const auto write_batch = [this](const std::vector<std::string>& batch) {
    for (const std::string& piece : batch) {
      const int file = file_ ? file_.get() : STDOUT_FILENO;
      const std::string_view name = file_ ? std::string_view(path_) : "standard output";
      write_all(file, piece, name);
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

}  // namespace stackwire
