#include "cli/completion.h"

#include "core/error.h"
#include "core/text.h"

namespace iclab {
namespace {

// Shell lines that offer these flags, or the choices of the one that was just typed.
std::string offers(const Options& options) {
  std::string flags;
  std::string lines;
  for (const Option& option : options.list()) {
    flags += " --" + option.name;
    const auto choices = split(option.placeholder, '|');
    if (option.form != Option::Form::flag)
      lines += fmt::format("  [[ $3 != --{} ]] || values='{} '\n", option.name,
                           choices.size() > 1 ? join(choices, " ") : "");
  }
  return fmt::format("  flags+='{}'\n{}", flags, lines);
}

}  // namespace

std::string bash_completion(const std::string& name, const Command& command,
                            const Options& common) {
  using Style = VariantSection::Style;
  std::string body = offers(common) + offers(command.options);
  for (const VariantSection& section : command.sections) {
    const std::string names = join(names_in(section.variants), " ");
    if (section.style == Style::settings) {
      body += fmt::format("  [[ $3 != --baseline ]] || values='{}'\n", names);
      continue;
    }
    if (section.style == Style::flags)
      body += fmt::format("  ((COMP_CWORD > 1)) || words='{}'\n", names);
    for (const Variant& variant : section.variants) {
      body += section.style == Style::flags
                  ? fmt::format("  if [[ ${{COMP_WORDS[1]}} == {} ]]; then\n{}  fi\n", variant.name,
                                offers(variant.options))
                  : offers(variant.options);
    }
  }
  return fmt::format(
      "_iclab_{0}() {{\n"
      "  local flags='--help --version --config' words= values=\n"
      "{1}"
      "  [[ $2 != -* ]] || words=$flags\n"
      "  mapfile -t COMPREPLY < <(compgen -W \"${{values:-$words}}\" -- \"$2\" | sort -u)\n"
      "}}\n"
      "complete -o default -F _iclab_{0} {0}\n",
      name, body);
}

}  // namespace iclab
