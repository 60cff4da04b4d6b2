#include "profile/formats/gecko/content.h"

#include <algorithm>
#include <cctype>

#include "profile/base/error.h"
#include "profile/base/text.h"

namespace stackwire::gecko {
namespace {

/// Firefox nests one level.
constexpr int kMaxProcessNesting = 16;

/// A Breakpad id is the build id's first 16 bytes as a GUID, whose first three fields are reversed.
std::string build_id_of(std::string_view code_id, std::string_view breakpad_id) {
  std::string id(code_id);
  if (id.empty() && breakpad_id.size() >= 32) {
    for (const std::size_t byte : {3, 2, 1, 0, 5, 4, 7, 6}) id += breakpad_id.substr(byte * 2, 2);
    id += breakpad_id.substr(16, 16);
  }
  return lower_case(id);
}

Library read_library(json::Value object) {
  Library library;
  std::string_view name;
  std::string_view code_id;
  std::string_view breakpad_id;
  json::for_each_field(object, [&](std::string_view key, json::Value value) {
    if (key == "start") library.start = json::identifier(value).value_or(0);
    if (key == "end") library.end = json::identifier(value).value_or(0);
    if (key == "offset") library.offset = json::identifier(value).value_or(0);
    if (key == "path") library.path = json::text(value).value_or("");
    if (key == "name") name = json::text(value).value_or("");
    if (key == "codeId") code_id = json::text(value).value_or("");
    if (key == "breakpadId") breakpad_id = json::text(value).value_or("");
  });
  if (library.path.empty()) library.path = name;
  library.build_id = build_id_of(code_id, breakpad_id);
  return library;
}

std::vector<double> read_pauses(json::Value ranges) {
  std::vector<double> starts;
  json::for_each_item(ranges, [&](json::Value range) {
    json::with_field(range, "startTime", [&](json::Value time) {
      if (const auto start = json::number(time)) starts.push_back(*start);
    });
  });
  return starts;
}

/// The bits are those of `FrameFlag` in the Firefox Profiler's src/types/profile.ts.
void apply_frame_flags(Table& frames) {
  frames.restore_nulls({{1, "address"},
                        {1, "lib"},
                        {2, "category"},
                        {2, "subcategory"},
                        {4, "line"},
                        {6, "originalLocation"}});
}

/// The bits are those of `FuncFlag`, in the same file.
void apply_function_flags(Table& functions) {
  functions.unpack_flag({0, "isJS"});
  functions.restore_nulls({{2, "resource"},
                           {3, "source"},
                           {4, "lineNumber"},
                           {5, "columnNumber"},
                           {6, "originalLocation"}});
}

void read_thread(json::Value object, ThreadContent& thread, Input& input) {
  json::for_each_field(object, [&](std::string_view key, json::Value value) {
    if (thread.tables.read_field(key, value, input)) return;
    if (key == "name") thread.name = json::text(value).value_or("");
    if (key == "processName") thread.process_name = json::text(value).value_or("");
    if (key == "processType") thread.process_type = json::text(value).value_or("");
    if (key == "pid") thread.pid = json::label(value).value_or("");
    if (key == "tid") thread.tid = json::label(value).value_or("");
    if (key == "samples") thread.samples.read(value, input);
    if (key == "markers") thread.markers.read(value, input);
    if (key == "pausedRanges") thread.pauses = read_pauses(value);
    if (key.ends_with("Allocations")) thread.has_allocations |= json::is_object(value);
  });
}

// NOLINTBEGIN(misc-no-recursion): kMaxProcessNesting bounds it.
void read_process(json::Value object, std::deque<ProcessContent>& all, Input& input, int depth) {
  if (depth > kMaxProcessNesting) throw Error("processes: nested deeper than the limit of 16");
  ProcessContent& process = all.emplace_back();
  const std::function<void(json::Value)> read_child = [&](json::Value child) {
    read_process(child, all, input, depth + 1);
  };
  json::for_each_field(object, [&](std::string_view key, json::Value value) {
    if (key == "meta") process.meta = read_meta(value);
    if (key == "libs") process.shared.read_field(key, value, input);
    if (key == "pausedRanges") process.pauses = read_pauses(value);
    if (key == "processes") json::for_each_item(value, read_child);
    if (key == "shared") {
      json::for_each_field(value, [&](std::string_view name, json::Value table) {
        process.shared.read_field(name, table, input);
      });
    } else if (key == "threads") {
      const bool listed = json::for_each_item(value, [&](json::Value thread) {
        read_thread(thread, process.threads.emplace_back(), input);
      });
      if (!listed) throw Error("threads: expected an array");
    }
  });
}
// NOLINTEND(misc-no-recursion)

}  // namespace

bool StackTables::read_field(std::string_view key, json::Value value, Input& input) {
  if (key == "stringTable" || key == "stringArray") {
    strings = json::texts(value);
    return true;
  }
  if (key == "libs") {
    json::for_each_item(value, [&](json::Value item) { libraries.push_back(read_library(item)); });
    return true;
  }
  for (const auto& [name, table] : {std::pair("stackTable", &stacks),
                                    {"frameTable", &frames},
                                    {"funcTable", &functions},
                                    {"resourceTable", &resources},
                                    {"sources", &sources},
                                    {"sourceLocationTable", &original_places}}) {
    if (key != name) continue;
    table->read(value, input);
    if (table == &frames) apply_frame_flags(frames);
    if (table == &functions) apply_function_flags(functions);
    return true;
  }
  return false;
}

Meta read_meta(json::Value object) {
  Meta meta;
  json::for_each_field(object, [&](std::string_view key, json::Value value) {
    if (key == "version") meta.version = json::integer(value).value_or(0);
    if (key == "preprocessedProfileVersion") meta.processed_version = json::integer(value);
    if (key == "startTime") meta.start_time = json::number(value).value_or(0);
    if (key == "startTimeAsClockMonotonicNanosecondsSinceBoot")
      meta.monotonic_start = json::integer(value);
    if (key == "interval") meta.interval = json::number(value).value_or(1);
    if (key == "product") meta.product = json::text(value).value_or("");
    if (key == "toolkit") meta.by_gecko = !json::text(value).value_or("").empty();
    if (key == "sampleUnits") {
      json::with_field(value, "threadCPUDelta",
                       [&](json::Value unit) { meta.cpu_unit = json::text(unit).value_or(""); });
    }
    if (key != "categories") return;
    json::for_each_item(value, [&](json::Value item) {
      Category& category = meta.categories.emplace_back();
      json::for_each_field(item, [&](std::string_view field, json::Value part) {
        if (field == "name") category.name = json::text(part).value_or("");
        if (field == "subcategories") category.subcategories = json::texts(part);
      });
    });
  });
  return meta;
}

std::deque<ProcessContent> read_content(json::Value root, Input& input) {
  std::deque<ProcessContent> all;
  read_process(root, all, input, 0);
  return all;
}

}  // namespace stackwire::gecko
