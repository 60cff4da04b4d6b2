#include "profile/native/unwind/x86_frames.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "profile/base/scanning.h"
#include "profile/native/unwind/x86_decoder.h"

namespace stackwire::native {
namespace {

using ::testing::ElementsAre;

/// Machine code from hexadecimal bytes with spaces between them.
std::string machine_code(std::string_view hex) {
  std::string code;
  while (!hex.empty()) code += static_cast<char>(*parse_number<int>(take_until(hex, ' '), 16));
  return code;
}

/// The rules between two pieces of code, each as its CFA and the slot of rbp.
std::vector<std::string> rules_between(std::string_view before, std::string_view after,
                                       bool is_return_address = false) {
  const std::string code = machine_code(before) + machine_code(after);
  std::vector<std::string> texts;
  for (const UnwindRule& rule :
       derive_x86_rules({LinkAddress{0x1000}, code},
                        LinkAddress{0x1000 + machine_code(before).size()}, is_return_address)) {
    texts.push_back(fmt::format("{}+{}", rule.cfa_register == 7 ? "rsp" : "rbp", rule.cfa_offset));
    if (rule.saved_count > 1) texts.back() += fmt::format(" rbp@{}", rule.saved[1].cfa_offset);
  }
  return texts;
}

TEST(X86Decoder, KnowsTheLengthOfEachFormOfInstruction) {
  for (const std::string_view hex : {
           "48 B8 01 02 03 04 05 06 07 08",     // movabs rax, imm64
           "66 C7 44 24 08 01 00",              // mov word [rsp+8], 1
           "F7 05 00 00 00 00 01 00 00 00",     // test dword [rip], 1
           "F7 D8",                             // neg eax
           "66 2E 0F 1F 84 00 00 00 00 00",     // nop
           "64 48 8B 04 25 28 00 00 00",        // mov rax, fs:[0x28]
           "66 0F 3A 0F C1 08",                 // palignr xmm0, xmm1, 8
           "C5 F8 77",                          // vzeroupper
           "C4 E3 7D 19 C1 01",                 // vextractf128 xmm1, ymm0, 1
           "62 F1 7C 48 10 84 24 04 01 00 00",  // vmovups zmm0, [rsp+0x104]
       }) {
    const std::string code = machine_code(hex);
    EXPECT_EQ(decode_x86(code + "\xC3\xC3").length, code.size()) << hex;
    EXPECT_EQ(decode_x86(code.substr(0, code.size() - 1)).kind, X86Instruction::Kind::trap) << hex;
  }
}

TEST(X86Frames, TheRuleIsDerivedFromThePathToTheReturn) {
  // push rbp; push rbx; sub rsp, 24; call; add rsp, 24; pop rbx; pop rbp; ret
  EXPECT_THAT(rules_between("", "55 53 48 83 EC 18 E8 00 00 00 00 48 83 C4 18 5B 5D C3"),
              ElementsAre("rsp+8"));
  EXPECT_THAT(rules_between("55 53 48 83 EC 18 E8 00 00 00 00", "48 83 C4 18 5B 5D C3", true),
              ElementsAre("rsp+48 rbp@-16"));
  // After alloca: lea rsp, [rbp-8]; pop rbx; pop rbp; ret
  EXPECT_THAT(rules_between("", "48 29 C4 48 8D 65 F8 5B 5D C3"), ElementsAre("rbp+16 rbp@-16"));
}

TEST(X86Frames, TellsASwitchFromATailCall) {
  EXPECT_THAT(rules_between("", "FF E0 5B C3"), ElementsAre("rsp+16"));
  // Two cases jump back to the switch, and only the third returns.
  EXPECT_THAT(rules_between("", "FF E0 EB FC EB FA 5B C3"), ElementsAre("rsp+16"));
  EXPECT_THAT(rules_between("", "5B FF E0 5B 5B C3"), ElementsAre("rsp+16"));
}

TEST(X86Frames, ACallThatNeverReturnsDoesNotLeadIntoTheNextFunction) {
  // jne over the next two; call abort; ret of another function; call; pop rbx; ret
  EXPECT_THAT(rules_between("53", "74 06 E8 00 00 00 00 C3 E8 00 00 00 00 5B C3"),
              ElementsAre("rsp+16"));
  // After another function: push rbp; push rbx; push rax; call rbx; then call exit.
  EXPECT_EQ(rules_between("53 5B C3 55 53 50 FF D3", "E8 00 00 00 00 C3", true).at(0),
            "rsp+32 rbp@-16");
  // An endless loop, with two arguments pushed for its call.
  EXPECT_THAT(rules_between("C3 53 FF D0 6A 01 6A 02 FF D3", "58 58 EB F4", true),
              ElementsAre("rsp+32"));
}

}  // namespace
}  // namespace stackwire::native
