/* Which values the batch scan can tell apart by their bytes. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "scan/keys/equality.h"
#include "server/own.h"

BkEquality
bk_operator_equality(Oid operator_id, Oid collation)
{
	Oid function = get_opcode(operator_id);

	switch (function)
	{
		case F_INT2EQ:
		case F_INT24EQ:
		case F_INT28EQ:
		case F_INT42EQ:
		case F_INT4EQ:
		case F_INT48EQ:
		case F_INT82EQ:
		case F_INT84EQ:
		case F_INT8EQ:
		case F_BOOLEQ:
		case F_DATE_EQ:
		case F_ENUM_EQ:
		case F_TIME_EQ:
		case F_TIMESTAMP_EQ:
		case F_TIMESTAMPTZ_EQ:
			return BK_EQUALITY_WORD;
		case F_UUID_EQ:
			return BK_EQUALITY_UUID;
		case F_BYTEAEQ:
			return BK_EQUALITY_VARLENA;
		case F_TEXTEQ:
		case F_BPCHAREQ:
			if (!OidIsValid(collation) || !get_collation_isdeterministic(collation))
				return BK_EQUALITY_OTHER;
			return function == F_TEXTEQ ? BK_EQUALITY_VARLENA : BK_EQUALITY_PADDED;
		default:
			return BK_EQUALITY_OTHER;
	}
}

static bool
is_positive_constant(const Node *node)
{
	const Const *constant = (const Const *) node;

	return IsA(node, Const) && !constant->constisnull &&
		   DatumGetFloat8(constant->constvalue) >= 1 &&
		   DatumGetFloat8(constant->constvalue) <= PG_INT32_MAX;
}

/* Whether a float8 is never -0 or NaN, which equal other bits than their own. */
static bool
has_plain_bits(const Node *value)
{
	List *arguments = bk_call_arguments(value);

	check_stack_depth();
	switch (bk_called_function(value))
	{
		case F_DATE_PART_TEXT_TIMESTAMP:
		case F_DATE_PART_TEXT_TIMESTAMPTZ:
			return true;
		case F_FLOOR_FLOAT8:
			return has_plain_bits(linitial(arguments));
		case F_FLOAT8MUL:
		case F_FLOAT8DIV:
			return has_plain_bits(linitial(arguments)) && is_positive_constant(lsecond(arguments));
		default:
			return false;
	}
}

/* A Julian day is a quotient, whose scale varies. */
static bool
is_field_of_one_scale(const Node *field)
{
	const Const *name = (const Const *) field;

	return IsA(field, Const) && !name->constisnull &&
		   pg_ascii_tolower(TextDatumGetCString(name->constvalue)[0]) != 'j';
}

/* Whether all the values of a numeric have one scale, so that 1.0 never meets 1.00. */
static bool
has_one_scale(const Node *value)
{
	List *arguments = bk_call_arguments(value);

	check_stack_depth();
	if (IsA(value, Const) || IsA(value, Param))
		return true;
	switch (bk_called_function(value))
	{
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
		case F_FLOOR_NUMERIC:
		case F_CEIL_NUMERIC:
			return true;
		case F_EXTRACT_TEXT_DATE:
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
			return is_field_of_one_scale(linitial(arguments));
		case F_NUMERIC_ADD:
		case F_NUMERIC_SUB:
		case F_NUMERIC_MUL:
			return has_one_scale(linitial(arguments)) && has_one_scale(lsecond(arguments));
		default:
			return false;
	}
}

BkEquality
bk_value_equality(const Expr *value, Oid operator_id)
{
	switch (get_opcode(operator_id))
	{
		case F_FLOAT8EQ:
			return has_plain_bits((const Node *) value) ? BK_EQUALITY_WORD : BK_EQUALITY_OTHER;
		case F_NUMERIC_EQ:
			return has_one_scale((const Node *) value) ? BK_EQUALITY_VARLENA : BK_EQUALITY_OTHER;
		default:
			return bk_operator_equality(operator_id, exprCollation((const Node *) value));
	}
}

BkEquality
bk_key_equality_of(const Expr *key, Oid operator_id)
{
	BkEquality equality = bk_value_equality(key, operator_id);
	int32 length = exprTypmod((const Node *) key);

	if (equality != BK_EQUALITY_PADDED)
		return equality;
	(void) getBaseTypeAndTypmod(exprType((const Node *) key), &length);
	return length >= 0 ? BK_EQUALITY_VARLENA : BK_EQUALITY_OTHER;
}
