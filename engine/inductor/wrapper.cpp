#include "engine/inductor/wrapper.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "engine/support/text.h"

namespace fusescope::inductor {
namespace {

bool is_extern_function(std::string_view callee) {
  return callee.starts_with("torch.ops.") ||
         (has(callee, ".") && is_among(before(callee, "."), "extern_kernels aten inductor_ops _quantized"));
}

class WrapperParser {
 public:
  Wrapper run(std::string_view text) && {
    for (const std::string_view line : lines_of(text)) {
      ++line_;
      if (quote_.empty()) {
        read(trim(line), line.find_first_not_of(' '));
      } else {
        read_source(line);
      }
    }
    return std::move(wrapper_);
  }

 private:
  struct Definition {
    StepKind kind = StepKind::Triton;
    std::set<std::string> in_outs;
  };
  enum class Scope : std::uint8_t { Other, Call, Partition };

  void read(std::string_view line, std::size_t indent) {
    if (line.empty()) return;
    if (line.starts_with('#')) return read_comment(trim(line.substr(1)));
    if (indent <= indent_) scope_ = Scope::Other;
    if (line.starts_with('@') && decorator_.empty()) {
      decorator_ = line;
    } else if (line.starts_with("def ")) {
      read_function(line, indent);
    } else if (has(line, " = async_compile.")) {
      define_from_string(line);
    } else if (scope_ != Scope::Other) {
      read_statement(line);
    }
  }

  void read_comment(std::string_view comment) {
    if (has(comment, "[Provenance debug handles]")) handle_ = trim(after(comment, "]"));
    if (has(comment, "Source Nodes:")) fragment_ = {};
    if (comment.starts_with("return %")) fragment_.results = words_in(after(comment, "return"));
    if (comment.starts_with('%') && has(comment, "= call_"))
      fragment_.nodes.emplace_back(before(comment.substr(1), " "));
  }

  // Newer versions write a Triton kernel as a function under its autotuner's decorator, and older ones as a
  // string. The functions that a kernel calls have Triton's decorator alone.
  void read_function(std::string_view line, std::size_t indent) {
    const std::string_view name = before(line.substr(4), "(");
    const std::string_view decorator = std::exchange(decorator_, {});
    if (decorator.empty()) return enter(name, indent);
    if (!has(decorator, "heuristics.")) return;
    define(name, StepKind::Triton);
    read_source(decorator);
    read_source(line);
  }

  void enter(std::string_view function, std::size_t indent) {
    if (function != "call" && !function.starts_with("partition_")) {
      if (has(function, "graph")) ++wrapper_.subgraphs;
      return;
    }
    scope_ = function == "call" ? Scope::Call : Scope::Partition;
    wrapper_.has_call = wrapper_.has_call || scope_ == Scope::Call;
    indent_ = indent;
    body_ = scope_ == Scope::Call ? &wrapper_ : &partitions_[trailing_number(function)];
  }

  // With CUDA graphs, call() runs partitions, and between them whatever a graph cannot hold.
  void run_partition(int number) {
    const auto partition = partitions_.extract(number);
    if (!partition) return;
    std::ranges::move(partition.mapped().calls, std::back_inserter(wrapper_.calls));
    std::ranges::move(partition.mapped().handovers, std::back_inserter(wrapper_.handovers));
    // call() drops its own names for the arguments first, while their list still holds them.
    std::vector<WrapperStatement>& statements = wrapper_.statements;
    const auto listed = static_cast<std::ptrdiff_t>(after_arguments_.value_or(statements.size()));
    statements.insert(statements.begin() + listed, partition.mapped().statements.begin(),
                      partition.mapped().statements.end());
    after_arguments_.reset();
  }

  void define(std::string_view name, StepKind kind) {
    defining_ = name;
    definitions_[defining_].kind = kind;
    wrapper_.fragments[defining_] = std::exchange(fragment_, {});
  }

  void define_from_string(std::string_view line) {
    define(before(line, " "), has(line, "async_compile.cpp") ? StepKind::Cpp : StepKind::Triton);
    for (const std::string_view quote : {"'''", R"(""")"}) {
      if (has(line, quote) && !has(after(line, quote), quote)) quote_ = quote;
    }
  }

