#include "analysis/predictions/outside_model.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "analysis/aligned_measurement.h"
#include "core/error.h"
#include "core/warn_once.h"
#include "io/files/gzip.h"
#include "io/records/json.h"
#include "model/provenance.h"

namespace iclab {
namespace {

// The last byte of what waits for a prompt.
constexpr char kValuesMark = 'v';
constexpr char kComplaintMark = 'c';

// A path may hold an equals sign too, as in lr=0.1.npy.
NamedPredictions open_predictions(const std::string& text) {
  std::error_code ignored;
  const auto equals = text.find('=');
  if (equals != std::string::npos && equals > 0 && !std::filesystem::exists(text, ignored))
    return {text.substr(0, equals), std::make_unique<PredictionFile>(text.substr(equals + 1))};
  const bool is_pipe = text == "-" || text.starts_with("/dev/") || text.starts_with("/proc/");
  return {
      is_pipe ? "predictions" : std::filesystem::path(without_gzip_ending(text)).stem().string(),
      std::make_unique<PredictionFile>(text)};
}

[[noreturn]] void fail_too_few(const NamedPredictions& named) {
  if (named.prompts == 0)
    throw UsageError("{}: has no predictions; did the command that writes it fail?",
                     named.file->name());
  throw UsageError("{}: ends after the predictions for {} prompts, but there are more prompts",
                   named.file->name(), named.prompts);
}

}  // namespace

Value OutsideModel::row_fields() const {
  return Value::object({{"model", Value::object({{"name", name_}})}});
}

void OutsideModel::add(std::span<const double> values, const Prompt<double>& prompt) {
  waiting_.add(std::string(reinterpret_cast<const char*>(values.data()), values.size_bytes()) +
               kValuesMark);
  if (has_probabilities() || values.empty()) return;
  double largest = std::ranges::max(values);
  for (const Index t : matcher_.scored_positions(prompt)) largest = std::max(largest, prompt.y[t]);
  widest_ = std::max(widest_, static_cast<Index>(largest) + 1);
}

void OutsideModel::add_gap(const std::string& complaint) {
  waiting_.add(complaint + kComplaintMark);
}

std::string OutsideModel::take(Index place) {
  std::string piece;
  for (; taken_ <= place; ++taken_) piece = waiting_.take().value_or("");
  if (piece.ends_with(kComplaintMark)) throw UsageError("{}", piece.substr(0, piece.size() - 1));
  return piece;
}

// A class is given as logits of 0 for it and -infinity for the others.
Predictions OutsideModel::predict(const Prompts& block, Coverage coverage, ThreadPool& /*pool*/) {
  const PromptViews<double> prompts(block);
  Predictions predictions(block, coverage, widest_, matcher_.form() != PredictionForm::numbers);
  if (!has_probabilities()) std::ranges::fill(predictions.values, -HUGE_VAL);
  const std::size_t bytes = matcher_.outputs() * sizeof(double);
  for (Index i = 0; i < block.count(); ++i) {
    const std::string piece = take(places_[i]);
    const char* next = piece.data();
    for (const Index t : matcher_.scored_positions(prompts[i])) {
      double chosen = 0;
      std::memcpy(has_probabilities() ? predictions.at(i, t) : &chosen, next, bytes);
      if (!has_probabilities()) predictions.at(i, t)[static_cast<Index>(chosen)] = 0;
      next += bytes;
    }
  }
  return predictions;
}

PredictionFeed::PredictionFeed(std::span<NamedPredictions> files, const Prompts& first,
                               std::optional<Coverage> at, bool may_have_more)
    : may_have_more_(may_have_more) {
  for (NamedPredictions& named : files) {
    const PromptPrediction* prediction = named.file->peek();
    if (prediction == nullptr) fail_too_few(named);
    sources_.push_back({&named, PredictionMatcher(*prediction, first, at)});
  }
}

OutsideModels PredictionFeed::subscribe() {
  OutsideModels models;
  for (Source& source : sources_) {
    models.push_back(std::make_shared<OutsideModel>(source.named->name, source.matcher));
    source.models.push_back(models.back());
  }
  return models;
}

// Prompts are numbered within their task, as --per-prompt does, or through the whole input. A
// number that the file leaves out is an error only if that prompt is scored.
void PredictionFeed::read_next(Source& source, const Prompts& block, const Prompt<double>& prompt,
                               Index i) const {
  const PromptPrediction* given = source.named->file->peek();
  const Index place = done_ + i;
  const Index number = given != nullptr ? given->number.value_or(place) : -1;
  if (given != nullptr && (number == place || number == source.named->prompts)) {
    std::vector<double> values;
    try {
      values = source.matcher.match(*given, block, prompt, i);
    } catch (const UsageError& error) {
      throw UsageError("{}, for prompt {}: {}", given->origin, place, error.what());
    }
    for (const auto& model : source.models) model->add(values, prompt);
    source.named->file->pop();
  } else if (source.matcher.scored_positions(prompt).empty()) {
    for (const auto& model : source.models) model->add({}, prompt);
  } else if (given == nullptr) {
    fail_too_few(*source.named);
  } else {
    const std::string complaint = fmt::format(
        "{}: is for prompt {} where prompt {} is due; give every prompt, in order, from 0",
        given->origin, number, place);
    for (const auto& model : source.models) model->add_gap(complaint);
  }
  ++source.named->prompts;
}

void PredictionFeed::add(const Prompts& block) {
  if (sources_.empty()) return;
  const PromptViews<double> prompts(block);
  for (Source& source : sources_) {
    for (Index i = 0; i < block.count(); ++i) read_next(source, block, prompts[i], i);
  }
  done_ += block.count();
}

void PredictionFeed::finish() {
  for (const Source& source : sources_) {
    const PromptPrediction* extra = source.named->file->peek();
    if (extra == nullptr) continue;
    const Index count = source.named->prompts;
    if (extra->number && *extra->number < done_) {
      throw UsageError("{}: is for prompt {}, which is out of order or comes twice", extra->origin,
                       *extra->number);
    }
    const std::string message = fmt::format(
        "{}: the predictions go on after the last of the {} prompts", extra->origin, count);
    if (!may_have_more_) throw UsageError("{}", message);
    warn_once(message + " that --count takes");
  }
}

void require_one_reader_of_stdin(const std::vector<std::string>& predictions,
                                 const std::vector<std::string>& inputs) {
  const auto readers = std::ranges::count_if(
      predictions, [](const std::string& text) { return text == "-" || text.ends_with("=-"); });
  if (readers + (inputs.empty() || std::ranges::count(inputs, "-") > 0 ? 1 : 0) > 1)
    throw UsageError(
        "standard input is read twice; name a file for the prompts or for --predictions");
}

PredictionFiles::PredictionFiles(const std::vector<std::string>& given, std::optional<Coverage> at,
                                 bool may_have_more)
    : at_(at), may_have_more_(may_have_more) {
  for (const std::string& text : given) {
    NamedPredictions named = open_predictions(text);
    const std::string stem = named.name;
    for (int n = 2; std::ranges::count(files_, named.name, &NamedPredictions::name) > 0; ++n)
      named.name = fmt::format("{}-{}", stem, n);
    files_.push_back(std::move(named));
  }
}

std::unique_ptr<PredictionFeed> PredictionFiles::feed_for(const Prompts& first) {
  if (!files_.empty() && is_rewritten(first)) {
    throw UsageError(
        "a model here has other columns, units or classes than the prompts, which are rewritten "
        "for "
        "it; score --predictions in a command of their own");
  }
  const Value task = is_our_task(first.task()) ? first.task() : task_field(first);
  const bool is_new = tasks_.insert(to_json(task, KeyOrder::sorted)).second;
  return std::make_unique<PredictionFeed>(std::span(files_).first(is_new ? files_.size() : 0),
                                          first, at_, may_have_more_);
}

}  // namespace iclab
