/* The hll_hash_* functions, which turn values into what version-1 sketches count. */
#include "prelude.h"

#include "utils/lsyscache.h"

#include "common/murmur.h"
#include "common/probe.h"
#include "common/vector.h"
#include "hll/init.h"

static pg_noinline void
warn_of_seed(int32 seed)
{
	ereport(WARNING, errcode(ERRCODE_WARNING), errmsg("negative seed values not compatible"),
			errdetail("Other hll libraries may hash differently with seed %d.", seed));
}

/* Hashes with the seed in argument 1. */
static pg_attribute_always_inline Datum
hashval(FunctionCallInfo fcinfo, const void *data, Size length)
{
	int32 seed = PG_GETARG_INT32(1);
	uint64 hash = bk_murmur3_128(data, length, seed).first;

	if (unlikely(seed < 0))
		warn_of_seed(seed);
	PG_RETURN_INT64(hash);
}

static Datum
hashval_of_varlena(FunctionCallInfo fcinfo, const bytea *value)
{
	return hashval(fcinfo, VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));
}

#define FIXED_WIDTH_HASH(name, type, get_argument)                                                 \
	BK_FUNCTION(name)                                                                              \
	{                                                                                              \
		type value = get_argument(0);                                                              \
                                                                                                   \
		return hashval(fcinfo, &value, sizeof(value));                                             \
	}

FIXED_WIDTH_HASH(bk_hll_hash_boolean, uint8, PG_GETARG_BOOL)
FIXED_WIDTH_HASH(bk_hll_hash_smallint, int16, PG_GETARG_INT16)
FIXED_WIDTH_HASH(bk_hll_hash_integer, int32, PG_GETARG_INT32)
FIXED_WIDTH_HASH(bk_hll_hash_bigint, int64, PG_GETARG_INT64)

BK_FUNCTION(bk_hll_hash_varlena)
{
	return hashval_of_varlena(fcinfo, PG_GETARG_BYTEA_PP(0));
}

typedef struct ArgumentType
{
	int16 length;
	bool by_value;
	bool is_sent; /* hashed as its send function writes it */
	FmgrInfo send;
} ArgumentType;

static ArgumentType *
argument_type(FmgrInfo *call)
{
	if (call->fn_extra != NULL)
		return call->fn_extra;

	ArgumentType *type = MemoryContextAlloc(call->fn_mcxt, sizeof(ArgumentType));
	Oid type_id = get_fn_expr_argtype(call, 0);

	get_typlenbyval(type_id, &type->length, &type->by_value);
	type->is_sent = type->length > 8 || (type->length > 0 && (type->length & (type->length - 1)));
	if (type->is_sent)
	{
		Oid send;
		bool is_varlena;

		getTypeBinaryOutputInfo(type_id, &send, &is_varlena);
		fmgr_info_cxt(send, &type->send, call->fn_mcxt);
	}
	return call->fn_extra = type;
}

BK_FUNCTION(bk_hll_hash_any)
{
	ArgumentType *type = argument_type(fcinfo->flinfo);
	Datum value = PG_GETARG_DATUM(0);

	if (type->is_sent)
		return hashval_of_varlena(fcinfo, SendFunctionCall(&type->send, value));
	if (type->length == -1)
		return hashval_of_varlena(fcinfo, DatumGetByteaPP(value));

	/* A little-endian Datum starts with the bytes of the value that it holds. */
	const char *bytes = type->by_value ? (const char *) &value : DatumGetPointer(value);

	return hashval(fcinfo, bytes, type->length == -2 ? strlen(bytes) : (Size) type->length);
}

/* Batch forms. A negative seed has none, since each row then raises a warning. */
static void *
prepare_seed(FunctionCallInfo fcinfo, pg_attribute_unused() double rows)
{
	int32 *seed = palloc(sizeof(int32));

	*seed = PG_GETARG_INT32(1);
	return *seed >= 0 ? seed : NULL;
}

static pg_attribute_always_inline void
hash_words(const Datum *restrict values, int count, int length, uint32 seed, Datum *restrict hashes)
{
	uint64 mask = PG_UINT64_MAX >> (64 - 8 * length);

	BK_VECTOR_LOOP(i, count,
				   hashes[i] = bk_murmur3_finish(seed, seed, values[i] & mask, 0, length).first);
}

static BK_AVX512 void
hash_words_avx512(const Datum *restrict values, int count, int length, uint32 seed,
				  Datum *restrict hashes)
{
	hash_words(values, count, length, seed, hashes);
}

static void
hash_numbers(const int32 *seed, const Datum *values, int count, int length, Datum *hashes)
{
	if (bk_has_avx512())
		hash_words_avx512(values, count, length, *seed, hashes);
	else
		hash_words(values, count, length, *seed, hashes);
}

static void
hash_booleans(void *seed, const Datum *values, int count, Datum *hashes)
{
	hash_numbers(seed, values, count, sizeof(uint8), hashes);
}

static void
hash_smallints(void *seed, const Datum *values, int count, Datum *hashes)
{
	hash_numbers(seed, values, count, sizeof(int16), hashes);
}

static void
hash_integers(void *seed, const Datum *values, int count, Datum *hashes)
{
	hash_numbers(seed, values, count, sizeof(int32), hashes);
}

static void
hash_bigints(void *seed, const Datum *values, int count, Datum *hashes)
{
	hash_numbers(seed, values, count, sizeof(int64), hashes);
}

static void
hash_varlenas(void *seed, const Datum *values, int count, Datum *hashes)
{
	for (int i = 0; i < count; i++)
	{
		bytea *value = DatumGetByteaPP(values[i]);

		CHECK_FOR_INTERRUPTS();
		hashes[i] =
			bk_murmur3_128(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value), *(int32 *) seed).first;
		if (PointerGetDatum(value) != values[i])
			pfree(value);
	}
}

void
bk_hll_register_batch_hashes(void)
{
	static const BkBatchForm forms[] = {
		{bk_hll_hash_boolean, 0, prepare_seed, hash_booleans},
		{bk_hll_hash_smallint, 0, prepare_seed, hash_smallints},
		{bk_hll_hash_integer, 0, prepare_seed, hash_integers},
		{bk_hll_hash_bigint, 0, prepare_seed, hash_bigints},
		{bk_hll_hash_varlena, 0, prepare_seed, hash_varlenas},
	};

	bk_register_batch_functions(forms, lengthof(forms));
}
