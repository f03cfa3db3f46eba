/* The SQL functions that create, add to, probe and describe filter tables. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"

#include "bloom/filter.h"
#include "bloom/info.h"
#include "common/sort.h"
#include "common/value.h"
#include "maintain/filter_table/deferred.h"
#include "maintain/filter_table/header.h"
#include "maintain/filter_table/links.h"
#include "maintain/filter_table/reader.h"

BK_FUNCTION(bk_bloom_table_create)
{
	BkBloomShape shape = bk_filter_table_shape(PG_GETARG_FLOAT8(1), PG_GETARG_FLOAT8(2));
	Oid id = bk_filter_table_define(PG_GETARG_TEXT_PP(0));
	BkFilterTable table;

	bk_filter_table_open(&table, id, RowExclusiveLock, ACL_NO_RIGHTS);
	table.shape = shape;
	bk_header_write(&table);
	bk_filter_table_close(&table);
	PG_RETURN_OID(id);
}

BK_KEYED_FUNCTION(bk_bloom_table_contains_bigint, bk_bloom_table_contains_text,
				  bk_bloom_table_contains_uuid, bk_bloom_table_contains_bytea)
{
	uint64 hash = bk_key_hash(key_type, PG_GETARG_DATUM(1));
	bool found;

	bk_filter_table_probe(PG_GETARG_OID(0), key_type, &hash, 1, &found);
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
	bk_filter_table_probe(id, key_type, sorted, count, found);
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
 * the filter may have been rebuilt since the snapshot that they were found in.
 */
static int64
add_hashes(Oid id, BkKeyType key_type, const uint64 *hashes, Size count)
{
	BkDeferredKeys *batch = bk_deferred_open(id, key_type, BK_TABLE_WRITE_RIGHTS);
	bool *found = palloc(count);
	int64 absent = 0;

	bk_filter_table_probe(id, key_type, hashes, count, found);
	for (Size i = 0; i < count; i++)
		absent += !found[i];
	bk_deferred_add(batch, hashes, count);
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

static void
count_part(void *census, pg_attribute_unused() uint64 first_block, const uint8 *bits, uint64 blocks)
{
	bk_bloom_count(census, bits, blocks);
}

BK_FUNCTION(bk_bloom_table_info)
{
	BkTableReader reader;

	bk_table_reader_open(&reader, PG_GETARG_OID(0));

	BkBloomCensus census = {.shape = reader.table.shape};
	Datum bytes = DirectFunctionCall1(pg_total_relation_size, PG_GETARG_DATUM(0));

	bk_table_reader_visit(&reader, count_part, &census);
	bk_table_reader_close(&reader);
	return bk_bloom_info_row(fcinfo, &census, DatumGetInt64(bytes));
}

static void
export_part(void *value, uint64 first_block, const uint8 *bits, uint64 blocks)
{
	memcpy(bk_bloom_cells(value) + first_block * BK_BLOOM_BLOCK_BYTES, bits,
		   blocks * BK_BLOOM_BLOCK_BYTES);
}

BK_FUNCTION(bk_bloom_table_export)
{
	BkTableReader reader;

	bk_table_reader_open(&reader, PG_GETARG_OID(0));
	(void) bk_check_links(PG_GETARG_OID(0));
	bk_check_size("bloom", (double) bk_bloom_value_bytes(&reader.table.shape),
				  "Probe this filter where it is, with bloom_table_contains().", NULL);

	bytea *value = bk_bloom_make(&reader.table.shape, NULL);

	bk_table_reader_visit(&reader, export_part, value);
	bk_table_reader_close(&reader);
	PG_RETURN_BYTEA_P(value);
}
