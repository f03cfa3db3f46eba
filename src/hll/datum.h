/* Sketches as SQL values: stored, expanded results, and aggregate states. */
#ifndef BITKIT_HLL_DATUM_H
#define BITKIT_HLL_DATUM_H

#include "common/expanded.h"
#include "hll/format.h"

typedef struct BkHllObject
{
	ExpandedObjectHeader header;
	BkHll sketch;
} BkHllObject;

/* As many as make a state 256 bytes. */
#define BK_HLL_BATCH 19

/*
 * An aggregate state. Among many groups, reaching one's set or registers misses the processor's
 * caches, so hashes wait here and are added in batches, whose misses overlap.
 */
typedef struct BkHllState
{
	ExpandedObjectHeader header;
	uint32 waiting;
	BkHll sketch;
	uint64 batch[BK_HLL_BATCH];
} BkHllState;

extern const ExpandedObjectMethods bk_hll_state_methods;

/* Adds the hashes that are waiting, and returns the sketch. */
extern BkHll *bk_hll_state_sketch(BkHllState *state);

/* The header alone, without fetching more than that takes. */
extern BkHllHeader bk_hll_datum_header(Datum datum);
extern BkHllShape bk_hll_datum_shape(Datum datum);

/* What hll_cardinality gives. False for an UNDEFINED sketch. */
extern bool bk_hll_count_datum(Datum datum, double *count);

/* A value that has been fetched, and lasts as long as the call. */
typedef struct BkHllInput
{
	Datum datum;
	const BkHll *expanded; /* NULL for a flat value, which has the fields below */
	BkHllHeader header;
	const char *data;
} BkHllInput;

extern BkHllInput bk_hll_open(Datum datum);

/* A copy of the sketch, whose content is in `memory`. */
extern BkHll bk_hll_copy_datum(Datum datum, MemoryContext memory);

/* The sketch, for reading only. */
extern const BkHll *bk_hll_from_datum(Datum datum);

extern void bk_hll_merge_input(BkHll *target, const BkHllInput *source);
extern void bk_hll_merge_datum(BkHll *target, Datum source);

/* The sketch as a result that the call may change: the input itself if it is one, or a copy. */
extern BkHllObject *bk_hll_writable(const BkHllInput *input);

extern Datum bk_hll_flatten(const BkHll *sketch);

/* The row of the function's OUT parameters, of which there are at most four. */
extern Datum bk_hll_return_row(FunctionCallInfo fcinfo, Datum *values);

#endif
