/* Watching the planner at work on one query. */
#include "prelude.h"

#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"

#include "compat/rewrite.h"
#include "planner/rewrite/inspect.h"
#include "rollup/define/design.h"

static BkInspection *current;

BkInspection *
bk_inspection_of(const PlannerInfo *root)
{
	/* A function that the planner runs has its own memory for its own plans. */
	return current != NULL && GetMemoryChunkContext((void *) root) == GetMemoryChunkContext(current)
			   ? current
			   : NULL;
}

void
bk_note_reason(const PlannerInfo *root, Oid rollup, const char *reason)
{
	BkInspection *inspection = bk_inspection_of(root);

	if (inspection == NULL)
		return;
	inspection->passed_over = lcons_oid(rollup, inspection->passed_over);
	inspection->reasons = lcons(pstrdup(reason), inspection->reasons);
}

BkInspection *
bk_inspect(const char *text, bool takes_any_table)
{
	BkInspection *inspection = palloc0(sizeof(BkInspection)), *outer = current;
	Oid *types = palloc(sizeof(Oid));
	List *queries = QueryRewrite(bk_analyze_select(&text, &types, &(int){0}));

	bk_takes_any_table = inspection->takes_any_table = takes_any_table;
	current = inspection;
	PG_TRY();
	{
		inspection->plan = planner(linitial(queries), text, CURSOR_OPT_PARALLEL_OK, NULL);
	}
	PG_FINALLY();
	{
		current = outer;
		bk_takes_any_table = outer != NULL && outer->takes_any_table;
	}
	PG_END_TRY();
	bk_check_plan_rights(inspection->plan);
	return inspection;
}
