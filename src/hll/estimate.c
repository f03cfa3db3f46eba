/* How many keys one sketch holds, and how sure that is. */
#include "prelude.h"

#include <math.h>

#include "utils/float.h"

#include "hll/estimate.h"
#include "hll/registers.h"

/* Ertl's sigma, which corrects for the share x of registers that are zero. */
static double
sigma(double x)
{
	double sum = x, weight = 1, previous;

	if (x == 1)
		return get_float8_infinity();
	do
	{
		previous = sum;
		x *= x;
		sum += x * weight;
		weight *= 2;
	} while (sum != previous);
	return sum;
}

/* Ertl's tau, which corrects for the share 1 - x of registers that are at the top rank. */
static double
tau(double x)
{
	double sum = 1 - x, weight = 1, previous;

	if (x == 0 || x == 1)
		return 0;
	do
	{
		previous = sum;
		x = sqrt(x);
		weight /= 2;
		sum -= (1 - x) * (1 - x) * weight;
	} while (sum != previous);
	return sum / 3;
}

/* Also tells how many registers are filled. */
static double
estimate_registers(const BkHll *sketch, uint32 *filled)
{
	const uint8 *registers = bk_hll_borrow_registers(sketch);
	uint32 count = bk_hll_register_count(&sketch->shape);
	int top = bk_hll_top_rank(&sketch->shape);
	BkHllTally tally = bk_hll_tally(registers, count);
	double m = count, between = tally.sum - tally.zeros, at_top = 0;

	/* The tally does not tell how many are at the top rank. Few sketches have any, so count now. */
	if (tally.highest >= top)
	{
		uint32 histogram[PG_UINT8_MAX + 1] = {0};

		for (uint32 i = 0; i < count; i++)
			histogram[Min(registers[i], top)]++;
		at_top = histogram[top];
		between = 0;
		for (int rank = top - 1; rank > 0; rank--)
			between = (between + histogram[rank]) / 2;
	}
	bk_hll_release(sketch, registers);
	*filled = count - tally.zeros;

	double sum = m * sigma(tally.zeros / m) + between + ldexp(m * tau(1 - at_top / m), 1 - top);

	return sum > 0 ? m * m / (2 * M_LN2 * sum) : get_float8_infinity();
}

double
bk_hll_improved_estimate(const BkHll *sketch)
{
	uint32 filled;

	return bk_hll_is_exact(sketch) ? sketch->count : estimate_registers(sketch, &filled);
}

/*
 * Flajolet, Fusy, Gandouet and Meunier's estimator. Keep the order of the operations, so that the
 * result equals postgresql-hll's to the last bit. It is up to 2.5% too high just after it leaves
 * linear counting, so the improved estimator takes over from 2.5 to 5 keys a register.
 */
static double
original_estimate(const BkHll *sketch)
{
	const BkHllShape *shape = &sketch->shape;
	uint32 count = bk_hll_register_count(shape);

	if (count <= 8)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot count a sketch of only %u registers", count),
				errhint("Build it with a log2m of at least 4."));

	const uint8 *registers = bk_hll_borrow_registers(sketch);
	BkHllTally tally = bk_hll_tally(registers, count);
	double m = count;
	double alpha = m == 16 ? 0.673 : m == 32 ? 0.697 : m == 64 ? 0.709 : 0.7213 / (1 + 1.079 / m);
	double raw = alpha * m * m / tally.sum;
	double hash_space = ldexp(1, (1 << shape->regwidth) - 2 + shape->log2m);

	bk_hll_release(sketch, registers);
	if (tally.zeros > 0 && raw < 2.5 * m)
		return m * log(m / tally.zeros);
	if (raw >= 2.5 * m && raw <= 5 * m)
		return bk_hll_improved_estimate(sketch);
	if (raw <= hash_space / 30)
		return raw;
	return raw > hash_space ? get_float8_nan() : -hash_space * log(1 - raw / hash_space);
}

double
bk_hll_count(const BkHll *sketch)
{
	return bk_hll_is_native(&sketch->shape) || bk_hll_is_exact(sketch)
			   ? bk_hll_improved_estimate(sketch)
			   : original_estimate(sketch);
}

/*
 * The standard error of the estimate's logarithm at n keys: 1.04 / sqrt(m) over most of the range,
 * less while many registers are zero, and more as they saturate. It comes from a register's Fisher
 * information when keys arrive at a Poisson rate, less the variance of that arrival itself.
 */
static double
relative_error(const BkHllShape *shape, double n)
{
	double m = bk_hll_register_count(shape), information = 0;
	int top = bk_hll_top_rank(shape);

	for (int rank = 0; rank <= top; rank++)
	{
		double rate = ldexp(n / m, -Min(rank, top - 1));
		double none = exp(-rate), some = -expm1(-rate);
		double chance = (rank < top ? none : 1) * (rank > 0 ? some : 1);
		double score = (rank > 0 ? rate * none / some : 0) - (rank < top ? rate : 0);

		information += chance * score * score;
	}
	return sqrt(Max(1 / (m * information) - 1 / n, 0));
}

/* The z for which a normal variable lies within z standard deviations with this probability. */
static double
normal_width(double confidence)
{
	double low = 0, high = 9;

	while (high - low > 1e-9)
	{
		double z = (low + high) / 2;

		if (erfc(z / M_SQRT2) > 1 - confidence)
			low = z;
		else
			high = z;
	}
	return high;
}

BkHllBounds
bk_hll_confidence_bounds(const BkHll *sketch, double confidence)
{
	if (!(confidence > 0 && confidence < 1))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("confidence must be above 0 and below 1, not %g", confidence),
				errhint("Write 95%% as 0.95."));
	if (bk_hll_is_exact(sketch))
		return (BkHllBounds){sketch->count, sketch->count};

	uint32 filled;
	double n = estimate_registers(sketch, &filled);

	if (n == 0 || isinf(n))
		return (BkHllBounds){filled, n};

	double factor = exp(normal_width(confidence) * relative_error(&sketch->shape, n));

	/* Each filled register has seen a key of its own. */
	return (BkHllBounds){Max(floor(n / factor), Min(filled, floor(n))), ceil(n * factor)};
}
