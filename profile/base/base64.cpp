#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "profile/base/encoding.h"

namespace stackwire {

std::string base64(std::string_view bytes) {
  using namespace boost::archive::iterators;
  using Base64Iterator = base64_from_binary<transform_width<const char*, 6, 8>>;
  std::string text(Base64Iterator(bytes.data()), Base64Iterator(bytes.data() + bytes.size()));
  return text.append((3 - bytes.size() % 3) % 3, '=');
}

}  // namespace stackwire
