#include "server/sources/dart/class_sizes.h"

#include "profile/formats/input/json.h"

namespace stackwire::remote {
namespace {

constexpr std::size_t kMaxDartClasses = std::size_t{1} << 20;
constexpr std::int64_t kMaxDartClassBytes = std::int64_t{1} << 42;

void read_dart_class(json::Value reference, std::string& name, std::string& url,
                     std::int32_t& line) {
  json::for_each_field(reference, [&](std::string_view key, json::Value value) {
    // A class of the VM itself has only an internal name.
    if (key == "name" || (key == "_vmName" && name.empty())) name = json::text(value).value_or("");
    if (key != "location") return;
    json::for_each_field(value, [&](std::string_view part, json::Value detail) {
      if (part == "line") line = std::max(json::int32_or(detail, 0), 0);
      if (part == "script")
        json::with_field(detail, "uri",
                         [&](json::Value uri) { url = json::text(uri).value_or(""); });
    });
  });
}

}  // namespace

void ClassSizes::add(const Bytes& reply, Timestamp time, ThreadIndex thread,
                     ProfileBuilder& piece) {
  std::map<Class, std::int64_t> sizes;
  const auto read_member = [&](json::Value member) {
    Class type;
    std::int64_t bytes = 0;
    json::for_each_field(member, [&](std::string_view key, json::Value value) {
      if (key == "bytesCurrent") bytes = json::integer(value).value_or(0);
      if (key == "class")
        read_dart_class(value, std::get<0>(type), std::get<1>(type), std::get<2>(type));
    });
    if (bytes <= 0 || sizes.size() >= kMaxDartClasses) return;
    std::int64_t& sum = sizes[std::move(type)];
    sum = std::min(sum + std::min(bytes, kMaxDartClassBytes), kMaxDartClassBytes);
  };
  bool has_members = false;
  json::Document(reply).read_inside({"result"}, [&](json::Value result) {
    json::with_field(result, "members", [&](json::Value members) {
      has_members = json::for_each_item(members, read_member);
    });
  });
  // An isolate that has just gone answers with a sentinel.
  if (has_members) resize(sizes, time, false, thread, piece);
}

void ClassSizes::end(Timestamp time, ThreadIndex thread, ProfileBuilder& piece) {
  resize({}, time, true, thread, piece);
}

void ClassSizes::resize(const std::map<Class, std::int64_t>& sizes, Timestamp time, bool is_leaked,
                        ThreadIndex thread, ProfileBuilder& piece) {
  for (const std::string_view name : {kInuseSpaceMetric, kPeakSpaceMetric})
    piece.metric({std::string(name), Unit::bytes});
  for (const auto& [type, bytes] : sizes) held_.try_emplace(type);
  for (auto& [type, growths] : held_) {
    const auto size = sizes.find(type);
    std::int64_t change = size == sizes.end() ? 0 : size->second;
    for (const Growth& growth : growths) change -= growth.bytes;
    if (change == 0) continue;
    const auto& [name, url, line] = type;
    const StackId stack = piece.stack(
        StackId::idle, piece.function({.name = name, .url = url, .line = line - 1}), line);
    const LabelSetId labels = piece.with_label(LabelSetId::none, kClassKey, name);
    if (change > 0) {
      growths.push_back({time, change});
      piece.add_block(thread, {time, kStillHeld, stack, labels, BlockKind::heap, false, change});
    }
    while (change < 0) {
      Growth& newest = growths.back();
      const std::int64_t part = std::min(-change, newest.bytes);
      const std::int64_t samples = part == newest.bytes ? 1 : 0;
      const Block freed{newest.time,     time,      stack, labels,
                        BlockKind::heap, is_leaked, part,  samples};
      piece.add_block(thread, freed.cancellation());
      piece.add_block(thread, freed);
      change += part;
      newest.bytes -= part;
      if (newest.bytes == 0) growths.pop_back();
    }
  }
  std::erase_if(held_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace stackwire::remote
