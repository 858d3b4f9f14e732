#include "engine/import/aten/random.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/import/aten/picks.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

Term drawing_positions(GraphBuilder& b, const Shape& shape) {
  b.note("random ops draw from a fixed seed and each element's position, so their values are not PyTorch's");
  check_shape(shape);
  return {b, b.reshape(b.with_role(b.iota(DType::I64, element_count(shape)), "position"), shape)};
}

Term random_bits(GraphBuilder& b, const Shape& shape, const Operand& seed) {
  return {b, b.pointwise(Pointwise::RandomBits, {seed, drawing_positions(b, shape)})};
}

void require_probability(double p) {
  if (!(p >= 0 && p <= 1)) throw UserError(fmt::format("the dropout probability {} is not from 0 to 1", p));
}

// Multiples of 2^-digits from 0 to below 1, out of the bits from `first` on.
Term fraction_of(GraphBuilder& b, const Term& bits, int first, int digits, DType dtype) {
  const Term shifted = first > 0 ? bits.apply(Pointwise::ShiftRight, std::int64_t{first}) : bits;
  const NodeId whole = shifted.apply(Pointwise::BitwiseAnd, (std::int64_t{1} << digits) - 1)
                           .to(digits < 32 ? DType::I32 : DType::I64);
  return Term(b, b.cast(whole, compute_type(dtype))) * std::ldexp(1.0, -digits);
}

// In the compute type, with no more digits than `dtype` has, so that rounding never gives 1.
Term uniform_numbers(GraphBuilder& b, const Shape& shape, const Operand& seed, DType dtype) {
  if (!is_float(dtype) || is_fp8(dtype))
    throw UserError(fmt::format("there are no uniform numbers of {}", name_of(dtype)));
  int digits = dtype == DType::F64 ? 53 : 24;
  if (is_half(dtype)) digits = dtype == DType::F16 ? 11 : 8;
  return fraction_of(b, random_bits(b, shape, seed), 0, digits, dtype);
}

// Box and Muller's method.
Term normal_numbers(GraphBuilder& b, const Shape& shape, const Operand& seed, DType dtype) {
  if (!is_float(dtype)) throw UserError(fmt::format("there are no normal numbers of {}", name_of(dtype)));
  const Term bits = random_bits(b, shape, seed);
  const Term radius = (fraction_of(b, bits, 0, 24, dtype).subtracted_from(1.0).apply(Pointwise::Log) * -2.0)
                          .apply(Pointwise::Sqrt);
  return (fraction_of(b, bits, 24, 24, dtype) * (2 * std::numbers::pi)).apply(Pointwise::Cos) * radius;
}

// With a mean of 1. None is 0 or infinite.
Term exponential_numbers(GraphBuilder& b, const Shape& shape) {
  const Term uniform = fraction_of(b, random_bits(b, shape, seed_of_call(b)), 0, 23, DType::F32) + 0x1p-24;
  return -uniform.apply(Pointwise::Log);
}

Shape drawn_shape(const GraphBuilder& b, const Arguments& a) {
  return a.has("size") ? a.integers("size") : b.shape(a.tensor());
}

DType drawn_type(const GraphBuilder& b, const Arguments& a, DType usual) {
  return a.dtype("dtype", a.has("self") ? b.dtype(a.tensor()) : usual);
}

Operand drawn_seed(GraphBuilder& b, const Arguments& a) {
  if (!a.has("seed")) return seed_of_call(b);
  return b.reshape(b.cast(a.tensor("seed"), DType::I64), {});
}

Results rand(GraphBuilder& b, const Arguments& a) {
  const DType dtype = drawn_type(b, a, DType::F32);
  const Term x = uniform_numbers(b, drawn_shape(b, a), drawn_seed(b, a), dtype);
  const double from = a.real("from", 0);
  const double to = a.real("to", 1);
  return (from == 0 && to == 1 ? x : x.fma(to - from, from)).to(dtype);
}

