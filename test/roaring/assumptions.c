/*
 * assumptions NAME aligned|unaligned: tests one part of croaring.h against arrays of booleans.
 *
 * Each operand and output ends where its memory does, so that an overrun is a crash. So is any
 * allocation by CRoaring.
 */
#include <roaring/roaring.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#include "roaring/core/croaring.h"

#define CHECK(condition) ((condition) ? (void) 0 : fail(#condition, __LINE__))
#define SHAPES 16
#define EACH(name, limit) for (int name = 0; name < (limit); name++)

/* One set in every form. */
typedef struct Shape
{
	bool has[BK_CHUNK_SPAN];
	BkArrayContainer array;
	BkBitsetContainer bitset;
	BkRunContainer run;
} Shape;

static Shape shapes[SHAPES];
static bool wanted[BK_CHUNK_SPAN];

/* Bytes between a buffer and the end of its memory. With one, nothing is aligned. */
static size_t offset;

static void
fail(const char *condition, int line)
{
	fprintf(stderr, "line %d, with offset %zu: %s\n", line, offset, condition);
	exit(1);
}

static void *
fenced(const void *content, size_t size)
{
	size_t page = (size_t) sysconf(_SC_PAGESIZE);
	size_t room = (size / page + 2) * page;
	char *start =
		mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(start != MAP_FAILED && mprotect(start + room, page, PROT_NONE) == 0);
	start += room - offset - size;
	return content != NULL ? memcpy(start, content, size) : start;
}

static void
fill_forms(Shape *shape)
{
	static uint16_t members[BK_CHUNK_SPAN];
	static BkChunkRun runs[BK_CHUNK_SPAN / 2];
	uint64_t words[BK_BITSET_WORDS] = {0};
	int count = 0;
	int run_count = 0;

	EACH (low, BK_CHUNK_SPAN)
	{
		if (!shape->has[low])
			continue;
		members[count++] = low;
		words[low / 64] |= (uint64_t) 1 << low % 64;
		if (low > 0 && shape->has[low - 1])
			runs[run_count - 1].length++;
		else
			runs[run_count++] = (BkChunkRun){low, 0};
	}
	shape->array = (BkArrayContainer){count, count, fenced(members, count * sizeof(uint16_t))};
	shape->bitset = (BkBitsetContainer){count, fenced(words, sizeof(words))};
	shape->run =
		(BkRunContainer){run_count, run_count, fenced(runs, run_count * sizeof(BkChunkRun))};
}

/* Sizes on both sides of each vector's width and of BK_ARRAY_MAX, in ranges that overlap. */
static void
make_shapes(void)
{
	static const struct
	{
		int count, first, span;
	} kinds[SHAPES] = {{1, 0, 1},       {1, 65535, 1},       {7, 0, 40},        {8, 0, 40},
					   {9, 0, 40},      {33, 0, 100},        {65, 0, 100},      {64, 65436, 100},
					   {700, 0, 3000},  {2048, 0, 3000},     {2047, 0, 65536},  {4096, 0, 9000},
					   {4097, 0, 9000}, {30000, 100, 30050}, {20000, 0, 65536}, {65536, 0, 65536}};
	uint64_t state = 1;

	EACH (i, SHAPES)
	{
		int missing = kinds[i].count;

		EACH (step, kinds[i].span)
		{
			state = state * 6364136223846793005U + 1442695040888963407U;
			shapes[i].has[kinds[i].first + step] =
				(int) ((state >> 33) % (kinds[i].span - step)) < missing;
			missing -= shapes[i].has[kinds[i].first + step];
		}
		fill_forms(&shapes[i]);
	}
}

/* NULL for an array that would be too long. */
static const void *
form(const Shape *shape, uint8_t type)
{
	if (type == BK_ARRAY_CONTAINER)
		return shape->array.cardinality <= BK_ARRAY_MAX ? &shape->array : NULL;
	return type == BK_BITSET_CONTAINER ? (const void *) &shape->bitset : &shape->run;
}

