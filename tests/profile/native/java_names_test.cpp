#include "profile/native/symbols/java_names.h"

#include <gtest/gtest.h>

namespace stackwire::native {
namespace {

TEST(JavaNames, AnArrayIsNamedByItsElements) {
  EXPECT_EQ(java_class_name("[I"), "int[]");
  EXPECT_EQ(java_class_name("[[Ljava/lang/String;"), "java.lang.String[][]");
  EXPECT_EQ(java_class_name("[Lshop/Cart$$Lambda+0x00007f8177090218;"), "shop.Cart$$Lambda[]");
}

TEST(JavaNames, AClassIsNotMistakenForADescriptor) {
  EXPECT_EQ(java_class_name("B"), "B");
  EXPECT_EQ(java_class_name("LB;"), "B");
  EXPECT_EQ(java_class_name("[LB;"), "B[]");
  EXPECT_EQ(java_class_name("Ledger"), "Ledger");
}

}  // namespace
}  // namespace stackwire::native
