#pragma once

#include <string_view>

#include "profile/base/output_generator.h"
#include "profile/query/selection.h"

namespace stackwire {

/// The page as one document, and the Content-Security-Policy that allows just its script and style.
/// web/build.mjs writes both. They are empty in a build without the page.
extern const std::string_view kPageHtml;
extern const std::string_view kPagePolicy;

/// Writes the web page with the selection embedded, so that it opens without a server or a network.
OutputGenerator write_html(Selection selection);

}  // namespace stackwire
