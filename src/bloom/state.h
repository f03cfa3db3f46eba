/* What the aggregate states of filters share. */
#ifndef BITKIT_BLOOM_STATE_H
#define BITKIT_BLOOM_STATE_H

#include "common/expanded.h"

/* The result of a transition function whose state is NULL until it has seen a key. */
static inline Datum
bk_bloom_return_state(FunctionCallInfo fcinfo, void *state)
{
	if (state == NULL)
		PG_RETURN_NULL();
	return bk_state_datum(state);
}

#endif
