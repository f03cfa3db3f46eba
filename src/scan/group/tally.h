/* A tally computes one of the query's aggregates, for every group. */
#ifndef BITKIT_SCAN_GROUP_TALLY_H
#define BITKIT_SCAN_GROUP_TALLY_H

#include "storage/buffile.h"

#include "scan/group/support.h"
#include "scan/read/batch.h"

typedef struct BkTally BkTally;

/* A tally keeps an entry for each group, which starts as zeros. The caller owns the entries. */
typedef struct BkTallyMethods
{
	Size entry_size;

	/* Adds each row to entries[numbers[row]], or all to one entry if `numbers` is NULL. */
	void (*add)(BkTally *tally, void *entries, const uint32 *numbers, const BkVector *arguments,
				int count);

	/* Adds the entry's waiting rows to its state. NULL in a tally whose rows never wait. */
	void (*catch_up)(BkTally *tally, void *entry);

	/* load() adds what save() wrote to an entry of the same group, which need not be empty. */
	void (*save)(BkTally *tally, void *entry, BufFile *file);
	void (*load)(BkTally *tally, void *entry, BufFile *file);

	/* The result, or a partial aggregate's state. The entry is not used again. */
	NullableDatum (*finish)(BkTally *tally, void *entry);
} BkTallyMethods;

struct BkTally
{
	const BkTallyMethods *methods;
	BkSupport *support;
};

/* For count, sum, min and max. */
extern BkTally *bk_total_tally(const Aggref *aggregate, BkSupport *support);

/* For a builder. Rows wait in `waiting_memory`, which may be reset once all have caught up. */
extern BkTally *bk_builder_tally(const Aggref *aggregate, BkSupport *support,
								 MemoryContext waiting_memory);

#endif