  void read_source(std::string_view line) {
    if (has(line, quote_)) quote_ = {};
    if (has(line, "heuristics.user_autotune(")) definitions_[defining_].kind = StepKind::UsersTriton;
    if (!has(line, "in_out_ptr")) return;
    for (std::string& word : words_in(line)) {
      if (word.starts_with("in_out_ptr")) definitions_[defining_].in_outs.insert(std::move(word));
    }
  }

  Names buffers_in(std::string_view text) const {
    Names words = words_in(text);
    std::erase_if(words, [&](const std::string& word) {
      return !(word.starts_with("buf") && trailing_number(word) >= 0) && !inputs_.contains(word);
    });
    return words;
  }

  void read_statement(std::string_view line) {
    const bool assigns = has(before(line.substr(1), "("), " = ");  // the targets may be in brackets
    const std::string_view targets = assigns ? before(line, " = ") : "";
    const std::string_view value = assigns ? after(line, " = ") : line;
    if (scope_ == Scope::Call && (value.starts_with("self.partitions[") || value.starts_with("partition_")))
      return run_partition(trailing_number(value.substr(0, value.find_first_of("]("))));
    body_->statements.push_back(
        {std::string(targets), std::string(value), line_, scope_ == Scope::Partition});
    if (line.starts_with("return ")) {
      read_return(trim(line.substr(7)));
    } else if (scope_ == Scope::Call && targets.starts_with("partition") && targets.ends_with("_args")) {
      after_arguments_ = wrapper_.statements.size();
    } else if (value == "args") {
      const Names names = words_in(targets);
      inputs_.insert(names.begin(), names.end());
      if (scope_ == Scope::Call) wrapper_.inputs = names;
    } else if (has(line, "# reuse")) {
      const Names to = buffers_in(targets);
      const Names from = buffers_in(value);
      if (!to.empty() && !from.empty()) body_->handovers.push_back({to[0], from[0]});
    } else {
      read_call(targets, before(value, "("), after(value, "("));
    }
  }

  void read_call(std::string_view targets, std::string_view callee, std::string_view arguments) {
    if (callee.ends_with(".run")) callee.remove_suffix(4);
    WrapperCall call{.name = std::string(callee), .kind = StepKind::Extern, .line = line_};
    if (const auto defined = definitions_.find(call.name); defined != definitions_.end()) {
      call.kind = defined->second.kind;
      call.in_outs = static_cast<int>(defined->second.in_outs.size());
    } else if (callee.ends_with(".copy_")) {  // between devices
      call.name = "copy_";
      targets = callee;
    } else if (!is_extern_function(callee)) {
      return;
    }
    call.handle = std::exchange(handle_, {});
    call.results = buffers_in(targets);
    for (const std::string_view argument : items_in(arguments)) {
      Names& names = argument.starts_with("out=") ? call.results : call.buffers;
      Names found = buffers_in(argument);
      // The rest of a reinterpret_tensor are sizes, which may be inputs too.
      if (found.size() > 1 && !argument.starts_with('[')) found.resize(1);
      names.insert(names.end(), found.begin(), found.end());
    }
    body_->calls.push_back(std::move(call));
  }

  void read_return(std::string_view value) {
    if (scope_ != Scope::Call) return;
    wrapper_.returned.clear();
    if (value.starts_with('(') || value.starts_with('[')) value.remove_prefix(1);
    for (const std::string_view item : items_in(value)) {
      const Names names = buffers_in(item);
      wrapper_.returned.push_back(names.empty() ? "" : names[0]);
    }
  }

  Wrapper wrapper_;
  std::map<int, Wrapper> partitions_;           // only their statements, calls and handovers
  std::optional<std::size_t> after_arguments_;  // the statement after a partition's list of arguments
  Wrapper* body_ = &wrapper_;
  std::map<std::string, Definition> definitions_;
  std::set<std::string> inputs_;
  int line_ = 0;
  Scope scope_ = Scope::Other;
  std::size_t indent_ = 0;  // of the function whose scope it is
  Fragment fragment_;
  std::string handle_;
  std::string defining_;
  std::string_view decorator_;  // the first one of the function that follows
  std::string_view quote_;      // what ends the kernel source that is being passed
};

}  // namespace

Wrapper parse_wrapper(std::string_view text) { return WrapperParser().run(text); }

}  // namespace fusescope::inductor
