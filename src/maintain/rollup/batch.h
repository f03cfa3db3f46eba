/* The changed rows that a statement has noted, and has yet to write as parts. */
#ifndef BITKIT_MAINTAIN_ROLLUP_BATCH_H
#define BITKIT_MAINTAIN_ROLLUP_BATCH_H

#include "maintain/rollup/rollup.h"

/* One statement's way to a batch. Start it with the first four fields. */
typedef struct BkBatchHandle
{
	Oid view;
	Oid table;
	bool removes;
	TupleDesc layout;
	struct BkBatch *batch;
	uint64 batch_number;
	uint64 valid_during;
} BkBatchHandle;

/* Returns true if the caller must arrange a call of bk_write_batches() for the table. */
extern bool bk_batch_add(BkBatchHandle *handle, const NullableDatum *row);

/* Writes the current subtransaction's batches of a table, or of all if that is InvalidOid. */
extern void bk_write_batches(Oid table);

#endif
