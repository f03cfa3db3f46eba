/*
 * Every use of CRoaring's internals. No other file names one of its types or functions.
 *
 * Its public functions allocate through one hook for the whole process, which another module may
 * rely on or replace. So bitkit calls the container kernels beneath them, which are not a stable
 * interface. Each section states what it assumes, and test/roaring/assumptions.c tests that. For
 * all of them:
 *   - Nothing allocates.
 *   - Nothing reads past its operands. On x86-64 and aarch64, those need no alignment.
 *
 * To accept a newer release, read its versions of these functions, run the tests with it, and raise
 * the limit in scripts/prerequisites.c.
 */
#ifndef BITKIT_ROARING_CORE_CROARING_H
#define BITKIT_ROARING_CORE_CROARING_H

#include <roaring/containers/containers.h>

#define BK_CHUNK_SPAN 65536
#define BK_CHUNK_LAST 0xFFFF
#define BK_BITSET_WORDS 1024
#define BK_BITSET_BYTES 8192
#define BK_ARRAY_MAX 4096

typedef enum BkSetOp
{
	BK_AND,
	BK_OR,
	BK_XOR,
	BK_ANDNOT
} BkSetOp;

/* Containers. They have only these fields, in this order, so bitkit can make its own. */

typedef rle16_t BkChunkRun;                   /* {value, length}: from value to value + length */
typedef array_container_t BkArrayContainer;   /* {cardinality, capacity, array} */
typedef bitset_container_t BkBitsetContainer; /* {cardinality, words} */
typedef run_container_t BkRunContainer;       /* {n_runs, capacity, runs} */

#define BK_ARRAY_CONTAINER ARRAY_CONTAINER_TYPE
#define BK_BITSET_CONTAINER BITSET_CONTAINER_TYPE
#define BK_RUN_CONTAINER RUN_CONTAINER_TYPE

/* Questions about one container that has members. A bitset may have few. */

static inline int
bk_container_count(const void *container, uint8_t type)
{
	return container_get_cardinality(container, type);
}

static inline bool
bk_container_contains(const void *container, uint8_t type, uint16_t low)
{
	return container_contains(container, low, type);
}

static inline uint16_t
bk_container_minimum(const void *container, uint8_t type)
{
	return container_minimum(container, type);
}

static inline uint16_t
bk_container_maximum(const void *container, uint8_t type)
{
	uint16_t greatest = container_maximum(container, type);

	/* CRoaring does not look at a bitset's first word. */
	if (greatest == 0 && type == BK_BITSET_CONTAINER)
		return 63 - __builtin_clzll(((const BkBitsetContainer *) container)->words[0]);
	return greatest;
}

/* How many members are at most `low`. */
static inline int
bk_container_rank(const void *container, uint8_t type, uint16_t low)
{
	return container_rank(container, type, low);
}

/* The position of a member, counted from 0, or -1. */
static inline int
bk_container_position(const void *container, uint8_t type, uint16_t low)
{
	return container_get_index(container, type, low);
}

/* The member at a position that exists. */
static inline uint16_t
bk_container_select(const void *container, uint8_t type, uint32_t position)
{
	uint32_t skipped = 0;
	uint32_t low = 0;

	container_select(container, type, &skipped, position, &low);
	return (uint16_t) low;
}

static inline int
bk_container_run_count(const void *container, uint8_t type)
{
	if (type == BK_ARRAY_CONTAINER)
		return array_container_number_of_runs(container);
	if (type == BK_BITSET_CONTAINER)
		return bitset_container_number_of_runs((BkBitsetContainer *) container);
	return ((const BkRunContainer *) container)->n_runs;
}

/* Writes the container's body in the portable format. */
static inline void
bk_container_write(const void *container, uint8_t type, char *out)
{
	container_write(container, type, out);
}

/*
 * Checks a container from outside, whose size is known to be right. It refuses an empty one,
 * members or runs out of order, runs that touch or pass the end, and a bitset whose count is wrong
 * or at most BK_ARRAY_MAX.
 */
static inline bool
bk_container_is_valid(const void *container, uint8_t type, const char **reason)
{
	return container_internal_validate(container, type, reason);
}

/*
 * Questions about two containers that have members. CRoaring's own bitsets have over BK_ARRAY_MAX,
 * and its functions for mixed types may rely on that. So either both are bitsets, or neither is.
 */

static inline int
bk_containers_shared_count(const void *a, uint8_t a_type, const void *b, uint8_t b_type)
{
	return container_and_cardinality(a, a_type, b, b_type);
}

static inline bool
bk_containers_intersect(const void *a, uint8_t a_type, const void *b, uint8_t b_type)
{
	return container_intersect(a, a_type, b, b_type);
}

static inline bool
bk_containers_equal(const void *a, uint8_t a_type, const void *b, uint8_t b_type)
{
	return container_equals(a, a_type, b, b_type);
}

