/* The SQL functions that create, add to, probe and describe filter tables. */
#include "prelude.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "bloom/filter.h"
#include "common/sort.h"
#include "common/value.h"
#include "filter_table/deferred.h"
#include "filter_table/header.h"
#include "filter_table/probe.h"
#include "server/catalog.h"
#include "server/version.h"

BK_FUNCTION(bk_bloom_table_create)
{
	BkBloomShape shape = bk_filter_table_shape(PG_GETARG_FLOAT8(1), PG_GETARG_FLOAT8(2));
	Oid id = bk_filter_table_define(PG_GETARG_TEXT_PP(0));
	BkFilterTable table;

	bk_filter_table_open(&table, id, RowExclusiveLock, ACL_NO_RIGHTS);
	table.shape = shape;
	bk_header_write(&table);
	bk_filter_table_close(&table);
	if (bk_is_up_to_date())
		bk_install_triggers(id, &bk_filter_guards, "");
	PG_RETURN_OID(id);
}

BK_KEYED_FUNCTION(bk_bloom_table_contains_bigint, bk_bloom_table_contains_text,
				  bk_bloom_table_contains_uuid, bk_bloom_table_contains_bytea)
{
	uint64 hash = bk_key_hash(key_type, PG_GETARG_DATUM(1));
	bool found;

	bk_filter_probe(PG_GETARG_OID(0), key_type, &hash, 1, &found, false);
	PG_RETURN_BOOL(found);
}

static void *
alloc_array(Size count, Size item_bytes)
{
	return MemoryContextAllocHuge(CurrentMemoryContext, count * item_bytes);
}

/* Probes in the order of the table's index, and returns the answers in the order given. */
static bool *
probe_in_order(Oid id, BkKeyType key_type, const uint64 *hashes, Size count)
{
	uint64 *order = alloc_array(count, sizeof(uint64));
	uint64 *sorted = alloc_array(count, sizeof(uint64));
	bool *found = palloc(count), *answers = palloc(count);

	/* The top half of a hash orders it well enough, which leaves room for its place. */
	for (Size i = 0; i < count; i++)
		order[i] = hashes[i] >> 32 << 32 | i;
	bk_sort_uint64(order, count);
	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		sorted[i] = hashes[(uint32) order[i]];
	}
	bk_filter_probe(id, key_type, sorted, count, found, false);
	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		answers[(uint32) order[i]] = found[i];
	}
	return answers;
}

/* An array stores nothing for a NULL element, so the answers fit the keys' bitmap of NULLs. */
static ArrayType *
answers_shaped_like(ArrayType *keys, const bool *answers, Size count)
{
	Size data_offset = ARR_DATA_OFFSET(keys);
	ArrayType *array = palloc(data_offset + count);

	memcpy(array, keys, data_offset);
	memcpy((char *) array + data_offset, answers, count);
	SET_VARSIZE(array, data_offset + count);
	array->elemtype = BOOLOID;
	return array;
}

BK_KEYED_FUNCTION(bk_bloom_table_contains_many_bigint, bk_bloom_table_contains_many_text,
				  bk_bloom_table_contains_many_uuid, bk_bloom_table_contains_many_bytea)
{
	ArrayType *keys = PG_GETARG_ARRAYTYPE_P(1);
	Size count;
	const uint64 *hashes = bk_key_hash_array(key_type, PointerGetDatum(keys), &count);
	const bool *answers = probe_in_order(PG_GETARG_OID(0), key_type, hashes, count);

	PG_RETURN_ARRAYTYPE_P(answers_shaped_like(keys, answers, count));
}

/*
 * Returns how many of the distinct, sorted hashes tested absent. It adds the others too, because
 * the filter may be rebuilt before they are written.
 */
