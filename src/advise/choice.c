/* What speaks for and against each structure. */
#include "prelude.h"

#include <math.h>

#include "advise/choice.h"
#include "advise/sizes.h"
#include "bitset/format.h"
#include "bloom/shape.h"
#include "hll/shape.h"

#define NARROW_UNIVERSE 0x1p31

/* Splitting a value over rows is worth the trouble at this share of a table's size. */
#define SPLIT_VALUE_SHARE 0.1

static const char integers_only[] = "It holds only integers: map the keys to integers first.";

static const char *
size_text(double bytes)
{
	static const char *const units[] = {"bytes", "KB", "MB", "GB", "TB", "PB", "EB"};
	Size unit = 0;

	for (; bytes >= 999.5 && unit + 1 < lengthof(units); unit++)
		bytes /= 1000;
	return psprintf("%.3g %s", unit == 0 ? round(bytes) : bytes, units[unit]);
}

static BkAdvice
consider_bitset(const BkNeed *need)
{
	BkAdvice advice = {.structure = "bitset", .reason = integers_only};

	if (need->universe == 0)
		return advice;
	advice.bytes = bk_predict_bitset(need->universe);
	advice.suitable = need->universe <= (double) BK_BITSET_MAX_POSITION + 1;
	if (!advice.suitable)
		advice.reason =
			psprintf("Its positions end at " INT64_FORMAT ", and this universe would take %s.",
					 BK_BITSET_MAX_POSITION, size_text(advice.bytes));
	else if (need->universe < 10 * need->n)
		advice.reason = psprintf("One bit for each possible id, and %.0f%% of them are used.",
								 100 * need->n / need->universe);
	else
		advice.reason = psprintf("One bit for each possible id, and 1 in %.0f is used.",
								 need->universe / need->n);
	return advice;
}

static double
table_bytes(const BkNeed *need)
{
	return bk_predict_table(need->n, need->universe > 0, need->question == BK_ASK_VALUES);
}

/* For a structure that can be split by id range. Its reason stands if it fits one value. */
static BkAdvice
within_size_limit(BkAdvice advice, const BkNeed *need)
{
	advice.suitable = advice.bytes <= (double) BK_MAX_VALUE_BYTES;
	if (advice.suitable)
		return advice;
	advice.suitable = advice.bytes <= SPLIT_VALUE_SHARE * table_bytes(need);
	advice.reason =
		psprintf("Too large for one value: it must be split by id range over %.0f rows or more.",
				 ceil(advice.bytes / (double) BK_MAX_VALUE_BYTES));
	return advice;
}

static BkAdvice
consider_roaring(const BkNeed *need)
{
	bool wide = need->universe > NARROW_UNIVERSE;
	BkAdvice advice = {.structure = wide ? "roaringbitmap64" : "roaringbitmap",
					   .reason = integers_only};

	if (need->universe == 0)
		return advice;
	advice.bytes = bk_predict_roaring(need->n, need->universe, wide);
	advice.reason = psprintf("Its size follows the members, and falls where they cluster; a "
							 "bitset would take %s.",
							 size_text(bk_predict_bitset(need->universe)));
	return within_size_limit(advice, need);
}

static BkAdvice
consider_bsi(const BkNeed *need)
{
	BkAdvice advice = {.structure = need->universe > NARROW_UNIVERSE ? "bsi64" : "bsi",
					   .reason = integers_only};

	if (need->universe == 0)
		return advice;
	advice.bytes = bk_predict_bsi(need->n, need->universe, BK_ASSUMED_VALUE_BITS);
	advice.reason =
		psprintf("Sized for values of %d bits, up to about a million; each bit more or less is %s.",
				 BK_ASSUMED_VALUE_BITS,
				 size_text((bk_predict_bsi(need->n, need->universe, BK_ASSUMED_VALUE_BITS + 2) -
							advice.bytes) /
						   2));
	return within_size_limit(advice, need);
}

