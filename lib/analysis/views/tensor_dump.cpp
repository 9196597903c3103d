#include "analysis/views/activations.h"
#include "analysis/views/dumps.h"
#include "core/error.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

class TensorDump : public Dump {
 public:
  TensorDump(const Dumping& dumping, const Model& model, const Prompts& first)
      : Dump(dumping, model, first) {
    for (const std::string& text : dumping.options.hooks) {
      for (const Edit& choice : parse_hook_choice(network(), text)) {
        auto point = std::ranges::find(points_, choice.point.name, &HookPoint::name);
        if (point == points_.end()) point = points_.insert(point, choice.point);
        choices_.emplace(choice_name(choice), std::pair(choice, point - points_.begin()));
      }
    }
  }

 protected:
  std::map<std::string, std::pair<Edit, Index>> choices_;  // by name, with the number of its point

 private:
  void use(const Prompts& slice, Index first_prompt, const std::vector<Tensor>& captured) override {
    Record record{Value::object({{"kind", "activations"}, {"prompt", first_prompt}}).fill(fields_)};
    for (const auto& [name, choice] : choices_)
      record.tensors[name] =
          narrowed(captured[choice.second], choice.first, network().spec().encoder, slice);
    dumping_.output.write(record);
  }
};

class MeanDump : public TensorDump {
 public:
  MeanDump(const Dumping& dumping, const Model& model, const Prompts& first)
      : TensorDump(dumping, model, first) {
    for (const auto& [name, choice] : choices_)
      means_.emplace_back(MeanActivation(choice.first, model.spec.encoder), choice.second);
  }

  void finish() override {
    Dump::finish();
    Record record{Value::object({{"kind", "activations"}, {"mean_of", prompts_}}).fill(fields_)};
    for (const auto& [mean, point] : means_) {
      const Tensor vector = mean.mean();
      const std::string name = dumping_.options.sum ? "sum" : vector_name(mean.choice());
      const auto [entry, is_new] = record.tensors.try_emplace(name, vector);
      if (is_new) continue;
      if (!dumping_.options.sum)
        throw UsageError("--mean takes {} only once, unless with --sum", name);
      if (entry->second.shape() != vector.shape()) {
        throw UsageError("--sum cannot add the shapes {} and {}", shape_text(entry->second.shape()),
                         shape_text(vector.shape()));
      }
      kernels<double>().add_scaled(vector.size(), 1, vector.values<double>().data(),
                                   entry->second.values<double>().data());
    }
    for (auto& entry : record.tensors)
      entry.second = entry.second.converted(model_.inspector().dtype());
    dumping_.output.write(record);
  }

 private:
  void use(const Prompts& slice, Index /*first_prompt*/,
           const std::vector<Tensor>& captured) override {
    prompts_ += slice.count();
    for (auto& [mean, point] : means_) mean.add(captured[point], slice);
  }

  std::vector<std::pair<MeanActivation, Index>> means_;
  Index prompts_ = 0;
};

}  // namespace

std::unique_ptr<Measurement> make_tensor_dump(const Dumping& dumping, const Model& model,
                                              const Prompts& first) {
  if (dumping.options.mean) return std::make_unique<MeanDump>(dumping, model, first);
  return std::make_unique<TensorDump>(dumping, model, first);
}

}  // namespace iclab
