#pragma once

#include <string>
#include <vector>

#include "core/index.h"

namespace iclab {

// A text with \n, \t and \\ spelt out, as a shell passes it.
std::string unescaped(std::string_view text);

// Such as "{input}: {target}\n". Any other field is a column of the file, and {{ and }} are braces.
class TextTemplate {
 public:
  struct Piece {
    std::string before;
    Index column = -1;  // -1 in the last piece
    bool is_target = false;
  };

  TextTemplate() = default;
  TextTemplate(std::string_view text, const std::vector<std::string>& header, Index input,
               Index target);

  const std::vector<Piece>& pieces() const { return pieces_; }

 private:
  std::vector<Piece> pieces_;
};

}  // namespace iclab
