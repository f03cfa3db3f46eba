/*
 * bitkit_rollup_note(rollup, change, tableoid, columns...) is the WHEN clause of the row triggers.
 *
 * PostgreSQL evaluates that clause as it writes each row, so the row can be collected there and
 * then. The clause is true only for a batch's first row: the trigger fires once, as the statement
 * ends, and the other rows are neither queued nor fetched again.
 */
#include "prelude.h"

#include "access/sysattr.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "maintain/role.h"
#include "maintain/rollup/batch.h"

#define TABLE_ARGUMENT 2
#define FIRST_COLUMN 3

/* What one trigger remembers during one statement. */
typedef struct Notes
{
	BkRollup *rollup;
	bool is_followed;
	bool has_old;
	bool has_new;
	BkBatchHandle removed;
	BkBatchHandle added;
} Notes;

/* Only in a trigger's WHEN clause does OLD or NEW have a system column, so nobody can forge rows.
 */
static bool
is_in_when_clause(const FuncExpr *call)
{
	if (call == NULL || !IsA(call, FuncExpr) || !IsA(linitial(call->args), Const))
		return false;

	const Var *table = list_nth(call->args, TABLE_ARGUMENT);

	return IsA(table, Var) && table->varattno == TableOidAttributeNumber &&
		   (table->varno == INNER_VAR || table->varno == OUTER_VAR);
}

static void
check_columns(const Notes *notes, const FuncExpr *call, TupleDesc layout)
{
	int count = list_length(call->args) - FIRST_COLUMN;
	bool matches = count == layout->natts * (notes->has_old + notes->has_new);

	for (int i = 0; matches && i < count; i++)
		matches = exprType(list_nth(call->args, FIRST_COLUMN + i)) ==
				  TupleDescAttr(layout, i % layout->natts)->atttypid;
	if (!matches)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the triggers of rollup \"%s\" do not match its query",
					   get_rel_name(notes->rollup->view)),
				errhint("Drop the rollup with bitkit_rollup_drop(), and create it again."));
}

static TupleDesc
row_layout(BkRollup *rollup)
{
	if (rollup->query == NULL)
	{
		BkRoleSwitch role = bk_enter_role(rollup->owner);

		bk_query_of(rollup);
		bk_leave_role(role);
	}
	return rollup->query->row_layout;
}

static Notes *
start_notes(FunctionCallInfo fcinfo)
{
	const FuncExpr *call = (FuncExpr *) fcinfo->flinfo->fn_expr;

	if (!is_in_when_clause(call) || PG_ARGISNULL(0) || PG_ARGISNULL(1))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("bitkit_rollup_note() serves only triggers made by bitkit_rollup_create()"));

	BkRollup *rollup = bk_rollup(PG_GETARG_OID(0));
	const char *change = text_to_cstring(PG_GETARG_TEXT_PP(1));
	Oid table = PG_GETARG_OID(TABLE_ARGUMENT);
	TupleDesc layout = row_layout(rollup);
	Notes *notes = MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(Notes));

	*notes = (Notes){
		.rollup = rollup,
		.is_followed = table == rollup->source || list_member_oid(bk_tables_of(rollup), table),
		.has_old = strcmp(change, "insert") != 0,
		.has_new = strcmp(change, "delete") != 0,
		.removed = {.view = rollup->view, .table = table, .removes = true, .layout = layout},
		.added = {.view = rollup->view, .table = table, .layout = layout}};
	check_columns(notes, call, layout);
	return notes;
}

/* The first column that differs, or -1. */
static int
changed_column(TupleDesc layout, const NullableDatum *old, const NullableDatum *new)
{
	for (int i = 0; i < layout->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(layout, i);

		if (old[i].isnull != new[i].isnull ||
			(!old[i].isnull &&
			 !datum_image_eq(old[i].value, new[i].value, column->attbyval, column->attlen)))
			return i;
	}
	return -1;
}

static void
refuse_update(const BkRollup *rollup, int column)
{
	AttrNumber number = (AttrNumber) list_nth_int(rollup->query->columns, column);

	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot change column \"%s\", which rollup \"%s\" reads",
				   get_attname(rollup->source, number, false), get_rel_name(rollup->view)),
			errdetail("With on_delete => 'keep', the old value cannot be taken out of the rollup."),
			errhint("Insert a new row instead."));
}

BK_FUNCTION(bk_bitkit_rollup_note)
{
	if (unlikely(fcinfo->flinfo->fn_extra == NULL))
		fcinfo->flinfo->fn_extra = start_notes(fcinfo);

	Notes *notes = fcinfo->flinfo->fn_extra;
	TupleDesc layout = notes->added.layout;
	const NullableDatum *old = &fcinfo->args[FIRST_COLUMN];
	const NullableDatum *new = notes->has_old ? old + layout->natts : old;
	bool must_fire = false;

	if (!notes->is_followed)
		PG_RETURN_BOOL(false);
	if (notes->has_old && notes->has_new)
	{
		int column = changed_column(layout, old, new);

		if (column < 0)
			PG_RETURN_BOOL(false);
		if (notes->rollup->mode == BK_KEEP)
			refuse_update(notes->rollup, column);
	}
	if (notes->has_old && notes->rollup->mode == BK_SUBTRACT)
		must_fire = bk_batch_add(&notes->removed, old);
	if (notes->has_new)
		must_fire |= bk_batch_add(&notes->added, new);
	PG_RETURN_BOOL(must_fire);
}
