#include "core/factory.h"
#include "nn/mixers/attention_edit.h"

namespace iclab {

std::vector<AnyAttentionEdit> attention_edit_table() {
  return {
      ICLAB_FUNCTION(AnyAttentionEdit, make_random_features)(),
      ICLAB_FUNCTION(AnyAttentionEdit, make_augmentation)(),
      ICLAB_FUNCTION(AnyAttentionEdit, make_negatives)(),
      ICLAB_FUNCTION(AnyAttentionEdit, make_regulariser)(),
      ICLAB_FUNCTION(AnyAttentionEdit, make_uniform)(),
  };
}

}  // namespace iclab
