#include "profile/formats/perf/record_files.h"

#include <fmt/core.h>

namespace stackwire::perf {
namespace {

constexpr DiagnosticKind kPerfDataCutShort{
    "perf_data_cut_short", "{} is cut short or damaged. Its records were read up to byte {}."};

}  // namespace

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

Diagnostics RecordFiles::damage(bool head_is_cut_short) const {
  Diagnostics diagnostics;
  for (const File& file : files_) {
    if (file.stream.ended_cleanly() && (!head_is_cut_short || &file != files_.data())) continue;
    diagnostics.push_back(
        kPerfDataCutShort(file.input.name(), file.stream.rest().data() - file.input.data().data()));
  }
  return diagnostics;
}

}  // namespace stackwire::perf