static BkAdvice
consider_bloom(const BkNeed *need)
{
	double error = need->error > 0 ? need->error : BK_BLOOM_DEFAULT_ERROR;
	BkAdvice advice = {
		.structure = "bloom", .bytes = bk_predict_bloom(need->n, error), .error = error};

	if (need->question == BK_ASK_COUNT)
		advice.reason = "It tests membership; an hll estimates a count in far less space.";
	else if (need->question == BK_ASK_SET_OPERATIONS)
		advice.reason = "Filters can be united, but not subtracted or listed.";
	else if (need->error == 0)
		advice.reason = "Its \"yes\" can be wrong, and the answer must be exact.";
	else if (advice.bytes > (double) BK_BLOOM_MAX_BLOCKS * BK_BLOOM_BLOCK_CELLS / 8)
		advice.reason = "Too large even for a filter table, which holds 2 TiB.";
	else
	{
		advice.suitable = true;
		advice.reason = psprintf(
			"%s\"No\" is certain, and %.3g%% of absent keys get a wrong \"yes\".",
			advice.bytes > (double) BK_MAX_VALUE_BYTES
				? "Too large for one value: use a filter table (bloom_table_create), whose rows "
				  "and index add about a tenth. "
				: "",
			100 * error);
	}
	return advice;
}

static double
hll_standard_error(int log2m)
{
	return 1.04 / sqrt(1 << log2m);
}

static BkAdvice
consider_hll(const BkNeed *need)
{
	int log2m = need->error > 0 ? BK_HLL_MIN_LOG2M : BK_HLL_DEFAULT_LOG2M;

	while (need->error > 0 && hll_standard_error(log2m) > need->error && log2m < BK_HLL_MAX_LOG2M)
		log2m++;

	BkAdvice advice = {.structure = "hll",
					   .bytes = bk_predict_hll(need->n, log2m),
					   .error = hll_standard_error(log2m)};

	if (need->question == BK_ASK_MEMBERSHIP)
		advice.reason = "It knows how many keys it saw, not which.";
	else if (need->question == BK_ASK_SET_OPERATIONS)
		advice.reason = "It counts unions, but overlaps only roughly, and lists no members; if "
						"counts of unions are enough, ask about 'count'.";
	else if (need->error == 0)
		advice.reason = "It estimates, and the answer must be exact.";
	else if (advice.error > need->error)
		advice.reason = psprintf("At its most precise it errs by %.2g%%.", 100 * advice.error);
	else
	{
		advice.suitable = true;
		advice.reason = psprintf("hll_agg(key, %d) has a standard error of %.2g%% at any count.",
								 log2m, 100 * advice.error);
	}
	return advice;
}

static BkAdvice
consider_table(const BkNeed *need)
{
	bool integers = need->universe > 0;

	return (BkAdvice){
		.structure = "table",
		.bytes = table_bytes(need),
		.suitable = true,
		.reason = integers ? "A row and an index entry for each key."
						   : psprintf("A row and an index entry for each key, taken as %d bytes "
									  "long; or map the keys to integers first, and use a %s.",
									  BK_ASSUMED_KEY_BYTES,
									  need->question == BK_ASK_VALUES ? "bsi" : "bitmap")};
}

int
bk_advise(const BkNeed *need, BkAdvice advice[BK_MAX_STRUCTURES])
{
	typedef BkAdvice (*Consider)(const BkNeed *);
	static const Consider for_sets[BK_MAX_STRUCTURES] = {
		consider_bitset, consider_roaring, consider_bloom, consider_hll, consider_table};
	static const Consider for_values[] = {consider_bsi, consider_table};
	bool has_values = need->question == BK_ASK_VALUES;
	const Consider *consider = has_values ? for_values : for_sets;
	int count = has_values ? lengthof(for_values) : lengthof(for_sets);
	int best = count - 1; /* a table always serves */

	/* Backwards, so that an exact bitmap wins a tie. */
	for (int i = best; i >= 0; i--)
	{
		advice[i] = consider[i](need);
		if (advice[i].suitable && advice[i].bytes <= advice[best].bytes)
			best = i;
	}
	for (int i = 0; i < count; i++)
		if (advice[i].suitable && i != best)
			advice[i].reason = psprintf("It would serve, but takes %s where %s takes %s. %s",
										size_text(advice[i].bytes), advice[best].structure,
										size_text(advice[best].bytes), advice[i].reason);
	advice[best].recommended = true;
	return count;
}
