/*
 * bitkit_rollup_insert(rollup, tableoid, columns...) and its two kin are the WHEN clauses of the
 * row triggers. PostgreSQL parses a WHEN clause again for each statement, so they have few
 * arguments.
 *
 * PostgreSQL evaluates that clause as it writes each row, so the row can be collected there and
 * then. The clause is true only for a batch's first row: the trigger fires once, as the statement
 * ends, and the other rows are neither queued nor fetched again.
 */
#include "prelude.h"

#include "access/sysattr.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "maintain/role.h"
#include "maintain/rollup/batch.h"

#define TABLE_ARGUMENT 1
#define FIRST_COLUMN 2

/* What one trigger remembers during one statement. */
typedef struct Notes
{
	BkRollup *rollup;
	bool is_followed;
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
check_columns(const Notes *notes, const FuncExpr *call, TupleDesc layout, int rows)
{
	int count = list_length(call->args) - FIRST_COLUMN;
	bool matches = count == layout->natts * rows;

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
start_notes(FunctionCallInfo fcinfo, bool has_old, bool has_new)
{
	const FuncExpr *call = (FuncExpr *) fcinfo->flinfo->fn_expr;

	if (!is_in_when_clause(call) || PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("%s() serves only triggers made by bitkit_rollup_create()",
					   get_func_name(fcinfo->flinfo->fn_oid)));

	BkRollup *rollup = bk_rollup(PG_GETARG_OID(0));
	Oid table = PG_GETARG_OID(TABLE_ARGUMENT);
	TupleDesc layout = row_layout(rollup);
	Notes *notes = MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(Notes));

	*notes = (Notes){
		.rollup = rollup,
		.is_followed = table == rollup->source || list_member_oid(bk_tables_of(rollup), table),
		.removed = {.view = rollup->view, .table = table, .removes = true, .layout = layout},
		.added = {.view = rollup->view, .table = table, .layout = layout}};
	check_columns(notes, call, layout, has_old + has_new);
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

static pg_attribute_always_inline Datum
note(FunctionCallInfo fcinfo, bool has_old, bool has_new)
{
	if (unlikely(fcinfo->flinfo->fn_extra == NULL))
		fcinfo->flinfo->fn_extra = start_notes(fcinfo, has_old, has_new);

	Notes *notes = fcinfo->flinfo->fn_extra;
	TupleDesc layout = notes->added.layout;
	const NullableDatum *old = &fcinfo->args[FIRST_COLUMN];
	const NullableDatum *new = has_old ? old + layout->natts : old;
	bool must_fire = false;

	if (!notes->is_followed)
		PG_RETURN_BOOL(false);
	if (has_old && has_new)
	{
		int column = changed_column(layout, old, new);

		if (column < 0)
			PG_RETURN_BOOL(false);
		if (notes->rollup->mode == BK_KEEP)
			refuse_update(notes->rollup, column);
	}
	if (has_old && notes->rollup->mode == BK_SUBTRACT)
		must_fire = bk_batch_add(&notes->removed, old);
	if (has_new)
		must_fire |= bk_batch_add(&notes->added, new);
	PG_RETURN_BOOL(must_fire);
}

BK_FUNCTION(bk_bitkit_rollup_insert)
{
	return note(fcinfo, false, true);
}

BK_FUNCTION(bk_bitkit_rollup_update)
{
	return note(fcinfo, true, true);
}

BK_FUNCTION(bk_bitkit_rollup_delete)
{
	return note(fcinfo, true, false);
}
