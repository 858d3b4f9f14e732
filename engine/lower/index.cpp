#include "engine/lower/index.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace fusescope {
namespace {

std::int64_t floor_div(std::int64_t a, std::int64_t b) { return a / b - static_cast<int>(a % b < 0); }

}  // namespace

/// An expression as `base * high + low`, where low's least value is in [0, base).
struct Index::Parts {
  Index high;
  Index low;
};

Index Index::variable(Variable variable, std::int64_t extent) {
  Index index;
  if (extent > 1) index.terms_.push_back({.top = extent - 1, .variable = variable});
  return index;
}

Index Index::digit(const Index& numerator, std::int64_t divisor, std::int64_t modulus) {
  Index index;
  index.terms_.push_back({.top = modulus != 0 ? modulus - 1 : numerator.max() / divisor,
                          .numerator = std::make_shared<const Index>(numerator),
                          .divisor = divisor,
                          .modulus = modulus,
                          .inner_terms = numerator.term_count()});
  return index;
}

std::strong_ordering Index::compare_atoms(const Term& a, const Term& b) {
  if (!a.numerator && !b.numerator) return a.variable <=> b.variable;
  if (!a.numerator || !b.numerator) return !b.numerator <=> !a.numerator;
  if (const auto order = *a.numerator <=> *b.numerator; std::is_neq(order)) return order;
  return std::pair(a.divisor, a.modulus) <=> std::pair(b.divisor, b.modulus);
}

