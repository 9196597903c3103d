#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "analysis/pairing.h"
#include "core/thread_pool.h"
#include "papers/verdict.h"

namespace iclab {

// For a statement that is wrong as printed: which of its two versions is checked.
enum class Formula { corrected, published };
inline Names names_of(Formula /*unused*/) { return {"corrected", "published"}; }

// Where a claim gets its input and puts its `check` rows.
class Checking {
 public:
  Checking(std::string claim, std::vector<std::string> paths, RecordWriter& output,
           ThreadPool& thread_pool, Progress& progress_bar)
      : pool(thread_pool),
        progress(progress_bar),
        claim_(std::move(claim)),
        paths_(std::move(paths)),
        output_(output) {}

  // Reads the files named, or standard input.
  void measure(const PairingOptions& options, const StartMeasurement& start);
  // The same, for a claim that needs no prompts.
  void for_each_model(const std::function<void(const Model&)>& visit);
  void for_each_record(const std::function<void(const Record&)>& visit);
  // A claim that needs no input reads only the files named.
  bool names_files() const { return !paths_.empty(); }
  // For a claim that draws its own data.
  void require_no_input() const;

  void report(std::string_view quantity, double value, const Value& fields);
  void report(std::string_view quantity, double value, Verdict verdict, const Value& fields);
  // Holds if value <= bound, which a NaN is not.
  void report_bound(std::string_view quantity, double value, double bound, const Value& fields);
  void report(std::string_view quantity, Estimate estimate, const Value& fields);
  // Holds within 4 standard errors.
  void report_expected(std::string_view quantity, Estimate estimate, double expected,
                       const Value& fields);
  // A row that is complete as it is.
  void report_row(Value row);
  bool was_violated() const { return was_violated_; }

  ThreadPool& pool;
  Progress& progress;

 private:
  std::string claim_;
  std::vector<std::string> paths_;
  RecordWriter& output_;
  bool was_violated_ = false;
};

// What a theorem says, held against what is measured.
class Claim {
 public:
  virtual ~Claim() = default;
  virtual void declare(Options& options) = 0;
  virtual void check(Checking& checking) const = 0;
};

struct ClaimEntry {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Claim> (*make)();
};
std::span<const ClaimEntry> claim_table();

}  // namespace iclab
