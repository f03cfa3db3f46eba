/*
 * Expanded datums: results that stay in their working form between operators, and aggregate
 * states of a real type. Each struct starts with an ExpandedObjectHeader, and its `methods` tell
 * what kind it is.
 *
 * The methods must not pfree() in the caller's memory context: from PostgreSQL 17 a sort flattens
 * values in one that cannot free, and the backend crashes. Switch to eoh_context first.
 */
#ifndef BITKIT_COMMON_EXPANDED_H
#define BITKIT_COMMON_EXPANDED_H

#include "utils/expandeddatum.h"

/* A zeroed result of `size` bytes. What it owns belongs in its header's eoh_context. */
extern void *bk_expanded_create(Size size, const ExpandedObjectMethods *methods);

/* The object behind a datum, or NULL if the datum is not expanded or is of another kind. */
static inline void *
bk_expanded_get(Datum datum, const ExpandedObjectMethods *methods)
{
	if (!VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(datum)))
		return NULL;

	/* DatumGetEOHP(), inlined: transition functions come here for each row. */
	varatt_expanded pointer;

	memcpy(&pointer, VARDATA_EXTERNAL(DatumGetPointer(datum)), sizeof(pointer));
	return pointer.eohptr->eoh_methods == methods ? pointer.eohptr : NULL;
}

/*
 * How a function returns an expanded result. The pointer is read-only, because the executor uses a
 * read-write one again after passing it to a function: under ROLLUP, in a CHECK, as a parameter.
 * common/in_place.h has the one exception.
 */
static inline Datum
bk_result_datum(const void *result)
{
	return EOHPGetRODatum((const ExpandedObjectHeader *) result);
}

/* How a transition or combine function returns a state from bk_state_create(). */
static inline Datum
bk_state_datum(const void *state)
{
	return EOHPGetRWDatum((const ExpandedObjectHeader *) state);
}

/* The memory of the running aggregate. Raises an error if the function was called directly. */
extern MemoryContext bk_aggregate_context(FunctionCallInfo fcinfo);

/*
 * A zeroed aggregate state of `size` bytes.
 *
 * All states of an aggregate share one eoh_context: a context each would cost a kilobyte a group,
 * and hash aggregation walks every context whenever it adds one. PostgreSQL deletes the context of
 * a state that is replaced, so:
 *   - a transition or combine function that is given such a state returns that same state;
 *   - a final function returns a value of its own, never the state;
 *   - the state's methods are not those of ordinary results.
 */
extern void *bk_state_create(FunctionCallInfo fcinfo, Size size,
							 const ExpandedObjectMethods *methods);

/* The state in argument 0, or NULL if that is SQL NULL or a value not made by bk_state_create(). */
static inline void *
bk_state_get(FunctionCallInfo fcinfo, const ExpandedObjectMethods *methods)
{
	if (PG_ARGISNULL(0) || !VARATT_IS_EXTERNAL_EXPANDED_RW(PG_GETARG_POINTER(0)))
		return NULL;
	return bk_expanded_get(PG_GETARG_DATUM(0), methods);
}

/* What a function returns when it skips a NULL input: its first argument, as it was. */
static inline Datum
bk_skip_row(FunctionCallInfo fcinfo)
{
	fcinfo->isnull = PG_ARGISNULL(0);
	return PG_GETARG_DATUM(0);
}

#endif
