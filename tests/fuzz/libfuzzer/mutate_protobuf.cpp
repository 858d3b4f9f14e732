#include <cstring>
#include <optional>
#include <string_view>

#include "tests/fuzz/libfuzzer/mutators.h"

namespace fusescope::fuzz {
namespace {

enum WireType : std::uint8_t { kVarint = 0, kEightBytes = 1, kDelimited = 2, kFourBytes = 5 };

struct Field {
  std::uint64_t tag = 0;
  std::uint64_t number = 0;
  std::string bytes;
  std::vector<Field> fields;  ///< In place of `bytes`, when those read as a message.

  int type() const { return static_cast<int>(tag % 8); }
};
using Fields = std::vector<Field>;

std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes[0]);
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

void put_varint(std::string& bytes, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

/// Empty if the bytes are no message.
Fields fields_in(std::string_view bytes) {
  Fields fields;
  while (!bytes.empty()) {
    Field& field = fields.emplace_back();
    field.tag = take_varint(bytes).value_or(0);
    std::optional<std::uint64_t> size;
    if (field.type() == kVarint || field.type() == kDelimited) size = take_varint(bytes);
    if (field.type() == kEightBytes || field.type() == kFourBytes) size = field.type() == kFourBytes ? 4 : 8;
    if (field.tag < 8 || !size) return {};
    field.number = *size;
    if (field.type() == kVarint) continue;
    if (*size > bytes.size()) return {};
    if (field.type() == kDelimited) field.fields = fields_in(bytes.substr(0, *size));
    if (field.fields.empty()) field.bytes = bytes.substr(0, *size);
    bytes.remove_prefix(*size);
  }
  return fields;
}

std::string serialised(const Fields& fields) {
  std::string bytes;
  for (const Field& field : fields) {
    const std::string body = field.bytes + serialised(field.fields);
    put_varint(bytes, field.tag);
    if (field.type() == kVarint) put_varint(bytes, field.number);
    if (field.type() == kDelimited) put_varint(bytes, body.size());
    bytes += body;
  }
  return bytes;
}

struct Place {
  Fields* siblings = nullptr;
  std::size_t index = 0;

  Field& field() const { return (*siblings)[index]; }
};

void list_places(Fields& fields, std::vector<Place>& places) {
  for (std::size_t index = 0; index < fields.size(); ++index) {
    places.push_back({&fields, index});
    list_places(fields[index].fields, places);
  }
}

void change_value(Field& field, Chooser& choose) {
  const std::int64_t integer = choose.integer();
  field.number = static_cast<std::uint64_t>(integer);
  const bool holds_integers =
      field.bytes.size() % sizeof integer == 0 && field.bytes.find('\0') != std::string::npos;
  if (holds_integers) {
    std::memcpy(&field.bytes[choose.below(field.bytes.size() / 8) * 8], &integer, sizeof integer);
  } else if (field.type() == kFourBytes) {
    const auto real = static_cast<float>(integer);
    std::memcpy(field.bytes.data(), &real, sizeof real);
  } else if (field.type() == kDelimited && field.fields.empty()) {
    field.bytes = choose.one_in(8) ? "" : choose.word_for(field.bytes);
  }
}

}  // namespace

void mutate_protobuf(std::string& message, Chooser& choose) {
  Fields fields = fields_in(message);
  std::vector<Place> places;
  list_places(fields, places);
  if (places.empty()) return;
  const Place place = choose.among(places);
  const auto position = place.siblings->begin() + static_cast<std::ptrdiff_t>(place.index);
  std::erase_if(places, [&](const Place& other) { return other.field().tag != position->tag; });
  Field alike = choose.among(places).field();
  switch (choose.below(8)) {
    case 0: place.siblings->erase(position); break;
    case 1: place.siblings->insert(position, Field(*position)); break;
    case 2: place.siblings->insert(position, std::move(alike)); break;
    case 3: *position = std::move(alike); break;
    default: change_value(*position, choose);
  }
  message = serialised(fields);
}

}  // namespace fusescope::fuzz
