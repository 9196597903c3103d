#include "nn/mixers/attention_edit.h"

namespace iclab {

std::vector<std::string> AttentionEdit::amend(AttentionEdit& changes) {
  Options::of(*this).apply(Options::of(changes).values(), "attention");
  return {};
}

void AttentionEdits::declare(Options& options) {
  for (AnyAttentionEdit& edit : all_) edit->declare(options);
}

void AttentionEdits::resolve() {
  for (AnyAttentionEdit& edit : all_) edit->resolve();
}

std::vector<std::string> AttentionEdits::amend(AttentionEdits changes) {
  std::vector<std::string> redrawn;
  for (std::size_t i = 0; i < all_.size(); ++i)
    std::ranges::copy(all_[i]->amend(*changes.all_[i]), std::back_inserter(redrawn));
  resolve();
  return redrawn;
}

void AttentionEdits::attach(const Scope& scope, const AttentionSpec& spec, Index width) {
  for (AnyAttentionEdit& edit : all_) {
    if (edit->is_on()) edit->attach(scope, spec, width);
  }
}

std::vector<const AttentionEdit*> AttentionEdits::active() const {
  std::vector<const AttentionEdit*> edits;
  for (const AnyAttentionEdit& edit : all_) {
    if (edit->is_on()) edits.push_back(&*edit);
  }
  return edits;
}

bool AttentionEdits::operator==(const AttentionEdits& other) const {
  return (!any() && !other.any()) || values_of(*this) == values_of(other);
}

}  // namespace iclab
