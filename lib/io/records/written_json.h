#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/value.h"

namespace iclab {

// Finds the objects in JSON as people write it, and gives each as strict JSON. An object may span
// lines or share one, and all may be in one array. Comments (//, /* */ and #), commas before a
// closing bracket and Markdown's code fences are dropped.
class JsonObjects {
 public:
  // Consumes one line, or what is left of it, up to the end of an object. An object that is plainly
  // cut also ends, so that the parser can say so.
  std::optional<std::string> take(std::string_view& line);
  // At the end of the text: what there is of an unfinished object.
  std::optional<std::string> finish();
  bool is_inside_object() const { return depth_ > 0; }

 private:
  std::size_t comment_length(std::string_view rest);
  void pass_between_objects(std::string_view& rest);
  bool copy_token(std::string_view& rest);
  std::string take_text();

  std::string text_;
  Index depth_ = 0;
  std::size_t last_token_ = 0;  // its place in the text
  bool in_array_ = false;
  bool in_comment_ = false;
};

// A file that holds one such object, in any encoding that file_as_utf8 reads.
Value parse_written_object(std::string bytes);

}  // namespace iclab
