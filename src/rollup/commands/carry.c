/* Carrying history over. */
#include "prelude.h"

#include "access/tableam.h"
#include "bsi/sql/datum.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "rollup/commands/carry.h"
#include "rollup/measure/measure.h"
#include "rollup/store/compact.h"
#include "rollup/store/sweep.h"

/* Where a column of the new parts comes from. */
typedef struct Origin
{
	int column; /* or -1 */
	ExprState *cast;
	const BkMeasure
		*widened; /* if it is a bsi_partial, whose type does not say how wide its ids are */
} Origin;

struct BkCarry
{
	BkRollup *old;
	const BkRollupQuery *query;
	Origin *origins;
	int *old_measures; /* for each measure its place in the old query, or -1 */
	ExprContext *context;

	BkParts from, to;
	Snapshot first_snapshot;
	TupleTableSlot *probe; /* set for the second pass */
	int64 copied;
};

static __attribute__((noreturn)) void
refuse(const BkCarry *carry, const char *cause, const char *hint)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("cannot carry over the history of rollup \"%s\"", get_rel_name(carry->old->view)),
		errdetail("%s", cause), errhint("%s", hint));
}

static List *
row_makers(const BkRollupQuery *query)
{
	List *makers = list_make2(query->tree->jointree, makeInteger(bk_reads_children(query)));
	ListCell *item;

	foreach (item, query->tree->rtable)
		makers = lappend(makers, lfirst_node(RangeTblEntry, item)->functions);
	for (int i = 0; i < query->key_count; i++)
		if (expression_returns_set((Node *) bk_key_expression(query, i)))
			makers = lappend(makers, bk_key_expression(query, i));
	return makers;
}

static bool
is_narrower(Oid new_type, Oid old_type)
{
	return get_typlen(old_type) > get_typlen(new_type) &&
		   TypeCategory(old_type) == TYPCATEGORY_NUMERIC;
}

static bool
is_same_input(const BkRollupQuery *a, int in_a, const BkRollupQuery *b, int in_b)
{
	if (in_a < 0 || in_b < 0)
		return in_a == in_b;
	return equal(bk_input(a, in_a)->value, bk_input(b, in_b)->value) &&
		   bk_input(a, in_a)->dictionary == bk_input(b, in_b)->dictionary;
}

/* bsi_min_agg and bsi64_min_agg are one family. */
static char *
family_of(const BkMeasure *measure)
{
	char *name = get_func_name(measure->call->aggfnoid), *width = strstr(name, "64");

	if (width != NULL)
		memmove(width, width + 2, strlen(width + 2) + 1);
	return measure->kind->can_subtract ? "" : name;
}

static bool
has_same_parts(const BkMeasure *new, const BkMeasure *old)
{
	return new->kind == old->kind &&new->ids ==
		   old->ids &&new->width >= old->width &&strcmp(family_of(new), family_of(old)) == 0;
}

static bool
is_same_measure(const BkCarry *carry, const BkMeasure *new, const BkMeasure *old)
{
	bool is_same =
		has_same_parts(new, old) &&
		is_same_input(carry->query, new->filter, carry->old->query, old->filter) &&
		!(new->kind == &bk_extreme_kind &&is_narrower(new->call->aggtype, old->call->aggtype)) &&
		(new->input_count == 0 || equal(list_copy_tail(new->call->args, new->input_count),
										list_copy_tail(old->call->args, old->input_count)));

	for (int i = 0; is_same && i < new->input_count; i++)
		is_same = is_same_input(carry->query, new->inputs[i], carry->old->query, old->inputs[i]);
	return is_same;
}

static void
take_column(BkCarry *carry, int column, int old_column)
{
	Oid from = TupleDescAttr(carry->old->query->part_layout, old_column)->atttypid;
	Oid to = TupleDescAttr(carry->query->part_layout, column)->atttypid;
	CaseTestExpr *value = makeNode(CaseTestExpr);

	carry->origins[column].column = old_column;
	if (from == to)
		return;
	value->typeId = from;
	value->typeMod = -1;

	Node *cast = coerce_to_target_type(NULL, (Node *) value, from, to, -1, COERCION_EXPLICIT,
									   COERCE_EXPLICIT_CAST, -1);

	if (cast == NULL)
		refuse(carry,
			   psprintf("A value of type %s cannot become one of type %s.", format_type_be(from),
						format_type_be(to)),
			   "Remove that column first.");
	assign_expr_collations(NULL, cast);
	carry->origins[column].cast = ExecInitExpr((Expr *) cast, NULL);
}

/* Under the same name, readers would take the old values for the new ones. */
static void
require_new_name(const BkCarry *carry, const BkDesign *design, AttrNumber output)
{
	const char *name =
		output <= list_length(design->names) ? list_nth(design->names, output - 1) : NULL;

	if (name != NULL && get_attnum(carry->old->view, name) != InvalidAttrNumber)
		refuse(carry, psprintf("Column \"%s\" would be computed in another way.", name),
			   "Give the new column another name. It is NULL in the history.");
}

static void
match_key(BkCarry *carry, const BkDesign *design, int key, bool is_same_text)
{
	const BkRollupQuery *old = carry->old->query;
	Expr *value = bk_key_expression(carry->query, key);

	for (int i = 0; i < old->key_count; i++)
		if (is_same_text ? i == key
						 : equal(bk_without_widening(value),
								 bk_without_widening(bk_key_expression(old, i))) &&
							   !is_narrower(exprType((Node *) value),
											exprType((Node *) bk_key_expression(old, i))))
		{
			take_column(carry, key, i);
			return;
		}
	require_new_name(carry, design, list_nth_node(TargetEntry, carry->query->keys, key)->resno);
}

