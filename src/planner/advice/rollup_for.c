/* bitkit_rollup_for(). */
#include "prelude.h"

#include "mb/pg_wchar.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "planner/accelerate.h"
#include "planner/advice/sample.h"
#include "planner/rewrite/inspect.h"
#include "planner/rewrite/readings.h"
#include "rollup/commands/create.h"
#include "server/catalog.h"
#include "server/sql.h"

#define LEAST_GROUP_ROWS 10

#define CITUS_FAST_PATH "citus.enable_fast_path_router_planner"

/* For the estimate of the size. */
#define BYTES_PER_GROUP 150
#define BYTES_PER_MEASURE 40
#define BYTES_PER_ID 3
#define BYTES_PER_KEY 110

static double
size_of(const BkQuestion *question)
{
	const RelOptInfo *rel = question->main->rel;

	return Max(rel->tuples, rel->rows);
}

/* Whether an outer query reads the question's table for itself, and so says better what it wants.
 */
static bool
is_replaced(const BkQuestion *question, const List *questions)
{
	ListCell *item, *join;

	foreach (item, questions)
	{
		const BkQuestion *other = lfirst(item);

		if (other->grouping == question->grouping || other->obstacle != NULL)
			continue;
		if (other->main->rel == question->main->rel)
			return other->set_of != NULL;
		foreach (join, other->joins)
			if (((BkJoin *) lfirst(join))->use != NULL &&
				((BkJoin *) lfirst(join))->use->rel == question->main->rel)
				return true;
	}
	return false;
}

/* Those about the largest table. */
static List *
main_questions(const List *all)
{
	const BkQuestion *largest = NULL;
	List *questions = NIL;
	ListCell *item;

	foreach (item, all)
		if (largest == NULL || size_of(lfirst(item)) > size_of(largest))
			largest = lfirst(item);
	if (largest == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("no rollup can serve this query"), errdetail("%s", BK_NO_QUESTION),
				errhint("bitkit_accelerate() may still speed the query up."));
	foreach (item, all)
	{
		const BkQuestion *question = lfirst(item);

		if (question->main->table != largest->main->table || is_replaced(question, all) ||
			(questions != NIL && ((BkQuestion *) llast(questions))->grouping == question->grouping))
			continue;
		if (question->obstacle != NULL)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("no rollup of \"%s\" can serve this query",
						   get_rel_name(question->main->table)),
					errdetail("The reason is that %s.", question->obstacle));
		questions = lappend(questions, lfirst(item));
	}
	return questions;
}

/* A new rollup is for any values of the constants, so these ones' edges do not count. */
static const char *
for_any_range(BkMatch *match)
{
	return match->obstacle;
}

/* NULL if the rollup answers all that the questions ask of its table. */
static const char *
obstacle_to(const List *questions, const BkOffer *offer, const char *(*judge)(BkMatch *) )
{
	ListCell *asked, *item;

	foreach (asked, questions)
	{
		BkMatch *match = bk_match(lfirst(asked), offer);

		if (judge(match) != NULL)
			return judge(match);
		foreach (item, match->partners)
		{
			const BkPartner *partner = lfirst(item);
			const BkTableUse *use = partner->join->use;
			const char *obstacle =
				use != NULL && use->table == offer->query->source
					? judge(bk_match_partner(partner, linitial(match->main.plan->answers), offer))
					: NULL;

			if (obstacle != NULL)
				return obstacle;
		}
	}
	return NULL;
}

/* One that is being built, or that a refresh would mend, will do. */
static BkRollup *
rollup_serving(const List *questions)
{
	ListCell *item;

	foreach (item, bk_rollups_of_table(((BkQuestion *) linitial(questions))->main->table))
	{
		BkRollup *rollup = lfirst(item);

		if (bk_why_never_used(rollup) == NULL &&
			obstacle_to(questions, bk_offer_of(rollup), bk_why_unfit) == NULL)
			return rollup;
	}
	return NULL;
}

