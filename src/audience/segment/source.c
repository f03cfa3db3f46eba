/* Finds the columns of a segment's source. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_type.h"
#include "parser/parse_relation.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "audience/keys.h"
#include "audience/segment/source.h"
#include "bsi/core/index.h"

/* The type of a column, looking through domains; InvalidOid if there is no such column. */
static Oid
column_type(Oid relation, const char *name)
{
	AttrNumber number = get_attnum(relation, name);

	return number > 0 ? getBaseType(get_atttype(relation, number)) : InvalidOid;
}

static Oid
own_type(const BkSegmentSource *source, const char *name)
{
	return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name),
						   ObjectIdGetDatum(source->schema));
}

static __attribute__((noreturn)) void
wrong_type(const BkSegmentSource *source, const char *column, const char *expectation)
{
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("column \"%s\" of segment source \"%s\" has type %s", column, source->name,
				   format_type_be(column_type(source->relation, column))),
			errdetail("%s", expectation));
}

static void
find_tag_column(BkSegmentSource *source, Relation relation)
{
	int number = attnameAttNum(relation, "tag", false);

	if (number == InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("segment source \"%s\" has no column \"tag\"", source->name),
				errhint("Create a view that gives the column this name."));
	if (!bk_tag_type(attnumTypeId(relation, number), attnumCollationId(relation, number),
					 &source->tag))
		wrong_type(source, "tag", "A tag must be text, an integer or an enum.");
}

/* The only column of a type, or NULL if there is none. */
static const char *
only_column_of_type(Relation relation, Oid type)
{
	const char *found = NULL;

	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);

		if (column->attisdropped || getBaseType(column->atttypid) != type)
			continue;
		if (found != NULL)
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
					errmsg("segment source \"%s\" has several bitmap columns",
						   RelationGetRelationName(relation)),
					errhint("Name one of them \"users\", or create a view that has only one."));
		found = pstrdup(NameStr(column->attname));
	}
	return found;
}

static void
find_bitmap_column(BkSegmentSource *source, Relation relation, BkWidth width)
{
	BkWidth other_width = width == BK_WIDTH_32 ? BK_WIDTH_64 : BK_WIDTH_32;
	Oid preferred = own_type(source, bk_width_type_name(width));
	Oid other = own_type(source, bk_width_type_name(other_width));
	Oid users_type = column_type(source->relation, "users");
	const char *name = users_type == preferred || users_type == other
						   ? "users"
						   : only_column_of_type(relation, preferred);

	if (name == NULL)
		name = only_column_of_type(relation, other);
	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("segment source \"%s\" has no column of type %s", source->name,
					   bk_width_type_name(width)));

	Oid type = column_type(source->relation, name);

	source->bitmap =
		(BkSourceColumn){quote_identifier(name), type, type == preferred ? width : other_width};
}

BkSegmentSource *
bk_segment_source(Oid relation, Oid function, BkWidth width, Jsonb *keys)
{
	Relation table = try_relation_open(relation, AccessShareLock);
	BkSegmentSource *source = palloc(sizeof(BkSegmentSource));

	if (table == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relation));
	*source = (BkSegmentSource){
		.relation = relation,
		.name = pstrdup(RelationGetRelationName(table)),
		.sql_name = quote_qualified_identifier(get_namespace_name(RelationGetNamespace(table)),
											   RelationGetRelationName(table)),
		.schema = get_func_namespace(function),
		.day_type = column_type(relation, "day"),
	};
	find_tag_column(source, table);
	find_bitmap_column(source, table, width);
	relation_close(table, NoLock);

	const char *condition = bk_keys_condition(relation, keys, &source->has_immutable_keys);

	source->keys = keys != NULL && JB_ROOT_COUNT(keys) > 0 ? condition : NULL;
	return source;
}

bool
bk_source_has_days(const BkSegmentSource *source)
{
	Oid type = source->day_type;

	if (OidIsValid(type) && type != DATEOID && type != TIMESTAMPOID && type != TIMESTAMPTZOID)
		wrong_type(source, "day", "A day must be a date, or a timestamp at midnight.");
	return OidIsValid(type);
}

bool
bk_find_bsi_column(const BkSegmentSource *source, const char *name, BkSourceColumn *column)
{
	if (!OidIsValid(column_type(source->relation, name)))
		name = downcase_identifier(name, (int) strlen(name), false, false);

	Oid type = column_type(source->relation, name);
	BkWidth width =
		type == own_type(source, bk_bsi_type_name(BK_WIDTH_32)) ? BK_WIDTH_32 : BK_WIDTH_64;

	if (!OidIsValid(type))
		return false;
	if (type != own_type(source, bk_bsi_type_name(width)))
		wrong_type(source, name,
				   "It must have a number for each person, as bsi_count_agg and bsi_sum_agg give.");
	*column = (BkSourceColumn){quote_identifier(name), type, width};
	return true;
}
