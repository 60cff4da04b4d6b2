#include "profile/formats/trace/chunk.h"

#include <fmt/compile.h>

#include "profile/base/json_text.h"

namespace stackwire {
namespace {

void append_nodes(std::string& text, const std::vector<CallTree::Node>& nodes) {
  std::array<char, 64> short_part;
  const auto append = [&](const auto& format, auto... numbers) {
    text.append(short_part.data(),
                fmt::format_to(short_part.data(), format, numbers...) - short_part.data());
  };
  for (const CallTree::Node& node : nodes) {
    append(FMT_COMPILE(R"({{"id":{},"callFrame":)"), node.id);
    text += node.call_frame;
    if (node.stands_for != 0) append(FMT_COMPILE(R"(,"standsFor":{})"), node.stands_for);
    if (node.parent != 0) {
      append(FMT_COMPILE(R"(,"parent":{}}},)"), node.parent);
    } else {
      text += "},";
    }
  }
  if (!nodes.empty()) text.pop_back();
}

/// Adds nothing if every sample has the usual value.
template <class T>
void move_runs(std::string& text, std::string_view key, Runs<T>& runs, T usual,
               const auto& to_json) {
  const auto pairs = std::exchange(runs.pairs, {});
  if (pairs.empty() || (pairs.size() == 1 && pairs.front().first == usual)) return;
  JsonList list;
  for (const auto& [value, count] : pairs) list.add(fmt::format("[{},{}]", to_json(value), count));
  text += fmt::format(R"(,"{}":[{}])", key, list.text());
}

}  // namespace

void Chunk::add_node(const CallTree::Node& node) {
  constexpr std::size_t kBytesAroundAFrame = 48;
  (node.hidden ? hidden_nodes_ : nodes_).push_back(node);
  bytes_ += node.call_frame.size() + kBytesAroundAFrame;
}

void Chunk::add_details(const Sample& sample) {
  constexpr std::size_t kRunBytes = 12;
  if (weights_.add(sample.weight)) bytes_ += kRunBytes;
  if (repaired_.add(sample.repaired)) bytes_ += kRunBytes;
  for (const auto& [runs, tag] : {std::pair(&vm_tags_, sample.vm_tag),
                                  {&user_tags_, sample.user_tag},
                                  {&fibers_, sample.fiber}}) {
    if (runs->add(tag)) bytes_ += kRunBytes + profile_[tag].size();
  }
}

void Chunk::move_into(std::string& text) {
  constexpr std::size_t kBytesOfAnEntry = 20;
  text.reserve(text.size() + bytes_ + (samples_.size() + 10) * kBytesOfAnEntry);

  append_nodes(text += R"({"cpuProfile":{"nodes":[)", nodes_);
  append_numbers(text += R"(],"samples":[)", samples_);
  append_numbers(text += R"(]},"timeDeltas":[)", deltas_);
  if (with_lines_) {
    append_numbers(text += R"(],"lines":[)", lines_);
    // DevTools shows no line times without columns.
    for (std::int64_t& line : lines_) line = line == 0 ? 0 : 1;
    append_numbers(text += R"(],"columns":[)", lines_);
  }
  append_numbers(text += R"(],"stackwire":{"fillers":[)", fillers_);
  if (!hidden_nodes_.empty()) append_nodes(text += R"(],"hiddenNodes":[)", hidden_nodes_);
  text += ']';
  const auto tag_json = [this](TagId tag) { return json_string(profile_[tag]); };
  move_runs(text, "weights", weights_, std::uint64_t{1}, std::identity());
  move_runs(text, "repaired", repaired_, false, std::identity());
  move_runs(text, "vmTags", vm_tags_, TagId::none, tag_json);
  move_runs(text, "userTags", user_tags_, TagId::none, tag_json);
  move_runs(text, "fibers", fibers_, TagId::none, tag_json);
  text += "}}";

  for (auto* list : {&samples_, &deltas_, &lines_, &fillers_}) list->clear();
  nodes_.clear();
  hidden_nodes_.clear();
  bytes_ = 0;
}

}  // namespace stackwire
