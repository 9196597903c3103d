#include "io/records/prompt_views.h"
#include "io/records/reader.h"
#include "io/records/writer.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

Index count_records(const std::string& bytes) {
  const ScratchFile file(bytes);
  Index count = 0;
  for (RecordReader reader({file.path()}); reader.next();) ++count;
  return count;
}

void check_stream_refused(const std::string& words, const std::string& bytes) {
  check_refusal(words, [&] { count_records(bytes); });
}

std::string with_header(const std::string& header, const std::string& data = "") {
  const Index size = std::ssize(header);
  return std::string(reinterpret_cast<const char*>(&size), 8) + header + data;
}

std::string block_bytes(Index first, Index total) {
  Prompts block = draw_prompts("histogram:length=2", 2);
  block.set_place(RunPlace{first, total});
  const ScratchFile file;
  save_record(file.path(), block.record());
  return file.contents();
}

TEST_CASE("a stream cut at any byte is refused") {
  const std::string stream = block_bytes(0, 4) + block_bytes(2, 4);
  CHECK(count_records(stream + stream) == 4);
  for (std::size_t size = 0; size < stream.size(); ++size)
    check_stream_refused("iclab-test-", stream.substr(0, size));
}

TEST_CASE("a lost block is noticed") {
  check_stream_refused("cut after 2 of 6", block_bytes(0, 6) + block_bytes(0, 2));
  check_stream_refused("goes on at 2", block_bytes(0, 6) + block_bytes(4, 6));
  check_stream_refused("goes on at 0", block_bytes(2, 4));
  check_stream_refused("cut after 2 of endless", block_bytes(0, kEndless));
}

TEST_CASE("damaged headers and sizes past the limits are refused") {
  const auto tensor = [](const std::string& dtype, const std::string& shape,
                         const std::string& offsets) {
    return with_header(R"({"t":{"dtype":")" + dtype + R"(","shape":)" + shape +
                           R"(,"data_offsets":)" + offsets + "}}",
                       "12345678");
  };
  CHECK(count_records(tensor("F32", "[2]", "[0,8]")) == 1);
  check_stream_refused("do not hold", tensor("F32", "[3]", "[0,8]"));
  check_stream_refused("do not hold", tensor("F32", "[4294967296,4294967296]", "[0,0]"));
  check_stream_refused("a side of -2", tensor("F32", "[-2]", "[0,8]"));
  check_stream_refused("hole or overlap", tensor("F32", "[1]", "[4,8]"));
  check_stream_refused("unknown dtype", tensor("F8", "[8]", "[0,8]"));
  check_stream_refused("limit of 8 GiB", tensor("F64", "[2000000000]", "[0,16000000000]"));
  check_stream_refused("limit of 16 MiB", std::string("\xFF\xFF\xFF\xFF\0\0\0\0{", 9));
  check_stream_refused("limit of 16 MiB", std::string(kMaxHeaderBytes + 1, ' '));
  check_stream_refused("damaged header", with_header("{\"t\":"));
  check_stream_refused("UTF-16", std::string("{\0}\0", 4));
  check_stream_refused("limit of 64", std::string(100000, '['));
  check_stream_refused("appears twice", R"({"a":1,"a":2})");
  check_stream_refused("delete its 'checksum'", R"({"kind":"risk","checksum":"xxh3:0"})");
}

TEST_CASE("a byte-order mark, CR and blank lines are ignored") {
  CHECK(count_records(
            "\xEF\xBB\xBF{\"kind\":\"risk\"}\r\n\r\n  \n\xEF\xBB\xBF{\"kind\":\"risk\"}") == 2);
  check_stream_refused("line 3", "{}\n\n{]\n");
}

TEST_CASE("prompts of a wrong shape or with bad values are refused") {
  const auto refused = [](const std::string& words, const std::string& json) {
    check_refusal(words, [&] { PromptViews<float>(parse_prompt(json)); });
  };
  refused("rows differ in length", R"({"x":[[1,2],[3]],"y":[1,2]})");
  refused("shape [3], but the inputs need [2]", R"({"x":[[1],[3]],"y":[1,2,3]})");
  refused("a list of rows", R"({"x":[1,3],"y":[1,2]})");
  refused("needs its labels", R"({"x":[[1]]})");
  refused("only 1 points", R"({"x":[[1]],"y":[1],"queries":2})");
  refused("bare NaN", R"({"x":[[NaN]],"y":[1]})");
  refused("'y' holds a NaN", R"({"x":[[1]],"y":["NaN"]})");
  refused("is not a number", R"({"x":[[1,null]],"y":[1]})");
  refused("too large for float32", R"({"x":[[1e300]],"y":[1]})");
  refused("negative entry", R"({"x":[[1]],"y":[1],"weight":[-1]})");
  refused("not an integer", R"({"tokens":[1.5],"targets":[0]})");
  refused("outside 1..2", R"({"tokens":[1,2],"targets":[0,0],"lengths":3})");
  refused("either 'targets' or one 'label'", R"({"tokens":[1]})");
}

}  // namespace
}  // namespace iclab::test
