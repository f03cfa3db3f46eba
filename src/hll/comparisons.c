/* Comparing and hashing sketches, by their stored bytes. */
#include "prelude.h"

#include "common/keys.h"
#include "common/ordering.h"
#include "storage/reader.h"

/* By size and then by bytes, so that sketches of different sizes are told apart unread. */
static int
compare(Datum left, Datum right)
{
	BkReader a, b;

	bk_reader_open(&a, left);
	bk_reader_open(&b, right);
	if (a.size != b.size)
		return a.size < b.size ? -1 : 1;

	int order = memcmp(bk_reader_whole(&a), bk_reader_whole(&b), a.size);

	return (order > 0) - (order < 0);
}

BK_ORDERING_FUNCTIONS(compare, bk_hll_cmp, bk_hll_lt, bk_hll_le, bk_hll_gt, bk_hll_ge);

BK_FUNCTION(bk_hll_eq)
{
	PG_RETURN_BOOL(BK_COMPARE_ARGUMENTS(compare) == 0);
}

BK_FUNCTION(bk_hll_ne)
{
	PG_RETURN_BOOL(BK_COMPARE_ARGUMENTS(compare) != 0);
}

static uint64
hash_of_bytes(Datum sketch, uint64 seed)
{
	BkReader reader;

	bk_reader_open(&reader, sketch);
	return XXH3_64bits_withSeed(bk_reader_whole(&reader), reader.size, seed);
}

BK_FUNCTION(bk_hll_ops_hash)
{
	PG_RETURN_UINT32((uint32) BK_IN_SCRATCH(hash_of_bytes(PG_GETARG_DATUM(0), 0)));
}

BK_FUNCTION(bk_hll_ops_hash_extended)
{
	PG_RETURN_UINT64(BK_IN_SCRATCH(hash_of_bytes(PG_GETARG_DATUM(0), PG_GETARG_INT64(1))));
}
