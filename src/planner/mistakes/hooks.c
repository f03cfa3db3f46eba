/*
 * A query is checked when it is parsed, so that the error can point at the mistake, and again when
 * it is planned, which shows its views, policies and inlined functions.
 *
 * A session's first query may load the library only in the planner, which by then has folded
 * constants and pulled subqueries up. So the client's statement is parsed once more. A statement
 * inside a function cannot be, and is checked as far as its changed form allows.
 */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "commands/prepare.h"
#include "executor/executor.h"
#include "optimizer/planner.h"
#include "parser/analyze.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/catcache.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "compat/executor_run.h"
#include "compat/planner.h"
#include "planner/mistakes/hooks.h"
#include "planner/mistakes/search.h"
#include "server/attempt.h"

static post_parse_analyze_hook_type next_analyze_hook;
static planner_hook_type next_planner_hook;
static ExecutorRun_hook_type next_run_hook;

/* Whether any query has been planned since the library was loaded. */
static bool has_planned;

/* How many of the plannings now under way have passed the hook. */
static int checked_plannings;

/* A dump turns check_function_bodies off, and its views must be restored whatever they say. */
static void
check_parsed(ParseState *source, Query *query, JumbleState *jumble)
{
	if (next_analyze_hook != NULL)
		next_analyze_hook(source, query, jumble);
	if (check_function_bodies)
		bk_check_new_query(query, source);
}

static PlannedStmt *
check_and_plan(Query *query, const char *text, int options, ParamListInfo parameters)
{
	PlannedStmt *volatile plan;

	bk_check_whole_query((Node *) query);
	has_planned = true;
	checked_plannings++;
	PG_TRY();
	{
		plan = (next_planner_hook != NULL ? next_planner_hook
										  : standard_planner)(query, text, options, parameters);
	}
	PG_FINALLY();
	{
		checked_plannings--;
	}
	PG_END_TRY();
	return plan;
}

static Query *
analyze(RawStmt *statement)
{
	ParseState *parser = make_parsestate(NULL);
	Oid *types = NULL;
	int count = 0;

	parser->p_sourcetext = debug_query_string;
	bk_infer_parameter_types(parser, &types, &count);

	Query *query = transformTopLevelStmt(parser, statement);

	free_parsestate(parser);
	return query;
}

/* From PostgreSQL 17 a refresh has reset search_path by now, so a unique name must do. */
static Relation
open_refreshed_view(const RangeVar *name)
{
	CatCList *rows = SearchSysCacheList1(RELNAMENSP, CStringGetDatum(name->relname));
	Oid only = rows->n_members == 1 ? ((Form_pg_class) GETSTRUCT(&rows->members[0]->tuple))->oid
									: InvalidOid;

	ReleaseSysCacheList(rows);
	return OidIsValid(only) ? relation_open(only, AccessShareLock)
							: relation_openrv(name, AccessShareLock);
}

static Query *
materialized_query(const RangeVar *name)
{
	Relation view = open_refreshed_view(name);

	if (view->rd_rel->relkind != RELKIND_MATVIEW)
		elog(ERROR, "\"%s\" is not the view that is being refreshed", name->relname);

	Query *query = copyObject(linitial_node(Query, view->rd_rules->rules[0]->actions));

	relation_close(view, NoLock);
	AcquireRewriteLocks(query, true, false);
	return query;
}

/* The queries that a statement has planned, as the planner first saw them. */
static List *
planned_queries(RawStmt *statement)
{
	Node *command = statement->stmt;

	if (IsA(command, ExecuteStmt))
		return FetchPreparedStatement(((ExecuteStmt *) command)->name, true)
			->plansource->query_list;
	if (IsA(command, RefreshMatViewStmt))
		return QueryRewrite(materialized_query(((RefreshMatViewStmt *) command)->relation));
	if (IsA(command, CopyStmt) && ((CopyStmt *) command)->query != NULL)
		statement->stmt = ((CopyStmt *) command)->query;

	Query *query = analyze(statement);

	if (query->commandType == CMD_UTILITY)
		query = UtilityContainsQuery(query->utilityStmt);
	return query != NULL ? QueryRewrite(query) : NIL;
}

typedef struct Rereading
{
	int location; /* of the statement in the client's text, which may have several */
	MemoryContext memory;
	List *queries;
} Rereading;

static void
reread_statement(void *argument)
{
	Rereading *rereading = argument;
	MemoryContext caller = MemoryContextSwitchTo(rereading->memory);
	List *statements = pg_parse_query(debug_query_string);
	RawStmt *running = linitial(statements);
	ListCell *item;

	foreach (item, statements)
		if (lfirst_node(RawStmt, item)->stmt_location <= rereading->location)
			running = lfirst(item);
	rereading->queries = planned_queries(running);
	MemoryContextSwitchTo(caller);
}

static void
check_client_statement(int location)
{
	Rereading rereading = {location, CurrentMemoryContext, NIL};

	if (debug_query_string == NULL || IsInParallelMode() || MyBackendType != B_BACKEND)
		return;
	if (ActivePortal != NULL && ActivePortal->stmts != NIL)
		rereading.location = linitial_node(PlannedStmt, ActivePortal->stmts)->stmt_location;

	/* This can fail where the first parsing did not, since the parameters' types are unknown. */
	if (bk_attempt(reread_statement, &rereading) == NULL)
		bk_check_whole_query((Node *) rereading.queries);
}

void
bk_check_before_count(PlannerInfo *root)
{
	if (checked_plannings == 0 && root != NULL && root->parse != NULL)
		bk_check_changed_query(root->parse);
}

void
bk_check_after_planning(PlannerInfo *root)
{
	static bool has_reread;

	if (checked_plannings > 0)
		return;
	if (root->parent_root == NULL && !has_reread)
	{
		has_reread = has_planned = true;
		check_client_statement(root->parse->stmt_location);
	}
	bk_check_changed_query(root->parse);
}

/* A window aggregate loads the library only when the executor starts. */
static void
check_and_run(BK_EXECUTOR_RUN_PARAMETERS)
{
	if (unlikely(!has_planned))
	{
		has_planned = true;
		check_client_statement(query->plannedstmt->stmt_location);
	}
	(next_run_hook != NULL ? next_run_hook : standard_ExecutorRun)(BK_EXECUTOR_RUN_ARGUMENTS);
}

void
bk_mistakes_init(void)
{
	bk_search_init();
	next_analyze_hook = post_parse_analyze_hook;
	post_parse_analyze_hook = check_parsed;
	next_planner_hook = planner_hook;
	planner_hook = check_and_plan;
	next_run_hook = ExecutorRun_hook;
	ExecutorRun_hook = check_and_run;
}
