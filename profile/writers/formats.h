#pragma once

#include <span>

#include "profile/model/profile.h"
#include "profile/writers/pieces.h"

namespace stackwire {

struct OutputFormat {
  /// As `--format` takes it.
  std::string_view name;
  /// What its files usually end in.
  std::string_view extension;
  Pieces (*write)(std::shared_ptr<const Profile>);
  /// Whether gzip is part of the format.
  bool compressed = false;
};

/// The default comes first.
std::span<const OutputFormat> output_formats();

/// Throws `Error`, listing the formats, if there is none of that name.
const OutputFormat& output_format(std::string_view name);

}  // namespace stackwire
