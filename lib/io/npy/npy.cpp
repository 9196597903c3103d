#include "io/npy/npy.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/options.h"
#include "core/text.h"
#include "io/records/binary.h"

namespace iclab {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
// In the order of DType. NumPy has no bfloat16.
constexpr std::array<std::string_view, 13> kTypeCodes{"f8", "f4", "f2", "",   "i8", "i4", "i2",
                                                      "i1", "u8", "u4", "u2", "u1", "b1"};

std::string read_bytes(InputFile& input, Index count) {
  std::string text(count, '\0');
  if (input.read(std::as_writable_bytes(std::span(text))) < count) {
    throw UsageError("the .npy header is cut");
  }
  return text;
}

std::string read_header(InputFile& input) {
  const int major = static_cast<unsigned char>(read_bytes(input, 8)[6]);
  if (major < 1 || major > 3) throw UsageError(".npy version {} is unknown", major);
  Index length = 0;
  std::ranges::copy(read_bytes(input, major == 1 ? 2 : 4), reinterpret_cast<char*>(&length));
  if (length > kMaxHeaderBytes)
    throw UsageError("the .npy header is over the limit of {}", bytes_text(kMaxHeaderBytes));
  return read_bytes(input, length);
}

// The header is a Python literal: {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }
std::string_view text_after(std::string_view header, std::string_view key) {
  const auto colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) throw UsageError("the .npy header has no '{}'", key);
  return trim(header.substr(colon + 1));
}

Shape parse_shape(std::string_view text) {
  const auto close = text.find(')');
  if (!text.starts_with('(') || close == std::string_view::npos ||
      std::ranges::count(text.substr(0, close), ',') >= kMaxJsonDepth) {
    throw UsageError("the .npy shape is damaged");
  }
  Shape shape;
  for (const auto& word : split(text.substr(1, close - 1), ',')) {
    if (trim(word).empty()) continue;
    shape.push_back(parse_integer(trim(word)).value_or(-1));
    if (shape.back() < 0 || shape.back() > kMaxRecordBytes || std::ssize(shape) == kMaxJsonDepth) {
      throw UsageError("the .npy shape is damaged");
    }
  }
  return shape;
}

// The type is a byte order, a letter and a size in quotes, or a list of named fields.
[[noreturn]] void fail_type(std::string_view type) {
  const char letter = type.starts_with('[') ? 'V' : (type.size() > 2 ? type[2] : '?');
  const auto fail = [](std::string_view what, std::string_view remedy) {
    return UsageError("the array holds {}, not plain numbers; {}", what, remedy);
  };
  if (letter == 'c') throw fail("complex numbers", "save .real and .imag");
  if (letter == 'O') throw fail("Python objects", "use .astype(float), on rows of one length");
  if (letter == 'U' || letter == 'S') throw fail("strings", "leave it out, or number them");
  if (letter == 'M' || letter == 'm') throw fail("dates or durations", "use .astype(float)");
  if (letter == 'f') throw fail("long doubles", "use .astype(float)");
  if (type.starts_with('[')) throw fail("named fields", "save each field as an array");
  if (letter == 'V') throw fail("raw bytes, as bfloat16 and fp8 are saved", "use .astype(float)");
  throw fail("the type " + excerpt(type.substr(0, type.find(','))), "use .astype(float)");
}

Tensor from_column_major(const Tensor& stored) {
  Tensor result(stored.dtype(), stored.shape());
  const Index item = size_of(stored.dtype());
  for (Index from = 0; from < stored.size(); ++from) {
    Index to = 0;
    Index rest = from;
    for (const Index side : stored.shape()) {
      to = to * side + rest % side;
      rest /= side;
    }
    std::copy_n(&stored.bytes()[from * item], item, &result.bytes()[to * item]);
  }
  return result;
}

struct ArrayFormat {
  DType dtype;
  Shape shape;
  bool is_big_endian;
  bool is_column_major;
};

ArrayFormat read_format(InputFile& input) {
  const std::string header = read_header(input);
  const std::string_view type = text_after(header, "descr");  // such as '<f8'
  const bool is_simple = type.size() > 4 && type[4] == type[0];
  const auto* code = std::ranges::find(kTypeCodes, is_simple ? type.substr(2, 2) : "?");
  if (code == kTypeCodes.end()) fail_type(type);
  return {static_cast<DType>(code - kTypeCodes.begin()), parse_shape(text_after(header, "shape")),
          type[1] == '>', text_after(header, "fortran_order").starts_with("True")};
}

