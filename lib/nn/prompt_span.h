#pragma once

#include <span>
#include <variant>

#include "io/records/prompt_views.h"

namespace iclab {

// Some prompts on the host, in either number type.
class PromptSpan {
 public:
  template <class T>
  PromptSpan(std::span<const Prompt<T>> prompts) : prompts_(prompts) {}

  // Calls visitor(a span of Prompt<float> or of Prompt<double>).
  template <class Visitor>
  decltype(auto) visit(const Visitor& visitor) const {
    return std::visit(visitor, prompts_);
  }
  // Calls visitor(number, prompt) for each.
  template <class Visitor>
  void for_each(const Visitor& visitor) const {
    visit([&](auto prompts) {
      for (Index i = 0; i < std::ssize(prompts); ++i) visitor(i, prompts[i]);
    });
  }

  Index size() const {
    return visit([](auto prompts) { return std::ssize(prompts); });
  }
  PromptSpan subspan(Index first, Index count) const {
    return visit([=](auto prompts) { return PromptSpan(prompts.subspan(first, count)); });
  }

 private:
  std::variant<std::span<const Prompt<float>>, std::span<const Prompt<double>>> prompts_;
};

// The first point of a prompt that is predicted.
template <class T>
Index first_covered(const Prompt<T>& prompt, Coverage coverage) {
  return coverage == Coverage::all ? 0 : prompt.examples;
}

}  // namespace iclab
