#include "training/batches.h"

#include <array>
#include <deque>
#include <numeric>

#include "core/error.h"
#include "core/hash.h"
#include "core/memory.h"
#include "math/random.h"

namespace iclab {
namespace {

// Hashes an array of every prompt, joining those that lie end to end: XXH3 is fast on long pieces.
template <class T, class Array>
void add_arrays(Hash& hash, std::span<const Prompt<T>> prompts, const Array& array_of) {
  decltype(array_of(prompts[0])) piece;
  for (const Prompt<T>& prompt : prompts) {
    const auto array = array_of(prompt);
    if (array.data() == piece.data() + piece.size()) {
      piece = {piece.data(), piece.size() + array.size()};
    } else {
      hash.add(std::as_bytes(std::exchange(piece, array)));
    }
  }
  hash.add(std::as_bytes(piece));
}

template <class T>
class PromptHash {
 public:
  void add(std::span<const Prompt<T>> prompts);
  std::string digest() const;

 private:
  Hash inputs_, labels_, weights_, shapes_;
  std::array<Index, 2> shape_{};
  Index count_ = 0;
};

template <class T>
class TypedBatches : public Batches {
 public:
  TypedBatches(PromptQueue& queue, const TrainOptions& options, const PassPlanner& planner,
               Index passes_at_once);
  PromptSpan next() override;
  std::string digest() const override { return hash_.digest(); }

 private:
  struct Held {
    explicit Held(Prompts prompts) : block(std::move(prompts)), views(block) {}
    Prompts block;
    PromptViews<T> views;
    Index taken = 0;
  };
  bool hold_next_block();
  void take(Index count, std::vector<Prompt<T>>& into);
  void next_from_stream();
  void next_from_epoch();

  PromptQueue& queue_;
  const TrainOptions& options_;
  const PassPlanner& planner_;
  Index passes_at_once_;
  std::deque<Held> held_;
  std::optional<PromptShape> longest_;  // of vector prompts
  Index untaken_ = 0;
  std::vector<Prompt<T>> all_;  // with --epochs
  std::vector<Index> order_;
  std::vector<Prompt<T>> batch_;
  PromptHash<T> hash_;
};

template <class T>
void PromptHash<T>::add(std::span<const Prompt<T>> prompts) {
  using View = const Prompt<T>&;
  add_arrays(inputs_, prompts, [](View p) {
    return p.x != nullptr ? std::as_bytes(std::span(p.x, p.length * p.dim))
                          : std::as_bytes(std::span(p.tokens, p.length));
  });
  add_arrays(labels_, prompts, [](View p) { return std::span(p.y, p.length * p.label_dim); });
  add_arrays(weights_, prompts,
             [](View p) { return std::span(p.weight, p.weight != nullptr ? p.length : 0); });
  for (View prompt : prompts) {
    if (prompt.token_types != nullptr) shapes_.add(prompt.token_types, prompt.length);
    const std::array shape{prompt.length, prompt.examples};
    if (std::exchange(shape_, shape) != shape) shapes_.add(&count_, 1).add(shape.data(), 2);
    ++count_;
  }
}

template <class T>
std::string PromptHash<T>::digest() const {
  const std::array parts{inputs_.number(), labels_.number(), weights_.number(), shapes_.number()};
  return Hash().add(parts.data(), parts.size()).digest();
}

template <class T>
TypedBatches<T>::TypedBatches(PromptQueue& queue, const TrainOptions& options,
                              const PassPlanner& planner, Index passes_at_once)
    : queue_(queue), options_(options), planner_(planner), passes_at_once_(passes_at_once) {
  const Prompts& first = queue.front();
  const double prompt_bytes =
      static_cast<double>(first.record().tensor_bytes()) / static_cast<double>(first.count());
  if (!options.epochs)
    require_memory(3 * (prompt_bytes + sizeof(Prompt<T>)) * static_cast<double>(options.batch),
                   "a batch", "lower --batch");
  hold_next_block();
  if (!options.epochs) return;
  while (hold_next_block()) {
  }
  all_.reserve(untaken_);
  take(untaken_, all_);
  order_.resize(all_.size());
}

template <class T>
bool TypedBatches<T>::hold_next_block() {
  auto block = queue_.next();
  if (!block) return false;
  const Held& held = held_.emplace_back(std::move(*block));
  planner_.require_fit(held.block, held.views, passes_at_once_, Use::training);
  if (!held.block.has_tokens()) {
    const PromptShape shape{held.views[0].length, held.views[0].examples};
    const PromptShape earlier = longest_.value_or(shape);
    longest_ = std::max(shape, earlier);
    if (shape != earlier)
      planner_.require_pass_memory(*longest_, Index{sizeof(T)} * passes_at_once_,
                                   Use::mixed_training);
  }
  untaken_ += held.views.size();
  return true;
}

template <class T>
void TypedBatches<T>::take(Index count, std::vector<Prompt<T>>& into) {
  untaken_ -= count;
  for (auto held = held_.begin(); count > 0; ++held) {
    const auto part =
        held->views.all().subspan(held->taken, std::min(count, held->views.size() - held->taken));
    into.insert(into.end(), part.begin(), part.end());
    runs_.add(held->block, std::ssize(part));
    for (const Prompt<T>& prompt :
         held->block.has_tokens() ? part : part.first(part.empty() ? 0 : 1))
      runs_.note_length(prompt.tokens != nullptr ? prompt.length : prompt.examples);
    held->taken += std::ssize(part);
    count -= std::ssize(part);
  }
  hash_.add(into);
}

template <class T>
void TypedBatches<T>::next_from_stream() {
  while (!held_.empty() && held_.front().taken == held_.front().views.size()) held_.pop_front();
  while (untaken_ < options_.batch) {
    if (hold_next_block()) continue;
    throw UsageError(
        "the input ends after {} prompts, but {} steps of {} need {}; give more, lower --steps, or "
        "reuse them with --epochs",
        position_ + untaken_, options_.steps, options_.batch, options_.steps * options_.batch);
  }
  take(options_.batch, batch_);
}

// The last batch of an epoch may be short.
template <class T>
void TypedBatches<T>::next_from_epoch() {
  if (position_ == std::ssize(all_)) {
    ++epoch_;
    position_ = 0;
  }
  if (position_ == 0) {
    std::iota(order_.begin(), order_.end(), 0);
    Random(random_streams(options_.seed, Purpose::epoch_order, epoch_)).shuffle(std::span(order_));
  }
  const Index end = std::min(position_ + options_.batch, std::ssize(all_));
  for (Index i = position_; i < end; ++i) batch_.push_back(all_[order_[i]]);
}

template <class T>
PromptSpan TypedBatches<T>::next() {
  batch_.clear();
  options_.epochs ? next_from_epoch() : next_from_stream();
  position_ += std::ssize(batch_);
  return std::span<const Prompt<T>>(batch_);
}

}  // namespace

std::unique_ptr<Batches> make_batches(PromptQueue& queue, const TrainOptions& options,
                                      const PassPlanner& planner, Index passes_at_once) {
  if (options.precision == Precision::f32)
    return std::make_unique<TypedBatches<float>>(queue, options, planner, passes_at_once);
  return std::make_unique<TypedBatches<double>>(queue, options, planner, passes_at_once);
}

}  // namespace iclab
