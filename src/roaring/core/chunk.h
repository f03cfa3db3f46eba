/*
 * A chunk holds the members of a set that share all but their low 16 bits, in one of CRoaring's
 * containers.
 *
 * A chunk's body is either its own or borrowed from stored bytes; whoever holds it knows which.
 * Functions that return a chunk return an owned one, in the current memory context.
 */
#ifndef BITKIT_ROARING_CORE_CHUNK_H
#define BITKIT_ROARING_CORE_CHUNK_H

#include "roaring/core/croaring.h"

typedef struct BkChunk
{
	uint64 key; /* member >> 16 */
	uint32 count;
	uint8 type;       /* BK_ARRAY_, BK_BITSET_ or BK_RUN_CONTAINER */
	uint8 form;       /* the type to store, as last chosen by bk_set_measure() */
	uint16 form_runs; /* the number of runs, if that form is runs */
	union
	{
		BkArrayContainer array;
		BkBitsetContainer bitset;
		BkRunContainer run;
	} body;
} BkChunk;

/* The two arguments by which CRoaring takes a container. */
#define BK_CONTAINER(chunk) (&(chunk)->body), (chunk)->type

/* These three borrow. */
static inline BkChunk
bk_array_chunk(uint64 key, const void *members, int count)
{
	return (BkChunk){key, count, BK_ARRAY_CONTAINER,
					 .body.array = {count, count, (uint16 *) members}};
}

static inline BkChunk
bk_bitset_chunk(uint64 key, const void *words, int count)
{
	return (BkChunk){key, count, BK_BITSET_CONTAINER, .body.bitset = {count, (uint64_t *) words}};
}

static inline BkChunk
bk_run_chunk(uint64 key, const void *runs, int run_count, int count)
{
	return (BkChunk){key, count, BK_RUN_CONTAINER,
					 .body.run = {run_count, run_count, (BkChunkRun *) runs}};
}

/* For long loops. Copying a chunk that was just built waits for the stores of its narrow fields. */
static inline void
bk_init_array_chunk(BkChunk *chunk, uint64 key, const void *members, uint32 count)
{
	chunk->key = key;
	chunk->count = count;
	chunk->type = BK_ARRAY_CONTAINER;
	chunk->body.array.cardinality = chunk->body.array.capacity = (int) count;
	chunk->body.array.array = (uint16 *) members;
}

static inline BkChunk
bk_empty_chunk(uint64 key)
{
	return bk_array_chunk(key, NULL, 0);
}

static inline uint64
bk_chunk_member(const BkChunk *chunk, uint16 low)
{
	return chunk->key << 16 | low;
}

static inline uint64
bk_chunk_extreme(const BkChunk *chunk, bool greatest)
{
	return bk_chunk_member(chunk, greatest ? bk_container_maximum(BK_CONTAINER(chunk))
										   : bk_container_minimum(BK_CONTAINER(chunk)));
}

/* chunk.c */

/* For assertions: the chunk has members, as many as it says, and its container is well formed. */
extern bool bk_chunk_is_valid(const BkChunk *chunk);

/* Uninitialised words for an owned bitset chunk. */
extern uint64_t *bk_alloc_words(void);

extern BkChunk bk_chunk_copy(const BkChunk *chunk);
extern void bk_chunk_free(BkChunk *chunk);

/* Makes an owned bitset chunk an array if its container's cardinality is very small. */
extern void bk_chunk_shrink_bitset(BkChunk *chunk);

/* The same, after counting its members. */
extern void bk_chunk_recount_bitset(BkChunk *chunk);

extern int bk_chunk_run_count(const BkChunk *chunk);

/* Write the chunk in another shape; `out` needs room for its members, words or runs. */
extern void bk_chunk_to_array(const BkChunk *chunk, uint16 *out);
extern void bk_chunk_to_words(const BkChunk *chunk, uint64_t *out);
extern int bk_chunk_to_runs(const BkChunk *chunk, BkChunkRun *out);

/* kernels.c */

/* The result may be empty, and then needs no freeing. */
extern BkChunk bk_chunk_combine(BkSetOp op, const BkChunk *a, const BkChunk *b);

/* The number of members that both have. */
extern uint32 bk_chunk_shared_count(const BkChunk *a, const BkChunk *b);

extern bool bk_chunk_intersects(const BkChunk *a, const BkChunk *b);
extern bool bk_chunk_equals(const BkChunk *a, const BkChunk *b);

/* shift.c */

/* Adds `offset` to each member: `spill` gets those that pass the end. Either may be empty. */
extern void bk_chunk_shift(const BkChunk *chunk, uint16 offset, BkChunk *stay, BkChunk *spill);

#endif
