/* A reducer computes one aggregate of a query, for every group. */
#ifndef BITKIT_SCAN_GROUP_REDUCER_H
#define BITKIT_SCAN_GROUP_REDUCER_H

#include "lib/stringinfo.h"
#include "nodes/execnodes.h"

#include "scan/read/batch.h"

typedef struct BkReducer BkReducer;

/* What the reducers of one query share. The memory is emptied when the groups leave it. */
typedef struct BkGroupMemory
{
	AggState *caller;      /* see BkSupport; values and states are in its curaggcontext */
	MemoryContext waiting; /* also emptied once all rows have caught up */
	MemoryContext pairs;   /* see distinct.h */
} BkGroupMemory;

/* A reducer keeps an entry for each group, which starts as zeros. The caller owns the entries. */
typedef struct BkReducerMethods
{
	Size entry_size;

	/* Adds each row to entries[numbers[row]], or all to one entry if `numbers` is NULL. */
	void (*add)(BkReducer *reducer, void *entries, const uint32 *numbers, const BkVector *arguments,
				int count);

	/* Adds the entry's waiting rows to its state. NULL in a reducer whose rows never wait. */
	void (*catch_up)(BkReducer *reducer, void *entry);

	/* load() adds what save() wrote to an entry of the same group, which need not be empty. */
	void (*save)(BkReducer *reducer, void *entry, StringInfo into);
	void (*load)(BkReducer *reducer, void *entry, StringInfo from);

	/* The result. The entry is not used again. */
	NullableDatum (*finish)(BkReducer *reducer, void *entry);
} BkReducerMethods;

struct BkReducer
{
	const BkReducerMethods *methods;
	const BkGroupMemory *memory;
	Size waiting_bytes; /* how much of one group's rows should wait before they catch up */

	/*
	 * The entries of reducers that ask for it lie side by side, in a row for each group, so that
	 * one cache miss fetches them all. The caller sets `stride`, the bytes from one entry to the
	 * next.
	 */
	bool shares_rows;
	Size stride;
};

/* The server's aggregates that need none of its code. */
typedef enum BkTotalKind
{
	BK_TOTAL_NONE,
	BK_TOTAL_COUNT,
	BK_TOTAL_SUM,
	BK_TOTAL_AVERAGE,
	BK_TOTAL_MIN,
	BK_TOTAL_MAX
} BkTotalKind;

static inline bool
bk_is_extreme(BkTotalKind kind)
{
	return kind == BK_TOTAL_MIN || kind == BK_TOTAL_MAX;
}

/* For what is passed by value. A count has no argument if `argument_count` is 0. */
extern BkReducer *bk_integer_reducer(BkTotalKind kind, int argument_count, Oid result_type);

extern BkReducer *bk_numeric_reducer(BkTotalKind kind);

/* For a column that is not grouped by: its value in the group's first row. */
extern BkReducer *bk_first_value_reducer(Oid type);

/* `caller` is that of the BkGroupMemory. */
extern BkReducer *bk_builder_reducer(const Aggref *aggregate, AggState *caller);

/* An expanded value is flattened. Both allocate in the current memory context. */
extern void bk_save_value(StringInfo into, NullableDatum value, bool by_value, int length);
extern NullableDatum bk_load_value(StringInfo from, bool by_value);

static inline MemoryContext
bk_state_memory(const BkReducer *reducer)
{
	return reducer->memory->caller->curaggcontext->ecxt_per_tuple_memory;
}

#endif
