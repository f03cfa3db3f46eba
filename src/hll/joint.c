/*
 * Ertl's joint estimator: the numbers of keys only in a, only in b and in both that make the two
 * sketches' registers most likely, taking each number as a Poisson rate.
 *
 * The paper runs BFGS over their logarithms, where a rate near zero has next to no gradient. Damped
 * Newton steps over the rates themselves reach the same maximum, and can reach zero and leave it.
 */
#include "prelude.h"

#include <math.h>

#include "utils/float.h"

#include "hll/estimate.h"

#define RANKS 66
#define MAX_STEPS 200

/* A step that gains less log-likelihood than this has moved a thousandth of a standard error. */
#define CONVERGED 1e-7

enum
{
	A,
	B,
	BOTH,
	RATES
};

/* How many registers of sketch A or B hold each rank, by how they compare with the other's. */
typedef struct Histograms
{
	uint32 lower[2][RANKS], higher[2][RANKS], tied[RANKS];
	int top;
	double m;
} Histograms;

/* The log-likelihood at some rates, its gradient, and its Hessian negated. */
typedef struct Point
{
	double rates[RATES];
	double value, slope[RATES], curve[RATES][RATES];
} Point;

static void
fill_histograms(Histograms *seen, const BkHll *a, const BkHll *b)
{
	const uint8 *first = bk_hll_borrow_registers(a), *second = bk_hll_borrow_registers(b);
	uint32 count = bk_hll_register_count(&a->shape);
	int top = bk_hll_top_rank(&a->shape);
	uint32 pairs[RANKS][RANKS] = {0};

	for (uint32 i = 0; i < count; i++)
		pairs[Min(first[i], top)][Min(second[i], top)]++;
	bk_hll_release(a, first);
	bk_hll_release(b, second);

	*seen = (Histograms){.top = top, .m = count};
	for (int high = 0; high <= top; high++)
	{
		seen->tied[high] = pairs[high][high];
		for (int low = 0; low < high; low++)
		{
			seen->lower[A][low] += pairs[low][high];
			seen->higher[B][high] += pairs[low][high];
			seen->lower[B][low] += pairs[high][low];
			seen->higher[A][high] += pairs[high][low];
		}
	}
}

/* Registers at one rank, fed at the sum of the rates in the bit mask `fed`. */
typedef struct Term
{
	double count;
	int fed;
	double unit; /* the chance that a key lands in a given register above this rank */
} Term;

static double
feeding_rate(const Point *point, int fed)
{
	double rate = 0;

	for (int i = 0; i < RATES; i++)
		rate += fed >> i & 1 ? point->rates[i] : 0;
	return rate;
}

static void
accumulate(Point *point, int fed, double value, double slope, double curve)
{
	point->value += value;
	for (int i = 0; i < RATES; i++)
	{
		point->slope[i] += fed >> i & 1 ? slope : 0;
		for (int j = 0; j < RATES; j++)
			point->curve[i][j] += fed >> i & fed >> j & 1 ? curve : 0;
	}
}

/* No key went above the rank. */
static void
add_none_above(Point *point, Term term)
{
	double slope = -term.count * term.unit;

	accumulate(point, term.fed, slope * feeding_rate(point, term.fed), slope, 0);
}

/* Some key had the rank. */
static void
add_some_at(Point *point, Term term)
{
	double some = -expm1(-feeding_rate(point, term.fed) * term.unit);
	double slope = term.unit * (1 - some) / some;

	accumulate(point, term.fed, term.count * log(some), term.count * slope,
			   term.count * slope * (slope + term.unit));
}

/* In both sketches some key had the rank: a shared one, or one of each sketch's own. */
static void
add_tie_at(Point *point, Term term)
{
	double u = term.unit, some[RATES];

	for (int i = 0; i < RATES; i++)
		some[i] = -expm1(-point->rates[i] * u);

	double chance = some[BOTH] + (1 - some[BOTH]) * some[A] * some[B];
	double scale = u * (1 - some[BOTH]) / chance;

	/* The chance's derivatives, as shares of it. The second ones are negated. */
	double first[RATES] = {scale * (1 - some[A]) * some[B], scale * (1 - some[B]) * some[A],
						   scale * (1 - some[A] * some[B])};
	double cross = -scale * (1 - some[A]) * (1 - some[B]);
	double second[RATES][RATES] = {{first[A], cross, first[A]},
								   {cross, first[B], first[B]},
								   {first[A], first[B], first[BOTH]}};

	point->value += term.count * log(chance);
	for (int i = 0; i < RATES; i++)
	{
		point->slope[i] += term.count * first[i];
		for (int j = 0; j < RATES; j++)
			point->curve[i][j] += term.count * (u * second[i][j] + first[i] * first[j]);
	}
}

