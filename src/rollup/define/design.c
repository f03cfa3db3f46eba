/* Analysing and checking the query that a user gives. */
#include "prelude.h"

#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_param.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "common/value.h"
#include "compat/executor.h"
#include "rollup/define/design.h"
#include "rollup/define/refusals.h"
#include "rollup/define/settings.h"
#include "rollup/measure/measure.h"

static void
point_into_query(void *text)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(text);
	}
}

/* Without a semicolon, and starting where the parser's positions do. */
static const char *
only_statement(const char *text, RawStmt **statement)
{
	List *statements = raw_parser(text, RAW_PARSE_DEFAULT);

	*statement = list_length(statements) == 1 ? linitial(statements) : NULL;
	if (*statement == NULL || !IsA((*statement)->stmt, SelectStmt))
		bk_refuse_query("anything but a single SELECT",
						"Write SELECT keys, aggregates FROM a table GROUP BY keys.");

	char *alone = (*statement)->stmt_len > 0
					  ? pnstrdup(text, (*statement)->stmt_location + (*statement)->stmt_len)
					  : pstrdup(text);

	return memset(alone, ' ', (*statement)->stmt_location);
}

Query *
bk_analyze_select(const char **text, Oid **parameter_types, int *parameter_count)
{
	ErrorContextCallback context = {error_context_stack, point_into_query, (void *) *text};
	ParseState *parser = make_parsestate(NULL);
	RawStmt *statement;

	error_context_stack = &context;
	parser->p_sourcetext = *text = only_statement(*text, &statement);
	if (parameter_types != NULL)
		bk_allow_parameters(parser, parameter_types, parameter_count);

	Query *query = transformTopLevelStmt(parser, statement);

	if (post_parse_analyze_hook != NULL)
		post_parse_analyze_hook(parser, query, NULL);
	error_context_stack = context.previous;
	if (query->commandType != CMD_SELECT)
		bk_refuse_query("SELECT INTO", "Leave out INTO.");
	return query;
}

/* A writer's few rows are kept as they are, so bad parameters would show only when they are read.
 */
static void
try_parameters(const BkRollupQuery *query, BkMeasure *measure)
{
	BkPart part = {palloc0(query->part_layout->natts * sizeof(Datum)),
				   memset(palloc(query->part_layout->natts), true, query->part_layout->natts)};
	const BkInput *input = bk_input(query, measure->inputs[0]);
	Datum zeros = PointerGetDatum(input->length > 0 ? palloc0(input->length) : cstring_to_text(""));
	Datum key = input->by_value || input->is_numbered ? 0 : zeros;

	measure->kind->summarize(measure, &(BkMeasureRows){{{&key, &(bool){false}}}, &(int8){1}, 1},
							 part);
	(void) measure->kind->read(measure, &part, 1);
}

BkDesign
bk_design(const char *text, BkRollupMode mode, Oid owner)
{
	BkDesign design = {.query = bk_rollup_query(bk_analyze_select(&text, NULL, NULL), mode)};
	ListCell *item;

	design.text = text;
	design.settings = bk_settings_for(design.query->tree);
	bk_check_query_literals(design.query->tree, text);
	foreach (item, design.query->tree->targetList)
		if (!lfirst_node(TargetEntry, item)->resjunk)
			design.names = lappend(design.names, lfirst_node(TargetEntry, item)->resname);
	if (design.names == NIL)
		bk_refuse_query("a query without columns", "Select the keys and the aggregates.");

	BkRoleSwitch role = bk_enter_settings(owner, design.settings);

	bk_check_query_is_immutable(design.query->tree);
	foreach (item, design.query->measures)
		if (((BkMeasure *) lfirst(item))->input_count == 1 &&
			list_length(((BkMeasure *) lfirst(item))->call->args) > 1)
			try_parameters(design.query, lfirst(item));
	bk_leave_role(role);
	return design;
}

int
bk_begin_exact_text(void)
{
	int level = NewGUCNestLevel();

	bk_set_for_role("search_path", "pg_catalog, pg_temp");
	bk_set_for_role("DateStyle", "ISO");
	bk_set_for_role("IntervalStyle", "postgres");
	bk_set_for_role("extra_float_digits", "3");
	return level;
}

void
bk_end_exact_text(int level)
{
	AtEOXact_GUC(false, level);
}

BkDesign
bk_same_design(const BkRollup *rollup, const char *text)
{
	BkDesign design = bk_design(text, rollup->mode, rollup->follower.owner);

	design.settings = rollup->settings;
	for (int i = 0; i < list_length(design.names); i++)
		lfirst(list_nth_cell(design.names, i)) =
			get_attname(rollup->view, (AttrNumber) (i + 1), false);
	return design;
}

static bool
says_keep(const char *argument, const char *choice)
{
	if (!bk_is_word(choice, bk_choice_name(true)) && !bk_is_word(choice, bk_choice_name(false)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be 'subtract' or 'keep', not \"%s\"", argument, choice));
	return bk_is_word(choice, bk_choice_name(true));
}

BkRollupMode
bk_mode_named(const char *on_delete, const char *on_drop)
{
	bool keeps_deleted = says_keep("on_delete", on_delete);
	bool keeps_dropped = on_drop != NULL ? says_keep("on_drop", on_drop) : keeps_deleted;

	if (keeps_deleted && !keeps_dropped)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a rollup that keeps deleted rows keeps dropped partitions too"),
				errhint("Leave out on_drop."));
	return keeps_deleted ? BK_KEEPS_DELETED : keeps_dropped ? BK_KEEPS_DROPPED : BK_FOLLOWS_ALL;
}
