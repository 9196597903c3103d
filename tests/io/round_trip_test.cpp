#include <rapidcheck.h>

#include <bit>

#include "io/csv/csv.h"
#include "io/csv/csv_cells.h"
#include "io/records/json.h"
#include "io/records/reader.h"
#include "io/records/writer.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

using rc::gen::inRange;

// Any finite double, from its bits.
double any_number() {
  const auto number =
      std::bit_cast<double>(*rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()));
  return std::isfinite(number) ? number : -0.0;
}

std::string any_text() {
  std::string text;
  for (int i = *inRange(0, 6); i > 0; --i) {
    text += *rc::gen::element<std::string>("a", "\"", "\\", "\n", "\r", ",", ";", " ", "\t",
                                           "\xC3\xA9", "7", "{");
  }
  return text;
}

Value any_value(int depth) {
  const int choice = *inRange(0, depth > 0 ? 6 : 4);
  if (choice == 0) return *rc::gen::arbitrary<bool>();
  if (choice == 1) return *inRange(-kMaxCount, kMaxCount);
  if (choice == 2) return any_number();
  if (choice == 3) return any_text();
  if (choice == 4) return Value::Array{any_text(), any_value(depth - 1)};
  return Value::object({{"a" + any_text(), any_value(depth - 1)}, {"b", any_value(depth - 1)}});
}

Tensor any_tensor(Shape shape, DType dtype) {
  Tensor tensor(dtype, std::move(shape));
  for (std::byte& byte : tensor.bytes())
    byte = std::byte{*rc::gen::resize(100, rc::gen::arbitrary<std::uint8_t>())};
  return tensor;
}

Shape any_shape(Index least_side) {
  Shape shape(*inRange<Index>(least_side, 4));
  for (Index& side : shape) side = *inRange<Index>(least_side, 4);
  return shape;
}

Record any_record(Index least_side, DType last_type) {
  Record record{Value::object({{"kind", "tensors"}, {"note", any_value(3)}})};
  for (int i = *inRange(1, 4); i > 0; --i) {
    const auto dtype = static_cast<DType>(*inRange(0, static_cast<int>(last_type) + 1));
    record.tensors["t" + any_text()] = any_tensor(any_shape(least_side), dtype);
  }
  return record;
}

// Each record in its own format, all in one stream.
std::vector<Record> written_and_read(const std::vector<std::pair<Record, Format>>& records) {
  const ScratchFile file;
  for (const auto& [record, format] : records) {
    RecordWriter writer(file.path(), format, OutputFile::Mode::append);
    writer.write(record);
    writer.finish();
  }
  std::vector<Record> read;
  for (RecordReader reader({file.path()}); auto record = reader.next();) read.push_back(*record);
  return read;
}

bool same_numbers(const Tensor& a, const Tensor& b) {
  const Tensor first = a.converted(DType::f64);
  const Tensor second = b.converted(DType::f64);
  const auto same = [](double x, double y) {
    return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
  };
  return a.shape() == b.shape() &&
         std::ranges::equal(first.values<double>(), second.values<double>(), same);
}

TEST_CASE("JSON keeps every value") {
  CHECK(rc::check([] {
    const Value value = any_value(4);
    RC_ASSERT(parse_json(to_json(value)) == value);
  }));
  CHECK(to_json(Value::Array{0.1, 1e22, 2.0, double{0.1F}, 5e-324}) ==
        "[0.1,1e+22,2,0.10000000149011612,5e-324]");
}

TEST_CASE("binary records keep every byte, also among lines of text") {
  CHECK(rc::check([] {
    Record record = any_record(0, DType::boolean);
    record.fields.set("checksum", checksum(record));
    const Record row{Value::object({{"kind", "risk"}, {"note", any_value(2)}})};
    const auto read = written_and_read({{row, Format::ndjson},
                                        {record, Format::binary},
                                        {row, Format::ndjson},
                                        {record, Format::binary}});
    RC_ASSERT(read.size() == 4U);
    RC_ASSERT(read[0].fields == row.fields && read[2].fields == row.fields);
    RC_ASSERT(read[1].fields == record.fields && read[1].tensors == record.tensors);
    RC_ASSERT(read[3].tensors == record.tensors);
  }));
}

TEST_CASE("text keeps every number, finite or not") {
  CHECK(rc::check([] {
    const Record record = any_record(1, DType::i8);
    const Record read = written_and_read({{record, Format::ndjson}}).at(0);
    RC_ASSERT(read.fields == record.fields);
    for (const auto& [name, tensor] : record.tensors)
      RC_ASSERT(same_numbers(tensor, read.tensors.at(name)));
  }));
}

TEST_CASE("a block of prompts survives being written a prompt to a line") {
  CHECK(rc::check([] {
    const Index count = *inRange<Index>(1, 5);
    const Index points = *inRange<Index>(1, 5);
    const Record record{
        Value::object({{"kind", "prompts"}, {"queries", *inRange<Index>(1, points + 1)}}),
        {{"x", any_tensor({count, points, 2}, DType::f32)},
         {"y", any_tensor({count, points}, DType::f64)},
         {"latent", any_tensor({count}, DType::i32)}}};
    std::vector<Prompts> lines;
    for (const Record& line : written_and_read({{record, Format::ndjson}}))
      lines.emplace_back(line);
    RC_ASSERT(std::ssize(lines) == count);
    const Prompts block = Prompts::concatenate(lines);
    RC_ASSERT(block.record().fields == record.fields);
    for (const auto& [name, tensor] : record.tensors)
      RC_ASSERT(same_numbers(tensor, block.at(name)));
  }));
}

TEST_CASE(".npy keeps every byte") {
  CHECK(rc::check([] {
    const auto dtype = *rc::gen::element(DType::f64, DType::f16, DType::i32, DType::u8);
    const Tensor tensor = any_tensor(any_shape(0), dtype);
    const ScratchFile file;
    RecordWriter writer(file.path(), Format::npy);
    writer.write({.tensors = {{"t", tensor}}});
    writer.finish();
    InputFile input(file.path());
    RC_ASSERT(read_npy(input) == tensor);
  }));
}

TEST_CASE("CSV keeps every cell") {
  CHECK(rc::check([] {
    const std::vector<std::string> header{"a" + any_text(), "b" + any_text(), "c"};
    const std::vector<std::string> cells{any_text(), "x" + any_text(), any_text()};
    const std::string text = csv_line(header) + csv_line(cells);
    CsvReader reader(text, "sample");
    std::vector<std::string> read;
    RC_ASSERT(reader.header() == header);
    RC_ASSERT(reader.next(read));
    RC_ASSERT(read == cells);
    RC_ASSERT(!reader.next(read));
  }));
}

}  // namespace
}  // namespace iclab::test