static Point
evaluate(const Histograms *seen, const double rates[RATES])
{
	Point point = {.rates = {rates[A], rates[B], rates[BOTH]}};

	for (int rank = 0; rank <= seen->top; rank++)
	{
		double unit = ldexp(1 / seen->m, -Min(rank, seen->top - 1));

		/* A shared key can only have set the lower register of a pair, or a tie. */
		Term terms[] = {{seen->tied[rank], 1 << A | 1 << B | 1 << BOTH, unit},
						{seen->lower[A][rank], 1 << A | 1 << BOTH, unit},
						{seen->lower[B][rank], 1 << B | 1 << BOTH, unit},
						{seen->higher[A][rank], 1 << A, unit},
						{seen->higher[B][rank], 1 << B, unit}};

		for (Size i = 0; i < lengthof(terms); i++)
		{
			if (terms[i].count > 0 && rank < seen->top)
				add_none_above(&point, terms[i]);
			if (terms[i].count > 0 && rank > 0)
				(i == 0 ? add_tie_at : add_some_at)(&point, terms[i]);
		}
	}
	return point;
}

/*
 * Where a Newton step leads, shortened by `damping` and cut off at zero. False if the likelihood
 * does not curve downwards enough for that damping.
 */
static bool
newton_step(const Point *from, double damping, double rates[RATES])
{
	double system[RATES][RATES + 1] = {0};
	bool moves[RATES];

	/* A rate that only costs likelihood has no curvature, and belongs at zero. */
	for (int i = 0; i < RATES; i++)
		moves[i] = from->curve[i][i] > 0 && (from->rates[i] > 0 || from->slope[i] > 0);
	for (int i = 0; i < RATES; i++)
	{
		for (int j = 0; j < RATES; j++)
			system[i][j] = moves[i] && moves[j] ? from->curve[i][j] : 0;
		system[i][i] = moves[i] ? system[i][i] * (1 + damping) : 1;
		system[i][RATES] = moves[i] ? from->slope[i] : -from->rates[i];
	}
	for (int pivot = 0; pivot < RATES; pivot++)
	{
		if (!(system[pivot][pivot] > 0))
			return false;
		for (int i = 0; i < RATES; i++)
		{
			double factor = i == pivot ? 0 : system[i][pivot] / system[pivot][pivot];

			for (int j = pivot; j <= RATES; j++)
				system[i][j] -= factor * system[pivot][j];
		}
	}
	for (int i = 0; i < RATES; i++)
		rates[i] = Max(from->rates[i] + system[i][RATES] / system[i][i], 0);
	return true;
}

static BkHllOverlap
most_likely(const Histograms *seen, const double start[RATES])
{
	Point best = evaluate(seen, start);
	double damping = 1e-3, rates[RATES];

	for (int step = 0; step < MAX_STEPS; step++)
	{
		Point next = {.value = -get_float8_infinity()};

		if (newton_step(&best, damping, rates))
			next = evaluate(seen, rates);

		double gain = next.value - best.value;

		if (gain > 0)
			best = next;
		if (fabs(gain) < CONVERGED)
			break;
		damping = gain > 0 ? Max(damping / 10, 1e-6) : damping * 10;
	}
	return (BkHllOverlap){best.rates[A], best.rates[B], best.rates[BOTH]};
}

static const BkHll *
at_precision(const BkHll *sketch, int log2m, BkHll *storage)
{
	if (sketch->shape.log2m == log2m)
		return sketch;
	*storage = bk_hll_copy(sketch, CurrentMemoryContext);
	bk_hll_fold(storage, log2m);
	return storage;
}

static BkHllOverlap
overlap_of_registers(const BkHll *a, const BkHll *b)
{
	BkHll either = bk_hll_copy(a, CurrentMemoryContext);
	Histograms seen;

	bk_hll_merge(&either, b);

	double in_a = bk_hll_improved_estimate(a), in_b = bk_hll_improved_estimate(b);
	double in_either = bk_hll_improved_estimate(&either);
	double by_inclusion_exclusion[RATES] = {Max(in_either - in_b, 1), Max(in_either - in_a, 1),
											Max(in_a + in_b - in_either, 1)};

	if (isinf(in_either))
		return (BkHllOverlap){get_float8_nan(), get_float8_nan(), get_float8_nan()};
	fill_histograms(&seen, a, b);
	return most_likely(&seen, by_inclusion_exclusion);
}

/* Keeps the proportions of an exact sketch's two parts, and makes them add up to its count. */
static void
scale_to_count(double *only, double *both, uint32 count)
{
	*both = *both > 0 ? count * (*both / (*only + *both)) : *both;
	*only = count - *both;
}

BkHllOverlap
bk_hll_overlap(const BkHll *a, const BkHll *b)
{
	bool a_is_empty = a->type == BK_HLL_EMPTY, b_is_empty = b->type == BK_HLL_EMPTY;
	int log2m = bk_hll_common_shape(&a->shape, a_is_empty, &b->shape, b_is_empty).log2m;
	BkHll folded;

	if (a_is_empty || b_is_empty)
		return (BkHllOverlap){bk_hll_improved_estimate(a), bk_hll_improved_estimate(b), 0};
	if (bk_hll_is_exact(a) && bk_hll_is_exact(b))
	{
		uint32 shared = bk_hll_count_shared(a, b);

		return (BkHllOverlap){a->count - shared, b->count - shared, shared};
	}

	/* At most one of them needs folding. */
	BkHllOverlap overlap =
		overlap_of_registers(at_precision(a, log2m, &folded), at_precision(b, log2m, &folded));

	if (bk_hll_is_exact(a))
		scale_to_count(&overlap.only_a, &overlap.both, a->count);
	if (bk_hll_is_exact(b))
		scale_to_count(&overlap.only_b, &overlap.both, b->count);
	return overlap;
}
