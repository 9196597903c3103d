#include "cli/flags.h"

#include <CLI/CLI.hpp>
#include <numeric>

#include "core/error.h"
#include "core/text.h"
#include "io/files/input_file.h"
#include "io/folded_name.h"
#include "io/records/written_json.h"

namespace iclab {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t cost =
          std::min({row[j] + 1, row[j + 1] + 1, diagonal + (c == b[j] ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], cost);
    }
  }
  return row.back();
}

[[noreturn]] void fail_unknown_option(const Options& known, const std::string& word,
                                      const std::string& prefix) {
  std::vector<std::string> valid;
  for (const auto& option : known.list()) valid.push_back(prefix + option.name);
  const std::string name = word.substr(0, word.find('='));
  const std::string nearest =
      std::ranges::min(valid, {}, [&](const auto& v) { return edit_distance(name, v); });
  throw UsageError("unknown option {}{}; valid: {}", excerpt(name),
                   edit_distance(name, nearest) <= 2 ? " (did you mean " + nearest + "?)" : "",
                   join(valid));
}

// A key may be written as its flag is, in any case, and with _ for -. A null leaves it unset.
Value read_config(const std::string& path, const Options& known) {
  std::string bytes = InputFile(path).read_all();
  return at_place(path, [&] {
    const Value written = parse_written_object(std::move(bytes));
    Value config = Value::object();
    for (const auto& [key, value] : written.as_object()) {
      std::string name = folded_name(key);
      std::ranges::replace(name, ' ', '-');
      if (known.find(name) == nullptr) fail_unknown_option(known, key, "");
      if (config.has(name)) throw UsageError("sets {} twice", excerpt(name));
      if (!value.is_null()) config.set(name, value);
    }
    return config;
  });
}

CLI::Option* add_flag(CLI::App& app, const Option& option) {
  const std::string names = (option.name == "output" ? "-o,--" : "--") + option.name;
  if (option.form == Option::Form::flag) return app.add_flag(names);
  // One word each time, so that a file name after a repeated option is not swallowed.
  return app.add_option(names)->expected(1)->allow_extra_args(false)->take_all();
}

}  // namespace

Options all_flags(const Command& command, const Options& common) {
  Options all = command.options;
  const auto add_new = [&](const Options& options) {
    for (const auto& option : options.list()) {
      if (all.find(option.name) == nullptr) all.add(option);
    }
  };
  for (const auto& section : command.sections) {
    if (section.style == VariantSection::Style::settings) continue;
    for (const auto& variant : section.variants) add_new(variant.options);
  }
  add_new(common);
  return all;
}

Flags parse_flags(const Options& known, int argc, char** argv) {
  Flags flags;
  std::string config;
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  app.add_flag("-h,--help", flags.wants_help);
  app.add_flag("--version", flags.wants_version);
  app.add_option("--config", config);
  app.add_option("words", flags.words);
  std::vector<CLI::Option*> parsed;
  for (const auto& option : known.list()) parsed.push_back(add_flag(app, option));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    throw UsageError("{}; see --help", error.what());
  }
  if (flags.wants_help || flags.wants_version) return flags;
  for (const auto& word : app.remaining()) {
    if (word != "--") fail_unknown_option(known, word, "--");
  }
  if (!config.empty()) flags.settings = read_config(config, known);
  for (std::size_t i = 0; i < parsed.size(); ++i) {
    const Option& option = known.list()[i];
    const auto& words = parsed[i]->results();
    if (words.empty()) continue;
    if (words.back().starts_with("--"))
      throw UsageError("--{} needs a value, but {} follows it", option.name, words.back());
    flags.settings.set(option.name, option.form == Option::Form::repeated ? Value::array_of(words)
                                                                          : Value(words.back()));
  }
  return flags;
}

}  // namespace iclab
