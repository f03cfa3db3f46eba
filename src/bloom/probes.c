/* The SQL functions that probe a filter, and their forms for the batch scan. */
#include "prelude.h"

#include "bloom/batch.h"
#include "bloom/cells.h"
#include "bloom/filter.h"
#include "bloom/imported.h"
#include "bloom/init.h"
#include "common/probe.h"

#define BATCH_LENGTH 1024

/* The batch scan reads a filter whole if it expects to probe at least one key for so many bytes. */
#define BYTES_WORTH_A_PROBE (32 * 1024)

static const uint8 *
read_cells(BkBloom *filter, Size offset, Size bytes)
{
	return (const uint8 *) bk_reader_slice(&filter->reader, BK_BLOOM_HEADER_BYTES + offset, bytes);
}

static pg_noinline bool
imported_has(BkBloom *filter, Datum key)
{
	const uint8 *block = NULL;
	uint64 block_bits = bk_bloom_block_bytes(&filter->shape) * 8;
	BkImportedHash hash;

	/* The maker's keys may have been unsigned, and "absent" must never be wrong. */
	if (bk_bloom_has_int32_keys(&filter->shape) && key == (uint32) key)
		key = Int64GetDatum((int32) key);
	if (!bk_imported_hash(&filter->shape, key, &hash))
		return false;
	for (uint32 index = 0; index < filter->shape.hashes; index++)
	{
		uint64 bit = bk_imported_bit(&filter->shape, hash, index);
		uint64 place = bit & (block_bits - 1);

		/* Parquet keeps all of a key's bits in one block. */
		if (block == NULL || !bk_bloom_is_parquet(&filter->shape))
			block = read_cells(filter, (bit - place) / 8, block_bits / 8);
		if (bk_bloom_cell(BK_BLOOM_PLAIN, block, (uint32) place) == 0)
			return false;
	}
	return true;
}

static pg_attribute_always_inline bool
contains(Datum value, BkKeyType key_type, Datum key)
{
	BkBloom filter;

	bk_bloom_open(&filter, value);
	bk_bloom_check_key(filter.shape.key_type, key_type, BK_BLOOM_PROBE);
	if (unlikely(bk_bloom_is_imported(&filter.shape)))
		return imported_has(&filter, key);

	uint64 hash = bk_key_hash(key_type, key);
	Size bytes = bk_bloom_block_bytes(&filter.shape);
	const uint8 *block = read_cells(&filter, bk_bloom_block_of(&filter.shape, hash) * bytes, bytes);

	if (likely(filter.shape.kind == BK_BLOOM_PLAIN))
		return bk_bloom_block_has(BK_BLOOM_PLAIN, block, filter.shape.hashes, hash);
	return bk_bloom_block_has(BK_BLOOM_COUNTING, block, filter.shape.hashes, hash);
}

BK_KEYED_FUNCTION(bk_bloom_contains_bigint, bk_bloom_contains_text, bk_bloom_contains_uuid,
				  bk_bloom_contains_bytea)
{
	PG_RETURN_BOOL(BK_PROBING(contains(PG_GETARG_DATUM(0), key_type, PG_GETARG_DATUM(1))));
}

BK_KEYED_FUNCTION(bk_bloom_contained_bigint, bk_bloom_contained_text, bk_bloom_contained_uuid,
				  bk_bloom_contained_bytea)
{
	PG_RETURN_BOOL(BK_PROBING(contains(PG_GETARG_DATUM(1), key_type, PG_GETARG_DATUM(0))));
}

static void *prepare_probe(FunctionCallInfo fcinfo, double rows);

static void
probe_batch(void *prepared, const Datum *keys, int count, Datum *results)
{
	BkBloom *filter = prepared;
	uint64 hashes[BATCH_LENGTH];

	if (bk_bloom_is_imported(&filter->shape))
	{
		for (int i = 0; i < count; i++)
			results[i] = BoolGetDatum(imported_has(filter, keys[i]));
		return;
	}

	const uint8 *cells = read_cells(filter, 0, bk_bloom_cell_bytes(&filter->shape));

	for (int done = 0; done < count; done += BATCH_LENGTH)
	{
		Size length = Min(BATCH_LENGTH, count - done);

		bk_hash_keys(filter->shape.key_type, keys + done, length, hashes);
		bk_bloom_probe_hashes(&filter->shape, cells, hashes, length, results + done);
	}
}

/* For each place of the key, in the order of BkKeyType. */
static const BkBatchForm batch_forms[] = {
	{bk_bloom_contains_bigint, 1, prepare_probe, probe_batch},
	{bk_bloom_contains_text, 1, prepare_probe, probe_batch},
	{bk_bloom_contains_uuid, 1, prepare_probe, probe_batch},
	{bk_bloom_contains_bytea, 1, prepare_probe, probe_batch},
	{bk_bloom_contained_bigint, 0, prepare_probe, probe_batch},
	{bk_bloom_contained_text, 0, prepare_probe, probe_batch},
	{bk_bloom_contained_uuid, 0, prepare_probe, probe_batch},
	{bk_bloom_contained_bytea, 0, prepare_probe, probe_batch}};

static void *
prepare_probe(FunctionCallInfo fcinfo, double rows)
{
	const BkBatchForm *form = bk_find_batch_form(fcinfo->flinfo->fn_addr);
	BkKeyType key_type = BK_KEY_INTEGER + (form - batch_forms) % BK_KEY_LAST;
	BkBloom *filter = palloc(sizeof(BkBloom));

	bk_bloom_open(filter, PG_GETARG_DATUM(1 - form->column));
	bk_bloom_check_key(filter->shape.key_type, key_type, BK_BLOOM_PROBE);
	if (filter->reader.data == NULL && rows * BYTES_WORTH_A_PROBE < (double) filter->reader.size)
		return NULL;
	(void) bk_reader_whole(&filter->reader);
	filter->shape.key_type = key_type;
	return filter;
}

void
bk_bloom_register_probes(void)
{
	bk_register_probes(batch_forms, lengthof(batch_forms));
}