static const uint8_t types[] = {BK_ARRAY_CONTAINER, BK_RUN_CONTAINER, BK_BITSET_CONTAINER};

/* Sets `wanted`, and returns its count. */
static int
want(BkSetOp op, const bool *a, const bool *b)
{
	const bool results[4][4] = {[BK_AND] = {0, 0, 0, 1},
								[BK_OR] = {0, 1, 1, 1},
								[BK_XOR] = {0, 1, 1, 0},
								[BK_ANDNOT] = {0, 0, 1, 0}};
	int count = 0;

	EACH (low, BK_CHUNK_SPAN)
		count += wanted[low] = results[op][2 * a[low] + b[low]];
	return count;
}

static bool
words_are_wanted(const void *words)
{
	EACH (low, BK_CHUNK_SPAN)
		if ((((const uint8_t *) words)[low / 8] >> low % 8 & 1) != wanted[low])
			return false;
	return true;
}

static void
check_array(const BkArrayContainer *array, int count)
{
	CHECK(array->cardinality == count);
	EACH (i, count)
		CHECK(wanted[array->array[i]] && (i == 0 || array->array[i - 1] < array->array[i]));
}

static void
test_layout(void)
{
	const BkArrayContainer array = {1, 2, NULL};
	const BkRunContainer run = {1, 2, NULL};

	CHECK(sizeof(BkChunkRun) == 4 && offsetof(BkChunkRun, length) == 2);
	CHECK(array.cardinality == 1 && array.capacity == 2 && sizeof(array) == 8 + sizeof(void *));
	CHECK(run.n_runs == 1 && run.capacity == 2 && sizeof(run) == sizeof(array));
	CHECK(offsetof(BkBitsetContainer, words) == sizeof(void *) &&
		  sizeof(BkBitsetContainer) == 2 * sizeof(void *));
	CHECK(BITSET_CONTAINER_SIZE_IN_WORDS == BK_BITSET_WORDS && DEFAULT_MAX_SIZE == BK_ARRAY_MAX);
}

static void
check_questions(const Shape *shape, const void *container, uint8_t type)
{
	int count = shape->array.cardinality;
	int rank = 0;

	CHECK(bk_container_count(container, type) == count);
	CHECK(bk_container_run_count(container, type) == shape->run.n_runs);
	CHECK(bk_container_minimum(container, type) == shape->array.array[0]);
	CHECK(bk_container_maximum(container, type) == shape->array.array[count - 1]);
	EACH (low, BK_CHUNK_SPAN)
	{
		bool has = shape->has[low];

		rank += has;
		CHECK(bk_container_contains(container, type, low) == has);
		if (low > 128 && low % 257 != 0)
			continue;
		CHECK(bk_container_rank(container, type, low) == rank);
		CHECK(bk_container_position(container, type, low) == (has ? rank - 1 : -1));
		CHECK(!has || bk_container_select(container, type, rank - 1) == low);
	}
}

static void
test_questions(void)
{
	EACH (i, SHAPES)
		EACH (t, 3)
			if (form(&shapes[i], types[t]) != NULL)
				check_questions(&shapes[i], form(&shapes[i], types[t]), types[t]);
}

static void
test_writing(void)
{
	EACH (i, SHAPES)
	{
		const BkRunContainer *run = &shapes[i].run;
		char *words = fenced(NULL, BK_BITSET_BYTES);
		char *runs = fenced(NULL, 2 + run->n_runs * sizeof(BkChunkRun));

		bk_container_write(&shapes[i].bitset, BK_BITSET_CONTAINER, words);
		CHECK(memcmp(words, shapes[i].bitset.words, BK_BITSET_BYTES) == 0);
		bk_container_write(run, BK_RUN_CONTAINER, runs);
		CHECK(memcmp(runs, &run->n_runs, 2) == 0);
		CHECK(memcmp(runs + 2, run->runs, run->n_runs * sizeof(BkChunkRun)) == 0);
	}
}