static int64
add_hashes(Oid id, BkKeyType key_type, const uint64 *hashes, Size count)
{
	bool *found = palloc(count);
	int64 absent = 0;

	bk_filter_table_check_rights(id, BK_TABLE_WRITE_RIGHTS);
	bk_filter_table_check_writable(id);
	bk_filter_probe(id, key_type, hashes, count, found, true);
	for (Size i = 0; i < count; i++)
		absent += !found[i];
	bk_deferred_add(id, key_type, true, hashes, count);
	return absent;
}

BK_KEYED_FUNCTION(bk_bloom_table_add_bigint, bk_bloom_table_add_text, bk_bloom_table_add_uuid,
				  bk_bloom_table_add_bytea)
{
	uint64 hash = bk_key_hash(key_type, PG_GETARG_DATUM(1));

	PG_RETURN_BOOL(add_hashes(PG_GETARG_OID(0), key_type, &hash, 1) == 1);
}

BK_KEYED_FUNCTION(bk_bloom_table_add_many_bigint, bk_bloom_table_add_many_text,
				  bk_bloom_table_add_many_uuid, bk_bloom_table_add_many_bytea)
{
	Size count;
	uint64 *hashes = bk_key_hash_array(key_type, PG_GETARG_DATUM(1), &count);

	bk_require_relation(PG_GETARG_OID(0));
	if (count == 0)
		PG_RETURN_INT64(0);
	count = bk_sort_unique_uint64(hashes, count);
	PG_RETURN_INT64(add_hashes(PG_GETARG_OID(0), key_type, hashes, count));
}

/* Within its capacity a filter is described as its export would be. */
static void
describe_fill(const BkSurvey *survey, Datum *columns)
{
	const BkTableCensus *census = &survey->census;
	bool is_within =
		!census->has_grown && bk_bloom_present_error(&census->all) <= survey->shape.error;
	const BkBloomCensus *bits = is_within ? &census->all : &census->stored;
	double rate = bk_bloom_present_error(bits);

	/* A key that tested present was not stored again. */
	double others = is_within ? 0 : (double) census->other_keys / (1 - Min(rate, 0.5));

	columns[0] = Float8GetDatum(bk_bloom_fill(bits));
	columns[1] = Float8GetDatum(survey->doubt != NULL ? 1 : rate + (1 - rate) * census->print_rate);
	columns[2] = Int64GetDatum(llround(bk_bloom_keys(bits) + others));
}

BK_FUNCTION(bk_bloom_table_info)
{
	BkSurvey survey = bk_filter_survey(PG_GETARG_OID(0), false);
	const BkBloomShape *shape = &survey.shape;
	Datum values[10] = {Int64GetDatum(shape->capacity), Float8GetDatum(shape->error)};
	bool nulls[10] = {[4] = shape->key_type == BK_KEY_NONE, [9] = survey.doubt == NULL};
	TupleDesc columns;

	if (survey.has_shape)
	{
		values[2] = Int64GetDatum((int64) bk_bloom_bits(shape));
		values[3] = Int32GetDatum((int32) shape->hashes);
		values[4] = CStringGetTextDatum(bk_key_type_name(shape->key_type));
		describe_fill(&survey, &values[5]);
	}
	else
		memset(nulls, true, 8);
	values[8] = DirectFunctionCall1(pg_total_relation_size, PG_GETARG_DATUM(0));
	if (survey.doubt != NULL)
		values[9] =
			CStringGetTextDatum(psprintf("%s Mend it with bloom_table_rebuild().", survey.doubt));
	get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(heap_form_tuple(columns, values, nulls));
}

BK_FUNCTION(bk_bloom_table_export)
{
	BkSurvey survey = bk_filter_survey(PG_GETARG_OID(0), true);

	if (survey.doubt != NULL)
		bk_refuse_in_doubt(PG_GETARG_OID(0), "export", survey.doubt);
	if (survey.census.has_grown)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot export filter table \"%s\", which has grown past its capacity",
					   get_rel_name(PG_GETARG_OID(0))),
				errdetail("Its later keys are not in the form of a Bloom filter."),
				errhint("bloom_table_rebuild() makes one filter of it again."));
	PG_RETURN_BYTEA_P(survey.value);
}
