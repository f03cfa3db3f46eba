/* Adding keys to native sketches, which hash them: one at a time, from arrays and in aggregates. */
#include "prelude.h"

#include <math.h>

#include "utils/array.h"
#include "utils/float.h"

#include "common/builder.h"
#include "hll/datum.h"
#include "hll/init.h"
#include "hll/redis.h"
#include "hll/row_key.h"

/* The rows of a batch are hashed this many at a time, so that the hashes stay in the L1 cache. */
#define HASHED_AT_ONCE 512

/* Turns an argument into a key. Integers of every width are hashed as bigint. */
typedef Datum (*KeyReader)(Datum argument);

static inline Datum
as_is(Datum argument)
{
	return argument;
}

static inline Datum
widen_smallint(Datum argument)
{
	return Int64GetDatum(DatumGetInt16(argument));
}

static inline Datum
widen_integer(Datum argument)
{
	return Int64GetDatum(DatumGetInt32(argument));
}

static inline Datum
widen_boolean(Datum argument)
{
	return Int64GetDatum(DatumGetBool(argument));
}

/* The bits of the number. As for =, the two zeros are one key, and so are all NaNs. */
static inline Datum
float_bits(Datum argument)
{
	float8 number = DatumGetFloat8(argument);

	return Float8GetDatum(number == 0 ? 0 : isnan(number) ? get_float8_nan() : number);
}

static inline uint64
hash_native(BkKeyType key_type, Datum key)
{
	return key_type == BK_KEY_ROW ? bk_hash_row(key) : bk_key_hash(key_type, key);
}

/* A sketch from Redis goes on hashing as Redis does. */
static inline uint64
hash_for(const BkHllShape *shape, Datum key)
{
	return shape->hash == BK_HASH_REDIS ? bk_hll_redis_hash(key)
										: hash_native(shape->key_type, key);
}

static Datum
insert(FunctionCallInfo fcinfo, BkKeyType key_type, KeyReader read)
{
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		return bk_skip_row(fcinfo);

	BkHllInput input = bk_hll_open(PG_GETARG_DATUM(0));
	BkHllShape shape = bk_hll_shape_for_keys(bk_hll_input_shape(&input),
											 bk_hll_input_type(&input) == BK_HLL_EMPTY, key_type);

	return bk_hll_with_hash(fcinfo, 0, &input, shape, hash_for(&shape, read(PG_GETARG_DATUM(1))));
}

static Datum
insert_many(FunctionCallInfo fcinfo, BkKeyType key_type, KeyReader read)
{
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		return bk_skip_row(fcinfo);

	BkHllInput input = bk_hll_open(PG_GETARG_DATUM(0));
	BkHllResult *result = bk_hll_result(&input);
	BkHll *sketch = &result->sketch;
	ArrayIterator keys = array_create_iterator(PG_GETARG_ARRAYTYPE_P(1), 0, NULL);
	Datum key;
	bool is_null;

	while (array_iterate(keys, &key, &is_null))
	{
		CHECK_FOR_INTERRUPTS();
		if (is_null)
			continue;
		if (sketch->shape.key_type != key_type)
			sketch->shape =
				bk_hll_shape_for_keys(&sketch->shape, sketch->type == BK_HLL_EMPTY, key_type);
		bk_hll_add(sketch, hash_for(&sketch->shape, read(key)));
	}
	return bk_result_datum(result);
}

/* Makes a state, which may not exist yet, ready for a row's key and precision. */
static pg_noinline BkHllState *
prepare_state(FunctionCallInfo fcinfo, BkHllState *state, BkHash hash, BkKeyType key_type)
{
	if (PG_NARGS() > 2 && PG_ARGISNULL(2))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("log2m must not be null"));

	bool has_key = !PG_ARGISNULL(1);
	BkHllShape shape =
		bk_hll_native_shape(PG_NARGS() > 2 ? PG_GETARG_INT32(2) : BK_HLL_DEFAULT_LOG2M, hash,
							has_key || hash == BK_HASH_REDIS ? key_type : BK_KEY_NONE);

	if (state == NULL)
		state = bk_hll_first_state(fcinfo, shape);

	/* As a union with the row's own sketch: rows that differ in log2m give the smallest. */
	bk_hll_begin_merge(bk_hll_state_flush(state), &shape, has_key ? BK_HLL_EXPLICIT : BK_HLL_EMPTY);
	return state;
}

