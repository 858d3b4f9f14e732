#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace fusescope {

/// Makes node names of a model's names, which may hold any character, and may repeat from scope to scope.
class NodeNames {
 public:
  /// `wanted`, with '_' for each character that a decision could not name, and a number if it is taken.
  std::string take(std::string_view wanted);

 private:
  std::unordered_map<std::string, int> repeats_;
};

}  // namespace fusescope
