#include "engine/import/fx/repro.h"

#include <algorithm>
#include <span>

#include "engine/import/fx/expression_parser.h"
#include "engine/import/scan.h"
#include "engine/support/text.h"

namespace fusescope::fx {
namespace {

const Expression* argument_of(const Expression& call, std::size_t position, std::string_view keyword) {
  if (position < call.items.size() && call.items[position].keyword.empty()) return &call.items[position];
  const auto found = std::ranges::find(call.items, keyword, &Expression::keyword);
  return found == call.items.end() ? nullptr : &*found;
}

std::string_view dtype_argument(const Expression& call, std::string_view fallback = "f32") {
  const Expression* dtype = argument_of(call, call.items.size(), "dtype");
  return dtype ? dtype->text : fallback;
}

// reader.tensor(buf0, (2, 3), (8, 1), dtype=torch.float16), or reader.symint(8, expr='2*s0').
ReproInput reader_input(const Expression& call, const std::string& file, int line) {
  ReproInput input;
  if (call.calls("reader.symint") && !call.items.empty()) {
    const Expression& value = call.items[0];
    input.type.scalar = value;
    if (value.kind == Expression::Kind::Integer) input.sample = value.integer;
    if (const Expression* stated = argument_of(call, 1, "expr")) {
      Lexer lexer(stated->text, file, line);
      input.type.scalar = parse_expression(lexer);
    }
  } else if (call.calls("reader.tensor")) {
    const Expression* sizes = argument_of(call, 1, "shape");
    if (!sizes || !sizes->is_sequence())
      throw LocatedError(file, line, "reader.tensor needs a storage and a shape");
    input.storage = call.items[0].text;
    input.type.dtype = dtype_argument(call);
    input.type.sizes = sizes->items;
    const Expression* strides = argument_of(call, 2, "stride");
    if (strides && strides->is_sequence()) input.type.strides = strides->items;
  }
  return input;
}

// ((2, 3), (3, 1), torch.float32, 'cuda'), as PyTorch 2.0 writes it.
ReproInput listed_input(const Expression& entry) {
  ReproInput input;
  if (entry.items.size() < 3) return input;
  input.type.sizes = entry.items[0].items;
  input.type.strides = entry.items[1].items;
  input.type.dtype = entry.items[2].text;
  return input;
}

// tensor([[1., 2.]]), or torch.randn([8, 4], dtype=torch.float16), perhaps inside Parameter().
std::optional<ReproConstant> constant_in(const Expression& call) {
  if (call.kind != Expression::Kind::Call || call.items.empty()) return std::nullopt;
  const std::string_view function = last_part(call.text);
  if (function == "Parameter") return constant_in(call.items[0]);
  ReproConstant constant;
  if (is_among(function, "randn rand randint zeros ones empty")) {
    const Expression* sizes = argument_of(call, function == "randint" ? 1 : 0, "size");
    if (!sizes) return std::nullopt;
    constant.type.sizes = sizes->items;
    constant.type.dtype = dtype_argument(call);
    return constant;
  }
  if (function != "tensor") return std::nullopt;
  const Expression* element = call.items.data();
  while (element->is_sequence()) {
    constant.type.sizes.push_back({.kind = Expression::Kind::Integer, .integer = std::ssize(element->items)});
    if (element->items.empty()) break;
    element = element->items.data();
  }
  if (const Expression* sizes = argument_of(call, call.items.size(), "size"))
    constant.type.sizes = sizes->items;
  const bool is_whole = element->kind == Expression::Kind::Integer;
  constant.type.dtype = dtype_argument(call, is_whole                                ? "i64"
                                             : is_among(element->text, "True False") ? "b8"
                                                                                     : "f32");
  if (constant.type.sizes.empty() && is_whole) constant.value = static_cast<double>(element->integer);
  if (constant.type.sizes.empty() && element->kind == Expression::Kind::Real) constant.value = element->real;
  return constant;
}

// self.register_buffer('name', VALUE) or self.name = VALUE. What follows the value, such as ".cuda()", is not
// read.
void add_constant(Repro& repro, Lexer& lexer) {
  std::string_view name = last_part(lexer.take().text);
  if (name == "register_buffer" && lexer.accept('(')) name = lexer.take().text;
  lexer.take();
  if (auto constant = constant_in(parse_expression(lexer))) repro.constants[name] = std::move(*constant);
}

void collect_symbols(const Expression& size, std::vector<std::string_view>& names) {
  if (size.kind == Expression::Kind::Name && std::ranges::count(names, size.text) == 0)
    names.push_back(size.text);
  for (const Expression& item : size.items) collect_symbols(item, names);
}

void match_by_annotation(Repro& repro, const std::vector<Statement>& parameters, const std::string& file) {
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    ReproInput& input = repro.inputs[i];
    Annotation stated = parse_annotation(parameters[i].annotation, file, parameters[i].line);
    if (input.type.scalar && input.type.scalar->text == "None") input.type.scalar->text = parameters[i].name;
    if (stated.scalar) input.type.scalar = std::move(stated.scalar);
    if (input.sample && input.type.scalar && input.type.scalar->kind == Expression::Kind::Name)
      repro.symbols.emplace(input.type.scalar->text, *input.sample);
    for (std::size_t axis = 0; axis < std::min(stated.sizes.size(), input.type.sizes.size()); ++axis) {
      const Expression& size = input.type.sizes[axis];
      if (stated.sizes[axis].kind == Expression::Kind::Name && size.kind == Expression::Kind::Integer)
        repro.symbols.emplace(stated.sizes[axis].text, size.integer);
    }
  }
}

bool is_unmatched(const ReproInput& input) {
  return input.sample && input.type.scalar && input.type.scalar->kind == Expression::Kind::Integer;
}

// Gives each symbol that a tensor is the first to use to one of the scalar inputs. A forward has those just
// before the tensor, or else after it; a backward has them all first.
void match_by_order(Repro& repro, bool is_backward) {
  std::vector<std::string_view> seen;
  for (const ReproInput& input : repro.inputs) {
    if (input.type.scalar && input.type.scalar->kind == Expression::Kind::Name)
      seen.push_back(input.type.scalar->text);
  }
  for (auto tensor = repro.inputs.begin(); tensor != repro.inputs.end(); ++tensor) {
    const std::size_t known = seen.size();
    for (const Expression& size : tensor->type.sizes) collect_symbols(size, seen);
    if (const auto& strides = tensor->type.strides) {
      for (const Expression& stride : *strides) collect_symbols(stride, seen);
    }
    auto from = is_backward ? repro.inputs.begin() : tensor;
    for (std::size_t count = known;
         count < seen.size() && from != repro.inputs.begin() && is_unmatched(from[-1]); ++count)
      --from;
    for (const std::string_view symbol : std::span(seen).subspan(known)) {
      const auto value = repro.symbols.find(symbol);
      const bool has_value = value != repro.symbols.end();
      const auto fits = [&](const ReproInput& input) {
        return is_unmatched(input) && (!has_value || input.sample == value->second);
      };
      auto scalar = std::find_if(from, repro.inputs.end(), fits);
      if (scalar == repro.inputs.end()) scalar = std::ranges::find_if(repro.inputs, fits);
      if (scalar == repro.inputs.end()) continue;
      repro.symbols.emplace(symbol, scalar->sample.value_or(0));
      scalar->type.scalar = Expression{.kind = Expression::Kind::Name, .text = symbol};
      repro.matched_by_order = repro.matched_by_order || !has_value;
    }
  }
}

}  // namespace

