/* Operations on two chunks that have the same key. */
#include "prelude.h"

#include "roaring/core/words.h"

/* More runs than this would take more room than a bitset. */
#define MAX_RUNS (BK_BITSET_BYTES / sizeof(BkChunkRun))

#define is_array(chunk) ((chunk)->type == BK_ARRAY_CONTAINER)
#define is_bitset(chunk) ((chunk)->type == BK_BITSET_CONTAINER)

static BkChunk
combine_bitsets(BkSetOp op, const BkChunk *a, const BkChunk *b)
{
	BkChunk result = bk_bitset_chunk(a->key, bk_alloc_words(), 0);

	result.body.bitset.cardinality = bk_combine_and_count_words(
		op, a->body.bitset.words, b->body.bitset.words, result.body.bitset.words);
	bk_chunk_shrink_bitset(&result);
	return result;
}

static int
filter_by_words(const BkArrayContainer *list, const void *words, bool wanted, uint16 *out)
{
	int kept = 0;

	for (int i = 0; i < list->cardinality; i++)
	{
		out[kept] = bk_load16(list->array + i);
		kept += bk_words_contain(words, out[kept]) == wanted;
	}
	return kept;
}

/* For a result that must fit an array: part of array `a`, or the members of two short arrays. */
static BkChunk
combine_into_array(BkSetOp op, const BkChunk *a, const BkChunk *b)
{
	uint16 members[BK_ARRAY_MAX + BK_ARRAY_SLACK];
	BkArrayContainer out = {0, lengthof(members), members};

	Assert(is_array(a));
	Assert(op == BK_AND || op == BK_ANDNOT || (is_array(b) && a->count + b->count <= BK_ARRAY_MAX));
	if (is_array(b))
		bk_combine_arrays(op, &a->body.array, &b->body.array, &out);
	else if (is_bitset(b))
		out.cardinality =
			filter_by_words(&a->body.array, b->body.bitset.words, op == BK_AND, members);
	else
		bk_filter_array_by_runs(op, &a->body.array, &b->body.run, &out);
	Assert(out.array == members);

	BkChunk result = bk_array_chunk(a->key, members, out.cardinality);

	return bk_chunk_copy(&result);
}

static uint32
most_runs(const BkChunk *chunk)
{
	return chunk->type == BK_RUN_CONTAINER ? (uint32) chunk->body.run.n_runs : chunk->count;
}

/* Keeps a long run minus a few members small: as bitsets, a wide range would take gigabytes. */
static BkChunk
combine_into_runs(BkSetOp op, const BkChunk *a, const BkChunk *b)
{
	BkChunkRun operands[MAX_RUNS];
	BkChunkRun runs[MAX_RUNS];

	Assert(most_runs(a) + most_runs(b) <= MAX_RUNS);

	int a_runs = bk_chunk_to_runs(a, operands);
	int b_runs = bk_chunk_to_runs(b, operands + a_runs);
	BkRunContainer out = {0, lengthof(runs), runs};

	bk_combine_runs(op, &(BkRunContainer){a_runs, a_runs, operands},
					&(BkRunContainer){b_runs, b_runs, operands + a_runs}, &out);
	Assert(out.runs == runs);

	BkChunk result =
		bk_run_chunk(a->key, runs, out.n_runs, bk_container_count(&out, BK_RUN_CONTAINER));

	return bk_chunk_copy(&result);
}

static BkChunk
combine_into_words(BkSetOp op, const BkChunk *a, const BkChunk *b)
{
	BkChunk result = bk_bitset_chunk(a->key, bk_alloc_words(), 0);

	bk_chunk_to_words(a, result.body.bitset.words);
	bk_apply_chunk(op, result.body.bitset.words, b, NULL);
	bk_chunk_recount_bitset(&result);
	return result;
}

static BkChunk
combine(BkSetOp op, const BkChunk *a, const BkChunk *b)
{
	bool only_removes = op == BK_AND || op == BK_ANDNOT;

	if (is_bitset(a) && is_bitset(b))
		return combine_bitsets(op, a, b);
	if (op == BK_OR && Max(a->count, b->count) == BK_CHUNK_SPAN)
		return bk_chunk_copy(a->count == BK_CHUNK_SPAN ? a : b);
	if (is_array(a) && (only_removes || (is_array(b) && a->count + b->count <= BK_ARRAY_MAX)))
		return combine_into_array(op, a, b);
	if (!is_bitset(a) && !is_bitset(b) && most_runs(a) + most_runs(b) <= MAX_RUNS)
		return combine_into_runs(op, a, b);
	return combine_into_words(op, a, b);
}

BkChunk
bk_chunk_combine(BkSetOp op, const BkChunk *a, const BkChunk *b)
{
	if (unlikely(a->count == 0 || b->count == 0))
		return op == BK_AND || (op == BK_ANDNOT && a->count == 0)
				   ? bk_empty_chunk(a->key)
				   : bk_chunk_copy(a->count > 0 ? a : b);
	Assert(bk_chunk_is_valid(a) && bk_chunk_is_valid(b));

	/* An intersection starts from an array if it can, and a union from a bitset. */
	bool swap = op == BK_AND ? is_array(b) : op != BK_ANDNOT && is_bitset(b);
	BkChunk result = swap ? combine(op, b, a) : combine(op, a, b);

	result.key = a->key;
	Assert(result.count == 0 || bk_chunk_is_valid(&result));
	return result;
}

/* How many members of an array or of runs are in a bitset. */
static uint32
count_in_words(const uint64_t *words, const BkChunk *chunk)
{
	uint32 count = 0;

	if (is_array(chunk))
		for (uint32 i = 0; i < chunk->count; i++)
			count += bk_words_contain(words, bk_load16(chunk->body.array.array + i));
	else
		for (int i = 0; i < chunk->body.run.n_runs; i++)
			count += bk_words_count_in_run(words, chunk->body.run.runs[i]);
	return count;
}

uint32
bk_chunk_shared_count(const BkChunk *a, const BkChunk *b)
{
	Assert(bk_chunk_is_valid(a) && bk_chunk_is_valid(b));
	if (Max(a->count, b->count) == BK_CHUNK_SPAN)
		return Min(a->count, b->count);
	if (is_bitset(a) == is_bitset(b))
		return bk_containers_shared_count(BK_CONTAINER(a), BK_CONTAINER(b));

	const BkChunk *bitset = is_bitset(a) ? a : b;
	const BkChunk *other = is_bitset(a) ? b : a;

	return count_in_words(bitset->body.bitset.words, other);
}

bool
bk_chunk_intersects(const BkChunk *a, const BkChunk *b)
{
	Assert(bk_chunk_is_valid(a) && bk_chunk_is_valid(b));
	if (is_bitset(a) == is_bitset(b))
		return bk_containers_intersect(BK_CONTAINER(a), BK_CONTAINER(b));
	return bk_chunk_shared_count(a, b) > 0;
}

bool
bk_chunk_equals(const BkChunk *a, const BkChunk *b)
{
	Assert(bk_chunk_is_valid(a) && bk_chunk_is_valid(b));
	if (a->count != b->count)
		return false;
	if (is_bitset(a) == is_bitset(b))
		return bk_containers_equal(BK_CONTAINER(a), BK_CONTAINER(b));
	return bk_chunk_shared_count(a, b) == a->count;
}