Results randn(GraphBuilder& b, const Arguments& a) {
  const DType dtype = drawn_type(b, a, DType::F32);
  const Term x = normal_numbers(b, drawn_shape(b, a), drawn_seed(b, a), dtype);
  return (a.has("mean") || a.has("std") ? x.fma(a.real("std", 1), a.real("mean", 0)) : x).to(dtype);
}

Results randint(GraphBuilder& b, const Arguments& a) {
  const std::int64_t low = a.integer("low", 0);
  std::int64_t count = 0;
  if (a.integer("high") <= low) throw UserError("high must be above low");
  if (__builtin_sub_overflow(a.integer("high"), low, &count))
    count = std::numeric_limits<std::int64_t>::max();
  const Term bits = random_bits(b, drawn_shape(b, a), drawn_seed(b, a));
  return (bits.apply(Pointwise::Fmod, count) + low).to(drawn_type(b, a, DType::I64));
}

Results bernoulli(GraphBuilder& b, const Arguments& a) {
  const NodeId self = a.tensor();
  const Term x = uniform_numbers(b, b.shape(self), seed_of_call(b), DType::F32);
  return (x < a.operand("p", Operand{self})).to(b.dtype(self));
}

Results exponential(GraphBuilder& b, const Arguments& a) {
  const double rate = a.real("lambd", 1);
  if (!(rate > 0)) throw UserError("its rate must be positive");
  return (exponential_numbers(b, b.shape(a.tensor())) / rate).to(float_type(b, a.tensor()));
}

// Each category arrives after a random time, at its weight's rate. A sample is the first to arrive, and
// without replacement the later samples are the next.
Results multinomial(GraphBuilder& b, const Arguments& a) {
  const Shape from = b.shape(a.tensor());
  const std::int64_t count = a.integer("num_samples");
  if (from.empty() || from.size() > 2 || count < 1)
    throw UserError("it needs a vector or a matrix of weights, and at least one sample");
  float_type(b, a.tensor());
  const int last = static_cast<int>(from.size()) - 1;
  const std::int64_t races = a.flag("replacement") ? count : 1;
  const Term times = exponential_numbers(b, with_axes(from, last, {races, from.back()}));
  const Term speeds = wide(b, b.unsqueeze(a.tensor(), last)) / times;
  const OpRow& top = *find_op(parse_target("aten.topk"));
  const Value::List arguments{{a.storages().create(speeds.node())}, {count / races}};
  const Results first = top.build(b, {top.parameters, arguments, a.storages(), a.used_items()});
  return b.reshape(std::get<Tuple>(first).at(1).value(), with_axes(from, last, {count}));
}

Results inductor_random(GraphBuilder& b, const Arguments& a) {
  if (a.word("mode") == "rand") return rand(b, a);
  if (a.word("mode") == "randn") return randn(b, a);
  throw UserError(fmt::format("the mode '{}' is not 'rand' or 'randn'", a.word("mode")));
}

Results inductor_seeds(GraphBuilder& b, const Arguments& a) {
  return random_bits(b, a.has("count") ? Shape{a.integer("count")} : Shape{}, seed_of_call(b)).node();
}

Results lookup_seed(GraphBuilder& b, const Arguments& a) {
  const NodeId seeds = a.tensor("seeds");
  return b.select(seeds, 0, position_in(a.integer("index"), size_along(b, seeds, 0)));
}

bool drops_nothing(const Arguments& a) { return a.real("p") == 0 || !a.flag("train", true); }

Results native_dropout(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor("input");
  const double p = a.real("p");
  if (drops_nothing(a)) return Tuple{b.copy(x), b.full(DType::Bool, b.shape(x), true)};
  const DType dtype = float_type(b, x);
  const Term kept = kept_by_dropout(b, b.shape(x), seed_of_call(b), p);
  return Tuple{(wide(b, x) * kept * dropout_scale(p)).to(dtype), kept.node()};
}

