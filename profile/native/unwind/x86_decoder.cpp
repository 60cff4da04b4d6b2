#include "profile/native/unwind/x86_decoder.h"

#include <algorithm>

#include "profile/native/machine/byte_reader.h"

namespace stackwire::native {
namespace {

// What follows each opcode, in rows of 16:
//   .  nothing             m  a ModRM operand       !  not valid in 64-bit code
//   b  8 bits              B  ModRM and 8 bits      p  a prefix or an escape
//   z  16 or 32 bits       Z  ModRM and z           w  16 bits
//   d  32 bits             a  an address            e  24 bits
//   v  z, or 64 bits       t, T  as B and Z for `test`, and otherwise as m
constexpr std::string_view kOneByteOperands =
    "mmmmbz!!mmmmbz!p"
    "mmmmbz!!mmmmbz!!"
    "mmmmbzp!mmmmbzp!"
    "mmmmbzp!mmmmbzp!"
    "pppppppppppppppp"
    "................"
    "!!pmppppzZbB...."
    "bbbbbbbbbbbbbbbb"
    "BZ!Bmmmmmmmmmmmm"
    "..........!....."
    "aaaa....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw.ppBZe.w..b!."
    "mmmm!!!.mmmmmmmm"
    "bbbbbbbbdd!b...."
    "p.pp..tT......mm";
constexpr std::string_view kTwoByteOperands =
    "mmmm!.....!.!m.B"
    "mmmmmmmmmmmmmmmm"
    "mmmm!!!!mmmmmmmm"
    "......!.p!p!!!!!"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.mmmmmmmm"
    "dddddddddddddddd"
    "mmmmmmmmmmmmmmmm"
    "...mBmmm...mBmmm"
    "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm";
static_assert(kOneByteOperands.size() == 256 && kTwoByteOperands.size() == 256);

class X86Decoder {
 public:
  explicit X86Decoder(std::string_view code)
      : code_(code.substr(0, kLongestX86Instruction)), in_(code_) {}

  X86Instruction decode() {
    read_opcode();
    if (!read_operands() || !in_.ok()) return {};
    X86Instruction instruction = map_ == 0 ? classify() : classify_escaped();
    instruction.length = static_cast<std::uint8_t>(code_.size() - in_.rest().size());
    return instruction;
  }

 private:
  using Kind = X86Instruction::Kind;
  using Register = X86Instruction::Register;
  static constexpr std::uint8_t kRexB = 1, kRexX = 2, kRexR = 4, kRexW = 8;

  static Register register_of(unsigned number) {
    if (number == 4) return Register::rsp;
    return number == 5 ? Register::rbp : Register::other;
  }
  [[nodiscard]] unsigned extended(unsigned bits, std::uint8_t rex_bit) const {
    return (bits & 7) | ((rex_ & rex_bit) != 0 ? 8 : 0);
  }
  [[nodiscard]] bool has_register_operand() const { return modrm_ >> 6 == 3; }
  /// Opcodes such as FF stand for a group of instructions, of which these bits choose one.
  [[nodiscard]] unsigned group_member() const { return modrm_ >> 3 & 7; }

  void read_opcode() {
    constexpr std::string_view kPrefixes = "\x26\x2E\x36\x3E\x64\x65\x66\x67\xF0\xF2\xF3";
    for (opcode_ = in_.u8();
         opcode_ >> 4 == 4 || kPrefixes.find(static_cast<char>(opcode_)) != std::string_view::npos;
         opcode_ = in_.u8()) {
      rex_ = opcode_ >> 4 == 4 ? opcode_ : 0;
      has_short_operand_ |= opcode_ == 0x66;
      has_short_address_ |= opcode_ == 0x67;
    }
    if (opcode_ == 0x0F) {
      const std::uint8_t next = load<std::uint8_t>(in_.rest(), 0).value_or(0);
      map_ = next == 0x38 ? 2 : (next == 0x3A ? 3 : 1);
      in_.skip(map_ == 1 ? 0 : 1);
    } else if (opcode_ == 0xC5) {  // The short VEX prefix.
      map_ = 1;
      in_.skip(1);
    } else if (opcode_ == 0xC4 || opcode_ == 0x62) {  // The long VEX prefix, and EVEX.
      map_ = std::max(in_.u8() & 7, 1);
      in_.skip(opcode_ == 0xC4 ? 1 : 2);
    } else {
      return;
    }
    opcode_ = in_.u8();
  }

  std::int64_t read_signed(std::size_t bytes) {
    if (bytes == 1) return static_cast<std::int8_t>(in_.u8());
    if (bytes == 4) return in_.i32();
    in_.skip(bytes);
    return 0;
  }

  void read_modrm() {
    modrm_ = in_.u8();
    const unsigned mode = modrm_ >> 6;
    const bool has_sib = mode != 3 && (modrm_ & 7) == 4;
    const std::uint8_t sib = has_sib ? in_.u8() : 0;
    const unsigned base = (has_sib ? sib : modrm_) & 7;
    const bool lacks_base = mode == 0 && base == 5;
    const bool has_index = has_sib && extended(sib >> 3, kRexX) != 4;
    if (!lacks_base && !has_index) base_ = register_of(extended(base, kRexB));
    if (mode == 1) displacement_ = read_signed(1);
    if (mode == 2 || lacks_base) displacement_ = read_signed(4);
  }

