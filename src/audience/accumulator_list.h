/*
 * The SQL type rb_agg_state, for aggregates whose state is several bitmaps: a label, which is the
 * aggregate's fixed argument as text, and a list of accumulators that the label determines.
 */
#ifndef BITKIT_AUDIENCE_ACCUMULATOR_LIST_H
#define BITKIT_AUDIENCE_ACCUMULATOR_LIST_H

#include "common/expanded.h"
#include "roaring/core/accumulator.h"

typedef struct BkAccumulatorList BkAccumulatorList;

typedef struct BkAccumulatorListKind
{
	const char *label_name; /* for messages */

	/* Checks the label, and sets `plan`, `accumulators` and `count`. Runs in the state's memory. */
	void (*start)(BkAccumulatorList *list);

	/* Adds the set that another state has in accumulator number `index`. */
	void (*merge)(BkAccumulatorList *list, int index, const BkSet *set);
} BkAccumulatorListKind;

struct BkAccumulatorList
{
	ExpandedObjectHeader header;
	const BkAccumulatorListKind *kind;
	const char *label;
	Size label_length;
	Datum toasted_label; /* as a table holds it, if it came from one; otherwise 0 */
	void *plan;          /* what `start` made of the label */
	BkAccumulator *accumulators;
	int count;
};

/* Raises 22004 if the argument that is the label is NULL. */
extern void bk_require_label(FunctionCallInfo fcinfo, int argument,
							 const BkAccumulatorListKind *kind);

/* The state in argument 0, made if there is none. Raises an error if the label has changed. */
extern BkAccumulatorList *bk_accumulator_list_resume(FunctionCallInfo fcinfo,
													 const BkAccumulatorListKind *kind,
													 const char *label, Size label_length);

/* The body of a combine function. */
extern Datum bk_accumulator_list_combine(FunctionCallInfo fcinfo,
										 const BkAccumulatorListKind *kind);

/* For a final function: the state in argument 0, or NULL if no row came. */
extern BkAccumulatorList *bk_accumulator_list_final(FunctionCallInfo fcinfo,
													const BkAccumulatorListKind *kind);

#endif
