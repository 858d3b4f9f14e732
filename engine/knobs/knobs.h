#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// The table of knobs, whose rows are in knobs.def, and their values.
namespace fusescope {

/// What can be decided about a node.
enum class Knob : std::uint8_t {
#define KNOB(id, ...) id,
#include "engine/knobs/knobs.def"
#undef KNOB
};

enum class Word : std::uint8_t {
  On,
  Off,
  Local,
  Shared,
  Global,
  Fused,
  Eager,
  Cudnn,
  Cublas,
  Generated,
  Decomposed,
  Inexact
};

/// A word, a number, or the names of nodes or of a buffer.
using KnobValue = std::variant<Word, int, std::vector<std::string>>;

/// Launch knobs as numbers: on is 1, and off is 0.
using KnobValues = std::map<Knob, int>;

/// What a knob takes besides its words.
enum class KnobOperand : std::uint8_t { None, Number, Buffer, Nodes };

struct KnobRange {
  int least = 0;
  int most = 0;
  bool powers_of_two = false;
};

/// The nodes that a knob applies to.
enum class KnobScope : std::uint8_t {
  Edge,            ///< Any node that is used, even a view.
  Tensor,          ///< Any but a view.
  Input,           ///< An input of the graph.
  Result,          ///< What a launch can write.
  Kernel,          ///< What a generated kernel computes.
  HalfArithmetic,  ///< Arithmetic with a 16-bit result.
  ListOp,          ///< One tensor's part of a pointwise _foreach call.
  Collective,
  Matmul,
  Convolution,
  Computed,   ///< What any launch computes.
  Rewritten,  ///< Where a rewrite applies, even if no launch then computes it.
};

/// The first stage of planning that a knob changes. Lowering and Launch are redone for one kernel only.
enum class KnobStage : std::uint8_t { Dataflow, Fusion, Order, Lowering, Launch, Allocation };

/// Whether its stage can refuse a value that suits the node.
enum class Refusable : std::uint8_t { Always, UnlessOff, Never };

struct KnobInfo {
  Knob knob{};
  std::string_view name;
  std::vector<Word> words;  ///< Unless they are on and off, the first that suits a node is its default.
  KnobOperand operand = KnobOperand::None;
  std::optional<KnobRange> range;
  std::vector<int> numbers;  ///< Those that are listed, and tuned where no rule suits them to the kernel.
  int unset = 0;             ///< Its number where nothing sets it, and no stage chooses it.
  KnobScope scope = KnobScope::Kernel;
  std::vector<std::string_view> families;  ///< The launches that have it. Empty for every generated kernel.
  KnobStage stage = KnobStage::Fusion;
  Refusable refusable = Refusable::Always;
  bool tuned = false;
  bool saves_memory = false;  ///< The tuner tries it to fit a memory cap; a number only at its least.
  /// How far apart values may be and still take similar times. In doublings, if its range starts above 0.
  double reach = 2;
  std::string_view help;
  std::string_view caution;  ///< What a value other than off changes besides time and memory.
};

const KnobInfo& info_of(Knob knob);
std::string_view name_of(Knob knob);
std::string_view name_of(Word word);

/// The knobs that pass `test`: those in `first` in that order, then the rest in the table's.
std::vector<Knob> knobs_where(const std::function<bool(Knob)>& test, std::vector<Knob> first = {});
const std::vector<Knob>& all_knobs();

/// Whether the knob changes how one kernel or library call is launched, and no earlier stage.
bool is_launch_knob(Knob knob);
const std::vector<Knob>& launch_knobs();
/// Whether it is a launch knob of generated kernels.
bool shapes_kernel(Knob knob);
/// Those, in the order in which values set on "*" are tried.
const std::vector<Knob>& shape_knobs();
/// Whether a call's name stands for the matmuls and the like in it, and not for its last step.
bool is_about_launches(Knob knob);
/// The launch knobs of a family, such as "row".
std::vector<Knob> knobs_of(std::string_view family);

/// Nothing if the text has the wrong form. A number may still be out of range.
std::optional<KnobValue> parse_value(Knob knob, std::string_view text);
/// For a message: "off, or a buffer's name".
std::string describe_values(Knob knob);
/// The words and numbers to offer a user.
std::vector<std::string> usual_values(Knob knob);
/// Continues "a kernel ...".
std::optional<std::string> why_not_in_range(Knob knob, int value);

/// For a number, on or off.
int knob_number(const KnobValue& value);
/// As a decision spells that number.
std::string spell_knob(Knob knob, int value);
/// A launch that makes no use of one of its knobs has a number below the knob's range.
bool is_in_use(Knob knob, int value);

}  // namespace fusescope
