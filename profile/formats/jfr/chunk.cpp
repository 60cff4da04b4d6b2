#include "profile/formats/jfr/chunk.h"

#include <fmt/format.h>

#include <cmath>

#include "profile/base/error.h"

namespace stackwire::jfr {
namespace {

constexpr std::size_t kHeaderBytes = 68;
constexpr std::uint64_t kMetadataEvent = 0;
constexpr std::uint64_t kConstantsEvent = 1;
/// The JDK's own types nest three deep. The limit ends a type that holds itself.
constexpr int kMostNesting = 16;
constexpr std::string_view kStringType = "java.lang.String";

bool is_one_byte(const Type& type) { return type.name == "boolean" || type.name == "byte"; }

}  // namespace

std::pair<const Type::Field*, Cursor> Value::seek(std::string_view name) const {
  Cursor cursor(bytes_);
  if (chunk_ == nullptr) return {nullptr, cursor};
  for (const Type::Field& field : chunk_->type(type_).fields) {
    if (field.name == name) return {&field, cursor};
    chunk_->skip(field, cursor, 0);
  }
  return {nullptr, cursor};
}

Value Value::operator[](std::string_view field) const {
  auto [found, cursor] = seek(field);
  return found == nullptr || found->is_array ? Value() : chunk_->take(*found, cursor);
}

void Value::for_each(std::string_view field, const std::function<void(const Value&)>& visit) const {
  auto [found, cursor] = seek(field);
  if (found == nullptr || !found->is_array) return;
  for (std::uint64_t left = cursor.count(); left > 0; --left) visit(chunk_->take(*found, cursor));
}

std::int64_t Value::number() const {
  if (chunk_ == nullptr) return 0;
  const Type& type = chunk_->type(type_);
  const std::uint64_t bits =
      is_one_byte(type) ? Cursor(bytes_).big_endian(1) : Cursor(bytes_).varint();
  return type.name == "int" ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
}

std::string Value::text() const {
  Value at = *this;
  for (int step = 0; at && step < kMostNesting; ++step) {
    const Type& type = chunk_->type(at.type_);
    if (type.name == kStringType) {
      Cursor::Text read = Cursor(at.bytes_).text();
      if (!read.is_pooled) return std::move(read.text);
      at = chunk_->constant(at.type_, read.pool_key);
    } else {
      at = type.fields.size() == 1 ? at[type.fields.front().name] : Value();
    }
  }
  return {};
}

std::optional<std::size_t> Chunk::size_at(std::string_view bytes) {
  if (bytes.size() < kHeaderBytes || !bytes.starts_with(kMagic)) return std::nullopt;
  const std::uint64_t size = Cursor(bytes.substr(8)).big_endian(8);
  return size > kHeaderBytes && size <= bytes.size() ? std::optional(size) : std::nullopt;
}

Chunk::Chunk(std::string_view bytes) : bytes_(bytes) {
  Cursor header(bytes.substr(kMagic.size()));
  if (const std::uint64_t major = header.big_endian(2); major != 2)
    throw Error(fmt::format(
        "it has format version {}, but stackwire reads only version 2, from JDK 11 and later",
        major));
  header.bytes(2 + 8 + 8);  // The minor version, the size, and where the last constants are.
  const std::uint64_t metadata_at = header.big_endian(8);
  const std::uint64_t start = header.big_endian(8);
  const std::uint64_t length = header.big_endian(8);
  start_ticks_ = header.big_endian(8);
  ticks_per_second_ = header.big_endian(8);
  constexpr auto kMost = static_cast<std::uint64_t>(kMaxTime.count());
  if (start > kMost || length > kMost - start || ticks_per_second_ == 0 ||
      metadata_at >= bytes.size())
    throw Error("its header is damaged");
  bounds_ = {Timestamp(Duration(start)), Timestamp(Duration(start + length))};

  Cursor metadata(bytes.substr(metadata_at));
  metadata.varint();
  if (metadata.varint() != kMetadataEvent) throw Error("its metadata is missing");
  types_ = read_types(metadata);
  for_each_record([this](std::uint64_t type, Cursor event) {
    if (type == kConstantsEvent) read_constants(event);
  });
}

void Chunk::for_each_record(const std::function<void(std::uint64_t, Cursor)>& visit) const {
  for (Cursor records(bytes_.substr(kHeaderBytes)); !records.rest().empty();) {
    // The size includes its own bytes.
    Cursor record(records.bytes(Cursor(records.rest()).varint()));
    record.varint();
    const std::uint64_t type = record.varint();
    visit(type, record);
  }
}

void Chunk::for_each_event(const std::function<void(std::string_view, const Value&)>& visit) const {
  for_each_record([&](std::uint64_t type, Cursor event) {
    if (type > kConstantsEvent) visit(type_name(type), Value(*this, type, event.rest()));
  });
}

void Chunk::read_constants(Cursor event) {
  for (int skipped = 0; skipped < 3; ++skipped)
    event.varint();  // The start time, the duration, and the offset of the previous such event.
  event.bytes(1);
  for (std::uint64_t pools = event.count(); pools > 0; --pools) {
    const std::uint64_t type = event.varint();
    for (std::uint64_t left = event.count(); left > 0; --left) {
      const std::uint64_t key = event.varint();
      constants_.try_emplace({type, key}, event.rest());
      skip(type, event, 0);
    }
  }
}

std::string_view Chunk::type_name(std::uint64_t id) const {
  const auto found = types_.find(id);
  return found == types_.end() ? std::string_view() : found->second.name;
}

const Type& Chunk::type(std::uint64_t id) const {
  const auto found = types_.find(id);
  if (found == types_.end()) throw Error(fmt::format("the type {} is not described", id));
  return found->second;
}

Value Chunk::constant(std::uint64_t type, std::uint64_t key) const {
  const auto found = constants_.find({type, key});
  return found == constants_.end() ? Value() : Value(*this, type, found->second);
}

Value Chunk::take(const Type::Field& field, Cursor& cursor) const {
  if (field.is_pooled) return constant(field.type, cursor.varint());
  const Value value(*this, field.type, cursor.rest());
  skip(field.type, cursor, 0);
  return value;
}

// NOLINTNEXTLINE(misc-no-recursion): `kMostNesting` bounds it.
void Chunk::skip(const Type::Field& field, Cursor& cursor, int depth) const {
  for (std::uint64_t left = field.is_array ? cursor.count() : 1; left > 0; --left) {
    if (field.is_pooled) {
      cursor.varint();
    } else {
      skip(field.type, cursor, depth + 1);
    }
  }
}

// Every value takes a byte at least, so the work is bounded by the bytes and the nesting.
// NOLINTNEXTLINE(misc-no-recursion): `kMostNesting` bounds it.
void Chunk::skip(std::uint64_t type_id, Cursor& cursor, int depth) const {
  if (depth > kMostNesting) throw Error("its types nest too deeply");
  const Type& skipped = type(type_id);
  if (!skipped.fields.empty()) {
    for (const Type::Field& field : skipped.fields) skip(field, cursor, depth);
  } else if (skipped.name == kStringType) {
    cursor.text();
  } else if (is_one_byte(skipped) || skipped.name == "float" || skipped.name == "double") {
    cursor.bytes(is_one_byte(skipped) ? 1 : skipped.name == "float" ? 4 : 8);
  } else {
    cursor.varint();
  }
}

Duration Chunk::length_of(std::int64_t ticks) const {
  const double nanoseconds =
      static_cast<double>(ticks) * (1e9 / static_cast<double>(ticks_per_second_));
  if (std::abs(nanoseconds) > static_cast<double>(kMaxTime.count()))
    throw Error("a time is out of range");
  return Duration(std::llround(nanoseconds));
}

Timestamp Chunk::time_of(std::int64_t ticks) const {
  return bounds_.start +
         length_of(static_cast<std::int64_t>(static_cast<std::uint64_t>(ticks) - start_ticks_));
}

}  // namespace stackwire::jfr
