#include "profile/writers/trace/profile_events.h"

#include <fmt/core.h>

#include "profile/writers/call_tree.h"
#include "profile/writers/json_text.h"

namespace stackwire {
namespace {

/// The panel spreads a chunk's arrays into call arguments, which overflows at about 200,000.
constexpr std::size_t kMaxChunkSamples = 10'000;

/// A field that seldom changes from sample to sample, as `[value, count]` pairs.
template <class T>
class Runs {
 public:
  explicit Runs(T usual) : usual_(usual) {}

  /// Whether `value` starts a run.
  bool add(T value) {
    const bool starts = runs_.empty() || runs_.back().first != value;
    if (starts) runs_.emplace_back(value, 0);
    ++runs_.back().second;
    return starts;
  }

  /// Adds nothing if every sample has the usual value.
  void write(JsonList& fields, std::string_view key, const auto& to_json) const {
    if (runs_.empty() || (runs_.size() == 1 && runs_.front().first == usual_)) return;
    JsonList list;
    for (const auto& [value, count] : runs_)
      list.add(fmt::format("[{},{}]", to_json(value), count));
    fields.add(fmt::format(R"("{}":[{}])", key, list.text()));
  }

 private:
  T usual_;
  std::vector<std::pair<T, std::size_t>> runs_;
};

/// The `args.data` of one `ProfileChunk`. What DevTools has no key for goes under `stackwire`.
class ChunkData {
 public:
  ChunkData(const Profile& profile, bool with_lines)
      : profile_(&profile), with_lines_(with_lines) {}

  void add_node(const CallTree::Node& node) {
    std::string json = fmt::format(R"({{"id":{},"callFrame":{})", node.id, node.call_frame);
    if (node.parent != 0) json += fmt::format(R"(,"parent":{})", node.parent);
    if (node.stands_for != 0) json += fmt::format(R"(,"standsFor":{})", node.stands_for);
    (node.hidden ? hidden_nodes_ : nodes_).add(json + '}');
  }

  void add_sample(CallTree::NodeId node, std::int64_t delta, const Sample& sample) {
    constexpr std::size_t kRunBytes = 12;
    add_entry(node, delta, sample.line);
    if (weights_.add(sample.weight)) run_bytes_ += kRunBytes;
    if (repaired_.add(sample.repaired)) run_bytes_ += kRunBytes;
    for (const auto& [runs, tag] : {std::pair(&vm_tags_, sample.vm_tag),
                                    {&user_tags_, sample.user_tag},
                                    {&fibers_, sample.fiber}}) {
      if (runs->add(tag)) run_bytes_ += kRunBytes + (*profile_)[tag].size();
    }
  }

  /// An idle entry that is no sample: it only ends the entry before it.
  void add_filler(std::int64_t delta) {
    fillers_.add(entries_);
    add_entry(CallTree::kIdle, delta, 0);
  }

  [[nodiscard]] bool full() const {
    return entries_ >= kMaxChunkSamples ||
           nodes_.bytes() + hidden_nodes_.bytes() + run_bytes_ >= kPieceBytes;
  }

  [[nodiscard]] std::string json() const {
    JsonList ours;
    ours.add(R"("fillers":[)" + fillers_.text() + ']');
    if (!hidden_nodes_.empty()) ours.add(R"("hiddenNodes":[)" + hidden_nodes_.text() + ']');
    const auto tag_json = [this](TagId tag) { return json_string((*profile_)[tag]); };
    weights_.write(ours, "weights", std::identity());
    repaired_.write(ours, "repaired", std::identity());
    vm_tags_.write(ours, "vmTags", tag_json);
    user_tags_.write(ours, "userTags", tag_json);
    fibers_.write(ours, "fibers", tag_json);
    return fmt::format(
        R"({{"cpuProfile":{{"nodes":[{}],"samples":[{}]}},"timeDeltas":[{}]{},"stackwire":{{{}}}}})",
        nodes_.text(), samples_.text(), deltas_.text(),
        with_lines_ ? fmt::format(R"(,"lines":[{}],"columns":[{}])", lines_.text(), columns_.text())
                    : "",
        ours.text());
  }

 private:
  void add_entry(CallTree::NodeId node, std::int64_t delta, std::uint32_t line) {
    ++entries_;
    samples_.add(node);
    deltas_.add(delta);
    if (!with_lines_) return;
    lines_.add(line);
    columns_.add(line == 0 ? "0" : "1");  // DevTools shows no line times without columns.
  }

  const Profile* profile_;
  bool with_lines_;
  std::size_t entries_ = 0;
  std::size_t run_bytes_ = 0;
  JsonList nodes_, hidden_nodes_, samples_, deltas_, lines_, columns_, fillers_;
  Runs<std::uint64_t> weights_{1};
  Runs<bool> repaired_{false};
  Runs<TagId> vm_tags_{TagId::none}, user_tags_{TagId::none}, fibers_{TagId::none};
};

}  // namespace

Pieces profile_events(const Profile& profile, const TraceLayout& layout, CallFrames& frames,
                      ThreadIndex thread) {
  const Samples& samples = profile[thread].samples;
  if (samples.empty()) co_return;
  const TraceLayout::Track& track = layout.track(thread);
  const auto event = [&](std::string_view name, std::int64_t time, const std::string& data) {
    return fmt::format(R"({{"name":"{}","cat":"disabled-by-default-v8.cpu_profiler","ph":"P",)"
                       R"("id":"{:#x}","pid":{},"tid":{},"ts":{},"args":{{"data":{}}}}})",
                       name, index_of(thread) + 1, track.pid, track.tid, time, data);
  };

  std::int64_t time = layout.time(profile.start());
  co_yield event("Profile", time, fmt::format(R"({{"startTime":{}}})", time));

  CallTree tree(profile, frames);
  std::size_t nodes_sent = 0;
  ChunkData chunk(profile, samples.has_lines());
  const auto close_chunk = [&] {
    return event("ProfileChunk", time,
                 std::exchange(chunk, ChunkData(profile, samples.has_lines())).json());
  };
  const auto advance_to = [&](std::int64_t next) { return next - std::exchange(time, next); };

  bool in_gap = false;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Sample sample = samples[i];
    const CallTree::NodeId node = tree.node_for(sample.stack);
    while (chunk.full() || nodes_sent < tree.nodes().size()) {
      if (chunk.full()) {
        co_yield close_chunk();
      } else {
        chunk.add_node(tree.nodes()[nodes_sent++]);
      }
    }
    const std::int64_t start = layout.time(sample.time);
    const std::int64_t end = layout.time(sample.end());
    // DevTools charges a line with the time since the entry before, which here is a whole gap.
    if (in_gap && sample.line != 0 && start - (end - start) > time) {
      chunk.add_filler(advance_to(start - (end - start)));
    }
    chunk.add_sample(node, advance_to(start), sample);
    in_gap = i + 1 == samples.size() || end < layout.time(samples.times()[i + 1]);
    if (in_gap) chunk.add_filler(advance_to(end));
  }
  co_yield close_chunk();
}

}  // namespace stackwire