static void
match_measure(BkCarry *carry, const BkDesign *design, int place, bool is_same_text)
{
	const BkMeasure *measure = list_nth(carry->query->measures, place);
	ListCell *item;

	carry->old_measures[place] = -1;
	foreach (item, carry->old->query->measures)
	{
		const BkMeasure *old = lfirst(item);

		if (is_same_text ? foreach_current_index(item) != place || !has_same_parts(measure, old)
						 : !is_same_measure(carry, measure, old))
			continue;
		carry->old_measures[place] = foreach_current_index(item);
		for (int c = 0; c < measure->column_count; c++)
		{
			take_column(carry, measure->first_column + c, old->first_column + c);
			if (measure->width != old->width &&
				measure->column_types[c] == bk_own_type("bsi_partial"))
				carry->origins[measure->first_column + c].widened = measure;
		}
		return;
	}
	require_new_name(carry, design, measure->output);
}

BkCarry *
bk_plan_carry(BkRollup *old, const BkDesign *design, bool is_same_text)
{
	const BkRollupQuery *query = design->query;
	BkCarry *carry = palloc(sizeof(BkCarry));

	*carry = (BkCarry){old, query, palloc(query->part_layout->natts * sizeof(Origin)),
					   palloc(list_length(query->measures) * sizeof(int)),
					   .context = CreateStandaloneExprContext()};
	if (!is_same_text && !equal(row_makers(query), row_makers(old->query)))
		refuse(carry,
			   "The new query has another FROM, WHERE or unnest(), and so counts other rows.",
			   "Create a second rollup.");
	for (int i = 0; i < query->part_layout->natts; i++)
		carry->origins[i] = (Origin){.column = -1};
	for (BkPartColumn column = BK_PART_LEAF; column < BK_PART_MISSING; column++)
		take_column(carry, query->key_count + (int) column, old->query->key_count + (int) column);
	for (int i = 0; i < query->key_count; i++)
		match_key(carry, design, i, is_same_text);
	for (int i = 0; i < list_length(query->measures); i++)
		match_measure(carry, design, i, is_same_text);
	return carry;
}

static void
set_missing(const BkCarry *carry, BkPart old, BkPart part)
{
	int count = list_length(carry->query->measures),
		column = carry->query->key_count + BK_PART_MISSING;
	bytea *bits = palloc0(VARHDRSZ + count / 8 + 1);

	SET_VARSIZE(bits, VARHDRSZ + count / 8 + 1);
	part.values[column] = PointerGetDatum(bits);
	for (int i = 0; i < count; i++)
		if (carry->old_measures[i] < 0 ||
			bk_part_lacks(carry->old->query, old, carry->old_measures[i]))
		{
			VARDATA(bits)[i / 8] |= (char) (1 << i % 8);
			part.nulls[column] = false;
		}
}

static BkPart
convert(const BkCarry *carry, BkPart old)
{
	BkPart part = bk_empty_part(carry->query);

	for (int i = 0; i < carry->query->part_layout->natts; i++)
	{
		const Origin *origin = &carry->origins[i];

		if (origin->column < 0 || old.nulls[origin->column])
			continue;
		part.values[i] = carry->context->caseValue_datum = old.values[origin->column];
		part.nulls[i] = carry->context->caseValue_isNull = false;
		if (origin->cast != NULL)
			part.values[i] = ExecEvalExpr(origin->cast, carry->context, &part.nulls[i]);
		if (origin->widened != NULL)
		{
			BkBsi narrow = bk_bsi_read(part.values[i]),
				  wide = bk_bsi_cast(&narrow, origin->widened->width);

			part.values[i] = bk_bsi_partial_result(&wide);
		}
	}
	set_missing(carry, old, part);
	return part;
}

static BkEdit
copy_part(const BkRollupQuery *query, BkPart old, ItemPointer row, void *argument)
{
	BkCarry *carry = argument;
	bool is_copied =
		carry->probe != NULL &&
		table_tuple_fetch_row_version(carry->from.table, row, carry->first_snapshot, carry->probe);

	carry->copied += carry->probe == NULL ? 1 : is_copied ? -1 : 0;
	if (is_copied || bk_part_number(query, old, BK_PART_LEAF) == BK_ANCHOR_LABEL)
		return BK_LEAVE;

	BkPart part = convert(carry, old);

	if (!bk_part_adds_nothing(carry->query, part))
		bk_parts_insert(&carry->to, part);
	return BK_LEAVE;
}

static void
pass(BkCarry *carry, BkRollup *storage, Snapshot snapshot)
{
	bk_parts_open(&carry->from, carry->old, AccessShareLock);
	bk_parts_open(&carry->to, storage, RowExclusiveLock);
	carry->probe =
		snapshot != carry->first_snapshot ? table_slot_create(carry->from.table, NULL) : NULL;
	bk_sweep_under(&carry->from, snapshot, copy_part, carry);
	if (carry->probe != NULL)
		ExecDropSingleTupleTableSlot(carry->probe);
	bk_parts_close(&carry->to);
	bk_parts_close(&carry->from);
	CommandCounterIncrement();
}

void
bk_carry_parts(BkCarry *carry, BkRollup *storage)
{
	CommandCounterIncrement();
	carry->first_snapshot = RegisterSnapshot(GetLatestSnapshot());
	pass(carry, storage, carry->first_snapshot);
}

void
bk_finish_carry(BkCarry *carry, BkRollup *storage)
{
	pass(carry, storage, GetLatestSnapshot());
	UnregisterSnapshot(carry->first_snapshot);
	if (carry->copied != 0)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("rollup \"%s\" was changed meanwhile", get_rel_name(carry->old->view)),
				errhint("Try again."));
}
