#include "analysis/aligned_measurement.h"

#include "model/alignment.h"

namespace iclab {
namespace {

class AlignedMeasurement : public Measurement {
 public:
  AlignedMeasurement(Alignment alignment, std::unique_ptr<Measurement> inner)
      : alignment_(std::move(alignment)), inner_(std::move(inner)) {}
  void add(const Prompts& block) override { inner_->add(alignment_.apply(block)); }
  void finish() override { inner_->finish(); }

 private:
  Alignment alignment_;
  std::unique_ptr<Measurement> inner_;
};

Prompts first_block(const Alignment& alignment, const Prompts& given) {
  Record record = alignment.apply(given).record();
  if (record.fields.get("task") != given.task()) record.fields.set("rewritten", true);
  return Prompts(std::move(record));
}

}  // namespace

bool is_rewritten(const Prompts& first) { return first.record().fields.get("rewritten") == true; }

std::unique_ptr<Measurement> start_aligned(const StartMeasurement& start,
                                           std::span<const Model> models, const Prompts& first) {
  if (models.empty() || !first.task().has("hash")) return start(models, first);
  std::vector<Alignment> alignments;
  for (const Model& model : models) alignments.emplace_back(model, first);
  std::vector<std::unique_ptr<Measurement>> parts;
  for (std::size_t begin = 0, end = 0; begin < models.size(); begin = end) {
    const Alignment& alignment = alignments[begin];
    while (end < models.size() && alignments[end] == alignment) ++end;
    parts.push_back(std::make_unique<AlignedMeasurement>(
        alignment, start(models.subspan(begin, end - begin), first_block(alignment, first))));
  }
  return measure_together(std::move(parts));
}

}  // namespace iclab
