#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "app/cli/terminal.h"

// What every --json document is made with.
namespace fusescope::cli {

using Json = nlohmann::ordered_json;

/// ASCII, whatever bytes its texts hold.
inline void print_document(const Json& document) {
  print(document.dump(2, ' ', true, Json::error_handler_t::replace));
}

template <typename T>
Json nullable(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json nullable(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <typename Items, typename Encode>
Json list(const Items& items, const Encode& encode) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(encode(item));
  return array;
}

}  // namespace fusescope::cli
