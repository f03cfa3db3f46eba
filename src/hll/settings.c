/*
 * The session's settings for version-1 sketches. postgresql-hll's setter functions write real
 * settings here, which reach parallel workers and roll back.
 */
#include "prelude.h"

#include "utils/guc.h"
#include "utils/plancache.h"

#include "hll/datum.h"
#include "hll/init.h"
#include "hll/settings.h"

#define MAX_SPARSE_SETTING "bitkit.hll_max_sparse"

static struct
{
	const char *parameter, *setting, *description;
	int value, low, high;
} defaults[BK_HLL_PARAMETERS] = {
	{"log2m", "bitkit.hll_log2m", "Default log2m of version-1 hll sketches.", 11, 0,
	 BK_HLL_V1_MAX_LOG2M},
	{"regwidth", "bitkit.hll_regwidth", "Default regwidth of version-1 hll sketches.", 5, 1,
	 BK_HLL_V1_MAX_REGWIDTH},
	{"expthresh", "bitkit.hll_expthresh", "Default expthresh of version-1 hll sketches.", -1, -1,
	 BK_HLL_V1_MAX_EXPTHRESH},
	{"sparseon", "bitkit.hll_sparseon", "Default sparseon of version-1 hll sketches.", 1, 0, 1},
};

int bk_hll_max_sparse = -1;
static bool force_groupagg;

BkHllShape
bk_hll_shape_with_defaults(const int64 *given, int count)
{
	int64 parameters[BK_HLL_PARAMETERS];

	for (int i = 0; i < BK_HLL_PARAMETERS; i++)
		parameters[i] = i < count ? given[i] : defaults[i].value;
	return bk_hll_v1_shape(parameters);
}

static int64
parameter_argument(FunctionCallInfo fcinfo, int first, int parameter)
{
	int at = first + parameter;

	if (PG_ARGISNULL(at))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", defaults[parameter].parameter));
	return parameter == BK_HLL_EXPTHRESH ? PG_GETARG_INT64(at) : PG_GETARG_INT32(at);
}

BkHllShape
bk_hll_shape_from_arguments(FunctionCallInfo fcinfo, int first)
{
	int64 given[BK_HLL_PARAMETERS];
	int count = Min(PG_NARGS() - first, BK_HLL_PARAMETERS);

	for (int i = 0; i < count; i++)
		given[i] = parameter_argument(fcinfo, first, i);
	return bk_hll_shape_with_defaults(given, count);
}

static void
set_for_session(const char *setting, int value)
{
	SetConfigOption(setting, psprintf("%d", value), PGC_USERSET, PGC_S_SESSION);
}

BK_FUNCTION(bk_hll_set_defaults)
{
	Datum previous[] = {Int32GetDatum(defaults[BK_HLL_LOG2M].value),
						Int32GetDatum(defaults[BK_HLL_REGWIDTH].value),
						Int64GetDatum(defaults[BK_HLL_EXPTHRESH].value),
						Int32GetDatum(defaults[BK_HLL_SPARSEON].value)};

	/* Checks all four before any is set. */
	bk_hll_shape_from_arguments(fcinfo, 0);
	for (int i = 0; i < BK_HLL_PARAMETERS; i++)
		set_for_session(defaults[i].setting, (int) parameter_argument(fcinfo, 0, i));
	return bk_hll_return_row(fcinfo, previous);
}

BK_FUNCTION(bk_hll_set_max_sparse)
{
	int previous = bk_hll_max_sparse, limit = PG_GETARG_INT32(0);

	if (limit < -1)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("max_sparse must be -1 or more, not %d", limit));
	set_for_session(MAX_SPARSE_SETTING, limit);
	PG_RETURN_INT32(previous);
}

BK_FUNCTION(bk_hll_set_output_version)
{
	if (PG_GETARG_INT32(0) != BK_HLL_V1)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("output version must be %d, not %d", BK_HLL_V1, PG_GETARG_INT32(0)));
	PG_RETURN_INT32(BK_HLL_V1);
}

static bool
check_expthresh(int *value, pg_attribute_unused() void **extra,
				pg_attribute_unused() GucSource source)
{
	if (bk_hll_is_valid_expthresh(*value))
		return true;
	GUC_check_errdetail("It must be -1, 0 or a power of two.");
	return false;
}

/*
 * hll_empty() and others read these settings, yet stay IMMUTABLE as they are in postgresql-hll. A
 * cached plan may therefore hold a result that the old setting gave.
 */
static void
discard_plans(pg_attribute_unused() int value, pg_attribute_unused() void *extra)
{
	ResetPlanCache();
}

void
bk_hll_define_settings(void)
{
	for (int i = 0; i < BK_HLL_PARAMETERS; i++)
		DefineCustomIntVariable(
			defaults[i].setting, defaults[i].description, NULL, &defaults[i].value,
			defaults[i].value, defaults[i].low, defaults[i].high, PGC_USERSET, 0,
			i == BK_HLL_EXPTHRESH ? check_expthresh : NULL, discard_plans, NULL);
	DefineCustomIntVariable(
		MAX_SPARSE_SETTING,
		"The most filled registers that a version-1 hll is written SPARSE with.",
		"-1 chooses the smaller form.", &bk_hll_max_sparse, -1, -1, PG_INT32_MAX, PGC_USERSET, 0,
		NULL, discard_plans, NULL);
	DefineCustomBoolVariable("hll.force_groupagg", "Accepted for postgresql-hll's sake.",
							 "It has no effect, since aggregate states grow with their content.",
							 &force_groupagg, false, PGC_USERSET, 0, NULL, NULL, NULL);
}