static pg_attribute_always_inline Datum
add_row(FunctionCallInfo fcinfo, BkKeyType key_type, KeyReader read)
{
	BkHllState *state = bk_hll_running_state(fcinfo);

	if (unlikely(state == NULL || state->sketch.shape.key_type != key_type ||
				 (PG_NARGS() > 2 &&
				  (PG_ARGISNULL(2) || PG_GETARG_INT32(2) != state->sketch.shape.log2m))))
		state = prepare_state(fcinfo, state, BK_HASH_XXH3, key_type);
	if (PG_ARGISNULL(1))
		return bk_state_datum(state);
	return bk_hll_state_add(state, hash_native(key_type, read(PG_GETARG_DATUM(1))));
}

/* Defines hll_insert, hll_insert_many and the transition function for one SQL type. */
#define KEY_FUNCTIONS(key_type, read, one, many, step)                                             \
	BK_FUNCTION(one)                                                                               \
	{                                                                                              \
		return insert(fcinfo, key_type, read);                                                     \
	}                                                                                              \
	BK_FUNCTION(many)                                                                              \
	{                                                                                              \
		return insert_many(fcinfo, key_type, read);                                                \
	}                                                                                              \
	BK_FUNCTION(step)                                                                              \
	{                                                                                              \
		return add_row(fcinfo, key_type, read);                                                    \
	}                                                                                              \
	extern int no_such_variable

KEY_FUNCTIONS(BK_KEY_INTEGER, widen_smallint, bk_hll_insert_smallint, bk_hll_insert_many_smallint,
			  bk_hll_agg_step_smallint);
KEY_FUNCTIONS(BK_KEY_INTEGER, widen_integer, bk_hll_insert_integer, bk_hll_insert_many_integer,
			  bk_hll_agg_step_integer);
KEY_FUNCTIONS(BK_KEY_INTEGER, as_is, bk_hll_insert_bigint, bk_hll_insert_many_bigint,
			  bk_hll_agg_step_bigint);
KEY_FUNCTIONS(BK_KEY_TEXT, as_is, bk_hll_insert_text, bk_hll_insert_many_text,
			  bk_hll_agg_step_text);
KEY_FUNCTIONS(BK_KEY_UUID, as_is, bk_hll_insert_uuid, bk_hll_insert_many_uuid,
			  bk_hll_agg_step_uuid);
KEY_FUNCTIONS(BK_KEY_BYTEA, as_is, bk_hll_insert_bytea, bk_hll_insert_many_bytea,
			  bk_hll_agg_step_bytea);
KEY_FUNCTIONS(BK_KEY_DATE, as_is, bk_hll_insert_date, bk_hll_insert_many_date,
			  bk_hll_agg_step_date);
KEY_FUNCTIONS(BK_KEY_TIMESTAMP, as_is, bk_hll_insert_timestamp, bk_hll_insert_many_timestamp,
			  bk_hll_agg_step_timestamp);
KEY_FUNCTIONS(BK_KEY_TIMESTAMPTZ, as_is, bk_hll_insert_timestamptz, bk_hll_insert_many_timestamptz,
			  bk_hll_agg_step_timestamptz);
KEY_FUNCTIONS(BK_KEY_NUMERIC, as_is, bk_hll_insert_numeric, bk_hll_insert_many_numeric,
			  bk_hll_agg_step_numeric);
KEY_FUNCTIONS(BK_KEY_INET, as_is, bk_hll_insert_inet, bk_hll_insert_many_inet,
			  bk_hll_agg_step_inet);

