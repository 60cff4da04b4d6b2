// What is written here is read by web/src/exported.ts.

#include <fmt/format.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "profile/base/encoding.h"
#include "profile/base/error.h"
#include "profile/formats/html/html.h"
#include "profile/model/function_stacks.h"
#include "profile/query/thread_ids.h"
#include "profile/query/totals.h"
#include "profile/render/json_fields.h"
#include "profile/render/report_json.h"
#include "profile/render/view_json.h"

namespace stackwire {

#ifndef STACKWIRE_PAGE
const std::string_view kPageHtml;
const std::string_view kPagePolicy;
#endif

namespace {

/// The costs are kept by thread, column and stack. Beyond this many, the columns get wider.
constexpr std::size_t kMostCells = 1'000'000;
constexpr TimelineOptions kFinestTimeline{.columns = 1024, .strips = 64};

/// Returns four numbers for each cell: its thread's index in the selection, its column, its stack
/// and its amount. Returns `nullopt` if there are too many cells and fewer columns could help.
std::optional<std::vector<std::int64_t>> cells_of(const Selection& selection,
                                                  const FunctionStacks& merged,
                                                  const Columns& columns) {
  std::vector<std::int64_t> cells;
  std::int64_t place = 0;
  for (const ThreadIndex thread : selection.threads()) {
    boost::unordered_flat_map<std::pair<std::size_t, StackId>, std::size_t> amount_at;
    bool too_many = false;
    std::size_t latest = 0;
    selection.for_each_sample(thread, [&](const Sample& sample) {
      too_many = cells.size() > 4 * kMostCells && columns.count() > 1;
      if (too_many) return;
      const StackId stack = merged(sample.stack);
      columns.spread(sample, latest, [&](std::size_t column, std::int64_t amount) {
        const auto [entry, added] = amount_at.try_emplace({column, stack}, cells.size() + 3);
        if (added)
          cells.insert(cells.end(), {place, static_cast<std::int64_t>(column),
                                     static_cast<std::int64_t>(stack), 0});
        cells[entry->second] += amount;
      });
    });
    if (too_many) return std::nullopt;
    ++place;
  }
  return cells;
}

/// Writes only the stacks and functions that the cells use, so that filtered-out data is not
/// shared. Each stack is the indexes of its caller and its function. The cells are updated to the
/// new indexes.
void write_stacks(JsonWriter& out, const Profile& profile, const FunctionStacks& merged,
                  std::vector<std::int64_t>& cells) {
  std::vector<std::int64_t> place_of(profile.stacks.size());
  for (std::size_t i = 2; i < cells.size(); i += 4) {
    for (auto stack = StackId(cells[i]); stack != StackId::idle && place_of[index_of(stack)] == 0;
         stack = merged.caller_of(stack))
      place_of[index_of(stack)] = 1;
  }
  const FunctionRows table = rows_by_function(profile);
  boost::unordered_flat_map<std::uint32_t, std::int64_t> function_of_row;
  OrderedJson object;
  out.key("functions").open_array();
  std::vector<std::int64_t> stacks;
  for (std::size_t stack = 1; stack < place_of.size(); ++stack) {
    if (place_of[stack] == 0) continue;
    const std::uint32_t row = table.row_of[index_of(profile.function_of(StackId(stack)))];
    const auto [function, added] = function_of_row.try_emplace(row, function_of_row.size());
    if (added) {
      set_function(object, table.rows[row]);
      out.value(object);
    }
    stacks.insert(stacks.end(),
                  {place_of[index_of(merged.caller_of(StackId(stack)))], function->second});
    place_of[stack] = std::ssize(stacks) / 2;
  }
  for (std::size_t i = 2; i < cells.size(); i += 4) cells[i] = place_of[cells[i]];
  out.close().key("stacks").numbers(stacks);
}

/// Whether the metric for a time range or for some threads is the sum of their cells. It is not for
/// live memory, which depends on when blocks were freed, or for peaks, which differ between
/// threads.
bool adds_up(const Selection& selection) {
  return selection.metric().name == kAllocSpaceMetric ||
         std::ranges::none_of(selection.threads(), [&](ThreadIndex thread) {
           return selection.is_given_by_blocks(thread, selection.metric_id());
         });
}

OutputGenerator exported_json(const Selection& selection) {
  const Profile& profile = selection.profile();
  const FunctionStacks merged(profile);
  TimelineOptions timeline = kFinestTimeline;
  if (profile.clock == Clock::none) timeline.columns = 1;
  std::optional<std::vector<std::int64_t>> cells;
  while (!(cells = cells_of(selection, merged, Columns(selection.bounds(), timeline.columns))))
    timeline.columns = std::max<std::size_t>(timeline.columns / 4, 1);

  const ThreadIds id_texts(profile);
  Report report = make_report(selection, {.waits = false});
  // The page shows only diagnostics, so they include the losses that matter.
  report.diagnostics =
      notices_of(std::move(report.diagnostics), report.losses, profile.sample_count());
  JsonWriter out;
  out.open_object().key("report").raw(report_json(report, 0));
  out.key("timeline").raw(timeline_json(make_timeline(selection, timeline)));
  out.key("adds_up").value(adds_up(selection));
  out.key("threads").open_array();
  for (const ThreadIndex thread : selection.threads()) out.value(id_texts.of(profile[thread]));
  write_stacks(out.close(), profile, merged, *cells);
  co_yield out.key("cells").numbers(*cells).finish();
}

}  // namespace

OutputGenerator write_html(Selection selection) {
  if (kPageHtml.empty())
    throw Error("this build of stackwire does not include the web page, so it cannot write html");
  const std::size_t head = kPageHtml.find("<title>");
  const std::size_t body_end = kPageHtml.rfind("</body>");
  co_yield fmt::format(
      R"({}<meta http-equiv="Content-Security-Policy" content="{}">{}<script type="application/gzip" id="exported">)",
      kPageHtml.substr(0, head), kPagePolicy, kPageHtml.substr(head, body_end - head));
  // In base64, no text of the profile can end the element. Three bytes make four letters.
  const std::string packed = gzip(exported_json(selection)).join();
  constexpr std::size_t kBytesOfAPiece = kPieceBytes / 4 * 3;
  for (std::size_t at = 0; at < packed.size(); at += kBytesOfAPiece)
    co_yield base64(std::string_view(packed).substr(at, kBytesOfAPiece));
  co_yield "</script>\n" + std::string(kPageHtml.substr(body_end));
}

}  // namespace stackwire
