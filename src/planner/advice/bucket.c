/* Each grain is tried as the planner would try a rollup that has it. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "planner/advice/bucket.h"
#include "planner/rewrite/straddle.h"
#include "rollup/define/design.h"
#include "scan/time/steps.h"
#include "server/sql.h"

typedef struct Grain
{
	const char *name;
	const char *sql; /* of the local time */
	double seconds;
	bool is_local; /* or else in UTC, which serves every zone that it fits */
} Grain;

#define BIN(width) "date_bin('" width "', %s, timestamp '2000-01-01')"

/* A day comes before what is coarser, since ranges then have smaller edges. */
static const Grain grains[] = {
	{"day", "(%s)::date", SECS_PER_DAY, true},
	{"hour", "date_trunc('hour', %s)", SECS_PER_HOUR, false},
	{"half_hour", BIN("30 minutes"), 1800, false},
	{"quarter_hour", BIN("15 minutes"), 900, false},
	{"five_minutes", BIN("5 minutes"), 300, false},
	{"minute", "date_trunc('minute', %s)", SECS_PER_MINUTE, false},
	{"second", "date_trunc('second', %s)", 1, false},
	{"week", "date_trunc('week', %s)", 7 * SECS_PER_DAY, true},
	{"month", "date_trunc('month', %s)", DAYS_PER_MONTH *SECS_PER_DAY, true},
};

typedef struct Usage
{
	const char *zone;
	bool has_buckets;
	bool has_parameter; /* a zone or a unit may be any */
} Usage;

static Usage
usage_of(const BkNeeds *needs)
{
	Usage usage = {.zone = pg_get_timezone_name(session_timezone)};
	ListCell *cut, *item;

	foreach (cut, needs->cuts)
	{
		List *chain = bk_chain_of(lfirst(cut));
		bool is_bucket = ((BkStep *) llast(chain))->kind < BK_STEP_COMPARE, is_local = false;

		foreach (item, is_bucket ? chain : NIL)
		{
			const BkStep *step = lfirst(item);
			const Const *first = step->arguments != NIL
									 ? (Const *) estimate_expression_value(
										   needs->use->root, linitial(step->arguments))
									 : NULL;

			is_local |= step->kind == BK_STEP_TO_LOCAL;
			if (first != NULL && !IsA(first, Const))
				usage.has_parameter |= step->kind != BK_STEP_FORMAT;
			else if (first != NULL && step->kind == BK_STEP_TO_LOCAL && !first->constisnull)
				usage.zone = TextDatumGetCString(first->constvalue);
		}
		usage.zone = is_bucket && !is_local && !usage.has_buckets ? "UTC" : usage.zone;
		usage.has_buckets |= is_bucket;
	}
	return usage;
}

static BkBucket *
bucket_of(const BkNeeds *needs, const Grain *grain, const char *zone)
{
	const char *time = bk_sql_of(needs, needs->time);
	BkBucket *bucket = palloc(sizeof(BkBucket));

	if (getBaseType(needs->time->vartype) == TIMESTAMPTZOID)
		time = psprintf("%s AT TIME ZONE %s", time,
						quote_literal_cstr(grain->is_local ? zone : "UTC"));

	const char *sql = psprintf(grain->sql, time);
	const char *select = psprintf("SELECT %s FROM %s", sql, bk_relation_sql(needs->use->table));
	Expr *key =
		linitial_node(TargetEntry, bk_analyze_select(&select, NULL, NULL)->targetList)->expr;

	*bucket =
		(BkBucket){{sql, grain->name, .value = (Expr *) eval_const_expressions(NULL, (Node *) key)},
				   grain->seconds};
	return bucket;
}

/* A range of a day or two would be mostly edges. */
static bool
is_too_coarse(const BkNeeds *needs, const BkBucket *bucket)
{
	return bucket->seconds > SECS_PER_HOUR &&
		   bk_ragged_share(needs->use->root, list_make1(bucket->key.value), needs->time,
						   needs->lower_bounds, needs->upper_bounds) > 0.5;
}

List *
bk_buckets_for(const BkNeeds *needs)
{
	Usage usage = usage_of(needs);
	List *buckets = NIL;

	for (const Grain *grain = grains; grain < grains + lengthof(grains); grain++)
	{
		if ((usage.has_parameter && grain->is_local) ||
			(buckets != NIL && grain->seconds < ((BkBucket *) llast(buckets))->seconds))
			continue;

		BkBucket *bucket = bucket_of(needs, grain, usage.zone);

		if (!is_too_coarse(needs, bucket) &&
			bk_straddled_share(needs->use->root, list_make1(bucket->key.value), needs->time,
							   needs->cuts) == 0 &&
			(usage.has_buckets || grain->seconds <= SECS_PER_DAY))
			buckets = lappend(buckets, bucket);
	}
	return buckets;
}