  bool read_operands() {
    char form = map_ == 3 ? 'B' : 'm';
    if (map_ <= 1) form = (map_ == 0 ? kOneByteOperands : kTwoByteOperands)[opcode_];
    if (std::string_view("mBZtT").find(form) != std::string_view::npos) read_modrm();
    const bool is_wide = (rex_ & kRexW) != 0;
    const std::size_t z = has_short_operand_ && !is_wide ? 2 : 4;
    std::size_t bytes = 0;
    switch (form) {
      case 'b':
      case 'B': bytes = 1; break;
      case 'w': bytes = 2; break;
      case 'e': bytes = 3; break;
      case 'd': bytes = 4; break;
      case 'z':
      case 'Z': bytes = z; break;
      case 'v': bytes = is_wide ? 8 : z; break;
      case 'a': bytes = has_short_address_ ? 4 : 8; break;
      case 't': bytes = group_member() < 2 ? 1 : 0; break;
      case 'T': bytes = group_member() < 2 ? z : 0; break;
      default: break;
    }
    immediate_ = read_signed(bytes);
    return form != '!';
  }

  [[nodiscard]] X86Instruction classify_escaped() const {
    if (map_ == 1 && opcode_ >> 4 == 8) return {.kind = Kind::branch, .offset = immediate_};
    return {.kind = map_ == 1 && opcode_ == 0x0B ? Kind::trap : Kind::other};
  }

  [[nodiscard]] X86Instruction classify() const {
    const Register in_opcode = register_of(extended(opcode_, kRexB));
    if (opcode_ >> 3 == 0x50 >> 3) return {.kind = Kind::push, .from = in_opcode};
    if (opcode_ >> 3 == 0x58 >> 3) return {.kind = Kind::pop, .to = in_opcode};
    if (opcode_ >> 4 == 7 || opcode_ >> 2 == 0xE0 >> 2)
      return {.kind = Kind::branch, .offset = immediate_};
    switch (opcode_) {
      case 0x68:
      case 0x6A:
      case 0x9C: return {.kind = Kind::push};
      case 0x8F:
      case 0x9D: return {.kind = Kind::pop};
      case 0xC2:
      case 0xC3: return {.kind = Kind::ret};
      case 0xC9: return {.kind = Kind::leave};
      case 0xCC:
      case 0xF4: return {.kind = Kind::trap};
      case 0xE8: return {.kind = Kind::call};
      case 0xE9:
      case 0xEB: return {.kind = Kind::jump, .offset = immediate_};
      case 0xFF: return classify_indirect();
      default: return (rex_ & kRexW) != 0 ? classify_move() : X86Instruction{.kind = Kind::other};
    }
  }

  [[nodiscard]] X86Instruction classify_indirect() const {
    constexpr std::uint8_t kJumpRelativeToRip = 0x25;
    if (modrm_ == kJumpRelativeToRip) return {.kind = Kind::ret};
    if (group_member() == 2) return {.kind = Kind::call};
    if (group_member() == 4) return {.kind = Kind::computed_jump};
    return {.kind = group_member() == 6 ? Kind::push : Kind::other};
  }

  /// Recognises the instructions with which compilers change the stack pointer, or copy it.
  [[nodiscard]] X86Instruction classify_move() const {
    const Register reg = register_of(extended(modrm_ >> 3, kRexR));
    const Register operand = has_register_operand() ? base_ : Register::other;
    const auto move = [](Register to, Register from, std::int64_t offset = 0) {
      const bool matters = to == Register::rsp || (to == Register::rbp && from == Register::rsp);
      return X86Instruction{matters ? Kind::move : Kind::other, 0, to, from, offset};
    };
    switch (opcode_) {
      case 0x89: return move(operand, reg);
      case 0x8B: return move(reg, operand);
      case 0x8D: return move(reg, base_, displacement_);
      case 0x01:
      case 0x21:
      case 0x29: return move(operand, Register::other);  // add, and, sub
      case 0x03:
      case 0x23:
      case 0x2B: return move(reg, Register::other);
      case 0x81:
      case 0x83:
        if (group_member() == 0) return move(operand, operand, immediate_);
        if (group_member() == 5) return move(operand, operand, -immediate_);
        return move(group_member() == 7 ? Register::other : operand, Register::other);  // 7 is cmp.
      default: return {.kind = Kind::other};
    }
  }

  std::string_view code_;
  ByteReader in_;
  std::uint8_t rex_ = 0;
  bool has_short_operand_ = false;
  bool has_short_address_ = false;
  /// Which table the opcode is in: 0 without an escape, 1 after 0F, 2 after 0F 38, 3 after 0F 3A.
  int map_ = 0;
  std::uint8_t opcode_ = 0;
  std::uint8_t modrm_ = 0;
  /// The register of the ModRM operand, or the only one in its address.
  Register base_ = Register::other;
  std::int64_t displacement_ = 0;
  std::int64_t immediate_ = 0;
};

}  // namespace

X86Instruction decode_x86(std::string_view code) { return X86Decoder(code).decode(); }

}  // namespace stackwire::native