static bool
is_refused(const void *container, uint8_t type)
{
	const char *reason = NULL;

	return !bk_container_is_valid(container, type, &reason) && reason != NULL;
}

#define ARRAY_OF_TWO(count, ...)                                                                   \
	&(BkArrayContainer){count, 2, (uint16_t[]){__VA_ARGS__}}, BK_ARRAY_CONTAINER
#define TWO_RUNS(count, ...)                                                                       \
	&(BkRunContainer){count, 2, (BkChunkRun[]){__VA_ARGS__}}, BK_RUN_CONTAINER

static void
test_validation(void)
{
	EACH (i, SHAPES)
	{
		BkBitsetContainer bitset = shapes[i].bitset;
		bool is_long = bitset.cardinality > BK_ARRAY_MAX;

		CHECK(!is_refused(&shapes[i].run, BK_RUN_CONTAINER));
		CHECK(is_refused(&shapes[i].array, BK_ARRAY_CONTAINER) == is_long);
		CHECK(is_refused(&bitset, BK_BITSET_CONTAINER) == !is_long);
		bitset.cardinality++;
		CHECK(is_refused(&bitset, BK_BITSET_CONTAINER));
	}
	CHECK(is_refused(ARRAY_OF_TWO(0, 1, 2)));
	CHECK(is_refused(ARRAY_OF_TWO(2, 2, 1)));
	CHECK(is_refused(ARRAY_OF_TWO(2, 2, 2)));
	CHECK(is_refused(TWO_RUNS(0, {1, 2}, {9, 1})));
	CHECK(is_refused(TWO_RUNS(2, {9, 1}, {1, 2})));
	CHECK(is_refused(TWO_RUNS(2, {1, 2}, {3, 1})));
	CHECK(is_refused(TWO_RUNS(2, {1, 2}, {4, 1})));
	CHECK(is_refused(TWO_RUNS(2, {1, 2}, {65535, 1})));
}

static void
test_pairs(const Shape *a, const Shape *b)
{
	int shared = want(BK_AND, a->has, b->has);

	EACH (pair, 9)
	{
		uint8_t a_type = types[pair / 3];
		uint8_t b_type = types[pair % 3];
		const void *left = form(a, a_type);
		const void *right = form(b, b_type);

		if (left == NULL || right == NULL ||
			(a_type == BK_BITSET_CONTAINER) != (b_type == BK_BITSET_CONTAINER))
			continue;
		CHECK(bk_containers_shared_count(left, a_type, right, b_type) == shared);
		CHECK(bk_containers_intersect(left, a_type, right, b_type) == (shared > 0));
		CHECK(bk_containers_equal(left, a_type, right, b_type) == (a == b));
	}
}

static void
test_arrays(const Shape *a, const Shape *b)
{
	if (a->array.cardinality > BK_ARRAY_MAX)
		return;
	EACH (op, 4)
	{
		bool adds = op == BK_OR || op == BK_XOR;
		int count = want(op, a->has, b->has);
		int room = a->array.cardinality;

		if (!adds)
		{
			BkArrayContainer out = {0, room, fenced(NULL, room * sizeof(uint16_t))};

			bk_filter_array_by_runs(op, &a->array, &b->run, &out);
			check_array(&out, count);
		}
		if (b->array.cardinality <= BK_ARRAY_MAX)
		{
			room += BK_ARRAY_SLACK + (adds ? b->array.cardinality : 0);

			BkArrayContainer out = {0, room, fenced(NULL, room * sizeof(uint16_t))};

			bk_combine_arrays(op, &a->array, &b->array, &out);
			check_array(&out, count);
		}
	}
}

