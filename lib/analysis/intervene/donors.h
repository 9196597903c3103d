#pragma once

#include <map>
#include <string>

#include "analysis/groups/held_prompts.h"

// Prompts that lend their activations to others. A block carries its donors as further arrays, so
// that the pairs survive whatever slices, sorts or stores it.
namespace iclab {

enum class Donor { from_file, previous };

// `donors` has one for each prompt of the block, in parts.
Prompts with_donors(const Prompts& block, Donor kind, std::span<const Prompts> donors);
Prompts donors_in(const Prompts& block, Donor kind);

// Only what a model reads, in one form for all token prompts. They need no targets.
Prompts inputs_only(Record record);

// "15 tokens", or "4 examples and 1 queries of ..", for messages.
std::string points_text(const Prompts& block);

// The prompts of --patch-from or --corrupt, which may be a pipe and are read once.
class DonorFile {
 public:
  // Takes `count` prompts, or all, or 4096 of an endless stream.
  DonorFile(std::string path, std::string_view option, std::optional<Index> count);

  // Goes through the donors for one task.
  class Reader {
   public:
    Prompts attach_to(const Prompts& block);
    // Refuses donors that are left over, unless they were cut from a longer stream.
    void require_all_taken() const;

   private:
    friend class DonorFile;
    Reader(const DonorFile& file, std::string key) : file_(&file), key_(std::move(key)) {}

    const DonorFile* file_;
    std::string key_;  // empty for all
    HeldPrompts::Cursor cursor_{};
    std::optional<Prompts> rest_{};
    Index taken_ = 0;
  };
  // If some donors have the name and the shots of this task, it gets only those.
  Reader reader_for(const Prompts& first) const;

 private:
  std::string path_;
  HeldPrompts prompts_;
  std::map<std::string, Index> counts_;  // by key
  bool is_cut_ = false;
};

}  // namespace iclab
