#pragma once

#include "nn/network.h"

// A fast path for a first block whose input is only the embeddings E of the tokens, and whose one
// head mixes that input itself, as in the counting models. Then
//   scores = ((E Wq')(E Wk')')[token, token],   hidden = b1 + (I + pattern) (E W1')[token]
// so the two tables are made once for a pass, and no product is over both tokens and the width.
// Where nothing depends on the position, equal tokens of a prompt also share one row.
namespace iclab {

// Whether the path accepts the network, and a pass has at least as many rows as the vocabulary.
bool tables_pay(const Network& network, Index rows);

// Whether tables pay, and the pass has no hooks and no noise on the embeddings.
bool can_run_by_tables(const Network& network, const Pass& pass);

// The output of the first block.
Var first_block_by_tables(const Network& network, Pass& pass);

}  // namespace iclab