/* Set algebra. A kernel would reallocate or overrun an output that is smaller than it asks for. */

/* The vector kernels for arrays store eight members at a time, however few of them count. */
#define BK_ARRAY_SLACK 8

/* `out` needs room for BK_ARRAY_SLACK, the members of `a`, and for OR and XOR those of `b`. */
static inline void
bk_combine_arrays(BkSetOp op, const BkArrayContainer *a, const BkArrayContainer *b,
				  BkArrayContainer *out)
{
	static void (*const kernels[])(const array_container_t *, const array_container_t *,
								   array_container_t *) = {
		[BK_AND] = array_container_intersection,
		[BK_OR] = array_container_union,
		[BK_XOR] = array_container_xor,
		[BK_ANDNOT] = array_container_andnot,
	};

	kernels[op](a, b, out);
}

/* AND or ANDNOT. `out` needs room for the members of `a`. */
static inline void
bk_filter_array_by_runs(BkSetOp op, const BkArrayContainer *a, const BkRunContainer *b,
						BkArrayContainer *out)
{
	if (op == BK_AND)
		array_run_container_intersection(a, b, out);
	else
		array_run_container_andnot(a, b, out);
}

/* `out` needs room for the runs of both. No two runs of the result touch. */
static inline void
bk_combine_runs(BkSetOp op, const BkRunContainer *a, const BkRunContainer *b, BkRunContainer *out)
{
	static void (*const kernels[])(const run_container_t *, const run_container_t *,
								   run_container_t *) = {
		[BK_AND] = run_container_intersection,
		[BK_OR] = run_container_union,
		[BK_XOR] = run_container_xor,
		[BK_ANDNOT] = run_container_andnot,
	};

	kernels[op](a, b, out);
}

/* Plain words, BK_BITSET_WORDS of them, with any number of bits set. */

#define BK_WORDS_AS_BITSET(words)                                                                  \
	(&(BkBitsetContainer){BITSET_UNKNOWN_CARDINALITY, (uint64_t *) (words)})

/* `out` may be `a`. */
static inline void
bk_combine_words(BkSetOp op, const void *a, const void *b, void *out)
{
	static int (*const kernels[])(const bitset_container_t *, const bitset_container_t *,
								  bitset_container_t *) = {
		[BK_AND] = bitset_container_and_nocard,
		[BK_OR] = bitset_container_or_nocard,
		[BK_XOR] = bitset_container_xor_nocard,
		[BK_ANDNOT] = bitset_container_andnot_nocard,
	};

	kernels[op](BK_WORDS_AS_BITSET(a), BK_WORDS_AS_BITSET(b), BK_WORDS_AS_BITSET(out));
}

/* Returns the number of bits that are set in `out`. */
static inline int
bk_combine_and_count_words(BkSetOp op, const void *a, const void *b, void *out)
{
	static int (*const kernels[])(const bitset_container_t *, const bitset_container_t *,
								  bitset_container_t *) = {
		[BK_AND] = bitset_container_and,
		[BK_OR] = bitset_container_or,
		[BK_XOR] = bitset_container_xor,
		[BK_ANDNOT] = bitset_container_andnot,
	};

	return kernels[op](BK_WORDS_AS_BITSET(a), BK_WORDS_AS_BITSET(b), BK_WORDS_AS_BITSET(out));
}

static inline int
bk_words_count(const void *words)
{
	return bitset_container_compute_cardinality(BK_WORDS_AS_BITSET(words));
}

static inline int
bk_words_shared_count(const void *a, const void *b)
{
	return bitset_container_and_justcard(BK_WORDS_AS_BITSET(a), BK_WORDS_AS_BITSET(b));
}

static inline int
bk_words_count_in_run(const uint64_t *words, BkChunkRun run)
{
	return bitset_lenrange_cardinality(words, run.value, run.length);
}

/* `out` needs room for every member, and no more. */
static inline void
bk_words_list(const uint64_t *words, uint16_t *out)
{
	bitset_extract_setbits_uint16(words, BK_BITSET_WORDS, out, 0);
}

static inline void
bk_words_add_list(uint64_t *words, const uint16_t *list, uint32_t count)
{
	bitset_set_list(words, list, count);
}

static inline void
bk_words_add_run(uint64_t *words, BkChunkRun run)
{
	bitset_set_lenrange(words, run.value, run.length);
}

/* OR, XOR or ANDNOT with a half-open range, which may be empty. */
static inline void
bk_words_apply_range(BkSetOp op, uint64_t *words, uint32_t start, uint32_t end)
{
	if (op == BK_OR)
		bitset_set_range(words, start, end);
	else if (op == BK_XOR)
		bitset_flip_range(words, start, end);
	else
		bitset_reset_range(words, start, end);
}

#endif
