#pragma once

#include <span>

#include "profile/base/bytes.h"
#include "profile/base/error.h"
#include "profile/base/output_generator.h"
#include "profile/formats/input/options.h"
#include "profile/query/selection.h"

namespace stackwire {

struct OutputFormat {
  /// As `--format` takes it.
  std::string_view name;
  /// What its files usually end in.
  std::string_view extension;
  /// The selection's profile must outlive the result.
  OutputGenerator (*write)(Selection);
  /// Whether gzip is part of the format.
  bool compressed = false;
  /// Whether it draws every metric as a time, as `TimeChart` does.
  bool shows_only_time = false;
};

/// The default comes first.
std::span<const OutputFormat> output_formats();

/// Throws `Error`, listing the formats, if there is none of that name.
const OutputFormat& output_format(std::string_view name);

/// The format that the ending of a file's name asks for, or else the default.
const OutputFormat& output_format_of_path(std::string_view path);

/// The input is beyond the reader's `budget`.
struct TooLarge : Error {
  using Error::Error;
};

/// Reads a profile of any known format, which its content decides. Throws an `Error` that starts
/// with `name`.
Profile read_profile(const std::string& name, Bytes saved, ReadOptions options = {});

}  // namespace stackwire
