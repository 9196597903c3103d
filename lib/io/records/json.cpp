#include "io/records/json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "io/records/record.h"

namespace iclab {
namespace {

using Json = nlohmann::json;

std::vector<const Value::Member*> members_of(const Value& object, KeyOrder order) {
  std::vector<const Value::Member*> members;
  for (const auto& member : object.as_object()) members.push_back(&member);
  if (order == KeyOrder::sorted) {
    std::ranges::sort(members, [](auto* a, auto* b) { return a->first < b->first; });
  }
  return members;
}

// The likely cause of an error at this byte, as "; ..", where it is a habit from another language.
std::string likely_cause(std::string_view text, std::size_t at) {
  const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  if (at > 0 && text[at - 1] == '\\') return "; write a backslash in a string twice";
  if (text[at] == '\'') return "; JSON has double quotes, not single ones";
  if (text[at] == '=') return "; a colon follows a key";
  if (text[at] == '.') return "; a number needs a digit before its point, as in 0.5";
  if (text[at] == '"' || text[at] == '[' || text[at] == '{') return "; is a comma missing?";
  if (text.substr(at).starts_with("\u201C") || text.substr(at).starts_with("\u201D"))
    return "; an editor has curled the quotes";
  while (at > 0 && is_letter(text[at - 1])) --at;
  for (const char* word : {"True", "False", "None", "TRUE", "FALSE"}) {
    if (text.substr(at).starts_with(word)) return "; JSON has true, false and null, in lower case";
  }
  return is_letter(text[at]) ? "; keys and words need double quotes" : "";
}

// Builds a Value from the parser's events.
class Builder : public nlohmann::json_sax<Json> {
 public:
  explicit Builder(std::string_view text) : text_(text) {}
  Value take() { return std::move(root_); }

  bool null() override { return put({}); }
  bool boolean(bool flag) override { return put(flag); }
  bool number_integer(std::int64_t integer) override { return put(integer); }
  bool number_unsigned(std::uint64_t integer) override {
    return integer >> 63 == 0 ? put(static_cast<Index>(integer))
                              : put(static_cast<double>(integer));
  }
  bool number_float(double number, const std::string& /*text*/) override { return put(number); }
  bool string(std::string& text) override { return put(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Value::Object{}); }
  bool start_array(std::size_t /*size*/) override { return open(Value::Array{}); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    count_value();
    if (open_.back().container.as_object().find(name) != nullptr)
      throw UsageError("the key {} appears twice", excerpt(name));
    open_.back().key = std::move(name);
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    if (position > text_.size()) throw UsageError("the JSON ends too early; was it cut?");
    const std::string_view rest = text_.substr(std::max<std::size_t>(position, 1) - 1);
    if (rest.starts_with("NaN") || rest.starts_with("Infinity")) {
      throw UsageError("a bare {} at byte {} is not JSON; fix the generator, or quote the word",
                       rest.starts_with("NaN") ? "NaN" : "Infinity", position);
    }
    const std::string_view before = text_.substr(0, text_.size() - rest.size());
    const std::string place =
        text_.find('\n') == std::string_view::npos
            ? fmt::format("byte {}", position)
            : fmt::format("line {} of the object", std::ranges::count(before, '\n') + 1);
    throw UsageError("not valid JSON at {}, near {}{}", place,
                     excerpt(text_.substr(position - std::min<std::size_t>(position, 12), 24)),
                     rest.empty() ? "" : likely_cause(text_, before.size()));
  }

 private:
  struct Unfinished {
    Value container;
    std::string key;  // of the member that is being read
  };

  // A value takes twenty times the room of "0,". Its array needs room for three while it grows,
  // and the fourth is for the copies of the text.
  void count_value() {
    constexpr Index kValuesPerCheck = 1 << 16;
    if (++values_ % kValuesPerCheck != 0) return;
    require_memory(4.0 * sizeof(Value) * static_cast<double>(values_), "this much JSON",
                   "use the binary encoding");
  }

  bool put(Value value) {
    count_value();
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (auto& [container, key] = open_.back(); container.is_array()) {
      container.as_array().push_back(std::move(value));
    } else {
      container.set(key, std::move(value));
    }
    return true;
  }

  bool open(Value container) {
    if (std::ssize(open_) == kMaxJsonDepth) {
      throw UsageError("the JSON is nested deeper than the limit of {}", kMaxJsonDepth);
    }
    open_.push_back({std::move(container), ""});
    return true;
  }

  bool close() {
    Value finished = std::move(open_.back().container);
    open_.pop_back();
    return put(std::move(finished));
  }

  std::string_view text_;
  std::vector<Unfinished> open_;
  Value root_;
  Index values_ = 0;
};

void append_string(std::string& out, const std::string& text) {
  const auto is_plain = [](char c) { return c >= ' ' && c < '\x7f'; };
  if (!std::ranges::all_of(text, is_plain)) {
    out += Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
    return;
  }
  out += '"';  // setting up the library's serialiser costs more than most keys do
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  out += '"';
}

void append(std::string& out, const Value& value, KeyOrder order, Index depth) {
  if ((value.is_array() || value.is_object()) && depth == kMaxJsonDepth) {
    throw UsageError("the record is nested deeper than the limit of {}", kMaxJsonDepth);
  }
  const char* separator = "";
  if (value.is_string()) {
    append_string(out, value.as_string());
  } else if (value.is_array()) {
    out += '[';
    for (const auto& item : value.as_array()) {
      out += std::exchange(separator, ",");
      append(out, item, order, depth + 1);
    }
    out += ']';
  } else if (value.is_object()) {
    out += '{';
    for (const auto* member : members_of(value, order)) {
      out += std::exchange(separator, ",");
      append_string(out, member->first);
      out += ':';
      append(out, member->second, order, depth + 1);
    }
    out += '}';
  } else if (value.is_null() || (value.is_number() && !std::isfinite(value.as_number()))) {
    out += "null";
  } else if (value.is_number() && order == KeyOrder::sorted) {
    out += shortest_text(value.as_number());  // so that 100000 and 1e5 are one text
  } else {
    out += value.text();
  }
}

}  // namespace

Value parse_json(std::string_view text) {
  Builder builder(text);
  Json::sax_parse(text.begin(), text.end(), &builder);
  return builder.take();
}

std::string to_json(const Value& value, KeyOrder order) {
  std::string out;
  append(out, value, order, 0);
  return out;
}

}  // namespace iclab
