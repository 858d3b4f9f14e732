#include "app/core/apply/secrets.h"

#include <algorithm>
#include <cctype>

#include "engine/support/scan.h"

namespace fusescope {
namespace {

// Only the last part counts, so that --max-tokens and --tokenizer are kept.
bool names_secret(std::string_view name) {
  std::string last(name.substr(name.find_last_of("-_.") + 1));
  std::ranges::transform(last, last.begin(), [](unsigned char c) { return std::tolower(c); });
  return is_among(last, "token key apikey secret password passwd passphrase credentials auth");
}

bool is_known_key(std::string_view word) {
  constexpr std::size_t kShortestKey = 24;
  const auto starts = [&](std::string_view prefix) { return word.starts_with(prefix); };
  const std::initializer_list<std::string_view> prefixes{"hf_", "sk-", "ghp_", "github_pat_", "glpat-"};
  return word.size() >= kShortestKey && !has(word, ".") && std::ranges::any_of(prefixes, starts);
}

/// Up to the first blank outside quotes.
std::string_view first_word(std::string_view line) {
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (quote == 0 && line[at] == ' ') return line.substr(0, at);
    if (line[at] == quote) {
      quote = 0;
    } else if (quote == 0 && (line[at] == '\'' || line[at] == '"')) {
      quote = line[at];
    }
  }
  return line;
}

std::string without_login(std::string_view word) {
  const std::string_view rest = after(word, "://");
  const std::size_t at = before(rest, "/").rfind('@');
  if (at == std::string_view::npos) return std::string(word);
  return std::string(before(word, "://")).append("://").append(kSecretMark).append(rest.substr(at));
}

std::string masked_line(std::string_view line, bool is_quoted);

std::string masked_word(std::string_view word, bool is_quoted) {
  // It may be a whole command, as after `bash -c`.
  if (!is_quoted && word.size() > 2 && (word[0] == '\'' || word[0] == '"') && word.back() == word[0])
    return word[0] + masked_line(word.substr(1, word.size() - 2), true) + word[0];
  const std::string_view name = before(word, "=");
  const bool has_value = name.size() < word.size();
  if (has_value && (names_secret(name) || is_known_key(after(word, "="))))
    return std::string(name).append("=").append(kSecretMark);
  return is_known_key(word) ? std::string(kSecretMark) : without_login(word);
}

std::string masked_line(std::string_view line, bool is_quoted) {
  std::string masked;
  for (bool is_secret = false; !line.empty();) {
    const std::string_view word = line[0] == ' ' ? line.substr(0, 1) : first_word(line);
    line.remove_prefix(word.size());
    masked += is_secret && word != " " && !word.starts_with("--") ? std::string(kSecretMark)
                                                                  : masked_word(word, is_quoted);
    if (word != " ") is_secret = word.starts_with('-') && !has(word, "=") && names_secret(word);
  }
  return masked;
}

}  // namespace

std::string without_secrets(std::string_view line) { return masked_line(line, false); }

}  // namespace fusescope
