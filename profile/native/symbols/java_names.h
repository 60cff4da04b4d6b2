#pragma once

#include <string>

namespace stackwire::native {

/// The name of a Java class as its programmer writes it, from the JVM's form `com/shop/Cart`. The
/// name of a generated class, such as a lambda's, loses the address, the hash and the serial number
/// that the JVM adds, because they differ in each run.
std::string java_class_name(std::string internal_name);

}  // namespace stackwire::native
