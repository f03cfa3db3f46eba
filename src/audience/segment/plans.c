/*
 * A plan is found by the text of its query and the types of its parameters. Callers write the text
 * afresh from the catalog each time, so after a rename they simply ask for another plan. Every
 * other change, of role or row security too, is noticed by PostgreSQL's own plan cache.
 */
#include "prelude.h"

#include "executor/spi.h"

#include "audience/segment/plans.h"
#include "compat/citus.h"

#define MAX_PLANS 64

typedef struct KeptPlan
{
	SPIPlanPtr plan;
	int runs_in_progress; /* a view that is being read may itself call rb_segment */
	char query[FLEXIBLE_ARRAY_MEMBER];
} KeptPlan;

/* The most recently used is last. */
static List *kept_plans = NIL;

static bool
matches(const KeptPlan *kept, const char *query, ParamListInfo parameters)
{
	if (strcmp(kept->query, query) != 0)
		return false;
	for (int i = 0; i < parameters->numParams; i++)
		if (SPI_getargtypeid(kept->plan, i) != parameters->params[i].ptype)
			return false;
	return true;
}

static void
drop_oldest_idle_plan(void)
{
	for (int i = 0; i < list_length(kept_plans); i++)
	{
		KeptPlan *kept = list_nth(kept_plans, i);

		if (kept->runs_in_progress == 0)
		{
			kept_plans = list_delete_nth_cell(kept_plans, i);
			SPI_freeplan(kept->plan);
			pfree(kept);
			return;
		}
	}
}

static KeptPlan *
prepare(const char *query, ParamListInfo parameters)
{
	Oid *types = palloc(parameters->numParams * sizeof(Oid));

	for (int i = 0; i < parameters->numParams; i++)
		types[i] = parameters->params[i].ptype;

	SPIPlanPtr plan = SPI_prepare_cursor(query, parameters->numParams, types,
										 bk_allows_generic_plans() ? CURSOR_OPT_GENERIC_PLAN
																   : CURSOR_OPT_CUSTOM_PLAN);

	if (plan == NULL || SPI_keepplan(plan) != 0)
		elog(ERROR, "could not prepare \"%s\"", query);

	KeptPlan *kept =
		MemoryContextAllocZero(TopMemoryContext, offsetof(KeptPlan, query) + strlen(query) + 1);

	kept->plan = plan;
	memcpy(kept->query, query, strlen(query));
	return kept;
}

static pg_noinline KeptPlan *
find_or_prepare(const char *query, ParamListInfo parameters)
{
	KeptPlan *kept = NULL;

	for (int i = list_length(kept_plans) - 1; i >= 0 && kept == NULL; i--)
		if (matches(list_nth(kept_plans, i), query, parameters))
		{
			kept = list_nth(kept_plans, i);
			kept_plans = list_delete_nth_cell(kept_plans, i);
		}
	if (kept == NULL)
		kept = prepare(query, parameters);
	if (list_length(kept_plans) >= MAX_PLANS)
		drop_oldest_idle_plan();

	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	kept_plans = lappend(kept_plans, kept);
	MemoryContextSwitchTo(caller);
	return kept;
}

void
bk_run_kept_plan(const char *query, ParamListInfo parameters, DestReceiver *receiver)
{
	SPIExecuteOptions options = {.params = parameters, .read_only = true, .dest = receiver};

	SPI_connect();

	KeptPlan *kept = find_or_prepare(query, parameters);

	kept->runs_in_progress++;
	PG_TRY();
	{
		if (SPI_execute_plan_extended(kept->plan, &options) < 0)
			elog(ERROR, "could not run \"%s\"", query);
	}
	PG_FINALLY();
	{
		kept->runs_in_progress--;
	}
	PG_END_TRY();
	SPI_finish();
}

void
bk_run_new_plan(const char *query, ParamListInfo parameters, DestReceiver *receiver)
{
	SPIExecuteOptions options = {.params = parameters, .read_only = true, .dest = receiver};

	SPI_connect();
	if (SPI_execute_extended(query, &options) < 0)
		elog(ERROR, "could not run \"%s\"", query);
	SPI_finish();
}