static void
test_runs(const Shape *a, const Shape *b)
{
	EACH (op, 4)
	{
		int room = a->run.n_runs + b->run.n_runs;
		BkRunContainer out = {0, room, fenced(NULL, room * sizeof(BkChunkRun))};
		int count = want(op, a->has, b->has);

		bk_combine_runs(op, &a->run, &b->run, &out);
		CHECK(count == 0 ? out.n_runs == 0 : !is_refused(&out, BK_RUN_CONTAINER));
		CHECK(bk_container_count(&out, BK_RUN_CONTAINER) == count);
		EACH (i, out.n_runs)
			EACH (step, out.runs[i].length + 1)
				CHECK(wanted[out.runs[i].value + step]);
	}
}

static void
test_words(const Shape *a, const Shape *b)
{
	void *out = fenced(NULL, BK_BITSET_BYTES);

	EACH (op, 4)
	{
		int count = want(op, a->has, b->has);

		CHECK(bk_combine_and_count_words(op, a->bitset.words, b->bitset.words, out) == count);
		CHECK(words_are_wanted(out) && bk_words_count(out) == count);
		CHECK(op != BK_AND || bk_words_shared_count(a->bitset.words, b->bitset.words) == count);
		memcpy(out, a->bitset.words, BK_BITSET_BYTES);
		bk_combine_words(op, out, b->bitset.words, out);
		CHECK(words_are_wanted(out));
	}
}

static void
test_ranges(const Shape *a, const Shape *b)
{
	void *out = fenced(NULL, BK_BITSET_BYTES);
	int shared = want(BK_AND, a->has, b->has);

	EACH (i, b->run.n_runs)
		shared -= bk_words_count_in_run(a->bitset.words, b->run.runs[i]);
	CHECK(shared == 0);
	for (BkSetOp op = BK_OR; op <= BK_ANDNOT; op++)
	{
		want(op, a->has, b->has);
		memcpy(out, a->bitset.words, BK_BITSET_BYTES);
		EACH (i, b->run.n_runs)
		{
			uint32_t end = b->run.runs[i].value + b->run.runs[i].length + 1;

			bk_words_apply_range(op, out, b->run.runs[i].value, end);
			bk_words_apply_range(op, out, end, end);
		}
		CHECK(words_are_wanted(out));
	}
}

static void
test_lists(const Shape *a, const Shape *b)
{
	int count = want(BK_OR, a->has, b->has);
	void *words = fenced(NULL, BK_BITSET_BYTES);
	BkArrayContainer listed = {count, count, fenced(NULL, count * sizeof(uint16_t))};

	bk_words_add_list(words, a->array.array, a->array.cardinality);
	EACH (i, b->run.n_runs)
		bk_words_add_run(words, b->run.runs[i]);
	CHECK(words_are_wanted(words));
	bk_words_list(words, listed.array);
	check_array(&listed, count);
}

int
main(int argc, char **argv)
{
	static const struct
	{
		const char *name;
		void (*once)(void);
		void (*for_pair)(const Shape *, const Shape *);
	} tests[] = {{"layout", test_layout, NULL},   {"questions", test_questions, NULL},
				 {"writing", test_writing, NULL}, {"validation", test_validation, NULL},
				 {"pairs", NULL, test_pairs},     {"arrays", NULL, test_arrays},
				 {"runs", NULL, test_runs},       {"words", NULL, test_words},
				 {"ranges", NULL, test_ranges},   {"lists", NULL, test_lists}};

	CHECK(argc == 3);
	offset = strcmp(argv[2], "unaligned") == 0;
	roaring_init_memory_hook((roaring_memory_t){NULL, NULL, NULL, NULL, NULL, NULL});
	make_shapes();
	EACH (i, (int) (sizeof(tests) / sizeof(*tests)))
	{
		if (strcmp(argv[1], tests[i].name) != 0)
			continue;
		if (tests[i].once != NULL)
			tests[i].once();
		else
			EACH (pair, SHAPES * SHAPES)
				tests[i].for_pair(&shapes[pair / SHAPES], &shapes[pair % SHAPES]);
		return 0;
	}
	return 2;
}
