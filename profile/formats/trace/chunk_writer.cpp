#include "profile/formats/trace/chunk_writer.h"

#include <fmt/core.h>

#include <charconv>
#include <cstring>

#include "profile/base/json_text.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

/// The most bytes that a node's JSON has in addition to its frame.
constexpr std::size_t kMaxBytesAroundAFrame = 80;

/// Nodes are most of a trace of native code, so they are written straight into `text`.
[[gnu::flatten]] void append_nodes(std::string& text, const std::vector<CallTree::Node>& nodes) {
  if (nodes.empty()) return;
  const std::size_t start = text.size();
  std::size_t room = 0;
  for (const CallTree::Node& node : nodes) room += node.call_frame.size() + kMaxBytesAroundAFrame;
  text.resize(start + room);
  char* out = &text[start];
  const auto put = [&out](std::string_view part) {
    std::memcpy(out, part.data(), part.size());
    out += part.size();
  };
  const auto put_id = [&](std::string_view key, CallTree::NodeId id) {
    constexpr std::size_t kMaxDigits = 10;
    put(key);
    out = std::to_chars(out, out + kMaxDigits, id).ptr;
  };
  for (const CallTree::Node& node : nodes) {
    put_id(R"({"id":)", node.id);
    put(R"(,"callFrame":)");
    put(node.call_frame);
    if (node.stands_for != 0) put_id(R"(,"standsFor":)", node.stands_for);
    if (node.parent != 0) put_id(R"(,"parent":)", node.parent);
    put("},");
  }
  text.resize(out - 1 - text.data());
}

/// Appends the runs under `key` and clears them. The key is left out if every sample has the usual
/// value.
template <class T>
void move_runs(std::string& text, std::string_view key, Runs<T>& runs, const T& usual,
               const auto& to_json) {
  const auto pairs = std::exchange(runs.pairs, {});
  if (pairs.empty() || (pairs.size() == 1 && pairs.front().first == usual)) return;
  JsonList list;
  for (const auto& [value, count] : pairs) list.add(fmt::format("[{},{}]", to_json(value), count));
  text += fmt::format(R"(,"{}":[{}])", key, list.text());
}

}  // namespace

void ChunkWriter::add_node(const CallTree::Node& node) {
  (node.hidden ? hidden_nodes_ : nodes_).push_back(node);
  bytes_ += node.call_frame.size() + kMaxBytesAroundAFrame;
}

void ChunkWriter::add_details(const Sample& sample) {
  constexpr std::size_t kRunBytes = 12;
  if (counts_.add(sample.count)) bytes_ += kRunBytes;
  if (repaired_.add(sample.repaired)) bytes_ += kRunBytes;
  if (values_.add(sample.value)) bytes_ += kRunBytes;
  if (tables_.chunks_need_stacks()) stacks_.push_back(tables_.stack_number(sample.stack));
  if (!labels_.add(sample.labels)) return;
  bytes_ += kRunBytes;
  for (const LabelId label : profile_[sample.labels])
    bytes_ += kRunBytes + profile_[label].value.size();
}

void ChunkWriter::move_labels_into(std::string& text) {
  for (const auto& [json_key, label_key] : kChunkTagKeys) {
    Runs<std::string> tags;
    for (const auto& [set, count] : labels_.pairs)
      tags.add(profile_.label_value(set, label_key), count);
    move_runs(text, json_key, tags, std::string(), json_string);
  }
  if (!tables_.chunks_need_labels()) labels_ = {};
  move_runs(text, "labels", labels_, LabelSetId::none,
            [this](LabelSetId set) { return tables_.label_set_number(set); });
}

void ChunkWriter::move_into(std::string& text) {
  constexpr std::size_t kBytesOfAnEntry = 20;
  text.reserve(text.size() + bytes_ + (samples_.size() + 10) * kBytesOfAnEntry);

  append_nodes(text += R"({"cpuProfile":{"nodes":[)", nodes_);
  append_numbers(text += R"(],"samples":[)", samples_);
  append_numbers(text += R"(]},"timeDeltas":[)", deltas_);
  if (with_lines_) append_numbers(text += R"(],"lines":[)", lines_);
  append_numbers(text += R"(],"stackwire":{"fillers":[)", fillers_);
  if (!hidden_nodes_.empty()) append_nodes(text += R"(],"hiddenNodes":[)", hidden_nodes_);
  if (!stacks_.empty()) append_numbers(text += R"(],"stacks":[)", stacks_);
  text += ']';

  move_runs(text, "weights", counts_, std::uint64_t{1}, std::identity());
  move_runs(text, "repaired", repaired_, false, std::identity());
  move_runs(text, "values", values_, kNoValue,
            [](std::int64_t value) { return value == kNoValue ? "null" : std::to_string(value); });
  move_labels_into(text);
  text += "}}";

  for (auto* list : {&samples_, &deltas_, &lines_, &fillers_, &stacks_}) list->clear();
  nodes_.clear();
  hidden_nodes_.clear();
  bytes_ = 0;
}

}  // namespace stackwire
