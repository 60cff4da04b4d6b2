#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/formats/jfr/chunk.h"
#include "profile/model/builder.h"

namespace stackwire::jfr {

/// The name of a constant of the type `java.lang.Class`.
std::string class_name(const Value& type);

/// Interns the stack traces of one chunk, each of which is decoded once.
class StackTraces {
 public:
  explicit StackTraces(ProfileBuilder& builder) : builder_(builder) {}

  StackId stack_of(const Value& trace);

 private:
  FunctionId function_of(const Value& method);

  ProfileBuilder& builder_;
  /// The keys are the identities of constants.
  boost::unordered_flat_map<const void*, StackId> stacks_;
  boost::unordered_flat_map<const void*, FunctionId> methods_;
};

}  // namespace stackwire::jfr