BK_FUNCTION(bk_hll_agg_step_record)
{
	return add_row(fcinfo, BK_KEY_ROW, as_is);
}

BK_FUNCTION(bk_hll_agg_step_boolean)
{
	return add_row(fcinfo, BK_KEY_INTEGER, widen_boolean);
}

BK_FUNCTION(bk_hll_agg_step_float8)
{
	return add_row(fcinfo, BK_KEY_INTEGER, float_bits);
}

BK_FUNCTION(bk_hll_redis_step)
{
	BkHllState *state = bk_hll_running_state(fcinfo);

	if (unlikely(state == NULL || state->sketch.shape.hash != BK_HASH_REDIS))
		state = prepare_state(fcinfo, state, BK_HASH_REDIS, BK_KEY_TEXT);
	if (PG_ARGISNULL(1))
		return bk_state_datum(state);
	return bk_hll_state_add(state, bk_hll_redis_hash(PG_GETARG_DATUM(1)));
}

/* The state has taken a key, so its shape tells how these are hashed. */
static void
add_rows(Datum datum, const BkRows *rows)
{
	BkHllState *state = bk_expanded_get(datum, &bk_hll_state_methods);
	BkHllShape shape = state->sketch.shape;
	uint64 hashes[HASHED_AT_ONCE];

	for (int done = 0; done < rows->count; done += HASHED_AT_ONCE)
	{
		const Datum *keys = rows->columns[0] + done;
		int count = Min(rows->count - done, HASHED_AT_ONCE);

		if (shape.hash == BK_HASH_XXH3 && shape.key_type != BK_KEY_ROW)
			bk_hash_keys(shape.key_type, keys, count, hashes);
		else
			for (int i = 0; i < count; i++)
			{
				CHECK_FOR_INTERRUPTS();
				hashes[i] = hash_for(&shape, keys[i]);
			}
		bk_hll_state_add_many(state, hashes, count);
	}
}

static pg_attribute_always_inline void
add_converted_rows(Datum state, const BkRows *rows, KeyReader read)
{
	Datum keys[HASHED_AT_ONCE];

	for (int done = 0; done < rows->count; done += HASHED_AT_ONCE)
	{
		BkRows converted = {{keys}, Min(rows->count - done, HASHED_AT_ONCE)};

		for (int i = 0; i < converted.count; i++)
			keys[i] = read(rows->columns[0][done + i]);
		add_rows(state, &converted);
	}
}

static void
add_boolean_rows(Datum state, const BkRows *rows)
{
	add_converted_rows(state, rows, widen_boolean);
}

static void
add_float_rows(Datum state, const BkRows *rows)
{
	add_converted_rows(state, rows, float_bits);
}

void
bk_hll_register_native_builders(void)
{
	static const BkBuilder builders[] = {
		{bk_hll_agg_step_smallint, 1, .add_rows = add_rows},
		{bk_hll_agg_step_integer, 1, .add_rows = add_rows},
		{bk_hll_agg_step_bigint, 1, .add_rows = add_rows},
		{bk_hll_agg_step_text, 1, .add_rows = add_rows},
		{bk_hll_agg_step_uuid, 1, .add_rows = add_rows},
		{bk_hll_agg_step_bytea, 1, .add_rows = add_rows},
		{bk_hll_agg_step_date, 1, .add_rows = add_rows},
		{bk_hll_agg_step_timestamp, 1, .add_rows = add_rows},
		{bk_hll_agg_step_timestamptz, 1, .add_rows = add_rows},
		{bk_hll_agg_step_numeric, 1, .add_rows = add_rows},
		{bk_hll_agg_step_inet, 1, .add_rows = add_rows},
		{bk_hll_agg_step_record, 1, .add_rows = add_rows},
		{bk_hll_agg_step_boolean, 1, .add_rows = add_boolean_rows},
		{bk_hll_agg_step_float8, 1, .add_rows = add_float_rows},
		{bk_hll_redis_step, 1, .add_rows = add_rows},
	};

	bk_register_builders(builders, lengthof(builders));
}
