#pragma once

#include <string_view>

#include "profile/base/output_generator.h"
#include "profile/query/selection.h"

namespace stackwire {

/// The page as one document, and the Content-Security-Policy that allows just its script and style.
/// web/build.mjs writes both. They are empty in a build without the page.
extern const std::string_view kPageHtml;
extern const std::string_view kPagePolicy;

/// The page with a selection in it, which opens with no server and no network.
OutputGenerator write_html(Selection selection);

}  // namespace stackwire
