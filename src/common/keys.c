/* The keys of Bloom filters and native sketches, and how they are hashed. */
#include "prelude.h"

#include <sys/socket.h>

#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/inet.h"
#include "utils/numeric.h"

#include "common/keys.h"
#include "common/murmur.h"
#include "common/vector.h"

const char *
bk_key_type_name(BkKeyType type)
{
	static const char *const names[] = {"none",    "integer", "text",      "uuid",
										"bytea",   "date",    "timestamp", "timestamptz",
										"numeric", "inet",    "row"};

	return names[type];
}

const char *
bk_key_sql_type(BkKeyType type)
{
	return type == BK_KEY_INTEGER ? "bigint" : bk_key_type_name(type);
}

const char *
bk_text_as_utf8(Datum key, Size *length)
{
	const text *value = DatumGetTextPP(key);
	const char *stored = VARDATA_ANY(value);
	const char *utf8 = pg_server_to_any(stored, VARSIZE_ANY_EXHDR(value), PG_UTF8);

	*length = utf8 == stored ? VARSIZE_ANY_EXHDR(value) : strlen(utf8);
	return utf8;
}

static uint64
hash_text(Datum key)
{
	Size length;
	const char *utf8 = bk_text_as_utf8(key, &length);

	return XXH3_64bits(utf8, length);
}

static uint64
hash_bytea(Datum key)
{
	const bytea *value = DatumGetByteaPP(key);

	return XXH3_64bits(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));
}

/* The decimal text without trailing zeros after the point, so that 1.5 and 1.50 are one key. */
static uint64
hash_decimal(Datum key)
{
	char *digits = numeric_normalize(DatumGetNumeric(key));
	uint64 hash = XXH3_64bits(digits, strlen(digits));

	pfree(digits);
	return hash;
}

/* The address and then the length of its netmask, which are what = compares. */
static uint64
hash_inet(Datum key)
{
	inet *address = DatumGetInetPP(key);
	Size length = ip_addrsize(address);
	uint8 bytes[sizeof(ip_addr(address)) + 1];

	memcpy(bytes, ip_addr(address), length);
	bytes[length] = ip_bits(address);
	return XXH3_64bits(bytes, length + 1);
}

uint64
bk_hash_varlena_key(BkKeyType type, Datum key)
{
	switch (type)
	{
		case BK_KEY_TEXT:
			return hash_text(key);
		case BK_KEY_NUMERIC:
			return hash_decimal(key);
		case BK_KEY_INET:
			return hash_inet(key);
		default:
			Assert(type == BK_KEY_BYTEA);
			return hash_bytea(key);
	}
}

/* XXH3_64bits of eight bytes, in plain arithmetic: compilers cannot vectorize the library's form.
 */
static pg_attribute_always_inline uint64
xxh3_of_word(uint64 word)
{
	const uint64 secret = UINT64CONST(0x1cad21f72c81017c) ^ UINT64CONST(0xdb979083e96dd4de);
	const uint64 prime = UINT64CONST(0x9fb21c651e98df25);
	uint64 hash = bk_rotate_left(word, 32) ^ secret;

	hash = (hash ^ bk_rotate_left(hash, 49) ^ bk_rotate_left(hash, 24)) * prime;
	hash = (hash ^ ((hash >> 35) + sizeof(word))) * prime;
	return hash ^ hash >> 28;
}

static pg_attribute_always_inline void
hash_integers(const Datum *restrict keys, Size count, uint64 *restrict hashes)
{
	BK_VECTOR_LOOP(i, count, hashes[i] = xxh3_of_word(keys[i]));
	Assert(count == 0 || hashes[0] == bk_hash_integer((int64) keys[0]));
}

static BK_AVX512 void
hash_integers_avx512(const Datum *restrict keys, Size count, uint64 *restrict hashes)
{
	hash_integers(keys, count, hashes);
}

void
bk_hash_keys(BkKeyType type, const Datum *keys, Size count, uint64 *hashes)
{
	bool is_int64 =
		type == BK_KEY_INTEGER || type == BK_KEY_TIMESTAMP || type == BK_KEY_TIMESTAMPTZ;

	if (is_int64 && bk_has_avx512())
		hash_integers_avx512(keys, count, hashes);
	else if (is_int64)
		hash_integers(keys, count, hashes);
	else
		for (Size i = 0; i < count; i++)
		{
			CHECK_FOR_INTERRUPTS();
			hashes[i] = bk_key_hash(type, keys[i]);
		}
}

uint64 *
bk_key_hash_array(BkKeyType type, Datum keys, Size *count)
{
	ArrayType *array = DatumGetArrayTypeP(keys);
	Size length = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	uint64 *hashes = MemoryContextAllocHuge(CurrentMemoryContext, length * sizeof(uint64));
	ArrayIterator elements = array_create_iterator(array, 0, NULL);
	Datum key;
	bool is_null;

	*count = 0;
	while (array_iterate(elements, &key, &is_null))
	{
		CHECK_FOR_INTERRUPTS();
		if (!is_null)
			hashes[(*count)++] = bk_key_hash(type, key);
	}
	array_free_iterator(elements);
	return hashes;
}
