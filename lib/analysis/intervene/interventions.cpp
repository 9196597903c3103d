#include "analysis/intervene/interventions.h"

#include "core/error.h"
#include "core/text.h"
#include "io/records/reader.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

constexpr Index kEndlessDonors = 4096;

std::string points_text(const Prompts& block) {
  if (block.has_tokens()) return fmt::format("{} tokens", block.positions());
  return fmt::format("{} examples and {} queries of {}", block.positions() - block.queries(),
                     block.queries(), block.inputs_text());
}

// Activations move token by token, so both sides must have the same tokens.
void require_same_tokens(const Prompts& block, const Prompts& donor) {
  for (const Prompts* side : {&block, &donor}) {
    if (side->find("lengths") == nullptr) continue;
    const Tensor lengths = side->at("lengths").converted(DType::i64);
    if (std::ranges::count(lengths.values<Index>(), side->positions()) == side->count()) continue;
    throw UsageError("{}: activations can be borrowed only between prompts of one length",
                     side->record().origin);
  }
  if (points_text(block) == points_text(donor)) return;
  throw UsageError("{}: has {}, but the activations would come from prompts with {}",
                   block.record().origin, points_text(block), points_text(donor));
}

Edit masked(const Network& network, HeadId id) {
  return {block_hook(network, id.layer, "attn.hook_z"), id.head};
}

// Only what a model reads, so that prompts with different latents can be joined.
Prompts inputs_only(const Prompts& block) {
  Record record = block.record();
  std::erase_if(record.tensors, [](const auto& entry) {
    const Names read{"x", "y", "tokens", "token_types", "targets", "label"};
    return std::ranges::count(read, entry.first) == 0;
  });
  return Prompts(std::move(record));
}

}  // namespace

void InterventionOptions::declare(Options& options) {
  const char* selector = "HOOK[:head=H,tokens=KIND]";
  options.add("mask-head", mask_heads, "also score with this head's output zeroed, counted from 0")
      .shown_as("LAYER.HEAD");
  options.add("mask-each-head", mask_each_head,
              "also score with each head masked in turn, and give its importance");
  options.add("ablate", ablate, "also score with the hooks that match replaced").shown_as(selector);
  options.add("ablation", ablation, "by zeros, their mean at that token, or the previous prompt's");
  options
      .add("patch", patch, "also score with the hooks that match taken from a run on --patch-from")
      .shown_as(selector);
  options.add("patch-from", patch_from,
              "prompts that are paired in order with those that are scored");
}

void InterventionOptions::check() const {
  if (patch.empty() != patch_from.empty()) throw UsageError("--patch and --patch-from go together");
  if (ablate.empty() && ablation != Ablation::zero)
    throw UsageError("--ablation needs --ablate HOOK");
}

std::vector<Prompts> read_donors(const InterventionOptions& options, std::optional<Index> count) {
  std::vector<Prompts> donors;
  if (options.patch_from.empty()) return donors;
  RecordReader reader({options.patch_from});
  Index taken = 0;
  double bytes = 0;
  while (auto record = reader.next()) {
    if (record->kind() != "prompts")
      throw UsageError("{}: --patch-from takes only prompts", record->origin);
    const Prompts block(std::move(*record));
    taken += block.count();
    require_same_tokens(block, block);
    bytes += static_cast<double>(donors.emplace_back(inputs_only(block)).record().tensor_bytes());
    require_memory(2 * bytes, "holding --patch-from", "give --count");
    if (taken >=
        count.value_or(block.is_endless() && !reader.file_is_finite() ? kEndlessDonors : kMaxCount))
      break;
  }
  return donors;
}

Interventions::Interventions(const InterventionOptions& options, const Model& model,
                             const std::vector<Prompts>& donors)
    : options_(options),
      inspector_(std::make_unique<Inspector>(model)),
      donors_(donors.begin(), donors.end()) {
  const Network& network = inspector_->network();
  if (!options.mask_heads.empty() || !options.ablate.empty() || !options.patch.empty()) {
    edits_.emplace_back();
    ablated_ = add_edits(options.ablate, "--ablate");
    patched_ = add_edits(options.patch, "--patch");
    Names parts;
    for (const auto& text : options.mask_heads) {
      const HeadId id = at_place("--mask-head", [&] { return parse_head(model.spec, text); });
      edits_[0].push_back(masked(network, id));
      parts.push_back("mask " + id.text());
    }
    for (const auto& text : options.ablate) parts.push_back(name_of(options.ablation) + " " + text);
    for (const auto& text : options.patch) parts.push_back("patch " + text);
    variants_.push_back({join(parts)});
  }
  for (Index layer = 0; options.mask_each_head && layer < std::ssize(model.spec.blocks); ++layer) {
    for (HeadId id{layer, 0}; id.head < model.spec.blocks[layer].attention().heads; ++id.head) {
      edits_.push_back({masked(network, id)});
      variants_.push_back({"mask " + id.text(), id});
    }
  }
  if (options.mask_each_head && (variants_.empty() || !variants_.back().head))
    warn(model.origin + ": the model has no attention, so --mask-each-head masks nothing");
}

