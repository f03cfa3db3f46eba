/* The parameters of sketches, and which sketches and keys go together. */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "hll/shape.h"

static void
check_range(const char *name, int64 value, int low, int high)
{
	if (value < low || value > high)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s must be between %d and %d, not %lld", name, low, high, (long long) value));
}

bool
bk_hll_is_valid_expthresh(int64 expthresh)
{
	return expthresh == -1 || (expthresh >= 0 && expthresh <= BK_HLL_V1_MAX_EXPTHRESH &&
							   (expthresh & (expthresh - 1)) == 0);
}

BkHllShape
bk_hll_v1_shape(const int64 parameters[BK_HLL_PARAMETERS])
{
	int64 expthresh = parameters[BK_HLL_EXPTHRESH];

	check_range("log2m", parameters[BK_HLL_LOG2M], 0, BK_HLL_V1_MAX_LOG2M);
	check_range("regwidth", parameters[BK_HLL_REGWIDTH], 1, BK_HLL_V1_MAX_REGWIDTH);
	if (!bk_hll_is_valid_expthresh(expthresh))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("expthresh must be -1, 0 or a power of two up to %d, not %lld",
					   BK_HLL_V1_MAX_EXPTHRESH, (long long) expthresh));
	check_range("sparseon", parameters[BK_HLL_SPARSEON], 0, 1);

	return (BkHllShape){.version = BK_HLL_V1,
						.log2m = parameters[BK_HLL_LOG2M],
						.regwidth = parameters[BK_HLL_REGWIDTH],
						.threshold_code = expthresh < 0 ? BK_HLL_AUTO_THRESHOLD_CODE
														: pg_leftmost_one_pos64(2 * expthresh + 1),
						.sparseon = parameters[BK_HLL_SPARSEON]};
}

void
bk_hll_check_log2m(int log2m)
{
	check_range("log2m", log2m, BK_HLL_MIN_LOG2M, BK_HLL_MAX_LOG2M);
}

BkHllShape
bk_hll_native_shape(int log2m, BkHash hash, BkKeyType key_type)
{
	bk_hll_check_log2m(log2m);
	return (BkHllShape){.version = BK_HLL_NATIVE,
						.log2m = log2m,
						.regwidth = BK_HLL_NATIVE_REGWIDTH,
						.threshold_code = hash == BK_HASH_REDIS ? 0 : BK_HLL_AUTO_THRESHOLD_CODE,
						.sparseon = true,
						.hash = hash,
						.key_type = key_type};
}

int32
bk_hll_typmod(const BkHllShape *shape)
{
	return shape->log2m << 10 | shape->regwidth << 7 | shape->threshold_code << 1 | shape->sparseon;
}

BkHllShape
bk_hll_typmod_shape(int32 typmod)
{
	return (BkHllShape){.version = BK_HLL_V1,
						.log2m = typmod >> 10 & 31,
						.regwidth = typmod >> 7 & 7,
						.threshold_code = typmod >> 1 & 63,
						.sparseon = typmod & 1};
}

char *
bk_hll_parameters_text(const BkHllShape *shape)
{
	return psprintf("(%d,%d,%lld,%d)", shape->log2m, shape->regwidth,
					(long long) bk_hll_stated_threshold(shape), shape->sparseon);
}

const char *
bk_hll_hash_name(const BkHllShape *shape)
{
	return shape->hash == BK_HASH_REDIS ? "Redis" : "XXH3";
}

char *
bk_hll_describe(const BkHllShape *shape)
{
	if (!bk_hll_is_native(shape))
		return pstrdup("a version-1 sketch (MurmurHash3)");
	if (shape->key_type == BK_KEY_NONE)
		return pstrdup("an empty native sketch (XXH3 hash)");
	return psprintf("a native sketch of %s keys (%s hash)", bk_key_type_name(shape->key_type),
					bk_hll_hash_name(shape));
}

static const char *
way_to_unite(const BkHllShape *a, const BkHllShape *b)
{
	if (a->version != b->version)
		return "Keep building with hll_add_agg while the version-1 history matters, or rebuild "
			   "both sketches from their keys with hll_agg.";
	if (a->hash != b->hash)
		return "Build the sketch that is to meet one from Redis with hll_redis_agg.";
	return "Cast the keys to one type when building both sketches.";
}

/* A call that gives two version-1 sketches the same parameters. */
static char *
fold_to_common(const BkHllShape *a, const BkHllShape *b)
{
	return psprintf("hll_fold(sketch, %d, %d, %lld, %d)", Min(a->log2m, b->log2m),
					Min(a->regwidth, b->regwidth),
					(long long) Min(bk_hll_stated_threshold(a), BK_HLL_V1_MAX_EXPTHRESH),
					a->sparseon);
}

BkHllShape
bk_hll_common_shape(const BkHllShape *a, bool a_is_empty, const BkHllShape *b, bool b_is_empty)
{
	if (!bk_hll_is_native(a) && !bk_hll_is_native(b))
	{
		if (bk_hll_typmod(a) != bk_hll_typmod(b))
			ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
					errmsg("cannot combine version-1 sketches with parameters %s and %s",
						   bk_hll_parameters_text(a), bk_hll_parameters_text(b)),
					errdetail("log2m, regwidth, expthresh and sparseon must all match."),
					errhint("Convert both with %s first.", fold_to_common(a, b)));
		return *a;
	}
	if (!bk_hll_is_native(a) && a_is_empty)
		return *b;
	if (!bk_hll_is_native(b) && b_is_empty)
		return *a;
	if (a->version != b->version ||
		(!a_is_empty && !b_is_empty && (a->hash != b->hash || a->key_type != b->key_type)))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot combine %s with %s", bk_hll_describe(a), bk_hll_describe(b)),
				errdetail("They hash the same key differently, so it would be counted twice."),
				errhint("%s", way_to_unite(a, b)));

	/* Between two empty sketches Redis's hash wins, in either order. */
	BkHllShape common = a_is_empty && (!b_is_empty || b->hash == BK_HASH_REDIS) ? *b : *a;

	common.log2m = Min(a->log2m, b->log2m);
	return common;
}

BkHllShape
bk_hll_shape_for_keys(const BkHllShape *shape, bool is_empty, BkKeyType key_type)
{
	if (shape->key_type == key_type)
		return *shape;
	if (!is_empty)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot insert %s keys into %s", bk_key_type_name(key_type),
					   bk_hll_describe(shape)),
				bk_hll_is_native(shape)
					? errhint("Cast the key to %s, or build the sketch from %s.",
							  bk_key_sql_type(shape->key_type), bk_key_sql_type(key_type))
					: errhint("Keep using hll_add and hll_add_agg with the hll_hash_* functions "
							  "while the version-1 history matters."));
	return bk_hll_native_shape(bk_hll_is_native(shape) ? shape->log2m : BK_HLL_DEFAULT_LOG2M,
							   BK_HASH_XXH3, key_type);
}

void
bk_hll_check_takes_hashvals(const BkHllShape *shape)
{
	if (bk_hll_is_native(shape))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot add a version-1 hll_hashval to %s", bk_hll_describe(shape)),
				errhint("Pass the key itself to hll_insert, or start from hll_empty()."));
}
