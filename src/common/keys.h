/* The keys of Bloom filters and native sketches, and how they are hashed. */
#ifndef BITKIT_COMMON_KEYS_H
#define BITKIT_COMMON_KEYS_H

#include "utils/uuid.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Both sets of numbers are stored in values, and can never change. */
typedef enum BkKeyType
{
	BK_KEY_NONE = 0, /* an empty value, which takes the type of its first key */
	BK_KEY_INTEGER = 1,
	BK_KEY_TEXT = 2,
	BK_KEY_UUID = 3,
	BK_KEY_BYTEA = 4,
	BK_KEY_LAST = BK_KEY_BYTEA, /* of those that Bloom filters take; sketches take all */
	BK_KEY_DATE = 5,
	BK_KEY_TIMESTAMP = 6,
	BK_KEY_TIMESTAMPTZ = 7,
	BK_KEY_NUMERIC = 8,
	BK_KEY_INET = 9,
	BK_KEY_ROW = 10 /* only in the states of approx_count_distinct, so its hash may change */
} BkKeyType;

typedef enum BkHash
{
	BK_HASH_XXH3 = 1,
	BK_HASH_REDIS = 2
} BkHash;

/* "integer", "text", "uuid" and so on; "none" for BK_KEY_NONE. */
extern const char *bk_key_type_name(BkKeyType type);

/* The SQL type that a key of this kind is cast to: its name, but "bigint" for integers. */
extern const char *bk_key_sql_type(BkKeyType type);

/* The bytes of a text key, as UTF-8 whatever the database encoding. */
extern const char *bk_text_as_utf8(Datum key, Size *length);

extern uint64 bk_hash_varlena_key(BkKeyType type, Datum key);

static pg_attribute_always_inline uint64
bk_hash_integer(int64 number)
{
	return XXH3_64bits(&number, sizeof(number));
}

/* XXH3_64bits of the key's encoding. An integer key is a bigint. A constant `type` leaves no
 * branch. */
static inline uint64
bk_key_hash(BkKeyType type, Datum key)
{
	if (type == BK_KEY_INTEGER || type == BK_KEY_TIMESTAMP || type == BK_KEY_TIMESTAMPTZ)
		return bk_hash_integer(DatumGetInt64(key));
	if (type == BK_KEY_DATE)
		return bk_hash_integer(DatumGetInt32(key));
	if (type == BK_KEY_UUID)
		return XXH3_64bits(DatumGetUUIDP(key)->data, UUID_LEN);
	return bk_hash_varlena_key(type, key);
}

/* The same for a batch of keys, with vector instructions where they help. */
extern void bk_hash_keys(BkKeyType type, const Datum *keys, Size count, uint64 *hashes);

/* The hashes of an array's elements, of any dimensions, without its NULLs. */
extern uint64 *bk_key_hash_array(BkKeyType type, Datum keys, Size *count);

/* Starts a body that has `fcinfo` and `key_type`, and serves the four functions named. */
#define BK_KEYED_FUNCTION(for_bigint, for_text, for_uuid, for_bytea)                               \
	static pg_attribute_always_inline Datum for_bigint##_body(FunctionCallInfo, BkKeyType);        \
	BK_KEYED_OVERLOAD(for_bigint, for_bigint##_body, BK_KEY_INTEGER)                               \
	BK_KEYED_OVERLOAD(for_text, for_bigint##_body, BK_KEY_TEXT)                                    \
	BK_KEYED_OVERLOAD(for_uuid, for_bigint##_body, BK_KEY_UUID)                                    \
	BK_KEYED_OVERLOAD(for_bytea, for_bigint##_body, BK_KEY_BYTEA)                                  \
	static pg_attribute_always_inline Datum for_bigint##_body(FunctionCallInfo fcinfo,             \
															  BkKeyType key_type)

#define BK_KEYED_OVERLOAD(name, body, key_type)                                                    \
	BK_FUNCTION(name)                                                                              \
	{                                                                                              \
		return body(fcinfo, key_type);                                                             \
	}

#endif
