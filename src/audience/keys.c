/* Turns {"tenant": 1, "country": ["DE", "FR"]} into a condition. */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "audience/keys.h"
#include "server/catalog.h"

#define KEYS_HINT "Write keys as in '{\"tenant\": 1, \"country\": [\"DE\", \"FR\"]}'."

const char *
bk_equality_sql(Oid type)
{
	HeapTuple row = SearchSysCacheCopy1(
		OPEROID, ObjectIdGetDatum(lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr));

	if (row == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
			errmsg("could not identify an equality operator for type %s", format_type_be(type)));

	Form_pg_operator equality = (Form_pg_operator) GETSTRUCT(row);

	return psprintf("OPERATOR(%s.%s)", quote_identifier(get_namespace_name(equality->oprnamespace)),
					NameStr(equality->oprname));
}

static char *
scalar_text(const JsonbValue *value, const char *column)
{
	if (value->type == jbvString)
		return pnstrdup(value->val.string.val, value->val.string.len);
	if (value->type == jbvBool)
		return value->val.boolean ? "true" : "false";
	if (value->type != jbvNumeric)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("key \"%s\" must be a scalar or an array of scalars", column),
				errhint(KEYS_HINT));
	return DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(value->val.numeric)));
}

/* The JsonbValues that a key allows. */
static List *
allowed_values(JsonbValue *given)
{
	if (given->type != jbvBinary || !JsonContainerIsArray(given->val.binary.data))
		return list_make1(given);

	List *values = NIL;

	for (uint32 i = 0; i < JsonContainerSize(given->val.binary.data); i++)
		values = lappend(values, getIthJsonbValueFromContainer(given->val.binary.data, i));
	return values;
}

/* Returns whether the constants are immutable. */
static bool
append_key(StringInfo sql, Oid relation, const char *name, JsonbValue *given)
{
	AttrNumber number = bk_find_column(relation, name);
	const char *column = quote_identifier(get_attname(relation, number, false));
	Oid type = getBaseType(get_atttype(relation, number));

	/* With no length, a cast cuts no value short. */
	const char *type_sql =
		format_type_extended(type, -1, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
	List *values = allowed_values(given);
	StringInfo constants = makeStringInfo();
	int count = 0;
	Oid input, input_parameter;
	ListCell *item;

	foreach (item, values)
	{
		CHECK_FOR_INTERRUPTS();
		if (((JsonbValue *) lfirst(item))->type != jbvNull)
			appendStringInfo(constants, "%s%s::%s", count++ > 0 ? ", " : "",
							 quote_literal_cstr(scalar_text(lfirst(item), name)), type_sql);
	}
	appendStringInfoChar(sql, '(');
	if (count < list_length(values))
		appendStringInfo(sql, "%s IS NULL OR ", column);

	/* A domain over an enum has no equality operator of its own. */
	if (type_is_enum(type))
		column = psprintf("%s::%s", column, type_sql);
	if (count == 0)
		appendStringInfoString(sql, "false)");
	else
		appendStringInfo(sql, count == 1 ? "%s %s %s)" : "%s %s ANY (ARRAY[%s]))", column,
						 bk_equality_sql(type), constants->data);
	getTypeInputInfo(type, &input, &input_parameter);
	return func_volatile(input) == PROVOLATILE_IMMUTABLE;
}

char *
bk_keys_condition(Oid relation, Jsonb *keys, bool *is_immutable)
{
	StringInfo sql = makeStringInfo();
	bool are_immutable = true;

	if (keys != NULL && !JB_ROOT_IS_OBJECT(keys))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("keys must be a JSON object"), errhint(KEYS_HINT));
	if (keys != NULL)
	{
		JsonbIterator *pairs = JsonbIteratorInit(&keys->root);
		JsonbValue name, value;

		(void) JsonbIteratorNext(&pairs, &name, true);
		while (JsonbIteratorNext(&pairs, &name, true) == WJB_KEY)
		{
			(void) JsonbIteratorNext(&pairs, &value, true);
			appendStringInfoString(sql, sql->len > 0 ? " AND " : "");
			are_immutable &= append_key(sql, relation, scalar_text(&name, NULL), &value);
		}
	}
	if (is_immutable != NULL)
		*is_immutable = are_immutable;
	return sql->len > 0 ? sql->data : pstrdup("true");
}
