#pragma once

#include <string>
#include <string_view>

namespace stackwire::native {

/// The name of a Java class as its programmer writes it, from one of the JVM's forms, such as
/// `com/shop/Cart`, `Lcom/shop/Cart;` or `[I`. The name of a generated class, such as a lambda's,
/// loses the address, the hash and the serial number that the JVM adds, because they differ in each
/// run.
std::string java_class_name(std::string_view internal_name);

}  // namespace stackwire::native