std::strong_ordering Index::operator<=>(const Index& other) const {
  if (constant_ != other.constant_) return constant_ <=> other.constant_;
  if (terms_.size() != other.terms_.size()) return terms_.size() <=> other.terms_.size();
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    if (terms_[i].factor != other.terms_[i].factor) return terms_[i].factor <=> other.terms_[i].factor;
    if (const auto order = compare_atoms(terms_[i], other.terms_[i]); std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

Index Index::operator+(const Index& other) const {
  Index sum = *this;
  sum.constant_ += other.constant_;
  if (other.terms_.empty()) return sum;
  for (const Term& term : other.terms_) {
    const auto at =
        std::ranges::find_if(sum.terms_, [&](const Term& t) { return std::is_gteq(compare_atoms(t, term)); });
    if (at == sum.terms_.end() || std::is_neq(compare_atoms(*at, term))) {
      sum.terms_.insert(at, term);
    } else if ((at->factor += term.factor) == 0) {
      sum.terms_.erase(at);
    }
  }
  return std::move(sum).with_digits_joined();
}

// Undoes a reshape: x % 4 + x / 4 * 4 is x.
Index Index::with_digits_joined() && {
  for (auto low = terms_.begin(); low != terms_.end(); ++low) {
    if (low->modulus == 0) continue;
    const auto high = std::find_if(low + 1, terms_.end(), [&](const Term& term) {
      return term.numerator && term.divisor == low->divisor * low->modulus &&
             term.factor == low->factor * low->modulus && *term.numerator == *low->numerator;
    });
    if (high == terms_.end()) continue;
    Index joined = *low->numerator / low->divisor;
    if (high->modulus != 0) joined = joined % (low->modulus * high->modulus);
    joined = joined * low->factor;
    terms_.erase(high);
    terms_.erase(low);
    return *this + joined;
  }
  return std::move(*this);
}

Index Index::operator*(std::int64_t factor) const {
  if (factor == 0) return 0;
  Index product = *this;
  product.constant_ *= factor;
  for (Term& term : product.terms_) term.factor *= factor;
  return product;
}

Index::Parts Index::in_base(std::int64_t base) const {
  Parts parts{0, constant_};
  for (const Term& term : terms_) {
    if (term.factor % base == 0) {
      parts.high.terms_.emplace_back(term).factor /= base;
    } else {
      parts.low.terms_.push_back(term);
    }
  }
  parts.high.constant_ = floor_div(parts.low.min(), base);
  parts.low.constant_ -= parts.high.constant_ * base;
  return parts;
}

// The largest factor of `size` in whose base the low part never carries, or 1.
std::int64_t Index::exact_base(std::int64_t size) const {
  std::int64_t best = 1;
  for (const Term& term : terms_) {
    const std::int64_t base = std::gcd(term.factor, size);
    if (base > best && in_base(base).low.max() < base) best = base;
  }
  return best;
}

const Index::Term* Index::lone_digit() const {
  const bool lone = constant_ == 0 && terms_.size() == 1 && terms_[0].factor == 1 && terms_[0].numerator;
  return lone ? terms_.data() : nullptr;
}

Index Index::operator/(std::int64_t divisor) const {
  if (divisor == 1) return *this;
  const auto [high, low] = in_base(divisor);
  if (low.max() < divisor) return high;
  if (const std::int64_t base = low.exact_base(divisor); base > 1) {
    return high + low.in_base(base).high / (divisor / base);
  }
  if (const Term* inner = low.lone_digit(); inner != nullptr && inner->modulus % divisor == 0) {
    const Index quotient = *inner->numerator / (inner->divisor * divisor);
    return high + (inner->modulus == 0 ? quotient : quotient % (inner->modulus / divisor));
  }
  return high + digit(low, divisor, 0);
}

Index Index::operator%(std::int64_t modulus) const {
  Index low = in_base(modulus).low;
  if (low.max() < modulus) return low;
  Index reduced = low;  // views of overlapping windows have factors just over the modulus
  for (Term& term : reduced.terms_) term.factor %= modulus;
  if (reduced.min() >= 0 && reduced.max() < modulus) return reduced;
  if (const std::int64_t base = low.exact_base(modulus); base > 1) {
    const Parts parts = low.in_base(base);
    return parts.high % (modulus / base) * base + parts.low;
  }
  if (const Term* inner = low.lone_digit(); inner != nullptr && inner->modulus % modulus == 0) {
    return inner->divisor == 1 ? *inner->numerator % modulus
                               : digit(*inner->numerator, inner->divisor, modulus);
  }
  return digit(low, 1, modulus);
}

std::int64_t Index::min() const {
  std::int64_t least = constant_;
  for (const Term& term : terms_) least += std::min<std::int64_t>(term.factor * term.top, 0);
  return least;
}

std::int64_t Index::max() const {
  std::int64_t most = constant_;
  for (const Term& term : terms_) most += std::max<std::int64_t>(term.factor * term.top, 0);
  return most;
}

std::int64_t Index::magnitude() const {
  std::int64_t sum = std::abs(constant_);
  std::int64_t inner = 0;
  for (const Term& term : terms_) {
    sum += std::abs(term.factor) * term.top;
    if (term.numerator) inner = std::max(inner, term.numerator->magnitude());
  }
  return std::max(sum, inner);
}

std::int64_t Index::term_count() const {
  std::int64_t count = 0;
  for (const Term& term : terms_) count += 1 + term.inner_terms;
  return count;
}

bool Index::has_negative_term() const {
  return constant_ < 0 || std::ranges::any_of(terms_, [](const Term& term) { return term.factor < 0; });
}

bool Index::depends_on(Variable variable) const {
  return std::ranges::any_of(terms_, [&](const Term& term) {
    return term.numerator ? term.numerator->depends_on(variable) : term.variable == variable;
  });
}

std::vector<Variable> Index::variables() const {
  std::vector<Variable> all;
  for (const Term& term : terms_) {
    if (term.numerator) {
      std::ranges::copy(term.numerator->variables(), std::back_inserter(all));
    } else {
      all.push_back(term.variable);
    }
  }
  return all;
}

Index Index::substitute(Variable variable, const Index& value) const {
  Index sum = constant_;
  for (const Term& term : terms_) {
    Index atom;
    if (term.numerator) {
      atom = term.numerator->substitute(variable, value) / term.divisor;
      if (term.modulus != 0) atom = atom % term.modulus;
    } else {
      atom = term.variable == variable ? value : Index::variable(term.variable, term.top + 1);
    }
    sum = sum + atom * term.factor;
  }
  return sum;
}

std::string Index::to_string(const Term& term, const Namer& name) {
  std::string text = term.numerator ? term.numerator->to_string(name) : name(term.variable);
  if (term.numerator &&
      term.numerator->terms_.size() + static_cast<int>(term.numerator->constant_ != 0) > 1) {
    text = "(" + text + ")";
  }
  if (term.divisor != 1) text += fmt::format(" / {}", term.divisor);
  if (term.modulus != 0) text += fmt::format(" % {}", term.modulus);
  if (std::abs(term.factor) != 1) text += fmt::format(" * {}", std::abs(term.factor));
  return text;
}

std::string Index::to_string(const Namer& name) const {
  std::vector<Term> sorted = terms_;
  std::ranges::stable_sort(sorted, std::greater<>(), &Term::factor);
  const bool constant_leads = sorted.empty() || sorted[0].factor < 0;
  std::string text = constant_leads ? std::to_string(constant_) : "";
  for (const Term& term : sorted) {
    if (!text.empty()) text += term.factor < 0 ? " - " : " + ";
    text += to_string(term, name);
  }
  if (!constant_leads && constant_ != 0)
    text += fmt::format(" {} {}", constant_ < 0 ? '-' : '+', std::abs(constant_));
  return text;
}

}  // namespace fusescope