Tensor read_elements(InputFile& input, const ArrayFormat& format, Index record_bytes) {
  const Index item = size_of(format.dtype);
  const double bytes = element_count(format.shape) * static_cast<double>(item);
  // A file that is too short for its array is called cut, by read_tensor.
  if (bytes <= kMaxRecordBytes && input.may_hold(static_cast<Index>(bytes)))
    require_record_fits(static_cast<double>(record_bytes) + bytes);
  const Tensor tensor = read_tensor(input, format.dtype, format.shape);
  for (Index i = 0; format.is_big_endian && i < tensor.size(); ++i)
    std::ranges::reverse(tensor.bytes().subspan(i * item, item));
  return format.is_column_major ? from_column_major(tensor) : tensor;
}

}  // namespace

bool npy_follows(InputFile& input) { return input.peek(kMagic.size()) == kMagic; }

Tensor read_npy(InputFile& input, Index record_bytes) {
  return read_elements(input, read_format(input), record_bytes);
}

NpyRows::NpyRows(InputFile& input) : input_(input) {
  const ArrayFormat format = read_format(input);
  dtype_ = format.dtype;
  shape_ = format.shape;
  is_big_endian_ = format.is_big_endian;
  if (format.is_column_major || shape_.empty()) whole_ = read_elements(input, format, 0);
}

std::optional<Tensor> NpyRows::next() {
  if (shape_.empty() || done_ == shape_[0]) return std::nullopt;
  ++done_;
  if (whole_) return whole_->slice(done_ - 1, 1);
  Shape one = shape_;
  one[0] = 1;
  return read_elements(input_, {dtype_, one, is_big_endian_, false}, 0);
}

// The records of several models may alternate. Those of one go on with its next prompt, or a new
// task.
NpyWriter::Series& NpyWriter::series_for(const Record& record) {
  const bool has_activations = record.kind() == "activations";
  Value model = has_activations ? record.fields : Value::object();
  const Value task = model.take("task");
  const Value prompt = model.take("prompt");
  model.take("functions");
  auto found = std::ranges::find_if(series_, [&](const Series& series) {
    return record.kind() != "model" && series.model == model &&
           (series.task != task || series.next_prompt == prompt);
  });
  Series& series = found != series_.end() ? *found : series_.emplace_back(Series{std::move(model)});
  series.task = task;
  const Shape& shape = record.tensors.begin()->second.shape();
  if (prompt.is_integer() && !shape.empty()) series.next_prompt = prompt.as_integer() + shape[0];
  return series;
}

void NpyWriter::add(const Record& record) {
  Tensor tensor = record.tensors.begin()->second;
  if (tensor.dtype() == DType::bf16) tensor = tensor.converted(DType::f32);
  const std::size_t known = series_.size();
  Series& series = series_for(record);
  const bool is_new = series_.size() > known;
  Shape& shape = series.shape;
  const bool fits =
      is_new || (tensor.rank() == std::ssize(shape) && !shape.empty() &&
                 std::equal(shape.begin() + 1, shape.end(), tensor.shape().begin() + 1));
  if (!fits || tensor.dtype() != dtype_.value_or(tensor.dtype())) {
    throw UsageError(
        "{} {} cannot follow {} {} in one .npy file; cut the stream with cat-records --split",
        name_of(tensor.dtype()), shape_text(tensor.shape()), name_of(*dtype_),
        shape_text(series_[0].shape));
  }
  dtype_ = tensor.dtype();
  if (is_new) {
    shape = tensor.shape();
  } else {
    shape[0] += tensor.shape()[0];
  }
  series.data.add({reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()});
}

void NpyWriter::finish(OutputFile& output) {
  if (!dtype_) return;
  for (const Series& series : series_) {
    if (series.shape == series_[0].shape) continue;
    throw UsageError(
        "one model gives {} and another {}, which one .npy file cannot hold; give the models one "
        "at a time",
        shape_text(series_[0].shape), shape_text(series.shape));
  }
  std::string sides = series_.size() > 1 ? fmt::format("{},", series_.size()) : "";
  for (const Index side : series_[0].shape) sides += fmt::format("{},", side);
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}",
                                   kTypeCodes[static_cast<std::size_t>(*dtype_)], sides);
  constexpr Index kPreamble = 10;  // magic, version and length; the data start on a multiple of 64
  const auto length =
      static_cast<std::uint16_t>(round_up(kPreamble + std::ssize(header) + 1, 64) - kPreamble);
  header.resize(length - 1, ' ');
  output.write(kMagic);
  output.write(std::string_view("\1\0", 2));
  output.write(std::as_bytes(std::span(&length, 1)));
  output.write(header + '\n');
  for (Series& series : series_)
    series.data.replay([&](std::string_view piece) { output.write(piece); });
}

}  // namespace iclab
