#include "io/files/other_formats.h"

#include <algorithm>
#include <array>

#include "core/error.h"

namespace iclab {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUnpack = "unpack it first";
constexpr std::string_view kRepack =
    "unpack it first, or compress it once with gzip, which is read";
constexpr std::string_view kSaveTable = "save a table as CSV";
constexpr std::string_view kSaveData = "save arrays as .npz or safetensors, and a table as CSV";
constexpr std::string_view kNoData = "name a file of data";

struct Signature {
  std::string_view magic;
  std::string_view what;
  std::string_view remedy;
  std::size_t offset = 0;
};

// None of these occurs in text.
constexpr auto kSignatures = std::to_array<Signature>({
    {"\x1F\x8B\x08", "gzip data after or inside other data", "unpack each file with zcat -f"},
    {"\3757zXZ\0"sv, "compressed with xz", kRepack},
    {"\x5D\0\0\x80\0"sv, "compressed with lzma", kRepack},
    {"\x28\xB5\x2F\xFD", "compressed with zstd", kRepack},
    {"1AY&SY", "compressed with bzip2", kRepack, 4},
    {"\x04\x22\x4D\x18", "compressed with lz4", kRepack},
    {"\x1F\x9D\x90", "packed with compress", kRepack},
    {"7z\xBC\xAF\x27\x1C", "a 7z archive", kUnpack},
    {"Rar!\x1A\x07", "a rar archive", kUnpack},
    {"ustar\00000"sv, "a tar archive", kUnpack, 257},
    {"ustar  \0"sv, "a tar archive", kUnpack, 257},
    {"PK\5\6", "an empty zip archive", kNoData},
    {"\xD0\xCF\x11\xE0", "an .xls workbook", kSaveTable},
    {"PAR1\x15", "a Parquet file", kSaveTable},
    {"ARROW1\0"sv, "an Arrow or Feather file", kSaveTable},
    {"FEA1\0"sv, "a Feather file", kSaveTable},
    {"\xFF\xFF\xFF\xFF", "an Arrow stream", kSaveTable},
    {"Obj\1", "an Avro file", kSaveTable},
    {"SQLite format 3\0"sv, "an SQLite database", kSaveTable},
    {"<stata_dta>", "a Stata file", kSaveTable},
    {"$FL2@(#)", "an SPSS file", kSaveTable},
    {"X\n\0\0\0"sv, "an R data file", kSaveTable},
    {"\nX\n\0\0\0"sv, "an R data file", kSaveTable, 4},
    {"\x89HDF\r\n", "an HDF5 file", kSaveData},
    {"CDF\1", "a NetCDF file", kSaveData},
    {"CDF\2", "a NetCDF file", kSaveData},
    {" MAT-file", "a MATLAB .mat file", kSaveData, 10},
    {"GGUF\2", "a GGUF model", "use its safetensors files"},
    {"GGUF\3", "a GGUF model", "use its safetensors files"},
    {"\x93NUMPY", "a NumPy .npy file", kSaveTable},
    {"\0\0\0\0{\""sv, "a safetensors file", "cat-records --format csv converts it", 4},
    {"%PDF-1.", "a PDF document", kNoData},
    {"\x89PNG", "a PNG image", kNoData},
    {"\xFF\xD8\xFF", "a JPEG image", kNoData},
    {"version https://git-lfs", "a pointer to a file in Git LFS", "run git lfs pull"},
});

[[noreturn]] void fail_format(std::string_view what, std::string_view remedy) {
  throw UsageError("is {}, which is not read here; {}", what, remedy);
}

[[noreturn]] void fail_zip(std::string_view first_name) {
  if (first_name.ends_with(".npy")) fail_format("a NumPy .npz file", kSaveTable);
  if (first_name.ends_with("/data.pkl")) fail_format("a pickle from torch.save", kSaveData);
  fail_format("a zip archive, or an .xlsx or .ods workbook", "unpack it, or save the sheet as CSV");
}

// From protocol 2 on. A cut binary record may start with the first two bytes, but then a zero.
bool is_pickle(std::string_view start) {
  return start.size() > 2 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5 && start[2] != 0;
}

}  // namespace

std::string_view first_name_in_zip(std::string_view start) {
  constexpr std::size_t kLengthAt = 26;  // in the file's local header
  constexpr std::size_t kNameAt = 30;
  if (!start.starts_with("PK\3\4") || start.size() < kNameAt) return {};
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(start[at]); };
  return start.substr(kNameAt, byte(kLengthAt) + 256U * byte(kLengthAt + 1));
}

void refuse_other_formats(std::string_view start) {
  if (start.starts_with("PK\3\4")) fail_zip(first_name_in_zip(start));
  if (is_pickle(start)) fail_format("a Python pickle", kSaveData);
  for (const auto& [magic, what, remedy, offset] : kSignatures) {
    if (start.substr(std::min(offset, start.size())).starts_with(magic)) fail_format(what, remedy);
  }
}

}  // namespace iclab
