/* Sketches as SQL values: stored, expanded results, and aggregate states. */
#ifndef BITKIT_HLL_DATUM_H
#define BITKIT_HLL_DATUM_H

#include "common/expanded.h"
#include "hll/format.h"
#include "hll/state.h"

typedef struct BkHllResult
{
	ExpandedObjectHeader header;
	BkHll sketch;
} BkHllResult;

extern const ExpandedObjectMethods bk_hll_state_methods;

/* The header alone, without fetching more than that takes. */
extern BkHllHeader bk_hll_datum_header(Datum datum);
extern BkHllShape bk_hll_datum_shape(Datum datum);

/* What hll_cardinality gives. False for an UNDEFINED sketch. */
extern bool bk_hll_count_datum(Datum datum, double *count);

/* A value that has been fetched, and lasts as long as the call. */
typedef struct BkHllInput
{
	const BkHll *expanded; /* NULL for a flat value, which has the fields below */
	BkHllHeader header;
	const char *data;
} BkHllInput;

extern BkHllInput bk_hll_open(Datum datum);

static inline const BkHllShape *
bk_hll_input_shape(const BkHllInput *input)
{
	return input->expanded != NULL ? &input->expanded->shape : &input->header.shape;
}

static inline BkHllType
bk_hll_input_type(const BkHllInput *input)
{
	return input->expanded != NULL ? input->expanded->type : input->header.type;
}

/* A flat list of hashes is quicker to extend as it is than to turn into a set and sort again. */
static inline bool
bk_hll_is_flat_list(const BkHllInput *input)
{
	return input->expanded == NULL && input->header.type == BK_HLL_EXPLICIT;
}

/* A copy of the sketch, whose content is in `memory`. */
extern BkHll bk_hll_copy_datum(Datum datum, MemoryContext memory);

/* The sketch, for reading only. */
extern const BkHll *bk_hll_from_datum(Datum datum);

extern void bk_hll_merge_input(BkHll *target, const BkHllInput *source);
extern void bk_hll_merge_datum(BkHll *target, Datum source);

/* A new expanded result that starts as a copy of the input. */
extern BkHllResult *bk_hll_result(const BkHllInput *input);

/* The result of adding a hash to argument number `argument`, which then has this shape. */
extern Datum bk_hll_with_hash(FunctionCallInfo fcinfo, int argument, const BkHllInput *input,
							  BkHllShape shape, uint64 hash);

extern Datum bk_hll_flatten(const BkHll *sketch);

/* The aggregate state in argument 0, or NULL if there is none yet. */
static inline BkHllState *
bk_hll_running_state(FunctionCallInfo fcinfo)
{
	return bk_state_get(fcinfo, &bk_hll_state_methods);
}

/* The state at a group's first row: empty, unless the aggregate was given an initial value. */
extern BkHllState *bk_hll_first_state(FunctionCallInfo fcinfo, BkHllShape shape);

/* The row of the function's OUT parameters, of which there are at most four. */
extern Datum bk_hll_return_row(FunctionCallInfo fcinfo, Datum *values);

#endif
