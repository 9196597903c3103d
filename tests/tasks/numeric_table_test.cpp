#include "tasks/tables/numeric_table.h"

#include "core/error.h"
#include "core/text.h"
#include "io/files/text_encoding.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

struct TableAsRead {
  std::string values;  // rows end in a bar
  std::string notes;
};

// `settings` is "key=value,..", after target=y.
TableAsRead read_table(const std::string& bytes, const std::string& settings = "target=y") {
  TableOptions reading{.target = "y"};
  Options options;
  reading.declare_columns(options);
  reading.declare_reading(options);
  options.apply(parse_named_settings(":" + settings).settings, "table");
  const NumericTable table(file_as_utf8(bytes), "t.csv", reading);
  TableAsRead read{"", join(table.notes(), "\n")};
  std::vector<std::string> cells;
  std::vector<double> row(table.columns().size());
  for (Index r = 0; r < table.rows(); ++r) {
    table.read_row(r, cells, row);
    read.values += fmt::format("{}|", fmt::join(row, " "));
  }
  return read;
}

void check_table(const std::string& bytes, const std::string& values, const std::string& note = "",
                 const std::string& settings = "target=y") {
  CAPTURE(bytes);
  const TableAsRead read = read_table(bytes, settings);
  CHECK(read.values == values);
  CHECK_MESSAGE((note.empty() ? read.notes.empty() : read.notes.find(note) != std::string::npos),
                read.notes);
}

TEST_CASE("tables are read however they were saved") {
  using namespace std::string_literals;
  for (const std::string& text :
       {"a,y\n1.5,2\n3,4000\n"s, "\xEF\xBB\xBF\"a\";\"y\"\r\n\"1.5\";2\r\n;\r\n3;4000"s,
        "\n y\t a \n2\t +1.5\n\n4e3\t3e0\n"s, "a|Y\r1.5|2\r3|4000\r"s, "a;y\n1,5;2\n3;4.000\n"s,
        "a,y\n\"1,5\",2\n3,4 000\n"s, "a,y\n1.5,2\n3,\"4,000\"\n"s, "a, cm;y\n1,5;2,0\n3;4000\n"s,
        "sep=;\na;y\n1,5;2\n3;4'000\n"s, "a,y,\n1.5,2,\n3,4000\n"s, "a,y\n1.5,2,\n3,4000,\n"s,
        "a,y\n1.5,2\na,y\n3,4000\n"s, "a,y\n1.5 kg,$2\n3 kg,\"$4,000.00\"\n"s,
        "\xE9;y\n1,5;2 \x80\n3;4\xA0"s + "000 \x80\n", ""s + "\"a;b;c\",y\n1.5,2\n3,4000\n"}) {
    check_table(text, "1.5 2|3 4000|");
  }
  check_table("a,y\n(1.5),-2%\n\u22123,4%\n", "-1.5 -2|-3 4|");
  check_table("a,y\n1.234,2\n", "1.234 2|");
  check_table("a;y\n1.234;2\n", "1234 2|", "", "decimal=comma");
  check_table("a,\xC9T\xC9 2\n1,2\n", "1 2|", "", "target=\u00E9t\u00E9_2");
}

TEST_CASE("what stands above and below a table is left out, with a note") {
  for (const char* above :
       {"My table\n\n", "y, by region\n", "Survey,,\n,,\n", "# made by y\n# today\n",
        "Exported:,today,\n", "in,,out\n", "```csv\n"}) {
    const std::string table = "a,b,y\n1,2,3\n4,5,6\n7,8,9\n";
    check_table(above + table, "1 2 3|4 5 6|7 8 9|", "the header is line");
  }
  check_table("Data, 2024, final\na;y\n1,5;2,5\n", "1.5 2.5|", "the header is line 2");
  check_table("a,y\na,y\n1,2\n", "1 2|", "", "header-line=2");
  for (const char* below : {"Total,2,3\n", "\nSource: us\n", "Note,,\nMore,,\n", "```\n"})
    check_table(std::string("a,b,y\n1,2,3\n") + below, "1 2 3|", "are totals or notes");
  check_table("a,y\ntotal,1\npart,2\ntotal,3\npart,4\n", "1 1|0 2|1 3|0 4|", "2 categories");
}

