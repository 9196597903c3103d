#include "io/records/prompt_views.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

Tensor integers(const Prompts& block, std::string_view name) {
  return at_place(fmt::format("'{}'", name), [&] { return block.at(name).converted(DType::i32); });
}

}  // namespace

template <class T>
PromptViews<T>::PromptViews(const Prompts& block) : views_(block.count()) {
  at_place(block.record().origin, [&] {
    const T* weight = hold_finite(block, "weight");
    const Index size = block.count() * block.positions();
    if (weight != nullptr && std::any_of(weight, weight + size, [](T w) { return w < 0; })) {
      throw UsageError("'weight' has a negative entry; 0 leaves a position unscored");
    }
    for (Index i = 0; i < block.count(); ++i) {
      views_[i].weight = weight != nullptr ? weight + i * block.positions() : nullptr;
    }
    block.has_tokens() ? view_tokens(block) : view_vectors(block);
    view_answers(block);
  });
}

template <class T>
const T* PromptViews<T>::hold_finite(const Prompts& block, std::string_view name) {
  const Tensor* stored = block.find(name);
  if (stored == nullptr) return nullptr;
  const Tensor& tensor = storage_.emplace_back(stored->converted(kDTypeOf<T>));
  const auto values = tensor.values<T>();
  // A finite sum of squares settles it fastest; one that overflows settles nothing.
  if (std::isfinite(kernels<T>().dot(tensor.size(), values.data(), values.data())) ||
      tensor.all_finite())
    return values.data();
  const Index bad =
      std::ranges::find_if_not(values, [](T v) { return std::isfinite(v); }) - values.begin();
  const char* what = std::isnan(values[bad]) ? "a NaN" : "an infinity";
  throw UsageError(
      "'{}' holds {}{}; fix the generator", name,
      stored->all_finite() ? "a number too large for float32" : what,
      block.count() > 1 ? fmt::format(" in prompt {}", bad * block.count() / tensor.size()) : "");
}

template <class T>
void PromptViews<T>::view_vectors(const Prompts& block) {
  const T* x = hold_finite(block, "x");
  const T* y = hold_finite(block, "y");
  const T* y_clean = hold_finite(block, "y_clean");
  const T* const first_y = y;
  for (auto& view : views_) {
    view.x = x;
    view.y = y;
    view.y_clean = y_clean != nullptr ? y_clean + (y - first_y) : nullptr;
    view.length = block.positions();
    view.examples = block.positions() - block.queries();
    view.dim = block.dim();
    view.label_dim = block.label_dim();
    x += view.length * view.dim;
    y += view.length * view.label_dim;
  }
}

template <class T>
void PromptViews<T>::view_tokens(const Prompts& block) {
  const Index width = block.positions();
  const Tensor tokens = storage_.emplace_back(integers(block, "tokens"));
  const Tensor lengths = block.find("lengths") != nullptr ? integers(block, "lengths") : Tensor();
  const bool has_types = block.find("token_types") != nullptr;
  const Tensor types = storage_.emplace_back(has_types ? integers(block, "token_types") : Tensor());
  const T* targets = hold_finite(block, "targets");
  const T* labels = hold_finite(block, "label");
  const T* y_clean = hold_finite(block, "y_clean");
  T* y =
      storage_.emplace_back(Tensor::zeros(kDTypeOf<T>, tokens.shape())).template values<T>().data();
  T* weight =
      storage_.emplace_back(Tensor::zeros(kDTypeOf<T>, tokens.shape())).template values<T>().data();
  for (Index i = 0; i < block.count(); ++i, y += width, weight += width) {
    Prompt<T>& view = views_[i];
    view.tokens = tokens.values<std::int32_t>().data() + i * width;
    if (has_types) view.token_types = types.values<std::int32_t>().data() + i * width;
    view.length = lengths.size() > 0 ? lengths.values<std::int32_t>()[i] : width;
    if (view.length < 1 || view.length > width) {
      throw UsageError("'lengths' holds {}, outside 1..{}", view.length, width);
    }
    for (Index t = 0; t < view.length; ++t) {
      if (view.tokens[t] < 0) throw UsageError("'tokens' holds {}; ids start at 0", view.tokens[t]);
      const bool scored = targets != nullptr ? targets[i * width + t] != -1 : t == view.length - 1;
      if (!scored) continue;
      y[t] = targets != nullptr ? targets[i * width + t] : labels[i];
      weight[t] = view.weight_at(t);
      if (y[t] == -100)
        throw UsageError("a target is -100; here -1 marks a position that is not scored");
    }
    view.y = y;
    view.y_clean = y_clean != nullptr ? y_clean + i * width : nullptr;
    view.weight = weight;
  }
}

// A `foil` of another form is only a latent.
template <class T>
void PromptViews<T>::view_answers(const Prompts& block) {
  const Tensor* foil = block.find("foil");
  const bool has_foil = foil != nullptr && foil->rank() == 1 && !is_floating(foil->dtype());
  const Tensor foils = has_foil ? foil->converted(DType::i64) : Tensor();
  const bool has_answers = block.has_tokens() && block.record().fields.get("answers") == true;
  for (Index i = 0; i < block.count() && (has_foil || has_answers); ++i) {
    Prompt<T>& view = views_[i];
    if (has_foil) view.foil = foils.values<Index>()[i];
    Index first = 0;
    while (has_answers && first < view.length && view.weight_at(first) == 0) ++first;
    if (has_answers) view.answer_tokens = std::max<Index>(0, view.length - 1 - first);
  }
}

template class PromptViews<float>;
template class PromptViews<double>;

}  // namespace iclab
