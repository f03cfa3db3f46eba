/* A batch of heap tuples, and the vectors of values that are taken from it. */
#ifndef BITKIT_SCAN_READ_BATCH_H
#define BITKIT_SCAN_READ_BATCH_H

#include "access/htup_details.h"

/* A vector of this many Datums is the largest chunk that a memory context serves without malloc. */
#define BK_BATCH_ROWS Max(1024, MaxHeapTuplesPerPage)

/* A loop that the compiler should vectorize, in the widest form that the processor can run. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define BK_VECTORIZED __attribute__((target_clones("avx2", "default"), optimize("O3")))
#else
#define BK_VECTORIZED
#endif

/* Where a table's columns lie in its tuples. */
typedef struct BkTableLayout BkTableLayout;

/*
 * Visible tuples, on pages that stay pinned while the batch is in use. Without a layout, each
 * "tuple" is an array of NullableDatums instead: see rows.h.
 */
typedef struct BkBatch
{
	HeapTupleHeader *tuples;
	int count;
	const BkTableLayout *layout;
	const AttrNumber *renumbering; /* from a Var's number to the table's, or NULL if they agree */
} BkBatch;

/*
 * One value for each tuple of a batch. A value that is passed by value is sign-extended, so that
 * equal values are equal Datums. The value of a NULL is 0. Whoever gets a vector must not change
 * it.
 */
typedef struct BkVector
{
	Datum *values;
	bool *nulls; /* may be NULL if there are none */
} BkVector;

static inline bool
bk_vector_is_null(BkVector vector, int row)
{
	return vector.nulls != NULL && vector.nulls[row];
}

static inline BkVector
bk_vector_create(int count)
{
	return (BkVector){palloc(count * sizeof(Datum)), NULL};
}

static inline void
bk_vector_set_null(BkVector *vector, int row, int count)
{
	if (vector->nulls == NULL)
		vector->nulls = palloc0(count);
	vector->nulls[row] = true;
	vector->values[row] = 0;
}

/* The bits of a Datum above its type's length are not defined. */
static inline Datum
bk_sign_extend(Datum value, int length)
{
	switch (length)
	{
		case 1:
			return (Datum) (int8) value;
		case 2:
			return (Datum) DatumGetInt16(value);
		case 4:
			return (Datum) DatumGetInt32(value);
		default:
			return value;
	}
}

extern BkTableLayout *bk_table_layout(TupleDesc descriptor);

/* Allocates in the current memory context. Values that are passed by reference stay in the page. */
extern BkVector bk_batch_column(const BkBatch *batch, AttrNumber number);

/* Lists the tuples for which a condition was true, and counts them. `kept` may be the batch's own.
 */
extern int bk_batch_select(const BkBatch *batch, const Datum *passes, HeapTupleHeader *kept);

#endif
