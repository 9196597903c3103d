#include "tasks/text/text_template.h"

#include <algorithm>

#include "core/error.h"
#include "tasks/tables/column_choice.h"

namespace iclab {

std::string unescaped(std::string_view text) {
  constexpr std::string_view kEscapes = "nt\\";
  constexpr std::string_view kMeanings = "\n\t\\";
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t escape =
        text[i] == '\\' && i + 1 < text.size() ? kEscapes.find(text[i + 1]) : kEscapes.npos;
    plain += escape == kEscapes.npos ? text[i] : kMeanings[escape];
    if (escape != kEscapes.npos) ++i;
  }
  return plain;
}

TextTemplate::TextTemplate(std::string_view text, const std::vector<std::string>& header,
                           Index input, Index target)
    : pieces_(1) {
  const std::string plain = unescaped(text);
  for (std::string_view rest = plain; !rest.empty();) {
    const bool is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
    if (is_doubled || rest.front() != '{') {
      pieces_.back().before += rest.front();
      rest.remove_prefix(is_doubled ? 2 : 1);
      continue;
    }
    const std::size_t end = rest.find('}');
    if (end == rest.npos) throw UsageError("has a {{ that is not closed; write {{{{ for a brace");
    const std::string field(rest.substr(1, end - 1));
    Piece& piece = pieces_.back();
    piece.column = field == "input"    ? input
                   : field == "target" ? target
                                       : column_named(header, field);
    piece.is_target = piece.column == target;
    pieces_.emplace_back();
    rest.remove_prefix(end + 1);
  }
  if (std::ranges::count(pieces_, true, &Piece::is_target) != 1)
    throw UsageError("needs {{target}} exactly once");
  if (pieces_.front().is_target) throw UsageError("needs {{input}} before {{target}}");
}

}  // namespace iclab
