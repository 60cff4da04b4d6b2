#include "profile/writers/trace/chunk.h"

#include <fmt/format.h>

#include "profile/writers/json_text.h"

namespace stackwire {
namespace {

void append_all(std::string& text, const auto&... parts) {
  const std::size_t start = text.size();
  text.resize(start + (std::string_view(parts).size() + ...));
  char* out = text.data() + start;
  ((out = std::ranges::copy(std::string_view(parts), out).out), ...);
}

std::string_view digits_of(const fmt::format_int& number) { return {number.data(), number.size()}; }

/// Adds nothing if every sample has the usual value.
template <class T>
void move_runs(std::string& text, std::string_view key, Runs<T>& runs, T usual,
               const auto& to_json) {
  const auto pairs = std::exchange(runs.pairs, {});
  if (pairs.empty() || (pairs.size() == 1 && pairs.front().first == usual)) return;
  JsonList list;
  for (const auto& [value, count] : pairs) list.add(fmt::format("[{},{}]", to_json(value), count));
  append_all(text, ",\"", key, "\":[", list.text(), "]");
}

}  // namespace

void Chunk::add_node(const CallTree::Node& node) {
  std::string& list = node.hidden ? hidden_nodes_ : nodes_;
  const std::size_t before = list.size();
  if (before > 0) list += ',';
  const fmt::format_int id(node.id);
  if (node.parent == 0) {
    append_all(list, R"({"id":)", digits_of(id), R"(,"callFrame":)", node.call_frame);
  } else {
    append_all(list, R"({"id":)", digits_of(id), R"(,"callFrame":)", node.call_frame,
               R"(,"parent":)", digits_of(fmt::format_int(node.parent)));
  }
  if (node.stands_for != 0) list += fmt::format(R"(,"standsFor":{})", node.stands_for);
  list += '}';
  bytes_ += list.size() - before;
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
  const std::array lists = {&samples_, &deltas_, &lines_, &columns_, &fillers_};
  constexpr std::size_t kRoomForKeys = 256;
  std::size_t bytes = text.size() + bytes_ + kRoomForKeys;
  for (const JsonNumbers* list : lists) bytes += list->text().size();
  text.reserve(bytes);

  text.append(R"({"cpuProfile":{"nodes":[)").append(nodes_);
  text.append(R"(],"samples":[)").append(samples_.text());
  text.append(R"(]},"timeDeltas":[)").append(deltas_.text());
  if (with_lines_)
    append_all(text, R"(],"lines":[)", lines_.text(), R"(],"columns":[)", columns_.text());
  append_all(text, R"(],"stackwire":{"fillers":[)", fillers_.text(), "]");
  if (!hidden_nodes_.empty()) append_all(text, R"(,"hiddenNodes":[)", hidden_nodes_, "]");
  const auto tag_json = [this](TagId tag) { return json_string(profile_[tag]); };
  move_runs(text, "weights", weights_, std::uint64_t{1}, std::identity());
  move_runs(text, "repaired", repaired_, false, std::identity());
  move_runs(text, "vmTags", vm_tags_, TagId::none, tag_json);
  move_runs(text, "userTags", user_tags_, TagId::none, tag_json);
  move_runs(text, "fibers", fibers_, TagId::none, tag_json);
  text += "}}";

  for (JsonNumbers* list : lists) list->clear();
  nodes_.clear();
  hidden_nodes_.clear();
  entries_ = 0;
  bytes_ = 0;
}

}  // namespace stackwire