Interventions::Borrowing Interventions::add_edits(const std::vector<std::string>& selectors,
                                                  std::string_view option) {
  const Network& network = inspector_->network();
  Borrowing borrowing{edits_[0].size(), {}};
  for (const auto& text : selectors) {
    at_place(option, [&] {
      const auto [glob, settings] = parse_named_settings(text);
      Edit edit;
      std::string tokens = "all";
      Options narrowing;
      narrowing.add("head", edit.head, kSizeOrZero, "");
      narrowing.add("tokens", tokens, "");
      narrowing.apply(settings, "a hook", "");
      edit.tokens = parse_tokens(network.spec().encoder, tokens);
      if (edit.tokens.type) is_type_seen_[*edit.tokens.type] = false;
      for (const HookPoint& point : find_hooks(network, {glob})) {
        if (edit.head >= point.heads) {
          throw UsageError("{} has no head {}; valid: {}", point.name, *edit.head,
                           point.heads > 0 ? fmt::format("0..{}", point.heads - 1) : "none");
        }
        if (edit.tokens.kind == Tokens::query && point.rows == HookPoint::Rows::keys &&
            point.mask == Mask::labelled) {
          throw UsageError("{} has no query tokens, as only examples are keys; valid: all, example",
                           point.name);
        }
        edit.point = borrowing.points.emplace_back(point);
        edits_[0].push_back(edit);
      }
    });
  }
  return borrowing;
}

void Interventions::set_replacements(const Borrowing& borrowing,
                                     const std::vector<Tensor>& tensors) {
  for (std::size_t i = 0; i < tensors.size(); ++i)
    edits_[0][borrowing.first_edit + i].source = tensors[i];
}

void Interventions::set_means(const Prompts& group, ThreadPool& pool) {
  std::vector<Tensor> means;
  DType dtype{};
  for (const HookPoint& point : ablated_.points)
    means.push_back(
        Tensor::zeros(DType::f64, inspector_->captured_shape(group.slice(0, 1), point)));
  inspector_->for_slices(group, ablated_.points, [&](Index /*first*/, const Prompts& slice) {
    const auto captured = inspector_->capture(slice, ablated_.points, pool);
    for (std::size_t i = 0; i < means.size(); ++i) {
      dtype = captured[i].dtype();
      const Tensor numbers = captured[i].converted(DType::f64);
      kernels<double>().add_column_sums(slice.count(), means[i].size(),
                                        numbers.values<double>().data(),
                                        means[i].values<double>().data());
    }
  });
  for (Tensor& mean : means) {
    kernels<double>().scale(mean.size(), 1 / static_cast<double>(group.count()),
                            mean.values<double>().data());
    mean = mean.converted(dtype);
  }
  set_replacements(ablated_, means);
}

Prompts Interventions::take_donors(Index count) {
  std::vector<Prompts> taken;
  while (count > 0) {
    if (donors_.empty())
      throw UsageError("{}: has fewer prompts than are scored; give more, or --count",
                       options_.patch_from);
    const Prompts block = donors_.front();
    donors_.pop_front();
    if (count < block.count()) donors_.push_front(block.slice(count, block.count() - count));
    count -= taken.emplace_back(block.slice(0, std::min(count, block.count()))).count();
    require_same_tokens(taken.back(), taken.front());
  }
  return Prompts::concatenate(taken);
}

void Interventions::look_for_types(const Prompts& block) {
  if (is_type_seen_.empty()) return;
  if (!block.has_tokens() || block.find("token_types") == nullptr) {
    throw UsageError("{}: tokens={} needs prompts of tokens with token_types",
                     block.record().origin, is_type_seen_.begin()->first);
  }
  const PromptViews<float> prompts(block);
  for (auto& [type, is_seen] : is_type_seen_) {
    for (Index p = 0; p < prompts.size() && !is_seen; ++p)
      is_seen =
          std::count(prompts[p].token_types, prompts[p].token_types + prompts[p].length, type) > 0;
  }
}

void Interventions::require_types_seen() const {
  for (const auto& [type, is_seen] : is_type_seen_) {
    if (!is_seen)
      throw UsageError("tokens={} matches nothing in the token_types of one task's prompts", type);
  }
}

void Interventions::begin_group(const Prompts& block, ThreadPool& pool) {
  look_for_types(block);
  if (!options_.borrows_from_input()) return;
  if (!previous_ && block.count() == 1)
    throw UsageError("{} ablation needs at least two prompts, and all of one length",
                     name_of(options_.ablation));
  require_same_tokens(block, previous_.value_or(block));
  if (!previous_ && options_.ablation == Ablation::mean) set_means(block, pool);
  if (!previous_) previous_ = inputs_only(block.slice(block.count() - 1, 1));
}

std::vector<Predictions> Interventions::predict(const Prompts& block, Coverage coverage,
                                                ThreadPool& pool) {
  std::vector<HookPoint> borrowed = ablated_.points;
  borrowed.insert(borrowed.end(), patched_.points.begin(), patched_.points.end());
  std::vector<Predictions> results;
  inspector_->for_slices(block, borrowed, [&](Index first, const Prompts& slice) {
    if (options_.ablation == Ablation::resample) {
      const Prompts shifted = Prompts::concatenate(std::vector{*previous_, inputs_only(slice)});
      set_replacements(ablated_,
                       inspector_->capture(shifted.slice(0, slice.count()), ablated_.points, pool));
      previous_ = shifted.slice(slice.count(), 1);
    }
    if (!patched_.points.empty()) {
      const Prompts donors = take_donors(slice.count());
      require_same_tokens(slice, donors);
      set_replacements(patched_, inspector_->capture(donors, patched_.points, pool));
    }
    auto part = inspector_->predict(slice, coverage, edits_, pool);
    for (std::size_t v = 0; first > 0 && v < part.size(); ++v) {
      results[v].values.insert(results[v].values.end(), part[v].values.begin(),
                               part[v].values.end());
    }
    if (first == 0) results = std::move(part);
  });
  return results;
}

}  // namespace iclab
