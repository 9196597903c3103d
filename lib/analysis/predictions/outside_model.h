#pragma once

#include <set>

#include "analysis/pairing.h"
#include "analysis/predictions/prediction_matcher.h"
#include "baselines/predictor.h"
#include "io/files/spool.h"

// eval-risk --predictions. A file is read once, in step with the input's prompts. Those may be
// scored later and with gaps, when some tune a baseline, so their predictions wait in a temporary
// file.
namespace iclab {

// Another program's model, which is known only by its predictions for the prompts of one task.
class OutsideModel : public Predictor {
 public:
  OutsideModel(std::string name, const PredictionMatcher& matcher)
      : name_(std::move(name)), matcher_(matcher), widest_(matcher.outputs()) {}

  Value row_fields() const;
  Coverage coverage() const { return matcher_.coverage(); }
  bool has_probabilities() const { return matcher_.form() != PredictionForm::classes; }
  // The most numbers that `predict` may give at one position.
  Index widest() const { return widest_; }

  // For the task's next prompt: what PredictionMatcher::match gave, or why there is nothing.
  void add(std::span<const double> values, const Prompt<double>& prompt);
  void add_gap(const std::string& complaint);

  // The places, among the task's prompts, of those that `predict` gets next. They only increase.
  void go_to(std::span<const Index> places) { places_ = places; }
  Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& pool) override;

 private:
  std::string take(Index place);

  std::string name_;
  PredictionMatcher matcher_;
  Index widest_;
  Spool waiting_;
  Index taken_ = 0;
  std::span<const Index> places_;
};
using OutsideModels = std::vector<std::shared_ptr<OutsideModel>>;

struct NamedPredictions {
  std::string name;
  std::unique_ptr<PredictionFile> file;
  Index prompts = 0;  // of all tasks, that were held against it
};

// Reads each file's predictions for the prompts of one task, and hands them to its models.
class PredictionFeed : public Measurement {
 public:
  PredictionFeed(std::span<NamedPredictions> files, const Prompts& first,
                 std::optional<Coverage> at, bool may_have_more);

  // A new model for each file. The feed must get a block before whoever scores these does.
  OutsideModels subscribe();
  void add(const Prompts& block) override;
  void finish() override;

 private:
  struct Source {
    NamedPredictions* named;
    PredictionMatcher matcher;
    OutsideModels models{};
  };
  void read_next(Source& source, const Prompts& block, const Prompt<double>& prompt, Index i) const;

  std::vector<Source> sources_;
  bool may_have_more_;
  Index done_ = 0;  // prompts
};

// Refuses standard input as the source of both predictions and other input.
void require_one_reader_of_stdin(const std::vector<std::string>& predictions,
                                 const std::vector<std::string>& inputs);

class PredictionFiles {
 public:
  // Each is "[NAME=]FILE". With `may_have_more`, a file may go on after the prompts that are taken.
  PredictionFiles(const std::vector<std::string>& given, std::optional<Coverage> at,
                  bool may_have_more);
  // A task comes again for each model that streams, and its feed then has no files.
  std::unique_ptr<PredictionFeed> feed_for(const Prompts& first);

 private:
  std::vector<NamedPredictions> files_;
  std::optional<Coverage> at_;
  bool may_have_more_;
  std::set<std::string> tasks_;
};

}  // namespace iclab
