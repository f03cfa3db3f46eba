/*
 * A set of unsigned 64-bit members: its non-empty chunks, in order. A 32-bit set is one whose
 * members are all below 2^32, so only the stored format and the SQL types know of widths.
 *
 * Functions that return a set return one that owns its chunks, in the current memory context.
 */
#ifndef BITKIT_ROARING_CORE_SET_H
#define BITKIT_ROARING_CORE_SET_H

#include "roaring/core/chunk.h"
#include "roaring/core/width.h"

typedef struct BkSet
{
	BkChunk *chunks;
	int64 length;
	int64 capacity;
} BkSet;

/* Members from `first` to `last`, both included, so that a range can reach 2^64 - 1. */
typedef struct BkRange
{
	uint64 first;
	uint64 last;
} BkRange;

/* set.c: building, algebra and positions */

extern void bk_set_reserve(BkSet *set, int64 capacity);

/* Skips an empty chunk. Every long loop that builds a set checks for interrupts here. */
static inline void
bk_set_append(BkSet *set, BkChunk chunk)
{
	CHECK_FOR_INTERRUPTS();
	if (chunk.count == 0)
		return;
	if (set->length == set->capacity)
		bk_set_reserve(set, 2 * set->capacity + 4);
	set->chunks[set->length++] = chunk;
}

/* The set of ascending, distinct members. Its chunks share their memory: do not free them. */
extern BkSet bk_set_of_sorted(const uint64 *members, uint32 count);

extern BkSet bk_set_copy(const BkSet *set);
extern void bk_set_free(BkSet *set);
extern BkSet bk_set_combine(BkSetOp op, const BkSet *a, const BkSet *b);
extern uint64 bk_set_combined_count(BkSetOp op, const BkSet *a, const BkSet *b);
extern uint64 bk_set_count(const BkSet *set);
extern bool bk_set_intersects(const BkSet *a, const BkSet *b);
extern bool bk_set_is_subset(const BkSet *part, const BkSet *whole);

/*
 * OR, XOR or ANDNOT in place, on a set that owns its chunks in the current memory context. Only the
 * chunks that `operand` touches are made anew. After an error the set is as it was.
 */
extern void bk_set_change(BkSetOp op, BkSet *set, const BkSet *operand);

/* The index of the first chunk at or after `from` whose key is at least `key`. */
extern int64 bk_set_seek(const BkSet *set, int64 from, uint64 key);

extern bool bk_set_contains(const BkSet *set, uint64 member);

/* How many members are at most `member`. */
extern uint64 bk_set_rank(const BkSet *set, uint64 member);

/* The member that has `position` members before it, which must exist. */
extern uint64 bk_set_member_at(const BkSet *set, uint64 position);

/* Walks the members in order. Start it as {set}. */
typedef struct BkMemberCursor
{
	const BkSet *set;
	int64 next_chunk;
	uint16 *lows; /* the members of the chunk before that */
	uint32 at, count, room;
} BkMemberCursor;

extern bool bk_member_cursor_refill(BkMemberCursor *cursor);

static inline bool
bk_next_member(BkMemberCursor *cursor, uint64 *member)
{
	if (cursor->at == cursor->count && !bk_member_cursor_refill(cursor))
		return false;
	*member =
		bk_chunk_member(&cursor->set->chunks[cursor->next_chunk - 1], cursor->lows[cursor->at++]);
	return true;
}

/* order.c */

/* Compares the lists of members, as PostgreSQL compares arrays. */
extern int bk_set_compare(const BkSet *a, const BkSet *b);
extern bool bk_set_equals(const BkSet *a, const BkSet *b);
extern uint64 bk_set_hash(const BkSet *set, uint64 seed);

/* ranges.c */

/* The set combined with a range. `width` only names the type if the result is too large. */
extern BkSet bk_set_combine_range(BkSetOp op, const BkSet *set, BkRange range, BkWidth width);

/* shift.c */

/* Adds or subtracts a distance. Members that leave the width's domain vanish. */
extern BkSet bk_set_shift(const BkSet *set, int64 distance, bool subtract, BkWidth width);

/* runs.c */

/* Walks the longest stretches of consecutive members, across chunks. Start it as {set}. */
typedef struct BkRunCursor
{
	const BkSet *set;
	int64 next_chunk;
	BkChunkRun *runs; /* of the chunk before that */
	int at, count, room;
} BkRunCursor;

extern bool bk_next_run(BkRunCursor *cursor, BkRange *run);
extern uint64 bk_set_longest_run(const BkSet *set);
extern uint64 bk_set_run_ending_at(const BkSet *set, uint64 member);

/* sample.c */

extern BkSet bk_set_sample(const BkSet *set, uint64 size, uint64 seed, BkWidth width);

#endif
