/* Finds the columns tag, day and the bitmap in a table or view. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "parser/parse_relation.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "audience/segment/source.h"

/* The type of a column, looking through domains; InvalidOid if there is no such column. */
static Oid
column_type(Relation relation, const char *name)
{
	int number = attnameAttNum(relation, name, false);

	return number != InvalidAttrNumber ? getBaseType(attnumTypeId(relation, number)) : InvalidOid;
}

static void
find_tag_column(BkSegmentSource *source, Relation relation)
{
	Oid type = column_type(relation, "tag");

	if (!OidIsValid(type))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("segment source \"%s\" has no column \"tag\"", source->name),
				errhint("Create a view that gives the column this name."));
	source->tag_type = type;
	if (type == INT2OID || type == INT4OID || type == INT8OID)
		source->tag_kind = BK_TAGS_INTEGER;
	else if (type_is_enum(type))
		source->tag_kind = BK_TAGS_ENUM;
	else if (TypeCategory(type) == TYPCATEGORY_STRING)
	{
		source->tag_kind = BK_TAGS_TEXT;
		source->tag_type = type == BPCHAROID ? BPCHAROID : TEXTOID;
	}
	else
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"tag\" of segment source \"%s\" has type %s", source->name,
					   format_type_be(type)),
				errdetail("A tag must be text, an integer or an enum."));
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
		found = NameStr(column->attname);
	}
	return found;
}

static void
find_bitmap_column(BkSegmentSource *source, Relation relation, Oid schema)
{
	BkWidth other_width = source->width == BK_WIDTH_32 ? BK_WIDTH_64 : BK_WIDTH_32;
	Oid other_type =
		GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid,
						CStringGetDatum(bk_width_type_name(other_width)), ObjectIdGetDatum(schema));
	Oid users_type = column_type(relation, "users");
	const char *name = users_type == source->bitmap_type || users_type == other_type
						   ? "users"
						   : only_column_of_type(relation, source->bitmap_type);

	if (name == NULL)
		name = only_column_of_type(relation, other_type);
	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("segment source \"%s\" has no column of type %s", source->name,
					   bk_width_type_name(source->width)));
	if (column_type(relation, name) != source->bitmap_type)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of segment source \"%s\" has type %s", name, source->name,
					   bk_width_type_name(other_width)),
				errhint("Use %s.", other_width == BK_WIDTH_32 ? "rb_segment" : "rb64_segment"));
	source->bitmap_column = quote_identifier(pstrdup(name));
}

BkSegmentSource
bk_segment_source(Oid relation_id, Oid function, BkWidth width)
{
	Relation relation = try_relation_open(relation_id, AccessShareLock);

	if (relation == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relation_id));

	BkSegmentSource source = {
		.name = pstrdup(RelationGetRelationName(relation)),
		.sql_name = quote_qualified_identifier(get_namespace_name(RelationGetNamespace(relation)),
											   RelationGetRelationName(relation)),
		.bitmap_type = get_func_rettype(function),
		.width = width,
		.day_type = column_type(relation, "day"),
	};

	find_tag_column(&source, relation);
	find_bitmap_column(&source, relation, get_func_namespace(function));
	relation_close(relation, NoLock);
	return source;
}

void
bk_require_day_column(const BkSegmentSource *source)
{
	if (!OidIsValid(source->day_type))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("segment source \"%s\" has no column \"day\"", source->name),
				errdetail("A window or a number of days needs a column \"day\" of type date."));
	if (source->day_type != DATEOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"day\" of segment source \"%s\" has type %s", source->name,
					   format_type_be(source->day_type)),
				errdetail("A window or a number of days needs a column \"day\" of type date."));
}

static bool
integer_value(Oid type, const char *tag, Datum *value)
{
	char *end;

	errno = 0;

	int64 number = strtoll(tag, &end, 10);

	*value = type == INT2OID   ? Int16GetDatum((int16) number)
			 : type == INT4OID ? Int32GetDatum((int32) number)
							   : Int64GetDatum(number);
	return errno == 0 && end != tag && *end == '\0' &&
		   (type == INT8OID || number == (type == INT2OID ? (int16) number : (int32) number));
}

static bool
enum_value(Oid type, const char *tag, Datum *value)
{
	if (strlen(tag) >= NAMEDATALEN)
		return false;

	Oid label = GetSysCacheOid2(ENUMTYPOIDNAME, Anum_pg_enum_oid, ObjectIdGetDatum(type),
								CStringGetDatum(tag));

	*value = ObjectIdGetDatum(label);
	return OidIsValid(label);
}

bool
bk_tag_value(const BkSegmentSource *source, const char *tag, Datum *value)
{
	if (source->tag_kind == BK_TAGS_INTEGER)
		return integer_value(source->tag_type, tag, value);
	if (source->tag_kind == BK_TAGS_ENUM)
		return enum_value(source->tag_type, tag, value);
	*value = CStringGetTextDatum(tag);
	return true;
}
