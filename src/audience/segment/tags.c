/* Tags as values of a column's type. */
#include "prelude.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "audience/segment/tags.h"

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

bool
bk_tag_type(Oid column_type, Oid collation, BkTagType *type)
{
	Oid base = getBaseType(column_type);

	if (!is_integer(base) && !type_is_enum(base) && TypeCategory(base) != TYPCATEGORY_STRING)
		return false;

	/* The input function of name would cut a long tag short. */
	if (base == VARCHAROID || base == NAMEOID ||
		!OidIsValid(lookup_type_cache(base, TYPECACHE_CMP_PROC)->cmp_proc))
		base = TEXTOID;

	/* Deterministic collations agree on what is equal, and "C" is the quickest of them. */
	if (!OidIsValid(collation) || get_collation_isdeterministic(collation))
		collation = C_COLLATION_OID;
	*type = (BkTagType){base, collation,
						&lookup_type_cache(base, TYPECACHE_CMP_PROC_FINFO)->cmp_proc_finfo};
	return true;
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

static bool
tag_value(Oid type, const char *tag, Datum *value)
{
	Oid input, input_parameter;

	if (type == TEXTOID)
	{
		*value = CStringGetTextDatum(tag);
		return true;
	}
	if (is_integer(type))
		return integer_value(type, tag, value);
	if (type_is_enum(type))
		return enum_value(type, tag, value);
	getTypeInputInfo(type, &input, &input_parameter);
	*value = OidInputFunctionCall(input, (char *) tag, input_parameter, -1);
	return true;
}

static int
compare_values(const BkTagType *type, Datum a, Datum b)
{
	return DatumGetInt32(FunctionCall2Coll(type->compare, type->collation, a, b));
}

static int
compare_entries(const void *a, const void *b, void *type)
{
	CHECK_FOR_INTERRUPTS();
	return compare_values(type, ((const BkTagEntry *) a)->value, ((const BkTagEntry *) b)->value);
}

BkTagIndex
bk_index_tags(BkTagType type, const List *tags)
{
	BkTagIndex index = {type, .entries = palloc(list_length(tags) * sizeof(BkTagEntry))};
	ListCell *item;

	foreach (item, tags)
	{
		BkTagEntry *entry = &index.entries[index.count];

		entry->position = foreach_current_index(item);
		index.count += tag_value(type.type, ((BkTag *) lfirst(item))->name, &entry->value);
	}
	qsort_arg(index.entries, index.count, sizeof(BkTagEntry), compare_entries, &type);
	return index;
}

int
bk_match_tag(const BkTagIndex *index, Datum value, const BkTagEntry **first)
{
	int low = 0;
	int high = index->count;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (compare_values(&index->type, index->entries[middle].value, value) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < index->count &&
		   compare_values(&index->type, index->entries[high].value, value) == 0)
		high++;
	*first = index->entries + low;
	return high - low;
}
