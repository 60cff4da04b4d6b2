#pragma once

#include <nlohmann/json.hpp>

namespace stackwire {

/// A handler for nlohmann's SAX parser that stores nothing, and only sees values and nesting. Each
/// function returns whether the parser should continue.
template <class Json>
class JsonVisitor : public nlohmann::json_sax<Json> {
 public:
  virtual bool scalar() { return true; }
  virtual bool open() { return true; }
  virtual bool close() { return true; }

  bool null() final { return scalar(); }
  bool boolean(bool /*value*/) final { return scalar(); }
  bool number_integer(std::int64_t /*value*/) final { return scalar(); }
  bool number_unsigned(std::uint64_t /*value*/) final { return scalar(); }
  bool number_float(double /*value*/, const std::string& /*text*/) final { return scalar(); }
  bool string(std::string& /*value*/) final { return scalar(); }
  bool binary(typename Json::binary_t& /*value*/) final { return scalar(); }
  bool key(std::string& /*name*/) final { return true; }
  bool start_object(std::size_t /*size*/) final { return open(); }
  bool start_array(std::size_t /*size*/) final { return open(); }
  bool end_object() final { return close(); }
  bool end_array() final { return close(); }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const typename Json::exception& /*error*/) override {
    return false;
  }
};

}  // namespace stackwire