static __attribute__((noreturn)) void
refuse_small_groups(const BkNeeds *needs, const BkSample *sample, const BkBucket *bucket,
					double groups)
{
	const char *blamed = bucket != NULL ? bucket->key.sql : NULL;
	double most = bucket != NULL ? bk_sampled_groups(sample, NIL, bucket) : 0;
	ListCell *item;

	foreach (item, needs->keys)
	{
		double values = bk_sampled_groups(sample, list_make1(lfirst(item)), NULL);

		blamed = values > most ? ((BkColumn *) lfirst(item))->sql : blamed;
		most = Max(most, values);
	}
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("key %s would make the rollup's groups too small", blamed),
		errdetail("It has about %.0f values. The rollup would have about %.0f groups of %.1f rows "
				  "each, and pays from %d.",
				  most, groups, sample->rows / groups, LEAST_GROUP_ROWS),
		errhint("bitkit_accelerate() speeds such a query up without a rollup."));
}

/* Returns NULL if the query does not depend on a time. */
static BkBucket *
choose_bucket(const BkNeeds *needs, const BkSample *sample, double *groups)
{
	List *buckets = needs->time != NULL ? bk_buckets_for(needs) : list_make1(NULL);
	ListCell *item;

	if (buckets == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("key %s would make the rollup's groups too small",
					   bk_sql_of(needs, needs->time)),
				errdetail("The query's buckets of time would divide even seconds."));
	foreach (item, buckets)
	{
		*groups = bk_sampled_groups(sample, needs->keys, lfirst(item));
		if (*groups <= 1 || sample->rows >= *groups * LEAST_GROUP_ROWS)
			return lfirst(item);
	}
	refuse_small_groups(needs, sample, linitial(buckets),
						bk_sampled_groups(sample, needs->keys, linitial(buckets)));
}

static const char *
unused_name(const char *wanted, List **names)
{
	char *name = pnstrdup(wanted, pg_mbcliplen(wanted, (int) strlen(wanted), NAMEDATALEN - 4));
	const char *stem = name;

	for (int n = 2; list_member(*names, makeString(name)); n++)
		name = psprintf("%s_%d", stem, n);
	*names = lappend(*names, makeString(name));
	return quote_identifier(name);
}

/* The index of the parts is on the keys in this order, and finds a range after equalities. */
static List *
keys_in_order(const BkNeeds *needs, BkBucket *bucket)
{
	List *searched = NIL, *rest = bucket != NULL ? list_make1(&bucket->key) : NIL;
	ListCell *item;

	foreach (item, needs->keys)
		if (((BkColumn *) lfirst(item))->is_searched)
			searched = lappend(searched, lfirst(item));
		else
			rest = lappend(rest, lfirst(item));
	return list_concat(searched, rest);
}

static const char *
query_text(const BkNeeds *needs, BkBucket *bucket)
{
	List *keys = keys_in_order(needs, bucket), *names = NIL;
	List *columns = list_concat(lappend(list_copy(keys), &(BkColumn){.sql = "count(*)", "events"}),
								needs->measures);
	StringInfoData text;
	ListCell *item;

	initStringInfo(&text);
	foreach (item, columns)
	{
		const BkColumn *column = lfirst(item);
		const char *name = unused_name(column->name, &names);

		appendStringInfo(&text, "%s%s", text.len == 0 ? "SELECT " : ", ", column->sql);
		if (strcmp(name, column->sql) != 0)
			appendStringInfo(&text, " AS %s", name);
	}
	appendStringInfo(&text, "\nFROM %s", bk_from_item(needs->use));
	for (int i = 1; i <= list_length(keys); i++)
		appendStringInfo(&text, "%s%d", i == 1 ? " GROUP BY " : ", ", i);
	return text.data;
}

