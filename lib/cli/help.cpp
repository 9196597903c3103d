#include "cli/help.h"

#include <algorithm>
#include <set>

#include "cli/flags.h"
#include "core/error.h"
#include "core/text.h"

namespace iclab {
namespace {

constexpr std::size_t kTextColumn = 28;
constexpr std::size_t kLineWidth = 100;

// `label`, and `text` folded in a column beside it.
std::string entry(const std::string& label, const std::string& text,
                  std::size_t column = kTextColumn) {
  std::string lines;
  std::string line = label;
  for (const auto& word : split(text, ' ')) {
    const bool is_first = line == label;
    if (is_first ? line.size() + 1 > column : line.size() + 1 + word.size() > kLineWidth) {
      lines += std::exchange(line, "") + '\n';
    }
    line.resize(std::max(line.size() + 1, column), ' ');
    line += word;
  }
  return lines + line + '\n';
}

std::string default_text(const Option& option) {
  const Value value = option.get();
  if (value.is_bool()) return value.as_bool() ? "on" : "off";
  if (value.is_null()) return option.form == Option::Form::repeated ? "none" : "unset";
  return value.text();
}

std::string flag_entry(const Option& option, const std::string& defaults,
                       const std::string& indent = "  ") {
  return entry(
      fmt::format("{}{}--{} {}", indent, option.name == "output" ? "-o, " : "", option.name,
                  option.placeholder),
      fmt::format("{}{} [{}]", option.help,
                  option.form == Option::Form::repeated ? "; may be repeated" : "", defaults));
}

std::string flag_entries(const Options& options) {
  std::string text;
  for (const auto& option : options.list()) text += flag_entry(option, default_text(option));
  return text;
}

// Those that an earlier variant has explained are only named, with their defaults.
std::string variant_flag_entries(const Options& options, std::set<std::string>& explained) {
  std::string text;
  std::vector<std::string> repeated;
  for (const auto& option : options.list()) {
    if (explained.insert(option.name + " " + option.help).second) {
      text += flag_entry(option, default_text(option), "    ");
    } else {
      repeated.push_back(fmt::format("--{} [{}]", option.name, default_text(option)));
    }
  }
  return repeated.empty() ? text : text + entry("    as above:", join(repeated));
}

// "64" if all variants have that default, and otherwise "gpt2, linear: 64; counting: 32".
std::string merged_defaults(const std::vector<Variant>& variants, const std::string& name) {
  std::vector<std::pair<std::string, std::vector<std::string>>> owners;  // of each default
  for (const auto& variant : variants) {
    const Option* option = variant.options.find(name);
    if (option == nullptr) continue;
    const std::string text = default_text(*option);
    auto found =
        std::ranges::find_if(owners, [&](const auto& owner) { return owner.first == text; });
    if (found == owners.end()) found = owners.insert(found, {text, {}});
    found->second.push_back(variant.name);
  }
  if (owners.front().second.size() == variants.size()) return owners.front().first;
  std::vector<std::string> parts;
  parts.reserve(owners.size());
  for (const auto& [text, names] : owners) parts.push_back(join(names) + ": " + text);
  return join(parts, "; ");
}

std::string section_text(const VariantSection& section) {
  using Style = VariantSection::Style;
  std::string text = "\n" + section.title + ":\n";
  std::set<std::string> explained;
  for (const auto& variant : section.variants) {
    std::vector<std::string> keys;
    for (const auto& option : variant.options.list())
      keys.push_back(option.name + "=" +
                     (option.form == Option::Form::flag ? "true" : option.placeholder));
    const bool shows_keys = section.style == Style::settings && !keys.empty();
    if (!variant.summary.empty())
      text +=
          entry("  " + variant.name + (shows_keys ? ":" + join(keys, ",") : ""), variant.summary);
    if (section.style == Style::flags) text += variant_flag_entries(variant.options, explained);
  }
  if (section.style != Style::merged_flags) return text;
  Command only_this;
  only_this.sections = {section};
  const Options flags = all_flags(only_this, {});
  for (const auto& option : flags.list())
    text += flag_entry(option, merged_defaults(section.variants, option.name));
  return text;
}

}  // namespace

std::string help_text(const std::string& name, const Command& command, const Options& common) {
  std::string text = fmt::format("Usage: {} {}\n\n{}\n", name, command.usage, command.summary);
  text += entry("  stdin:", command.reads, 10) + entry("  stdout:", command.writes, 10);
  text += "\nOptions, with their defaults in brackets:\n" + flag_entries(command.options) +
          flag_entries(common);
  text += entry("  --config FILE", "a JSON object keyed by option names; the command line wins");
  text += "  -h, --help, --version\n";
  for (const auto& section : command.sections) text += section_text(section);
  return text + "\nExample:\n  " + join(split(command.example, '\n'), "\n    ") + "\n";
}

}  // namespace iclab
