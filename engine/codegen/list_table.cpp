#include "engine/codegen/list_table.h"

#include <algorithm>

namespace fusescope {

void ListTable::add(std::int64_t blocks, std::vector<TableWord> row) {
  starts_.push_back({.value = blocks_});
  blocks_ += blocks;
  width_ = std::max(width_, row.size());
  rows_.push_back(std::move(row));
}

std::vector<TableWord> ListTable::words() const {
  std::vector<TableWord> words = starts_;
  for (const std::vector<TableWord>& row : rows_) {
    words.insert(words.end(), row.begin(), row.end());
    words.resize(words.size() + width_ - row.size());
  }
  return words;
}

void ListTable::write_lookup(Writer& out, std::string_view word_type, std::string_view index_type) const {
  out.line("const u32 member = member_of_block(table, {});", rows_.size());
  out.line("{}* const entry = table + {} + member * {};", word_type, rows_.size(), width_);
  out.line("const {} block = blockIdx.x - table[member];", index_type);
}

}  // namespace fusescope