static char *
estimated_size(const BkNeeds *needs, const BkSample *sample, double groups)
{
	double bytes = groups * (BYTES_PER_GROUP + BYTES_PER_MEASURE * list_length(needs->measures));
	ListCell *item;

	foreach (item, needs->measures)
	{
		const BkColumn *measure = lfirst(item);
		BkColumn id = {.sql = measure->holds_ids ? bk_sql_of(needs, measure->value) : NULL};
		double ids = id.sql != NULL ? bk_sampled_groups(sample, list_make1(&id), NULL) : 0;

		bytes += Min(sample->rows, groups * ids) * BYTES_PER_ID +
				 (measure->needs_numbers ? ids * BYTES_PER_KEY : 0);
	}
	return TextDatumGetCString(DirectFunctionCall1(pg_size_pretty, Int64GetDatum((int64) bytes)));
}

/* A name may hold a line end, which would end the comment. */
static void
add_comment(StringInfo report, char *sentence)
{
	for (char *at = sentence; (at = strpbrk(at, "\r\n")) != NULL;)
		*at = ' ';
	appendStringInfo(report, "\n-- %s", sentence);
}

static void
advise_index(StringInfo report, const BkNeeds *needs)
{
	if ((needs->lower_bounds != NIL || needs->upper_bounds != NIL) &&
		!bk_has_index_on(needs->use, needs->time))
		add_comment(report,
					psprintf("A range that ends inside a bucket needs an index for its "
							 "edges: CREATE INDEX ON %s (%s);",
							 bk_relation_sql(needs->use->table), bk_sql_of(needs, needs->time)));
}

static void
report_existing(StringInfo report, BkRollup *rollup)
{
	appendStringInfoString(report, bk_rollup_query_text(rollup));
	add_comment(report, psprintf("Rollup %s already serves this query, so none is created.",
								 bk_relation_sql(rollup->view)));
}

static BkDesign
design_for(StringInfo report, const List *questions, const BkNeeds *needs)
{
	BkSample sample = bk_sample_for(needs);
	double groups;
	const char *text = query_text(needs, choose_bucket(needs, &sample, &groups));
	BkDesign design = bk_design(text, BK_FOLLOWS_ALL, GetUserId());
	const char *obstacle = obstacle_to(questions, bk_offer_of_query(design.query), for_any_range);

	if (obstacle != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("no rollup of \"%s\" can serve this query", get_rel_name(needs->use->table)),
				errdetail("The nearest one would not be used, since %s.", obstacle),
				errhint("bitkit_accelerate() may still speed the query up."));
	appendStringInfoString(report, text);
	add_comment(report,
				psprintf("About %.0f groups of %.0f rows each, in %s.", groups,
						 sample.rows / Max(groups, 1), estimated_size(needs, &sample, groups)));
	return design;
}

static List *
questions_in(const char *query)
{
	int level = NewGUCNestLevel();

	/* Citus would send a query for one tenant on without planning it. */
	if (GetConfigOption(CITUS_FAST_PATH, true, false) != NULL)
		bk_set_for_role(CITUS_FAST_PATH, "off");

	List *questions = bk_inspect(query, true)->questions;

	AtEOXact_GUC(false, level);
	return questions;
}

BK_FUNCTION(bk_bitkit_rollup_for)
{
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2) || PG_ARGISNULL(3))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a rollup's name, query, dry_run and fill must not be null"));

	bool creates = !PG_GETARG_BOOL(2);
	StringInfoData report;
	const char *name;

	if (creates)
		PreventCommandIfReadOnly("bitkit_rollup_for()");

	List *questions = main_questions(questions_in(text_to_cstring(PG_GETARG_TEXT_PP(1))));
	BkNeeds *needs = bk_needs_of(questions);

	bk_require_ownership(needs->use->table);
	initStringInfo(&report);

	BkRollup *existing = rollup_serving(questions);

	if (existing != NULL)
		report_existing(&report, existing);
	else
	{
		Oid schema = bk_place_for_rollup(PG_GETARG_TEXT_PP(0), &name);
		BkDesign design = design_for(&report, questions, needs);

		if (creates)
			(void) bk_create_rollup(&design, schema, name, PG_GETARG_BOOL(3));
	}
	advise_index(&report, needs);
	if (creates)
		bk_accelerate(needs->use->table);
	PG_RETURN_TEXT_P(cstring_to_text(report.data));
}
