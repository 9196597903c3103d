#include "analysis/intervene/interventions.h"

#include "analysis/groups/fixed_groups.h"
#include "core/error.h"
#include "core/text.h"

namespace iclab {
namespace {

Edit masked(const Network& network, HeadId id) {
  return {block_hook(network, id.layer, "attn.hook_z"), id.head};
}

}  // namespace

Interventions::Interventions(const InterventionInputs& inputs, const Model& model,
                             std::shared_ptr<const Inspector> inspector)
    : options_(inputs.options),
      inspector_(inspector ? std::move(inspector) : std::make_shared<Inspector>(model)),
      ablated_(*inspector_),
      patched_(*inspector_),
      choices_(model.spec.encoder) {
  if (options_.any_joint()) at_place(model.origin, [&] { add_joint_variant(inputs); });
  for (Index layer = 0; options_.mask_each_head && layer < std::ssize(model.spec.blocks); ++layer) {
    for (HeadId id{layer, 0}; id.head < model.spec.blocks[layer].head_count(); ++id.head) {
      fixed_.push_back({masked(inspector_->network(), id)});
      variants_.push_back({"mask " + id.text(), id});
    }
  }
  if (options_.mask_each_head && (variants_.empty() || !variants_.back().head))
    warn(model.origin + ": the model has no attention, so --mask-each-head masks nothing");
}

void Interventions::add_joint_variant(const InterventionInputs& inputs) {
  const Network& network = inspector_->network();
  for (const Edit& edit : chosen(options_.ablate, "--ablate")) ablated_.add(edit);
  for (const Edit& edit : chosen(options_.patch, "--patch")) patched_.add(edit);
  std::vector<Edit>& fixed = fixed_.emplace_back();
  Names parts;
  for (const auto& text : options_.mask_heads) {
    const HeadId id = at_place("--mask-head", [&] { return parse_head(network.spec(), text); });
    fixed.push_back(masked(network, id));
    parts.push_back("mask " + id.text());
  }
  for (const auto& text : options_.ablate) parts.push_back(name_of(options_.ablation) + " " + text);
  for (const auto& text : options_.patch) parts.push_back("patch " + text);
  for (const EditMode mode : {EditMode::replace, EditMode::add}) {
    const std::string verb = mode == EditMode::add ? "add" : "replace";
    const Names& texts = mode == EditMode::add ? options_.add : options_.replace;
    for (Edit& edit : chosen(texts, "--" + verb)) {
      edit.source = inputs.vectors.value().source_for(edit, inspector_->dtype());
      edit.mode = mode;
      edit.scale = options_.scale.value_or(1);
      fixed.push_back(std::move(edit));
    }
    const std::string times = options_.scale ? " times " + shortest_text(*options_.scale) : "";
    for (const auto& text : texts) parts.push_back(fmt::format("{} {}{}", verb, text, times));
  }
  variants_.push_back(
      {.name = join(parts), .uses_previous_prompt = options_.ablation == Ablation::resample});
}

std::vector<Edit> Interventions::chosen(const std::vector<std::string>& choices,
                                        std::string_view option) {
  std::vector<Edit> edits;
  for (const auto& text : choices) {
    for (Edit& edit :
         at_place(option, [&] { return parse_hook_choice(inspector_->network(), text); })) {
      choices_.watch(edit);
      edits.push_back(std::move(edit));
    }
  }
  return edits;
}

Value Interventions::fields() const {
  return variants_.empty() ? Value::object() : Value::object({{"intervention", variants_[0].name}});
}

void Interventions::warn_if_no_score_can_change() const {
  if (inspector_->network().spec().is_causal()) choices_.warn_if_after_scores();
}

void Interventions::begin_group(const Prompts& group, ThreadPool& pool) {
  choices_.add(group);
  if (options_.ablation != Ablation::mean) return;
  ablated_.require_one_length(group, first_group_.value_or(group));
  if (first_group_) return;
  first_group_ = group;
  ablated_.add_to(sums_, group, pool);
}

void Interventions::sum_parts(const Prompts& group, ThreadPool& pool) {
  part_sums_.resize(std::min(kParts, group.count()));
  for (Index part = 0, parts = std::ssize(part_sums_); part < parts; ++part) {
    const Index first = group.count() * part / parts;
    ablated_.add_to(part_sums_[part],
                    group.slice(first, group.count() * (part + 1) / parts - first), pool);
  }
}

// The ablations come first.
std::vector<Edit> Interventions::edits_for(const Prompts& slice, ThreadPool& pool) const {
  if (variants_.empty()) return {};
  std::vector<Edit> edits =
      options_.ablation == Ablation::resample
          ? ablated_.from_donors(slice, donors_in(slice, Donor::previous), pool)
      : options_.ablation == Ablation::mean ? ablated_.from_means(slice, sums_)
                                            : ablated_.zeros();
  if (!patched_.points().empty()) {
    std::ranges::move(patched_.from_donors(slice, donors_in(slice, Donor::from_file), pool),
                      std::back_inserter(edits));
  }
  edits.insert(edits.end(), fixed_[0].begin(), fixed_[0].end());
  return edits;
}

std::vector<Predictions> Interventions::predict(const Prompts& block, Coverage coverage,
                                                Detail detail, ThreadPool& pool) {
  if (first_group_ && part_sums_.empty()) sum_parts(*first_group_, pool);
  const bool with_versions = std::exchange(predicted_, predicted_ + block.count()) < kGroupSize;
  std::vector<Predictions> results;
  for_slices(block, {}, [&](Index first, const Prompts& slice) {
    std::vector<std::vector<Edit>> variants = fixed_;
    if (!variants.empty()) variants[0] = edits_for(slice, pool);
    for (std::size_t part = 0; with_versions && part < part_sums_.size(); ++part) {
      std::vector<Edit> version = variants[0];
      std::ranges::move(ablated_.from_means(slice, sums_ - part_sums_[part]), version.begin());
      variants.push_back(std::move(version));
    }
    auto part = inspector_->predict(slice, coverage, {variants}, pool, detail);
    for (std::size_t v = 0; first > 0 && v < part.size(); ++v) results[v].append(part[v]);
    if (first == 0) results = std::move(part);
  });
  return results;
}

}  // namespace iclab
