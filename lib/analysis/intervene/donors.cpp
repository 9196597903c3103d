#include "analysis/intervene/donors.h"

#include "analysis/groups/padding.h"
#include "core/error.h"
#include "io/records/prompt_views.h"
#include "io/records/reader.h"

namespace iclab {
namespace {

std::string prefix_of(Donor kind) { return kind == Donor::from_file ? "donor." : "previous."; }

std::string key_of(const Prompts& block) {
  return block.task().get("name").text() + ' ' + block.task().get("shots").text();
}

}  // namespace

std::string points_text(const Prompts& block) {
  if (block.has_tokens()) return fmt::format("{} tokens", block.positions());
  return fmt::format("{} examples and {} queries of {}", block.positions() - block.queries(),
                     block.queries(), block.inputs_text());
}

// The one target of a token prompt marks the end of its question.
Prompts inputs_only(Record record) {
  if (const auto tokens = record.tensors.find("tokens");
      tokens != record.tensors.end() && !record.tensors.contains("label"))
    record.tensors.try_emplace("targets", Tensor::zeros(DType::i32, tokens->second.shape()));
  const Prompts block(std::move(record));
  Record inputs{.origin = block.record().origin};
  if (!block.has_tokens()) {
    inputs.fields.set("queries", block.queries());
    inputs.tensors = {{"x", block.at("x")}, {"y", block.at("y")}};
    return Prompts(std::move(inputs));
  }
  const PromptViews<float> prompts(block);
  std::vector<Index> lengths;
  std::vector<Index> targets(block.count() * block.positions(), -1);
  for (const Prompt<float>& p : prompts.all()) {
    targets[std::ssize(lengths) * block.positions() + p.length - 1 - p.answer_tokens] = 0;
    lengths.push_back(p.length);
  }
  inputs.fields.set("answers", true);
  inputs.tensors = {{"tokens", block.at("tokens")},
                    {"targets", Tensor::of(block.at("tokens").shape(), targets)},
                    {"lengths", Tensor::of({block.count()}, lengths)}};
  if (const Tensor* types = block.find("token_types")) inputs.tensors["token_types"] = *types;
  return Prompts(std::move(inputs));
}

Prompts with_donors(const Prompts& block, Donor kind, std::span<const Prompts> donors) {
  for (const Prompts& part : donors) {
    if (can_join_padded(part, donors[0])) continue;
    const bool fits = points_text(part) == points_text(block);
    throw UsageError("{}: has {}, but the activations would come from prompts with {}",
                     block.record().origin, points_text(block),
                     points_text(fits ? donors[0] : part));
  }
  const Prompts joined = join_padded(donors);
  Record record = block.record();
  for (const auto& [name, tensor] : joined.record().tensors)
    record.tensors[prefix_of(kind) + name] = tensor;
  record.fields.set(prefix_of(kind) + "fields", joined.record().fields);
  return Prompts(std::move(record));
}

Prompts donors_in(const Prompts& block, Donor kind) {
  const std::string prefix = prefix_of(kind);
  Record record{.fields = block.record().fields.at(prefix + "fields"),
                .origin = block.record().origin + (kind == Donor::from_file ? ", its pair" : "")};
  for (const auto& [name, tensor] : block.record().tensors) {
    if (name.starts_with(prefix)) record.tensors[name.substr(prefix.size())] = tensor;
  }
  return Prompts(std::move(record));
}

DonorFile::DonorFile(std::string path, std::string_view option, std::optional<Index> count)
    : path_(std::move(path)), is_cut_(count.has_value()) {
  constexpr Index kEndlessDonors = 4096;
  RecordReader reader({path_});
  PromptGatherer gatherer;
  Index taken = 0;
  while (auto record = reader.next()) {
    if (record->kind() != "prompts")
      throw UsageError("{}: {} takes only prompts", record->origin, option);
    const Value task = record->fields.get("task");
    const bool is_endless = record->fields.get("total") == "Infinity" && !reader.file_is_finite();
    Record inputs = inputs_only(std::move(*record)).record();
    if (!task.is_null()) inputs.fields.set("task", task);
    const Prompts block(std::move(inputs));
    counts_[key_of(block)] += block.count();
    taken += block.count();
    if (const auto full = gatherer.add(block)) prompts_.add(*full);
    is_cut_ = is_cut_ || is_endless;
    if (taken >= count.value_or(is_endless ? kEndlessDonors : kMaxCount)) break;
  }
  if (const auto rest = gatherer.finish()) prompts_.add(*rest);
}

DonorFile::Reader DonorFile::reader_for(const Prompts& first) const {
  return {*this, counts_.contains(key_of(first)) ? key_of(first) : ""};
}

Prompts DonorFile::Reader::attach_to(const Prompts& block) {
  std::vector<Prompts> parts;
  for (Index wanted = block.count(); wanted > 0;) {
    if (!rest_) rest_ = file_->prompts_.next(cursor_);
    if (!rest_)
      throw UsageError("{}: has fewer prompts than are scored; give more, or --count",
                       file_->path_);
    const Index size =
        !key_.empty() && key_of(*rest_) != key_ ? 0 : std::min(wanted, rest_->count());
    if (size > 0) {
      Record part = rest_->slice(0, size).record();
      part.fields.take("task");
      parts.emplace_back(std::move(part));
    }
    wanted -= size;
    const Index left = size > 0 ? rest_->count() - size : 0;
    rest_ = left > 0 ? std::optional(rest_->slice(size, left)) : std::nullopt;
  }
  taken_ += block.count();
  return with_donors(block, Donor::from_file, parts);
}

void DonorFile::Reader::require_all_taken() const {
  Index count = 0;
  for (const auto& [key, prompts] : file_->counts_)
    count += key_.empty() || key == key_ ? prompts : 0;
  if (file_->is_cut_ || count == taken_) return;
  throw UsageError("{}: has {} prompts for the {} of one task, so they do not pair up",
                   file_->path_, count, taken_);
}

}  // namespace iclab
