/* A column whose values are the keys of a filter table. */
#include "prelude.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/varlena.h"

#include "bloom/shape.h"
#include "maintain/filter_table/source.h"

AttrNumber
bk_find_column(Oid table, const char *name)
{
	AttrNumber column = get_attnum(table, name);
	List *parsed;

	if (column <= 0 && SplitIdentifierString(pstrdup(name), ',', &parsed) &&
		list_length(parsed) == 1)
		column = get_attnum(table, linitial(parsed));
	if (column <= 0)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("column \"%s\" of relation \"%s\" does not exist", name, get_rel_name(table)));
	return column;
}

BkKeySource
bk_key_source(Relation relation, AttrNumber column)
{
	Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), column - 1);
	Oid base_type = getBaseType(attribute->atttypid);
	BkKeySource source = {RelationGetRelid(relation), column, base_type,
						  bk_bloom_key_type_of(base_type)};

	if (source.key_type == BK_KEY_NONE)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of type %s cannot supply the keys of a filter",
					   NameStr(attribute->attname), format_type_be(attribute->atttypid)),
				errdetail("Keys are integers, text, varchar, uuid or bytea."),
				errhint("Use a stored generated column that spells equal values alike."));
	if (OidIsValid(attribute->attcollation) &&
		!get_collation_isdeterministic(attribute->attcollation))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("column \"%s\" with a nondeterministic collation cannot supply the keys of a "
				   "filter",
				   NameStr(attribute->attname)),
			errdetail("Values that it takes as equal would be different keys."),
			errhint("Use a stored generated column that spells equal values alike."));
	return source;
}
