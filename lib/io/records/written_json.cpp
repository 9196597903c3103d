#include "io/records/written_json.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "io/files/text_encoding.h"
#include "io/records/json.h"
#include "io/records/record.h"

namespace iclab {
namespace {

// With both quotes; npos if it does not end on this line.
std::size_t string_length(std::string_view rest) {
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == '"') return at + 1;
    if (rest[at] == '\\') ++at;
  }
  return std::string_view::npos;
}

bool is_json_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

}  // namespace

// Of the comment, or the part of one, at the start of `rest`; 0 if there is none.
std::size_t JsonObjects::comment_length(std::string_view rest) {
  if (in_comment_ || rest.starts_with("/*")) {
    const auto end = rest.find("*/", in_comment_ ? 0 : 2);
    in_comment_ = end == std::string_view::npos;
    return in_comment_ ? rest.size() : end + 2;
  }
  const bool is_fence = depth_ == 0 && rest.starts_with("```");
  if (!is_fence && !rest.starts_with("//") && !rest.starts_with('#')) return 0;
  return std::min(rest.size(), rest.find('\r'));
}

void JsonObjects::pass_between_objects(std::string_view& rest) {
  const char c = rest.front();
  if (c == (in_array_ ? ']' : '[')) {
    in_array_ = !in_array_;
  } else if (c != ',' && !is_json_blank(c)) {
    const bool may_be_csv = !in_array_ && rest.find(',') < rest.find('{');
    throw UsageError(
        "found {} where a JSON object should start{}", excerpt(rest),
        may_be_csv ? "; for CSV, use cat-records --from-csv on results, or gen-task table on data"
                   : "");
  }
  rest.remove_prefix(1);
}

// Returns whether the object has ended.
bool JsonObjects::copy_token(std::string_view& rest) {
  const char c = rest.front();
  std::size_t length = c == '"' ? string_length(rest) : 1;
  if (length == std::string_view::npos) {
    text_ += std::exchange(rest, {});
    return true;
  }
  if (c == '{' || c == '[') ++depth_;
  if (c == '}' || c == ']') {
    --depth_;
    if (text_[last_token_] == ',') text_[last_token_] = ' ';
  }
  const auto is_in_number = [&](std::size_t at) { return rest[at] >= '0' && rest[at] <= '9'; };
  while (is_in_number(0) && length < rest.size() && is_in_number(length)) ++length;  // most text
  if (!is_json_blank(c)) last_token_ = text_.size() + length - 1;
  text_ += rest.substr(0, length);
  rest.remove_prefix(length);
  return depth_ == 0;
}

std::string JsonObjects::take_text() {
  depth_ = 0;
  return std::exchange(text_, {});
}

std::optional<std::string> JsonObjects::take(std::string_view& line) {
  if (depth_ > 0) {
    // A brace in the first column starts the next record, unless a key is waiting for it.
    if (line.starts_with('{') && !in_comment_ && text_[last_token_] != ':') return take_text();
    if (std::ssize(text_) > kMaxHeaderBytes) {
      throw UsageError("the object that starts here is not closed within the limit of {}",
                       bytes_text(kMaxHeaderBytes));
    }
    text_ += '\n';
  }
  while (!line.empty()) {
    const char c = line.front();
    if (const auto length = comment_length(line)) {
      if (depth_ > 0) text_.append(length, ' ');  // so that errors keep their places
      line.remove_prefix(length);
    } else if (depth_ == 0 && c != '{' && (c != '[' || !in_array_)) {
      pass_between_objects(line);
    } else if (copy_token(line)) {
      return take_text();
    }
  }
  return std::nullopt;
}

std::optional<std::string> JsonObjects::finish() {
  if (depth_ > 0) return take_text();
  if (in_array_ || in_comment_)
    throw UsageError("the {} is never closed; was the file cut?", in_array_ ? "array" : "comment");
  return std::nullopt;
}

Value parse_written_object(std::string bytes) {
  JsonObjects objects;
  std::vector<Value> found;
  for (const std::string& line : split(file_as_utf8(std::move(bytes)), '\n')) {
    std::string_view rest = line;
    while (const auto text = objects.take(rest)) found.push_back(parse_json(*text));
  }
  if (const auto text = objects.finish()) found.push_back(parse_json(*text));
  if (found.size() != 1 || !found[0].is_object())
    throw UsageError("must hold one JSON object, such as {{\"steps\": 100}}");
  return found[0];
}

}  // namespace iclab
