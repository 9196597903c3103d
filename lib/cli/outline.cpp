#include "cli/outline.h"

#include <algorithm>
#include <set>

#include "cli/flags.h"
#include "core/error.h"
#include "core/text.h"

namespace iclab {
namespace {

std::string default_text(const Option& option) {
  if (option.name == "threads") return "the CPUs that it may use";  // not this machine's number
  const Value value = option.get();
  if (value.is_bool()) return value.as_bool() ? "on" : "off";
  if (value.is_null()) return option.form == Option::Form::repeated ? "none" : "unset";
  return value.text();
}

OutlineEntry flag_entry(const Option& option, const std::string& defaults, bool is_nested = false) {
  return {fmt::format("{}--{} {}", option.name == "output" ? "-o, " : "", option.name,
                      option.placeholder),
          fmt::format("{}{} [{}]", option.help,
                      option.form == Option::Form::repeated ? "; may be repeated" : "", defaults),
          is_nested};
}

void add_flags(OutlineSection& section, const Options& options) {
  for (const auto& option : options.list())
    section.entries.push_back(flag_entry(option, default_text(option)));
}

// Lists a variant's flags. Those already in `explained` get only a name and a default.
void add_variant_flags(OutlineSection& section, const Options& options,
                       std::set<std::string>& explained) {
  std::vector<std::string> repeated;
  for (const auto& option : options.list()) {
    if (explained.insert(option.name + " " + option.help).second) {
      section.entries.push_back(flag_entry(option, default_text(option), true));
    } else {
      repeated.push_back(fmt::format("--{} [{}]", option.name, default_text(option)));
    }
  }
  if (!repeated.empty()) section.entries.push_back({"as above:", join(repeated), true});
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

OutlineSection outline_of(const VariantSection& section) {
  using Style = VariantSection::Style;
  OutlineSection outline{section.title};
  std::set<std::string> explained;
  for (const auto& variant : section.variants) {
    std::vector<std::string> keys;
    for (const auto& option : variant.options.list())
      keys.push_back(option.name + "=" +
                     (option.form == Option::Form::flag ? "true" : option.placeholder));
    const bool shows_keys = section.style == Style::settings && !keys.empty();
    if (!variant.summary.empty())
      outline.entries.push_back(
          {variant.name + (shows_keys ? ":" + join(keys, ",") : ""), variant.summary});
    if (section.style == Style::flags) add_variant_flags(outline, variant.options, explained);
  }
  if (section.style != Style::merged_flags) return outline;
  Command only_this;
  only_this.sections = {section};
  const Options flags = all_flags(only_this, {});
  for (const auto& option : flags.list())
    outline.entries.push_back(flag_entry(option, merged_defaults(section.variants, option.name)));
  return outline;
}

}  // namespace

std::vector<OutlineSection> outline_of(const Command& command, const Options& common) {
  OutlineSection own{"Options, with their defaults in brackets"};
  add_flags(own, command.options);
  add_flags(own, common);
  own.entries.push_back(
      {"--config FILE", "a JSON object keyed by option names; the command line wins"});
  own.entries.push_back(
      {"-h, --help, --version", "print this, or the version and the kernels in use"});
  std::vector<OutlineSection> sections{own};
  for (const auto& section : command.sections) sections.push_back(outline_of(section));
  return sections;
}

}  // namespace iclab
