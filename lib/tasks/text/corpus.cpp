#include "tasks/text/corpus.h"

#include <algorithm>

#include "core/error.h"
#include "io/records/prompts.h"
#include "tasks/tables/name_index.h"

namespace iclab {

void Corpus::declare_corpus(Options& options, const std::string& data_help) {
  declare_files(options, data_help);
  options.add("length", length_, kSize, "the most tokens in a prompt; longer texts are cut");
}

void Corpus::prepare(Index world_seed, const Value& facts) { prepare_for({}, world_seed, facts); }

void Corpus::prepare_for(const TrainedData& trained, Index world_seed, const Value& facts) {
  Value model;
  const auto tokenizer = open_vocabulary(facts, &model);
  fields_.set("vocab", tokenizer->size());
  Names classes = trained.class_names;
  if (classes.empty()) classes = names_from(model.get("class_names"));
  if (classes.empty()) classes = names_from(model.get("task").get("labels"));
  if (facts.has("hash")) classes = names_from(facts.get("labels"));
  read({world_seed, *tokenizer, trained, facts, classes});

  require_same_files(facts);
  if (longest_ == 0) throw UsageError("{}: holds no text", data_);
  if (cut_ > 0) notes_.push_back(fmt::format("{} texts were cut to --length {}", cut_, *length_));
  choose_width();
  if (facts.get("hash") == hash()) {
    notes_.clear();  // the file was read before, and gave these warnings then
  } else if (facts.has("hash")) {
    notes_.emplace_back("has changed; its old rows keep their sides, as it is split by content");
  }
  if (seen_rows_ > 0) {
    notes_.push_back(
        fmt::format("the model was trained on {} of the test texts; the test side is now {} "
                    "texts that it has not seen",
                    seen_rows_, items_of(Split::test).size()));
  }
  for (const auto& note : notes_) warn(data_ + ": " + note);
  make_paths_absolute();
}

// Texts are padded to one width, except those so long that padding the others to them would
// multiply the output. Each of those keeps its own length, so no prompt depends on its block.
void Corpus::choose_width() {
  constexpr Index kAlwaysPadded = 128;
  constexpr Index kSmallOutput = Index{1} << 16;  // tokens
  constexpr Index kMostGrowth = 8;
  Index texts = 0;
  Index tokens = 0;
  for (const auto& items : items_) {
    texts += std::ssize(items);
    for (const Item& item : items) tokens += std::ssize(item.encoding.ids);
  }
  const Index most = std::max(
      kAlwaysPadded, std::max(kSmallOutput, kMostGrowth * tokens) / std::max<Index>(1, texts));
  width_ = 1;
  for (const auto& items : items_) {
    for (const Item& item : items) width_ = width_of(item) <= most ? width_of(item) : width_;
  }
}

Corpus::Item& Corpus::add(const Text& text, Split split, const Tokenizer& tokenizer) {
  if (text.first.empty() || (text.second && text.second->empty()))
    throw UsageError("{}: a text is empty; fill it in or remove the row", text.place);
  Encoding encoding = at_place(text.place, [&] {
    return tokenizer.encode(text.first, text.second, length_.value_or(kMaxCount));
  });
  longest_ = std::max(longest_, std::ssize(encoding.ids));
  cut_ += encoding.is_cut ? 1 : 0;
  has_types_ = has_types_ || (text.second && tokenizer.frames());
  return items_[static_cast<int>(split)].emplace_back(Item{std::move(encoding), text.label});
}

Value Corpus::facts() const {
  return TextTask::facts().merge(
      Value::object({{"train-prompts", std::ssize(items_of(Split::train))},
                     {"test-prompts", std::ssize(items_of(Split::test))},
                     {"labels", labels_.empty() ? Value() : Value::array_of(labels_)},
                     {"seen-rows", seen_rows_ > 0 ? Value(seen_rows_) : Value()}}));
}

std::vector<RowKey> Corpus::row_keys(const Draw& draw) const {
  const auto& items = items_of(draw.split);
  std::vector<RowKey> keys;
  for (Index i = draw.first; has_keys_ && i < std::ssize(items) && i - draw.first < draw.count; ++i)
    keys.push_back(items[i].key);
  return keys;
}

double Corpus::bytes_per_prompt() const {
  return static_cast<double>(3 * Index{sizeof(TokenId)} * width_);
}

Index Corpus::alike_from(Split split, Index prompt) const {
  const auto& items = items_of(split);
  if (prompt >= std::ssize(items)) return kMaxCount;
  const Index width = width_of(items[prompt]);
  const Index bytes = kBlockBytes + 64 * std::ssize(labels_);  // each block lists the labels
  const Index most = std::max<Index>(1, bytes / (3 * Index{sizeof(TokenId)} * width));
  for (Index count = 1; count < most && prompt + count < std::ssize(items); ++count) {
    if (width_of(items[prompt + count]) != width) return count;
  }
  return most;
}

Record Corpus::draw(const Draw& draw) const {
  const auto& items = items_of(draw.split);
  if (draw.first + draw.count > std::ssize(items)) {
    throw UsageError(
        "{}: the {} split has {} prompts; {}", data_, name_of(draw.split), items.size(),
        items.empty() ? (seen_rows_ > 0 ? "the model has seen them all" : "see --test-share")
                      : "give a --count within that");
  }
  const Index width = width_of(items[draw.first]);
  const Shape shape{draw.count, width};
  TokenIds tokens(draw.count * width);
  TokenIds types(tokens.size());
  TokenIds targets(tokens.size(), -1);
  TokenIds lengths;
  std::vector<double> labels;
  for (Index i = 0; i < draw.count; ++i) {
    const auto& [encoding, label, first_target, key] = items[draw.first + i];
    const Index length = lengths.emplace_back(static_cast<TokenId>(encoding.ids.size()));
    const Index row = i * width;
    labels.push_back(label);
    std::ranges::copy(encoding.ids, tokens.begin() + row);
    std::fill(types.begin() + row + encoding.second, types.begin() + row + length, 1);
    for (Index t = first_target; t > 0 && t < length; ++t) targets[row + t - 1] = encoding.ids[t];
  }
  Record record{
      fields_,
      {{"tokens", Tensor::of(shape, tokens)}, {"lengths", Tensor::of({draw.count}, lengths)}}};
  if (has_types_) record.tensors["token_types"] = Tensor::of(shape, types);
  if (has_keys_) record.tensors["row_keys"] = Tensor::of({draw.count}, row_keys(draw));
  if (targets_ == Targets::label) {
    record.tensors["label"] = Tensor::of({draw.count}, labels);
  } else {
    record.tensors["targets"] = Tensor::of(shape, targets);
  }
  return record;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  }
  return lines;
}

std::optional<Index> prompts_left_in(const Value& description) {
  const Value& size = description.get(description.get("split").text() + "-prompts");
  if (!size.is_integer()) return std::nullopt;
  // At least one, so that asking past the end is the task's error and not an empty output.
  return std::max<Index>(1, size.as_integer() - description.at("first").as_integer());
}

}  // namespace iclab