TEST_CASE("missing values are imputed, dropped or refused") {
  const std::string text = "a,y\n1,2\n,3\nn/a,4\n5,NA\n-,6\n7,-\n-999,8\n";
  check_table(text, "1 2|nan 3|nan 4|nan 6|-999 8|", "2 rows without a target");
  check_table(text, "1 2|nan 3|nan 4|nan 6|nan 8|", "4 rows without 'a'", "missing=-999");
  check_table(text, "1 2|-999 8|", "3 rows with a missing input", "on-missing=drop");
  check_refusal("line 3: column 'a' has no value", [&] { read_table(text, "on-missing=refuse"); });
  check_table("a,y\n1,None\n2,mild\n3,\n", "1 1|2 0|", "2 classes: 'mild, None'");
}

TEST_CASE("columns of text and identifiers are left out, unless they are asked for") {
  std::string text = ",row,user_id,name,blank,a,y\n";
  std::string plain;
  std::string with_row;
  for (int i = 0; i < 20; ++i) {
    text += fmt::format("{0},{1},{2},\"Doe, J{0}\",,{3},{0}\n", i, i + 1, 7 * i, i % 3);
    plain += fmt::format("{} {}|", i % 3, i);
    with_row += fmt::format("{} {} {}|", i + 1, i % 3, i);
  }
  for (const char* note : {"column 1 has no name", "'row' looks like an identifier",
                           "'user_id' looks like", "'name' is free text", "'blank' is empty"})
    check_table(text, plain, note);
  check_table(text, with_row, "left out", "numeric=ROW");
  check_table("a,y\n1,10\n2,9\n", "1 1|2 0|", "classes: '9, 10'", "categorical=y");
  check_table("a,y\n1st,1\n2nd,2\n2nd,3\n2nd,4\n", "0 1|1 2|1 3|1 4|", "2 categories");
  check_table("a,b,y\nx,ok,1\n,ok,2\n", "1 1|0 2|", "'b' is the same word");
  check_table("a,y\nYes,1\nyes,2\n", "0 1|1 2|", "'Yes' and 'yes' count as two");
}

TEST_CASE("a table that cannot be used names the line and the cause") {
  const auto refused = [](const std::string& words, const std::string& text,
                          const std::string& settings = "target=y") {
    check_refusal(words, [&] { read_table(text, settings); });
  };
  refused("line 3: column 'a' holds 'red' among numbers", "a,y\n1,2\nred,3\n");
  refused("line 4: column 'a' holds 'inf'", "a,y\r\n1,2\r\n\r\ninf,3\r\n");
  refused("line 3: column 'a' holds '2 g'", "a,y\r1,2\r2 g,3\r4,5\r");
  refused("line 2: column 'a' holds 'kg'", "a,y\nkg,m\n1,2\n3,4\n");
  refused("'1,234', which may be 1234 or 1.234", "a,y\n\"1,234\",2\n");
  refused("'1.234', which may be 1.234 or 1234", "a;y\n1.234;2\n");
  refused("line 4: column 'a' holds '2,5' among numbers with a decimal point",
          "a;y\n1.5;1\n3.5;2\n2,5;3\n");
  refused("line 2: has 3 cells", "a,y\n1,2,3\n4,5,6\n");
  refused("line 3: has 1 cells", "a,y\n1,2\n3");
  refused("line 2: a quote is never closed", "a,y\n\"1,2\n");
  refused("names 'a' twice", "a,a,y\n1,2,3\n");
  refused("valid: a, y", "Title\na,y\n1,2\n", "target=z");
  refused("valid: a, b", "a,b\n1,y\n2,n\n");
  refused("may be Ab or aB", "Ab,aB\n1,2\n", "target=ab");
  refused("add a header line", "1,2\n3,4\n");
  refused("no rows", "a,y\n");
  refused("only one class", "a,y\n1,yes\n2,yes\n");
  refused("has no values", "a,y\n1,\n");
  refused("has no line 9", "a,y\n1,2\n", "header-line=9");
  refused("raise --max-categories", "a,y\n1,p\n2,q\n3,r\n", "max-categories=2");
  refused("no column is left as an input: column 'a' is free text", "a,y\np,1\nq,2\nr,3\n");
  refused("workbook", "PK\3\4rest");
}

}  // namespace
}  // namespace iclab::test
