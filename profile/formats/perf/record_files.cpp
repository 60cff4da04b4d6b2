#include "profile/formats/perf/record_files.h"

#include <fmt/core.h>

namespace stackwire::perf {

RecordFiles::RecordFiles(Input& input, std::string_view records) {
  files_.push_back({input, RecordStream(records)});
  for (const Bytes& bytes : input.options().perf_data_parts) {
    Input& part =
        parts_.emplace_back(fmt::format("{}/data.{}", input.name(), parts_.size()), bytes);
    files_.push_back({part, RecordStream(part.data())});
  }
  for (std::size_t i = 0; i < files_.size(); ++i) waiting_.emplace(Timestamp{}, i);
}

std::optional<RecordStream::Entry> RecordFiles::next() {
  while (current_ || !waiting_.empty()) {
    if (!current_ || (!waiting_.empty() && waiting_.top() < *current_)) {
      if (current_) waiting_.push(*current_);
      current_ = waiting_.top();
      waiting_.pop();
    }
    File& file = files_[current_->second];
    file.input.reached(file.stream.rest().begin());
    file.input.done_with(file.stream.rest().begin());
    if (std::optional<RecordStream::Entry> entry = file.stream.next()) return entry;
    current_.reset();
  }
  return std::nullopt;
}

std::vector<std::string> RecordFiles::damage(bool head_is_cut_short) const {
  std::vector<std::string> sentences;
  for (const File& file : files_) {
    if (file.stream.ended_cleanly() && (!head_is_cut_short || &file != files_.data())) continue;
    sentences.push_back(
        fmt::format("{} is cut short or damaged. Its records were read up to byte {}.",
                    file.input.name(), file.stream.rest().data() - file.input.data().data()));
  }
  return sentences;
}

}  // namespace stackwire::perf