Repro parse_repro(const std::vector<Snippet>& setup, const std::vector<Statement>& parameters,
                  const std::string& file) {
  Repro repro;
  for (const Snippet& statement : setup) {
    const std::string_view text = statement.text;
    Lexer lexer(text, file, statement.line);
    if (text.starts_with("self.")) {
      add_constant(repro, lexer);
    } else if (text.starts_with('s')) {
      const std::string_view symbol = lexer.take().text;
      lexer.expect('=');
      repro.symbols.emplace(symbol, parse_expression(lexer).integer);
    } else if (text.starts_with("args")) {
      lexer.take();
      lexer.expect('=');
      for (const Expression& entry : parse_expression(lexer).items)
        repro.inputs.push_back(listed_input(entry));
    } else {
      const bool matters = text.starts_with("reader.tensor") || text.starts_with("reader.symint");
      repro.inputs.push_back(matters ? reader_input(parse_expression(lexer), file, statement.line)
                                     : ReproInput());
    }
  }
  if (repro.inputs.size() != parameters.size()) {
    repro.inputs.clear();
    return repro;
  }
  match_by_annotation(repro, parameters, file);
  match_by_order(repro, std::ranges::any_of(parameters, [](const Statement& parameter) {
                   return parameter.name.starts_with("tangents_");
                 }));
  return repro;
}

}  // namespace fusescope::fx
