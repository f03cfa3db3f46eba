/* Calling an aggregate's support functions as the server's Agg node would. */
#ifndef BITKIT_SCAN_GROUP_SUPPORT_H
#define BITKIT_SCAN_GROUP_SUPPORT_H

#include "nodes/execnodes.h"

typedef struct BkSupport
{
	/*
	 * Stands in for an Agg node, so that AggCheckCallContext() works. States are made in its
	 * curaggcontext, and functions run in its tmpcontext.
	 */
	AggState *caller;
	FunctionCallInfo transition; /* the caller sets the arguments after the state */
	FunctionCallInfo combine;
	FunctionCallInfo output; /* the final or the serialization function, or NULL */
	int16 state_length;
	bool state_by_value;
	int32 declared_size; /* SSPACE */
} BkSupport;

/* Checks the rights to execute the aggregate and its functions. */
extern BkSupport *bk_support_create(const Aggref *aggregate, AggState *caller);

extern void bk_support_advance(BkSupport *support, NullableDatum *state);
extern void bk_support_combine(BkSupport *support, NullableDatum *state, Datum other);

/* Allocates in the current memory context. */
extern NullableDatum bk_support_output(BkSupport *support, NullableDatum state);

#endif
