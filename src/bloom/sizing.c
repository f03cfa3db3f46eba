/*
 * Sizing Bloom filters.
 *
 * The mapping from capacity and error to a shape is part of the stored format: filters built years
 * apart must still unite. So it uses no libm function whose last digit varies between platforms,
 * and rounds to a grid that is far coarser than any difference in arithmetic.
 */
#include "prelude.h"

#include <math.h>

#include "utils/float.h"

#include "bloom/shape.h"

/* Two keys in 2^64 share their hash, so no filter errs less than this. */
#define SMALLEST_ERROR 0x1p-64

/* Bits a key are counted in steps of 1/16384, up to a number that serves SMALLEST_ERROR. */
#define STEPS_PER_BIT 16384
#define MAX_STEPS (160 * STEPS_PER_BIT)

/* Loads that are this much rarer than the commonest add nothing, even to SMALLEST_ERROR. */
#define NEGLIGIBLE_WEIGHT 1e-32

typedef struct Density
{
	double error;
	int steps; /* bits a key, in steps */
	int hashes;
} Density;

static double
power(double base, int exponent)
{
	double result = 1;

	for (; exponent > 0; exponent >>= 1, base *= base)
		if (exponent & 1)
			result *= base;
	return result;
}

/* The false-positive rate of one block: fill^hashes, corrected for the variance of the fill. */
static double
block_rate(int keys, int hashes)
{
	if (keys == 0)
		return 0;

	double cells = BK_BLOOM_BLOCK_CELLS;
	double clear = power(1 - 1 / cells, keys * hashes);
	double fill = 1 - clear;
	double variance = Max(0, clear * (fill - clear * keys * hashes / cells) / cells);

	return power(fill, hashes) * (1 + hashes * (hashes - 1) / 2.0 * variance / (fill * fill));
}

/*
 * The mean of that over the Poisson distribution of keys among blocks, as in Putze, Sanders and
 * Singler, "Cache-, Hash- and Space-Efficient Bloom Filters".
 */
static double
filter_rate(int steps, int hashes)
{
	double load = (double) BK_BLOOM_BLOCK_CELLS * STEPS_PER_BIT / steps;
	double rates = 0;
	double weights = 0;
	double weight = 1;
	int keys = (int) load;

	for (; keys > 0 && weight > NEGLIGIBLE_WEIGHT; keys--)
		weight *= keys / load;
	for (; keys <= load || weight > NEGLIGIBLE_WEIGHT; keys++)
	{
		rates += weight * block_rate(keys, hashes);
		weights += weight;
		weight *= load / (keys + 1);
	}
	return rates / weights;
}

/* The fewest steps up to `enough` that meet the error with this many hashes, or enough + 1. */
static int
fewest_steps(double error, int hashes, int enough)
{
	int too_few = 0;

	if (filter_rate(enough, hashes) > error)
		return enough + 1;
	while (enough - too_few > 1)
	{
		int middle = (too_few + enough) / 2;

		if (filter_rate(middle, hashes) <= error)
			enough = middle;
		else
			too_few = middle;
	}
	return enough;
}

/* The fewest bits a key that meet the error, and the fewest hashes that do it with those. */
static Density
find_density(double error)
{
	Density best = {error, MAX_STEPS, 0};
	int exponent;

	/* Blocks never favour more hashes than the textbook's -log2(error). */
	error = Max(error, SMALLEST_ERROR);
	(void) frexp(error, &exponent);
	for (int hashes = Min(1 - exponent, BK_BLOOM_MAX_HASHES); hashes > 0; hashes--)
	{
		int steps = fewest_steps(error, hashes, best.steps);

		if (steps > best.steps)
			break;
		best.steps = steps;
		best.hashes = hashes;
	}
	return best;
}

/* The search takes up to a millisecond, and an aggregate asks once for each group. */
static Density
density_for(double error)
{
	static Density recent[8];
	static uint32 searches;

	for (Size i = 0; i < lengthof(recent); i++)
		if (recent[i].error == error)
			return recent[i];
	return recent[searches++ % lengthof(recent)] = find_density(error);
}

BkBloomShape
bk_bloom_shape(BkBloomKind kind, double capacity, double error)
{
	if (isnan(capacity) || capacity < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("bloom filter capacity must be at least 1, not %s",
					   float8out_internal(capacity)));
	if (!(error > 0 && error < 1))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("bloom filter error rate must be above 0 and below 1, not %s",
					   float8out_internal(error)),
				errhint("Give the rate as a fraction: 1%% is 0.01."));
	if (capacity > BK_BLOOM_MAX_CAPACITY)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("bloom filter capacity %s is too large", float8out_internal(capacity)),
				errhint("A value holds up to 500 MiB, and a filter table up to 2 TiB."));

	Density density = density_for(error);
	uint64 keys = (uint64) ceil(capacity);
	uint64 unit = (uint64) STEPS_PER_BIT * BK_BLOOM_BLOCK_CELLS;

	/* ceil(keys * steps / unit), split so that it cannot overflow. */
	uint64 blocks = keys / unit * density.steps + (keys % unit * density.steps + unit - 1) / unit;

	return (BkBloomShape){.version = BK_BLOOM_VERSION,
						  .kind = kind,
						  .hash = BK_BLOOM_NATIVE,
						  .key_type = BK_KEY_NONE,
						  .hashes = density.hashes,
						  .blocks = blocks,
						  .capacity = (int64) keys,
						  .error = error};
}

void
bk_bloom_textbook(const BkBloomShape *shape, int64 *bits, int32 *hashes)
{
	double keys = (double) shape->capacity;

	*bits = (int64) ceil(-keys * log(shape->error) / (M_LN2 * M_LN2));
	*hashes = (int32) ceil((double) *bits / keys * M_LN2);
}
