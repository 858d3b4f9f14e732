#include "engine/import/fx/parser.h"

#include <charconv>
#include <limits>

#include "engine/import/fx/lexer.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope::fx {
namespace {

using Kind = Expression::Kind;

constexpr const char* kSymbolicSizes = "symbolic sizes are not supported; dump the graph with dynamic=False";
constexpr const char* kNotAten =
    "Python operators and tensor methods are not supported; use the ATen graph, as in fx_graph_readable.py";

template <typename Number>
bool read_number(std::string_view text, Number& number) {
  const char* const end = text.data() + text.size();
  const auto [stopped, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stopped == end;
}

bool at(const Lexer& lexer, Token::Kind kind) { return lexer.peek().kind == kind; }

bool at_name_before(const Lexer& lexer, char symbol) {
  if (!at(lexer, Token::Kind::Name)) return false;
  Lexer ahead = lexer;
  ahead.take();
  return ahead.at(symbol);
}

// Calls `read_item` for each item of a list whose opening bracket has been taken.
template <typename ReadItem>
void read_items(Lexer& lexer, char closing, const ReadItem& read_item) {
  while (!lexer.accept(closing)) {
    read_item();
    if (!lexer.at(closing) && !lexer.accept(',')) lexer.fail_expecting(fmt::format("',' or '{}'", closing));
  }
}

Expression parse_number(Lexer& lexer) {
  const bool negative = lexer.accept('-');
  const std::string_view digits = lexer.peek().text;
  if (!at(lexer, Token::Kind::Number) && digits != "inf" && digits != "nan") lexer.fail_expecting("a number");
  const std::string text = (negative ? "-" : "") + std::string(digits);
  Expression number{.kind = digits.find_first_not_of("0123456789") == std::string_view::npos ? Kind::Integer
                                                                                             : Kind::Real};
  if (!(number.kind == Kind::Integer ? read_number(text, number.integer) : read_number(text, number.real))) {
    lexer.fail(fmt::format("'{}' is not a number that fits 64 bits", text.substr(0, 60)));
  }
  lexer.take();
  return number;
}

std::int64_t parse_integer(Lexer& lexer) {
  const Expression number = parse_number(lexer);
  if (number.kind != Kind::Integer) lexer.fail("expected a whole number");
  return number.integer;
}

Shape parse_sizes(Lexer& lexer) {
  Shape sizes;
  read_items(lexer, ']', [&] {
    if (at(lexer, Token::Kind::Name) || lexer.at('(')) lexer.fail(kSymbolicSizes);
    sizes.push_back(parse_integer(lexer));
    if (lexer.at('*') || lexer.at('+')) lexer.fail(kSymbolicSizes);
  });
  return sizes;
}

// f32[2, 3][3, 1]cuda:0, where the strides and the device are optional. Empty for a plain class name.
std::optional<aten::StatedType> parse_type(Lexer& lexer) {
  if (!at(lexer, Token::Kind::Name)) lexer.fail_expecting("a type such as f32[2, 3]");
  const std::string_view name = lexer.peek().text;
  if (name.starts_with("Sym") || name.starts_with("torch.Sym")) lexer.fail(kSymbolicSizes);
  if (name == "torch.Tensor") {
    lexer.take();
    return std::nullopt;
  }
  const std::optional<DType> dtype = dtype_named(name);
  if (!dtype) lexer.fail(fmt::format("the type '{}' is not supported", name.substr(0, 60)));
  lexer.take();
  lexer.expect('[');
  aten::StatedType stated;
  stated.type.dtype = *dtype;
  stated.type.shape = parse_sizes(lexer);
  stated.has_strides = lexer.accept('[');
  if (stated.has_strides) stated.type.strides = parse_sizes(lexer);
  try {
    check_shape(stated.type.shape);
    if (!stated.has_strides) stated.type = contiguous(*dtype, stated.type.shape);
    check_type(stated.type);
  } catch (const UserError& error) {
    lexer.fail(error.what());
  }
  if (at(lexer, Token::Kind::Name)) {
    lexer.take();
    if (lexer.accept(':')) parse_integer(lexer);
  }
  return stated;
}

class Parser {
 public:
  Parser(const GraphText& graph, const std::string& file)
      : file_(file), lexer_(graph.text, file, graph.line) {}

  Function function() {
    Function result;
    result.parameters = signature();
    for (;;) {
      while (at(lexer_, Token::Kind::EndOfLine) || lexer_.at(';')) lexer_.take();
      if (at(lexer_, Token::Kind::EndOfFile) || lexer_.at('`')) {
        lexer_.fail("the graph has no 'return'; the file may have been cut off");
      }
      if (at(lexer_, Token::Kind::Name) && lexer_.peek().text == "return") break;
      if (!skip_release()) result.body.push_back(statement());
    }
    result.returned = return_statement();
    return result;
  }

 private:
  bool at_end_of_statement() const {
    return at(lexer_, Token::Kind::EndOfLine) || at(lexer_, Token::Kind::EndOfFile) || lexer_.at(';');
  }

  std::string_view plain_name() {
    const Token& next = lexer_.peek();
    if (next.kind != Token::Kind::Name || next.text.find('.') != std::string_view::npos)
      lexer_.fail_expecting("a name");
    return lexer_.take().text;
  }

  std::optional<aten::StatedType> annotation() {
    if (!lexer_.accept(':')) return std::nullopt;
    if (!at(lexer_, Token::Kind::String)) return parse_type(lexer_);
    const Token quoted = lexer_.take();
    Lexer inside(quoted.text, file_, quoted.line);
    std::optional<aten::StatedType> stated = parse_type(inside);
    if (!at(inside, Token::Kind::EndOfFile)) inside.fail_expecting("the end of the type");
    return stated;
  }

  std::vector<Statement> signature() {
    lexer_.take();  // def
    lexer_.take();  // forward
    lexer_.expect('(');
    std::vector<Statement> parameters;
    read_items(lexer_, ')', [&] {
      Statement parameter{.line = lexer_.peek().line};
      parameter.name = plain_name();
      parameter.stated = annotation();
      if (lexer_.accept('=')) expression();
      if (parameter.name != "self") parameters.push_back(std::move(parameter));
    });
    if (lexer_.accept('-')) {  // a return type
      while (!lexer_.at(':') && !at_end_of_statement()) lexer_.take();
    }
    lexer_.expect(':');
    return parameters;
  }

  // "a = b = None" only lets Python free the values.
  bool skip_release() {
    Lexer ahead = lexer_;
    if (!at_name_before(ahead, '=')) return false;
    while (at_name_before(ahead, '=')) {
      ahead.take();
      ahead.take();
    }
    if (ahead.take().text != "None") return false;
    lexer_ = ahead;
    return true;
  }

  Statement statement() {
    Statement result{.line = lexer_.peek().line, .origin_comment = lexer_.origin_comment()};
    if (!at_name_before(lexer_, '(')) {
      result.name = plain_name();
      result.stated = annotation();
      if (lexer_.at(';') || lexer_.at(',')) {
        lexer_.fail("a graph that unpacks its inputs with fx_pytree is not supported");
      }
      lexer_.expect('=');
    }
    result.value = expression();
    if (!at_end_of_statement()) lexer_.fail_expecting("the end of the statement");
    return result;
  }

  Statement return_statement() {
    Statement result{.line = lexer_.take().line};
    result.value.kind = Kind::List;
    if (at(lexer_, Token::Kind::EndOfFile)) lexer_.fail_expecting("what the graph returns");
    while (!at_end_of_statement()) {
      result.value.items.push_back(expression());
      if (!at_end_of_statement()) lexer_.expect(',');
    }
    return result;
  }

  Expression expression() {
    Expression result = operand();
    for (const char symbol : std::string_view("+-*/%@&|^<>.")) {
      if (lexer_.at(symbol)) lexer_.fail(kNotAten);
    }
    return result;
  }

  Expression operand() {
    if (at(lexer_, Token::Kind::Number) || lexer_.at('-')) return parse_number(lexer_);
    if (at(lexer_, Token::Kind::String)) return {.kind = Kind::String, .text = lexer_.take().text};
    if (at(lexer_, Token::Kind::Name)) return named();
    Expression list{.kind = Kind::List};
    const auto item = [&] { list.items.push_back(expression()); };
    if (lexer_.accept('[')) {
      read_items(lexer_, ']', item);
    } else if (lexer_.accept('(')) {
      read_items(lexer_, ')', item);
    } else if (lexer_.accept('{')) {
      read_items(lexer_, '}', [&] {
        expression();
        lexer_.expect(':');
        item();
      });
    } else {
      lexer_.fail_expecting("a value");
    }
    return list;
  }

  Expression named() {
    Expression result{.kind = Kind::Name, .text = lexer_.take().text};
    if (lexer_.accept('[')) {
      if (!at(lexer_, Token::Kind::Number) && !lexer_.at('-') && !at_end_of_statement())
        lexer_.fail(kNotAten);
      result.kind = Kind::Item;
      result.integer = parse_integer(lexer_);
      lexer_.expect(']');
    } else if (lexer_.accept('(')) {
      result.kind = Kind::Call;
      read_items(lexer_, ')', [&] { result.items.push_back(argument()); });
    }
    return result;
  }

  Expression argument() {
    std::string_view keyword;
    if (at_name_before(lexer_, '=')) {
      keyword = lexer_.take().text;
      lexer_.take();
    }
    Expression result = expression();
    result.keyword = keyword;
    return result;
  }

  const std::string& file_;
  Lexer lexer_;
};

}  // namespace

Function parse_function(const GraphText& graph, const std::string& file) {
  return Parser(graph, file).function();
}

SourceLine parse_origin(std::string_view comment) {
  // Removes and returns what follows `marker`.
  const auto cut_after = [&](std::size_t at, std::string_view marker) {
    if (at == std::string_view::npos) return std::string();
    std::string after(trim(comment.substr(at + marker.size())));
    comment = comment.substr(0, at);
    return after;
  };
  constexpr std::string_view kLabel = "File:";
  if (!comment.starts_with(kLabel)) return {};
  comment.remove_prefix(kLabel.size());
  SourceLine source;
  source.code = cut_after(comment.find(", code:"), ", code:");
  const std::size_t colon = comment.rfind(':');
  source.function = cut_after(comment.find(" in ", colon), " in ");
  if (colon != std::string_view::npos && read_number(comment.substr(colon + 1), source.line)) {
    comment = comment.substr(0, colon);
  }
  source.file = trim(comment);
  return source;
}

}  // namespace fusescope::fx
