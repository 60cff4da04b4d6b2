#include "server/files/perf_folder.h"

#include <algorithm>
#include <filesystem>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "server/system/read_file.h"

namespace stackwire {
namespace {

/// perf writes at most one data file per CPU. Each open file takes one level of recursion.
constexpr std::size_t kMaxPerfDataParts = 1024;

std::size_t count_perf_data_parts(const std::string& folder) {
  std::size_t count = 0;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    const std::string name = entry.path().filename();
    std::string_view digits = name;
    const auto number =
        take_prefix(digits, "data.") ? parse_number<std::uint32_t>(digits) : std::nullopt;
    if (number) count = std::max(count, std::size_t{*number} + 1);
  }
  if (count > kMaxPerfDataParts)
    throw Error(folder + ": this folder has more than 1,024 data files");
  return count;
}

}  // namespace

bool is_perf_folder(const std::string& path) {
  std::error_code unknown;
  return std::filesystem::is_regular_file(path + "/data", unknown);
}

void with_perf_folder(const std::string& path,
                      const std::function<void(Bytes, std::vector<Bytes>)>& use) {
  const std::size_t count = count_perf_data_parts(path);
  std::vector<Bytes> parts;
  std::function<void()> open_next = [&] {
    if (parts.size() == count) {
      with_file(path + "/data", [&](Bytes head) { use(std::move(head), std::move(parts)); });
      return;
    }
    with_file(path + "/data." + std::to_string(parts.size()), [&](Bytes part) {
      parts.push_back(std::move(part));
      open_next();
    });
  };
  open_next();
}

}  // namespace stackwire
