/* Checking and comparing the headers of Bloom filters. */
#include "prelude.h"

#include "catalog/pg_type.h"

#include "bloom/shape.h"

StaticAssertDecl(sizeof(BkBloomShape) == BK_BLOOM_HEADER_BYTES, "the header has no padding");

const char *
bk_bloom_type_name(BkBloomKind kind)
{
	return kind == BK_BLOOM_COUNTING ? "counting_bloom" : "bloom";
}

const char *
bk_bloom_maker(const BkBloomShape *shape)
{
	return !bk_bloom_is_imported(shape) ? "bitkit"
		   : bk_bloom_is_parquet(shape) ? "parquet"
										: "guava";
}

static const char *
native_fault(const BkBloomShape *shape)
{
	if (shape->hashes < 1 || shape->hashes > BK_BLOOM_MAX_HASHES)
		return psprintf("The number of hashes, %u, is not from 1 to %d.", shape->hashes,
						BK_BLOOM_MAX_HASHES);
	if (shape->capacity < 1 || shape->capacity > (int64) BK_BLOOM_MAX_CAPACITY)
		return psprintf("The capacity, " INT64_FORMAT ", is out of range.", shape->capacity);
	if (!(shape->error > 0 && shape->error < 1))
		return "The error rate is not above 0 and below 1.";
	return NULL;
}

static const char *
imported_fault(const BkBloomShape *shape)
{
	if (shape->kind != BK_BLOOM_PLAIN)
		return "An imported filter has no counters.";
	if (shape->key_type == BK_KEY_NONE ||
		(shape->key_type != BK_KEY_INTEGER && bk_bloom_has_int32_keys(shape)) ||
		(shape->key_type == BK_KEY_UUID && !bk_bloom_is_parquet(shape)))
		return psprintf("Key type %d does not go with hash function %d.", shape->key_type,
						shape->hash);
	if (bk_bloom_is_parquet(shape) ? shape->hashes != BK_PARQUET_HASHES
								   : shape->hashes < 1 || shape->hashes > PG_UINT8_MAX)
		return psprintf("A %s filter cannot have %u hashes.", bk_bloom_maker(shape), shape->hashes);
	if (shape->capacity != 0 || bk_load64(&shape->error) != 0)
		return "An imported filter records no capacity and no error rate.";
	return NULL;
}

const char *
bk_bloom_shape_fault(const BkBloomShape *shape, BkBloomKind kind)
{
	if (shape->version != BK_BLOOM_VERSION)
		return psprintf("Format version %d is unknown.", shape->version);
	if (shape->kind != BK_BLOOM_PLAIN && shape->kind != BK_BLOOM_COUNTING)
		return psprintf("Cells of %d bits are unknown.", shape->kind);
	if (shape->kind != kind)
		return psprintf("The bytes are those of a %s.", bk_bloom_type_name(shape->kind));
	if (shape->hash != BK_BLOOM_NATIVE &&
		(shape->hash < BK_BLOOM_PARQUET || shape->hash > BK_BLOOM_OLD_GUAVA_INT32))
		return psprintf("Hash function %d is unknown.", shape->hash);
	if (shape->key_type > BK_KEY_LAST)
		return psprintf("Key type %d is unknown.", shape->key_type);
	if (shape->blocks < 1 || shape->blocks > BK_BLOOM_MAX_BLOCKS)
		return psprintf("The number of blocks, " UINT64_FORMAT ", is out of range.", shape->blocks);
	return bk_bloom_is_imported(shape) ? imported_fault(shape) : native_fault(shape);
}

BkKeyType
bk_bloom_key_type_of(Oid type)
{
	switch (type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return BK_KEY_INTEGER;
		case TEXTOID:
		case VARCHAROID:
			return BK_KEY_TEXT;
		case UUIDOID:
			return BK_KEY_UUID;
		case BYTEAOID:
			return BK_KEY_BYTEA;
		default:
			return BK_KEY_NONE;
	}
}

void
bk_bloom_refuse_key(BkKeyType held, BkKeyType given, BkBloomKeyUse use)
{
	const char *filter = psprintf("a bloom filter of %s keys", bk_key_type_name(held));
	const char *key =
		psprintf("%s %s key", given == BK_KEY_INTEGER ? "an" : "a", bk_key_type_name(given));

	ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			use == BK_BLOOM_PROBE ? errmsg("cannot probe %s with %s", filter, key)
			: use == BK_BLOOM_ADD ? errmsg("cannot add %s to %s", key, filter)
								  : errmsg("cannot remove %s from %s", key, filter),
			errhint("Cast the key to %s, or build the filter from %s.", bk_key_sql_type(held),
					bk_key_sql_type(given)));
}

bool
bk_bloom_same_shape(const BkBloomShape *a, const BkBloomShape *b)
{
	return a->blocks == b->blocks && a->hashes == b->hashes && a->hash == b->hash &&
		   a->kind == b->kind && a->key_type == b->key_type;
}

bool
bk_bloom_can_combine(const BkBloomShape *a, const BkBloomShape *b)
{
	BkBloomShape like_a = *b;

	if (a->key_type == BK_KEY_NONE || b->key_type == BK_KEY_NONE)
		like_a.key_type = a->key_type;
	return bk_bloom_same_shape(a, &like_a);
}

static const char *
describe(const BkBloomShape *shape)
{
	const char *origin =
		bk_bloom_is_imported(shape)
			? psprintf("imported from %s%s", bk_bloom_maker(shape),
					   bk_bloom_is_old_guava(shape) ? ", with its older hashing" : "")
			: psprintf("capacity " INT64_FORMAT ", error %g", shape->capacity, shape->error);

	return psprintf(UINT64_FORMAT " bits, %u hashes and %s%s keys (%s)", bk_bloom_bits(shape),
					shape->hashes, bk_bloom_has_int32_keys(shape) ? "32-bit " : "",
					shape->key_type == BK_KEY_NONE ? "no" : bk_key_type_name(shape->key_type),
					origin);
}

static const char *
advice_on_shapes(const BkBloomShape *a, const BkBloomShape *b)
{
	if (a->key_type != b->key_type && a->key_type != BK_KEY_NONE && b->key_type != BK_KEY_NONE)
		return "Build both filters from keys of one type.";
	if (bk_bloom_is_imported(a) || bk_bloom_is_imported(b))
		return "An imported filter combines only with one of the same format, size and key type. "
			   "Probe the two filters in turn.";
	return "Filters to be united need one capacity, sized for their union, and one error rate.";
}

BkBloomShape
bk_bloom_common_shape(const BkBloomShape *a, const BkBloomShape *b, const char *verb)
{
	if (!bk_bloom_can_combine(a, b))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot %s bloom filters of different shapes", verb),
				errdetail("One has %s, and the other %s.", describe(a), describe(b)),
				errhint("%s", advice_on_shapes(a, b)));

	/* The choice does not depend on the order, so that every plan gives the same bytes. */
	bool a_leads = a->capacity != b->capacity ? a->capacity > b->capacity : a->error < b->error;
	BkBloomShape common = a_leads ? *a : *b;

	common.key_type = Max(a->key_type, b->key_type);
	return common;
}
