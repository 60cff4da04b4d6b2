#include "profile/formats/refusals.h"

#include <fmt/core.h>

#include <array>

#include "profile/formats/folded/folded.h"

namespace stackwire {
namespace {

struct OtherKind {
  std::string_view magic;
  std::string_view message;
};

constexpr std::array kOtherKinds = {
    OtherKind{"\x89PNG\r\n", "it is no profile, but a PNG image"},
    OtherKind{"\xFF\xD8\xFF", "it is no profile, but a JPEG image"},
    OtherKind{"GIF89a", "it is no profile, but a GIF image"},
    OtherKind{"%PDF-", "it is no profile, but a PDF document"},
    OtherKind{"\177ELF", "it is no profile, but a program; to profile it, use record"},
    OtherKind{"<?xml", "it is no profile, but XML, such as the picture of a flame graph"},
    OtherKind{"<svg", "it is no profile, but an SVG picture"},
    OtherKind{"<!DOCTYPE", "it is no profile, but a web page"},
    OtherKind{"<!doctype", "it is no profile, but a web page"},
    OtherKind{"<html", "it is no profile, but a web page"},
    OtherKind{"version https://git-lfs", "it is no profile, but a Git LFS pointer to one"},
    OtherKind{R"({"snapshot":{"meta")", "it is no profile, but a heap snapshot"},
    OtherKind{"PK\x03\x04", "it is no profile, but a ZIP archive; unpack it first"},
    OtherKind{"\x28\xB5\x2F\xFD", "it is compressed with zstd; unpack it first"},
    OtherKind{"\3757zXZ", "it is compressed with xz; unpack it first"},
    OtherKind{"BZh9", "it is compressed with bzip2; unpack it first"},

    OtherKind{"Nettrace",
              "it is a .nettrace, which is not read; use dotnet-trace convert --format speedscope"},
};

}  // namespace

std::optional<std::string_view> other_kind_of_file(std::string_view content) {
  for (const auto& [magic, message] : kOtherKinds) {
    if (content.starts_with(magic)) return message;
  }
  return std::nullopt;
}

std::string why_no_profile(Input& input, std::string_view known_formats) {
  // Hermes writes its profile to standard error, after whatever else went there.
  const std::size_t json = input.data().find("\n{");
  if (json != std::string_view::npos && !input.is_json_object()) {
    constexpr std::size_t kFirstKeys = 64;
    const std::string_view start = input.data().substr(json + 1, kFirstKeys);
    for (const std::string_view key : {R"("traceEvents")", R"("samples")", R"("nodes")"}) {
      if (start.find(key) == std::string_view::npos) continue;
      return fmt::format("byte {}: JSON starts here, after other text; remove that text", json + 1);
    }
  }
  if (has_counted_lines(input)) {
    return "it is no profile: its lines end in numbers, but none has a stack of functions with "
           "semicolons between them. If it is folded stacks all the same, end its name in .folded";
  }
  return fmt::format(
      "its format is unknown, so it is no profile that can be read; the known formats are {}",
      known_formats);
}

}  // namespace stackwire
