#include "core/text.h"
#include "io/csv/csv.h"
#include "io/csv/csv_cells.h"
#include "io/csv/written_number.h"
#include "io/files/text_encoding.h"
#include "io/records/json.h"
#include "io/records/reader.h"
#include "io/records/written_json.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

std::string as_utf16(std::u16string_view text, bool is_big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(is_big_endian ? unit >> 8 : unit & 0xFF);
    bytes += static_cast<char>(is_big_endian ? unit & 0xFF : unit >> 8);
  }
  return bytes;
}

// Each record's line and fields.
std::string records_in(const std::string& bytes) {
  const ScratchFile file(bytes);
  std::string found;
  for (FileReader reader(file.path()); const auto record = reader.next();)
    found += record->origin.substr(record->origin.rfind(' ') + 1) + to_json(record->fields);
  return found;
}

TEST_CASE("text is decoded from UTF-16 and Latin-1") {
  for (const bool is_big_endian : {false, true}) {
    CHECK(file_as_utf8(as_utf16(u"\uFEFFé,\U0001F600", is_big_endian)) == "é,\U0001F600");
    CHECK(file_as_utf8(as_utf16(u"a,é", is_big_endian)) == "a,é");
    // The bytes of U+0A0A and U+0100 hold those of a newline.
    CHECK(records_in(as_utf16(u"\uFEFF{\"a\":\"\u0A0A\u0100\u0A0A\"}\r\n{}", is_big_endian)) ==
          "1{\"a\":\"\u0A0A\u0100\u0A0A\"}2{}");
  }
  CHECK(file_as_utf8("caf\xE9 \x80") == "café €");
  CHECK(records_in("{\"a\":\"caf\xE9\"}") == "1{\"a\":\"café\"}");
  check_refusal("not valid UTF-16LE", [] { file_as_utf8("\xFF\xFEx"); });
}

TEST_CASE("a written number has a value for each decimal mark that can read it") {
  const auto check = [](const char* cell, std::optional<double> point,
                        std::optional<double> comma) {
    CAPTURE(cell);
    CHECK(read_written_number(cell).with_point == point);
    CHECK(read_written_number(cell).with_comma == comma);
  };
  check("-1.250", -1.25, -1250);
  check("0.250", 0.25, {});
  check("1234.250", 1234.25, {});
  check("1,5E-1", {}, 0.15);
  check("1.234.567,5", {}, 1234567.5);
  check("12,34,567.5", 1234567.5, {});
  check("$-3", -3, -3);
  for (const char* text :
       {"31.01.2024", "2024-01-31", "1,2,3", "12:30", "A1", "1 2", "5-", "1e999"})
    check(text, {}, {});
}

TEST_CASE("records are read as people write them") {
  CHECK(records_in(
            "// two\n[\n  {\"a\": 1, # one\n\n   \"b\": \"//,]\",},\n/* {\n} */ {\"a\":2},\n]\n") ==
        R"(3{"a":1,"b":"//,]"}7{"a":2})");
  CHECK(records_in("```json\r{\"a\":\"\\\"}\"}\r{\"a\":2}\r```") == R"(1{"a":"\"}"}1{"a":2})");
  CHECK(to_json(parse_written_object(R"({"a": [10, 2], "b": 3})")) == R"({"a":[10,2],"b":3})");
  CHECK(records_in(R"({"X":[[1],[2]],"Y":[1,2]})") == R"(1{"kind":"prompts"})");
  CHECK(to_json(parse_written_object("{\n\"a\":\n{\"b\": [1,2,],}, // c\n}")) ==
        R"({"a":{"b":[1,2]}})");
  for (const auto& [words, text] : std::vector<std::pair<std::string, std::string>>{
           {"line 2: the JSON ends too early", "{}\n{\"a\":[1,\n{\"a\":2}\n"},
           {"array is never closed", "[{},\n{}"},
           {"single ones", "{'a': 1}"},
           {"curled", "{\u201Ca\u201D: 1}"},
           {"in lower case", "{\"a\": True}"},
           {"need double quotes", "{noise: 1}"},
           {"line 3 of the object, near", "{\n\"a\": 1\n\"b\": 2\n}"},
           {"comma missing", "{\"a\": 1 \"b\": 2}"},
           {"backslash", R"({"a": "C:\Users"})"},
           {"without quotes", R"({"x":[["1"]],"y":[1]})"},
           {"found 'a,b,y'", "a,b,y\n"}}) {
    const std::string& bytes = text;
    check_refusal(words, [&] { records_in(bytes); });
  }
  check_refusal("one JSON object", [] { parse_written_object("{}\n{}"); });
}

TEST_CASE("a table of one column has no footer") {
  CsvReader reader("review\ngood\nTotal\nbad\n", "reviews", {.may_have_titles = true});
  std::string found;
  for (std::vector<std::string> cells; reader.next(cells);) found += cells[0] + " ";
  CHECK(found == "good Total bad ");
  CHECK(reader.notes().empty());
}

TEST_CASE("an excerpt ends between characters") {
  const std::string start(59, 'a');
  CHECK(excerpt(start + "b") == "'" + start + "b'");
  CHECK(excerpt(start + "é") == "'" + start + "...'");
}

TEST_CASE("text stays text in a spreadsheet, and comes back as it was") {
  for (const std::string text : {"=1+1", "+x", "-x", "@a", "\t=1", "'quoted", "007", "1e5", "3/4",
                                 "1-2", "12:30", "MARCH1", "2-Sep", "true"}) {
    CHECK(spreadsheet_cell(text) == "'" + text);
    CHECK(cell_value(spreadsheet_cell(text), ',') == Value(text));
  }
  for (const Value& value : Value::Array{"gpt2", "f32", "xxh3:01", "may", -3, -0.5, true}) {
    CHECK(spreadsheet_cell(value) == value.text());
    CHECK(cell_value(value.text(), ',') == value);
  }
  CHECK(spreadsheet_cell(Value::Array{"=1", "b"}) == "'=1,b");
  CHECK(cell_value("-0,5", ';') == Value(-0.5));
}

}  // namespace
}  // namespace iclab::test
