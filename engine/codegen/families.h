#pragma once

#include "engine/codegen/body_writer.h"

// Each kernel family maps a body's loops onto threads. These write a kernel's statements.
namespace fusescope {

void write_pointwise(BodyWriter& body);
void write_tiles(BodyWriter& body);
/// For the row and mixed families.
void write_rows(BodyWriter& body, bool syncs_before_stores);
void write_columns(BodyWriter& body, bool syncs_before_stores);

/// One block's share of a pointwise body with `length` elements, where the block is number `block`.
void write_pointwise_block(BodyWriter& body, const std::string& block, const std::string& length,
                           bool is_exact);

/// A pointwise body that all threads of any kernel go through, one element at a time.
void write_side_loop(BodyWriter& body);

/// All of a pointwise or row body, by the threads of one block of any kernel. They end at a barrier.
void write_in_one_block(BodyWriter& body);
/// The same for a row body alone.
void write_rows_in_one_block(BodyWriter& body);

/// A loop over rows from `first` in strides of `stride`, with a cp.async ring if the shape has stages.
/// It declares `step` and `variable`, and then calls `iteration`.
void write_row_loop(BodyWriter& body, const std::string& variable, const std::string& first,
                    std::int64_t stride, const ThreadMap& map, const std::function<void()>& iteration);

}  // namespace fusescope
