#pragma once

#include <map>

#include "engine/inductor/record.h"
#include "engine/inductor/scan.h"

namespace fusescope::inductor {

/// The comment above a generated kernel, which describes its first call only.
struct Fragment {
  Names nodes;
  Names results;  ///< For each buffer that it writes, in order: its node's name, or else its own.
};

struct WrapperCall {
  std::string name;
  StepKind kind = StepKind::Triton;
  int line = 0;
  std::string handle;  ///< Its key in the provenance file, from PyTorch 2.9.
  Names buffers;       ///< Its tensor arguments, in order.
  Names results;       ///< What an extern call returns, or writes to `out`.
  int in_outs = 0;     ///< How many of the first `buffers` it overwrites in place.
};

/// "buf2 = buf1; del buf1  # reuse".
struct Handover {
  std::string to;
  std::string from;
};

/// A line of call(), or of a partition.
struct WrapperStatement {
  std::string targets;  ///< Empty unless it assigns.
  std::string value;    ///< The rest, with any comment.
  int line = 0;
  bool in_partition = false;
};

/// What output_code.py does when it is called.
struct Wrapper {
  Names inputs;
  std::vector<WrapperCall> calls;
  std::vector<WrapperStatement> statements;  ///< In the order they run, without those that call partitions.
  std::vector<Handover> handovers;
  Names returned;                             ///< Empty where the item is no buffer.
  std::map<std::string, Fragment> fragments;  ///< By kernel.
  bool has_call = false;                      ///< Whether it has a Python call() at all.
  int subgraphs = 0;                          ///< Functions of control flow, which are not read.
};

Wrapper parse_wrapper(std::string_view text);

}  // namespace fusescope::inductor
