#pragma once

#include "nn/network.h"

// A fast path for a first block whose input is only the embeddings E of the tokens, and whose one
// head mixes that input itself, as in the counting models. Then
//   scores = ((E Wq')(E Wk')')[token, token],   hidden = b1 + (I + pattern) (E W1')[token]
// so the two tables are made once for a pass, and no product is over both tokens and the width.
// Where nothing depends on the position, equal tokens of a prompt also share one row.
namespace iclab {

// Such a block, with a vocabulary no larger than the rows that would otherwise be multiplied.
bool token_tables_suit(const Spec& spec, Index rows);

// Also: no hooks, and no noise on the embeddings.
template <class T>
bool token_tables_apply(const Spec& spec, const Pass<T>& pass);

// The output of the first block.
template <class T>
Var<T> first_block_by_tables(const Network& network, Pass<T>& pass);

}  // namespace iclab
