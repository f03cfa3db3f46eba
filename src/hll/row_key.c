/*
 * PostgreSQL's own hash of a record will not do for counting, since it may collide at will: it
 * gives the numerics 1 and -1 one hash, and the bigints 0 and 2^32 + 1 too. So the types that can
 * be keys are hashed as keys, inside arrays, ranges, jsonb and nested rows as well, and only the
 * rest by PostgreSQL.
 */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/multirangetypes.h"
#include "utils/typcache.h"

#include "common/keys.h"
#include "hll/row_key.h"

/* Any number that no likely value hashes to. */
#define HASH_OF_NULL UINT64CONST(0x6e756c6c6e756c6c)

static uint64 hash_value(Datum value, Oid type, Oid collation);

static uint64
append_hash(uint64 so_far, uint64 next)
{
	uint64 pair[] = {so_far, next};

	return XXH3_64bits(pair, sizeof(pair));
}

static uint64
hash_elements(Datum value, Oid collation)
{
	ArrayType *array = DatumGetArrayTypeP(value);
	ArrayIterator elements = array_create_iterator(array, 0, NULL);
	Datum element;
	bool is_null;

	/* The lower bounds follow the dimensions, and = compares both. */
	uint64 hash = XXH3_64bits(ARR_DIMS(array), 2 * sizeof(int) * ARR_NDIM(array));

	while (array_iterate(elements, &element, &is_null))
	{
		CHECK_FOR_INTERRUPTS();
		hash = append_hash(hash, is_null ? HASH_OF_NULL
										 : hash_value(element, ARR_ELEMTYPE(array), collation));
	}
	array_free_iterator(elements);
	return hash;
}

static uint64
hash_bounds(const RangeType *range)
{
	TypeCacheEntry *type = lookup_type_cache(RangeTypeGetOid(range), TYPECACHE_RANGE_INFO);
	uint64 hash = (uint8) range_get_flags(range);
	RangeBound bounds[2];
	bool is_empty;

	range_deserialize(type, range, &bounds[0], &bounds[1], &is_empty);
	for (int i = 0; i < 2 && !is_empty; i++)
		if (!bounds[i].infinite)
			hash = append_hash(
				hash, hash_value(bounds[i].val, type->rngelemtype->type_id, type->rng_collation));
	return hash;
}

static uint64
hash_ranges(const MultirangeType *ranges)
{
	TypeCacheEntry *type =
		lookup_type_cache(MultirangeTypeGetOid(ranges), TYPECACHE_MULTIRANGE_INFO);
	uint64 hash = 0;

	for (uint32 i = 0; i < ranges->rangeCount; i++)
	{
		CHECK_FOR_INTERRUPTS();
		hash = append_hash(hash, hash_bounds(multirange_get_range(type->rngtype, ranges, (int) i)));
	}
	return hash;
}

static uint64
hash_json_token(const JsonbValue *token)
{
	switch (token->type)
	{
		case jbvString:
			return XXH3_64bits(token->val.string.val, token->val.string.len);
		case jbvNumeric:
			return bk_key_hash(BK_KEY_NUMERIC, NumericGetDatum(token->val.numeric));
		case jbvBool:
			return token->val.boolean;
		case jbvArray: /* a lone scalar is stored as an array too */
			return token->val.array.rawScalar;
		default:
			return 0;
	}
}

static uint64
hash_json(Jsonb *document)
{
	JsonbIterator *tokens = JsonbIteratorInit(&document->root);
	JsonbIteratorToken kind;
	JsonbValue token;
	uint64 hash = 0;

	while ((kind = JsonbIteratorNext(&tokens, &token, false)) != WJB_DONE)
	{
		CHECK_FOR_INTERRUPTS();
		hash = append_hash(hash, kind);
		if (kind != WJB_END_ARRAY && kind != WJB_END_OBJECT)
			hash = append_hash(append_hash(hash, token.type), hash_json_token(&token));
	}
	return hash;
}

static uint64
hash_other_type(Datum value, Oid type, Oid collation)
{
	TypeCacheEntry *entry =
		lookup_type_cache(type, TYPECACHE_HASH_EXTENDED_PROC_FINFO | TYPECACHE_DOMAIN_BASE_INFO);

	if (entry->typtype == TYPTYPE_DOMAIN)
		return hash_value(value, entry->domainBaseType, collation);
	if (entry->typtype == TYPTYPE_COMPOSITE)
		return bk_hash_row(value);
	if (entry->typtype == TYPTYPE_RANGE)
		return hash_bounds(DatumGetRangeTypeP(value));
	if (entry->typtype == TYPTYPE_MULTIRANGE)
		return hash_ranges(DatumGetMultirangeTypeP(value));
	if (IsTrueArrayType(entry))
		return hash_elements(value, collation);
	if (!OidIsValid(entry->hash_extended_proc))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("cannot count rows that have a field of type %s", format_type_be(type)),
				errdetail("The type has no extended hash function."),
				errhint("Cast the field to text."));
	return DatumGetUInt64(
		FunctionCall2Coll(&entry->hash_extended_proc_finfo, collation, value, Int64GetDatum(0)));
}

static bool
compares_bytes(Oid collation)
{
	return !OidIsValid(collation) || collation == DEFAULT_COLLATION_OID ||
		   get_collation_isdeterministic(collation);
}

static uint64
hash_value(Datum value, Oid type, Oid collation)
{
	switch (type)
	{
		case BOOLOID:
			return bk_hash_integer(DatumGetBool(value));
		case INT2OID:
			return bk_hash_integer(DatumGetInt16(value));
		case INT4OID:
		case DATEOID:
			return bk_hash_integer(DatumGetInt32(value));
		case INT8OID:
		case MONEYOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return bk_hash_integer(DatumGetInt64(value));
		case UUIDOID:
			return bk_key_hash(BK_KEY_UUID, value);
		case NUMERICOID:
			return bk_key_hash(BK_KEY_NUMERIC, value);
		case BYTEAOID:
		case BITOID:
		case VARBITOID:
			return bk_key_hash(BK_KEY_BYTEA, value);
		case TEXTOID:
		case VARCHAROID:
			return compares_bytes(collation) ? bk_key_hash(BK_KEY_BYTEA, value)
											 : hash_other_type(value, type, collation);
		case JSONBOID:
			return hash_json(DatumGetJsonbP(value));
		case UNKNOWNOID: /* a quoted literal in ROW() */
			return XXH3_64bits(DatumGetCString(value), strlen(DatumGetCString(value)));
		case RECORDOID:
			return bk_hash_row(value);
		default:
			return hash_other_type(value, type, collation);
	}
}

uint64
bk_hash_row(Datum row)
{
	check_stack_depth();

	HeapTupleHeader header = DatumGetHeapTupleHeader(row);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};
	TupleDesc fields =
		lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(header), HeapTupleHeaderGetTypMod(header));
	Datum *values = palloc(fields->natts * (sizeof(Datum) + sizeof(bool)));
	bool *nulls = (bool *) (values + fields->natts);
	uint64 hash = 0;

	heap_deform_tuple(&tuple, fields, values, nulls);
	for (int i = 0; i < fields->natts; i++)
	{
		const FormData_pg_attribute *field = TupleDescAttr(fields, i);

		if (!field->attisdropped)
			hash = append_hash(
				hash, nulls[i] ? HASH_OF_NULL
							   : hash_value(values[i], field->atttypid, field->attcollation));
	}
	pfree(values);
	ReleaseTupleDesc(fields);
	return hash;
}
