/* Models of each structure's size. */
#include "prelude.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/nbtree.h"

#include "advise/sizes.h"
#include "bitset/format.h"
#include "bloom/shape.h"
#include "bsi/core/format.h"
#include "hll/format.h"

/* The portable Roaring format: ids share a container by their upper bits, and a bucket by 32. */
#define CONTAINER_SPAN 0x1p16
#define BUCKET_SPAN 0x1p32
#define DESCRIPTOR_BYTES 4
#define OFFSET_BYTES 4
#define SHORT_HEADER_BYTES 5
#define BITMAP_HEADER_BYTES 8
#define BUCKET_KEY_BYTES 4

double
bk_predict_bitset(double universe)
{
	return VARHDRSZ + BK_BITSET_HEADER_BYTES + ceil(universe / 8);
}

/* The chance that `span` consecutive ids hold a key. */
static double
occupancy(double span, double n, double universe)
{
	return -expm1(n * log1p(-Min(span / universe, 1)));
}

static double
run_bytes(double span, double density)
{
	return 2 + 4 * (span * density * (1 - density) + density * density);
}

static double
array_or_bitmap_bytes(double span, double density)
{
	return Min(2 * span * density, CONTAINER_SPAN / 8);
}

static double
container_bytes(double span, double n, double universe)
{
	return (DESCRIPTOR_BYTES + OFFSET_BYTES) * occupancy(span, n, universe) +
		   Min(array_or_bitmap_bytes(span, n / universe), run_bytes(span, n / universe));
}

/* Sums `each` over the pieces of a universe, the last of which may be short. */
static double
sum_over_spans(double (*each)(double span, double n, double universe), double span, double n,
			   double universe)
{
	return floor(universe / span) * each(span, n, universe) +
		   each(fmod(universe, span), n, universe);
}

double
bk_predict_roaring(double n, double universe, bool wide)
{
	double buckets = wide ? sum_over_spans(occupancy, BUCKET_SPAN, n, universe) : 0;
	double bytes = VARHDRSZ + BITMAP_HEADER_BYTES +
				   buckets * (BUCKET_KEY_BYTES + BITMAP_HEADER_BYTES) +
				   sum_over_spans(container_bytes, CONTAINER_SPAN, n, universe);
	double containers = ceil(universe / CONTAINER_SPAN);
	double span = Min(universe, CONTAINER_SPAN);

	/* A few containers of runs have a shorter header, and no offsets. */
	if (containers < 4 && run_bytes(span, n / universe) < array_or_bitmap_bytes(span, n / universe))
		bytes -= BITMAP_HEADER_BYTES - SHORT_HEADER_BYTES + containers * OFFSET_BYTES;
	return bytes;
}

/* A block of a bit-sliced index, over `span` consecutive ids. */
static double
bsi_block_bytes(double span, double n, double universe, int value_bits)
{
	if (span == 0 || span > universe)
		return 0;

	double chance = occupancy(span, n, universe);
	double ids = Max(span * n / universe / chance, 1); /* if it has any */

	double id_bytes = Min(array_or_bitmap_bytes(span, ids / span), run_bytes(span, ids / span));

	/* A slice is rounded up to whole bytes, and takes none if all its bits are the same. */
	double slice = Max(ids / 8 + 7.0 / 16, 1) * (1 - exp2(1 - ids));

	return chance * (BK_BSI_ENTRY_BYTES + (double) bk_bsi_prefix_bytes(value_bits + 1) + id_bytes +
					 value_bits * slice);
}

double
bk_predict_bsi(double n, double universe, int value_bits)
{
	return VARHDRSZ + BK_BSI_HEADER_BYTES +
		   floor(universe / CONTAINER_SPAN) *
			   bsi_block_bytes(CONTAINER_SPAN, n, universe, value_bits) +
		   bsi_block_bytes(fmod(universe, CONTAINER_SPAN), n, universe, value_bits);
}

double
bk_predict_bloom(double n, double error)
{
	BkBloomShape shape = bk_bloom_shape(BK_BLOOM_PLAIN, n, error);

	return VARHDRSZ + (double) bk_bloom_value_bytes(&shape);
}

double
bk_predict_hll(double n, int log2m)
{
	BkHllShape shape = bk_hll_native_shape(log2m, BK_HASH_XXH3, BK_KEY_NONE);
	double registers = bk_hll_register_count(&shape);
	double filled = -registers * expm1(-n / registers);
	double bits = n <= (double) bk_hll_threshold(&shape)
					  ? 64 * n
					  : Min(filled * bk_hll_sparse_word_bits(&shape), registers * shape.regwidth);

	return VARHDRSZ + BK_HLL_NATIVE_HEADER + bits / 8;
}

static double
pages_for(double n, Size room, Size tuple_bytes)
{
	return ceil(n / floor((double) room / (double) (MAXALIGN(tuple_bytes) + sizeof(ItemIdData))));
}

double
bk_predict_table(double n, bool integers, bool has_values)
{
	Size key_bytes = integers ? sizeof(int64) : VARHDRSZ_SHORT + BK_ASSUMED_KEY_BYTES;
	Size entry_bytes = sizeof(IndexTupleData) + key_bytes;
	Size room = BLCKSZ - SizeOfPageHeaderData;
	double level = pages_for(n, room * BTREE_DEFAULT_FILLFACTOR / 100, entry_bytes);
	Size row_bytes = MAXALIGN(SizeofHeapTupleHeader) + key_bytes + (has_values ? sizeof(int64) : 0);
	double pages = pages_for(n, room, row_bytes) + level + 1;

	/* So far the heap, the leaves and the index's metapage. */
	while (level > 1)
		pages += level = pages_for(level, room * BTREE_NONLEAF_FILLFACTOR / 100, entry_bytes);
	return pages * BLCKSZ;
}
