#include "training/prompt_queue.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "io/records/lookalikes.h"
#include "io/records/prompt_views.h"
#include "tasks/source.h"

namespace iclab {
namespace {

void widen(PromptSizes& sizes, bool& has_classes, const Prompts& block) {
  const Value& fields = block.record().fields;
  if (fields.has("vocab")) sizes.vocab = std::max(sizes.vocab, fields.get("vocab").as_integer());
  if (fields.has("classes"))
    sizes.classes = std::max(sizes.classes, fields.get("classes").as_integer());
  const PromptViews<double> prompts(block);
  for (const auto& prompt : prompts.all()) {
    sizes.length = std::max(sizes.length, prompt.length);
    for (Index t = 0; t < prompt.length; ++t) {
      if (prompt.tokens != nullptr)
        sizes.vocab = std::max(sizes.vocab, Index{prompt.tokens[t]} + 1);
      if (prompt.weight_at(t) == 0) continue;
      const double y = prompt.y[t * prompt.label_dim];
      has_classes = has_classes && y >= 0 && y < kSize.high && std::trunc(y) == y;
      if (has_classes) sizes.classes = std::max(sizes.classes, static_cast<Index>(y) + 1);
    }
  }
}

std::string what_was_found(const Record& record) {
  if (record.kind() == "model") return "a model; give it with --from";
  const std::string kind = "a record of the kind " + excerpt(record.kind());
  return record.is_row()
             ? kind
             : kind + ", with the arrays " + excerpt(join(tensor_names(record.tensors)));
}

// A few targets may look like a mistake by chance, but not this many in a row.
constexpr Index kEnoughTokens = 256;

// Elsewhere labels = input_ids is usual, and the library shifts them.
void warn_of_unshifted_targets(const std::deque<Prompts>& blocks) {
  Index tokens = 0;
  for (const Prompts& block : blocks) {
    const Tensor* targets = block.find("targets");
    if (targets == nullptr ||
        targets->converted(DType::f64) != block.at("tokens").converted(DType::f64))
      return;
    if ((tokens += targets->size()) >= kEnoughTokens) break;
  }
  if (tokens < kEnoughTokens) return;
  warn(
      "the targets equal the tokens, and are not shifted; to predict the next token, write tokens "
      "= s[:-1] and targets = s[1:]");
}

void warn_of_signs_as_targets(const std::deque<Prompts>& blocks) {
  Index ones = 0;
  Index minus_ones = 0;
  for (const Prompts& block : blocks) {
    if (block.find("targets") == nullptr) return;
    const Tensor targets = block.at("targets").converted(DType::f64);
    const Tensor weight =
        block.find("weight") != nullptr ? block.at("weight").converted(DType::f64) : Tensor();
    for (Index i = 0; i < targets.size(); ++i) {
      if (weight.size() > 0 && weight.values<double>()[i] == 0) continue;
      const double target = targets.values<double>()[i];
      if (std::abs(target) != 1) return;
      ++(target > 0 ? ones : minus_ones);
    }
  }
  if (ones == 0 || minus_ones == 0 || ones + minus_ones < kEnoughTokens) return;
  warn("a target of -1 is not scored, and all the others are 1; write signs as 0 and 1");
}

}  // namespace

bool PromptQueue::read_ahead() {
  auto record = reader_.next();
  if (!record) return false;
  if (record->kind() != "prompts") {
    throw UsageError("{}: expected prompts ('x' and 'y', or 'tokens' and 'targets'), found {}",
                     record->origin, what_was_found(*record));
  }
  constexpr double kFieldBytes = 2048;
  bytes_read_ += static_cast<double>(record->tensor_bytes()) + kFieldBytes;
  prompts_read_ += ahead_.emplace_back(std::move(*record)).count();
  align(ahead_.back());
  return true;
}

void PromptQueue::align_with(Model model, bool keeps_head) {
  model.weights.clear();
  model_ = std::move(model);
  keeps_head_ = keeps_head;
  for (Prompts& block : ahead_) align(block);
}

void PromptQueue::align(Prompts& block) {
  if (!model_ || !block.task().has("hash")) return;
  auto found = std::ranges::find(alignments_, block.task(), &std::pair<Value, Alignment>::first);
  if (found == alignments_.end())
    found = alignments_.emplace(found, block.task(), Alignment(*model_, block, keeps_head_));
  block = found->second.apply(block);
}

const Prompts& PromptQueue::front() {
  if (ahead_.empty()) read_ahead();  // the reader refuses an empty input
  return ahead_.at(0);
}

std::optional<Prompts> PromptQueue::next() {
  if (ahead_.empty() && !read_ahead()) return std::nullopt;
  Prompts block = std::move(ahead_.front());
  ahead_.pop_front();
  return block;
}

Index PromptQueue::hold_all() {
  while (read_ahead()) {
    const Prompts& block = ahead_.back();
    if (block.is_endless() && !block.record().from_text) {
      throw UsageError("--epochs needs an input that ends; give gen-task a --count");
    }
    const auto place = block.record().from_text ? std::nullopt : block.place();
    const auto blocks_to_come =
        place ? static_cast<double>(place->total - place->first - block.count()) /
                    static_cast<double>(block.count())
              : 0;
    constexpr double kViewBytes =
        sizeof(Prompt<float>) + sizeof(Index);  // and its place in the order
    const double prompts =
        static_cast<double>(prompts_read_) + blocks_to_come * static_cast<double>(block.count());
    const double bytes =
        bytes_read_ + blocks_to_come * static_cast<double>(block.record().tensor_bytes());
    require_memory(2 * (bytes + prompts * kViewBytes), "holding the input for --epochs",
                   "use fewer prompts, or stream them without --epochs");
  }
  return prompts_read_;
}

NextTokenWatch PromptQueue::next_token_watch(Index prompts) {
  NextTokenWatch watch;
  front();
  for (Index i = 0; prompts > 0 && !watch.is_settled() && (i < std::ssize(ahead_) || read_ahead());
       prompts -= ahead_[i++].count())
    watch.add(ahead_[i]);
  return watch;
}

PromptSizes PromptQueue::sizes(Index prompts) {
  PromptSizes sizes{.dim = front().dim(), .label_dim = front().label_dim()};
  const bool is_ours = is_our_task(front().task());
  sizes.has_categories =
      front().record().fields.has("classes") && !front().record().fields.has("label_scale");
  if (is_ours && front().task().has("grow-examples"))  // the first prompts are the shortest
    sizes.length = front().task().at("examples").as_integer() + front().queries();
  while (!is_ours && prompts_read_ < prompts && bytes_read_ < memory_limit() / 4 && read_ahead()) {
  }
  if (!is_ours) {
    warn_of_lookalike_arrays(front());
    warn_of_unshifted_targets(ahead_);
    warn_of_signs_as_targets(ahead_);
  }
  sizes.labels_follow = front().record().fields.get("labels_follow") == true ||
                        next_token_watch(prompts).targets_follow();
  bool has_classes = true;
  for (auto block = ahead_.begin(); block != ahead_.end() && prompts > 0;
       prompts -= block++->count()) {
    widen(sizes, has_classes, block->slice(0, std::min(prompts, block->count())));
  }
  if (!has_classes) sizes.classes = 0;
  return sizes;
}

}  // namespace iclab