// With nothing to drop it returns its operand itself, so a later write reaches that too.
Results dropout(GraphBuilder& b, const Arguments& a) {
  if (drops_nothing(a)) return a.tensor("input");
  return first_result<native_dropout>(b, a);
}

// It drops whole channels.
Results feature_dropout(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor("input");
  if (drops_nothing(a)) return x;
  if (b.rank(x) < 2) throw UserError("it needs a batch of channels");
  Shape channels = b.shape(x);
  std::fill(channels.begin() + 2, channels.end(), 1);
  const Term kept = kept_by_dropout(b, channels, seed_of_call(b), a.real("p"));
  return (wide(b, x) * kept * dropout_scale(a.real("p"))).to(float_type(b, x));
}

Results idle_dropout(GraphBuilder&, const Arguments& a) {
  if (!drops_nothing(a)) throw Unsupported();
  return a.tensor("input");
}

}  // namespace

std::int64_t seed_of_call(const GraphBuilder& builder) {
  return static_cast<std::int64_t>(builder.graph().calls.size()) << 32;
}

Term kept_by_dropout(GraphBuilder& builder, const Shape& shape, const Operand& seed, double p) {
  require_probability(p);
  const std::int64_t most_dropped =
      p < 1 ? static_cast<std::int64_t>(p * 0x1p63) - 1 : std::numeric_limits<std::int64_t>::max();
  return (random_bits(builder, shape, seed) > most_dropped).with_role("kept");
}

Term weights_kept_by_dropout(GraphBuilder& builder, const Shape& shape, const Operand& seed, double p) {
  require_probability(p);
  const auto eight_of = [&](std::int64_t length) {
    return Term(builder, builder.iota(DType::I64, length)).apply(Pointwise::BitwiseAnd, std::int64_t{8});
  };
  const Term query(builder, builder.unsqueeze(eight_of(shape[shape.size() - 2]).node(), 1));
  const Term key = eight_of(shape.back());
  const Term first = drawing_positions(builder, shape) - query * shape.back() - key;
  const Term bits = first.make(Pointwise::RandomBits, {seed, first})
                        .apply(Pointwise::ShiftRight, query * std::int64_t{4} + key * std::int64_t{2})
                        .apply(Pointwise::BitwiseAnd, std::int64_t{0x7fff});
  return (bits > static_cast<std::int64_t>(std::round(p * 0x8000)) - 1).with_role("kept");
}

const OpRows kRandomRows{
    {"rand", "size dtype generator", rand},
    {"rand_like", "self dtype generator", rand},
    {"uniform", "self from to generator", rand},
    {"randn", "size dtype generator", randn},
    {"randn_like", "self dtype generator", randn},
    {"normal.default normal_functional", "self mean std generator", randn},
    {"randint.default randint.generator", "high size dtype generator", randint},
    {"randint.low randint.low_generator", "low high size dtype generator", randint},
    {"randint_like.default", "self high dtype", randint},
    {"randint_like.low_dtype", "self low high dtype", randint},
    {"bernoulli", "self p generator", bernoulli},
    {"exponential", "self lambd generator", exponential},
    {"multinomial", "self num_samples replacement generator", multinomial},
    {"native_dropout", "input p train", native_dropout},
    {"dropout", "input p train", dropout, OpKind::MayView},
    {"feature_dropout", "input p train", feature_dropout, OpKind::MayView},
    {"alpha_dropout feature_alpha_dropout", "input p train", idle_dropout, OpKind::MayView},
    {"prims::inductor_seed", "device", inductor_seeds},
    {"prims::inductor_seeds", "count device", inductor_seeds},
    {"prims::inductor_lookup_seed", "seeds index", lookup_seed},
    {"prims::inductor_random", "size seed mode offset align_dtype", inductor_random},
    {"prims::inductor_randint", "low high size seed", randint},
};

}  // namespace fusescope::aten
