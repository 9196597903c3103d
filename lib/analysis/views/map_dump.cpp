#include "analysis/views/attention_views.h"
#include "analysis/views/dumps.h"
#include "core/error.h"
#include "core/memory.h"
#include "model/token_texts.h"

namespace iclab {
namespace {

std::unique_ptr<AttentionView> make_view(const DumpOptions& options) {
  if (options.statistics) return make_map_statistics();
  if (options.head_scores) return make_head_scores();
  if (options.effective_rank) return make_effective_rank();
  if (options.coordinates) return make_coordinate_fit();
  return make_mean_map(options.scores ? "scores" : "pattern");
}

class MapDump : public Dump {
 public:
  MapDump(const Dumping& dumping, const Model& model, const Prompts& first)
      : Dump(dumping, model, first), source_(model) {
    const DumpOptions& options = dumping.options;
    const bool needs_scores = options.scores || options.coordinates;  // a recurrence has none
    const char* hook = needs_scores ? "attn.hook_attn_scores" : "attn.hook_pattern";
    for (const Index layer : options.filter.layers) require_layer(model.spec, layer);
    for (Index layer = 0; layer < std::ssize(model.spec.blocks); ++layer) {
      const BlockSpec& block = model.spec.blocks[layer];
      const Index heads = needs_scores ? block.attention().heads : block.head_count();
      if (options.filter.layers.empty() ? heads == 0
                                        : std::ranges::count(options.filter.layers, layer) == 0)
        continue;
      if (needs_scores) refuse_other_mixer(model.spec, layer);
      if (options.filter.heads.empty()) require_head(model.spec, {layer, 0});
      for (const Index head : options.filter.heads) require_head(model.spec, {layer, head});
      points_.push_back(block_hook(network(), layer, hook));
      views_.push_back(make_view(options));
    }
    if (points_.empty())
      throw UsageError("the model has no attention{}", needs_scores ? ", and so no scores" : "");
    if (options.prompt) fields_.set("prompt", *options.prompt);
  }

  void finish() override {
    Dump::finish();
    bool has_rows = false;
    for (std::size_t i = 0; i < points_.size(); ++i) {
      for (Index head = 0; head < points_[i].heads; ++head) {
        if (!dumping_.options.filter.has_head(head)) continue;
        views_[i]->for_rows(head, [&](const Value& fields) {
          has_rows = true;
          dumping_.output.write_row(
              Value::object({{"kind", "attention"}, {"layer", points_[i].block}, {"head", head}})
                  .merge(labelled(fields))
                  .fill(fields_));
        });
      }
    }
    if (!has_rows)
      throw UsageError(
          "there is no map: these prompts have no examples, and only examples are keys");
  }

 private:
  // A map's row names its two tokens, where all the prompts have the same one there.
  Value labelled(Value fields) {
    for (const std::string side : {"query", "key"}) {
      const auto id = fields.has(side) ? tokens_.at(fields.get(side).as_integer()) : std::nullopt;
      if (!id) continue;
      if (!texts_) texts_.emplace(source_);
      fields.set(side + "_token", texts_->of_token(*id));
    }
    return fields;
  }

  void use(const Prompts& slice, Index /*first_prompt*/,
           const std::vector<Tensor>& captured) override {
    const Spec& spec = network().spec();
    const PromptViews<double> prompts(slice);
    for (const Prompt<double>& prompt : prompts.all()) {
      for (Index row = 0; row < TokenLayout(spec.encoder, prompt).tokens(); ++row)
        tokens_.add(row, spec.encoder, prompt, row);
    }
    double bytes = 0;
    for (std::size_t i = 0; i < views_.size(); ++i) {
      // The maps themselves are held as captured, and in float64.
      const double each = views_[i]->bytes_per_entry() + sizeof(float) + sizeof(double);
      bytes += each * static_cast<double>(captured[i].size());
    }
    require_memory(bytes / static_cast<double>(prompts.size()), "averaging these maps",
                   "name fewer with --layer, or take them as tensors with --hook");
    dumping_.pool.run(std::ssize(points_), [&](Index i, Index /*thread*/) {
      const Tensor maps = captured[i].converted(DType::f64);
      for (Index p = 0; p < prompts.size(); ++p) {
        views_[i]->add({prompts[p], TokenLayout(spec.encoder, prompts[p]), points_[i].mask,
                        maps.values<double>().data() + p * (maps.size() / prompts.size()),
                        maps.shape(), points_[i].window});
      }
    });
  }

  const Model& source_;
  SharedTokens tokens_;
  std::optional<TokenTexts> texts_;
  std::vector<std::unique_ptr<AttentionView>> views_;
};

}  // namespace

std::unique_ptr<Measurement> make_map_dump(const Dumping& dumping, const Model& model,
                                           const Prompts& first) {
  return std::make_unique<MapDump>(dumping, model, first);
}

}  // namespace iclab
