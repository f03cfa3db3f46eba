/*
 * bloom_agg(key), which collects the hashes of the distinct keys and sizes the filter at the end.
 *
 * Its state has a type of its own, bloom_agg_state, so that it can travel between servers. The flat
 * form is one byte of key type and then the hashes. Rollups store it, so it cannot change.
 */
#include "prelude.h"

#include "bloom/cells.h"
#include "bloom/filter.h"
#include "bloom/hash_set.h"
#include "bloom/init.h"
#include "bloom/state.h"
#include "common/builder.h"
#include "common/io.h"

#define MAX_DISTINCT_KEYS 10000000
#define FIRST_SET_SIZE 4
#define BATCH 24
#define STATE_TYPE_NAME "bloom_agg_state"

typedef struct KeysState
{
	ExpandedObjectHeader header;
	BkKeyType key_type;
	uint32 waiting;
	BkHashSet *hashes;
	uint64 batch[BATCH]; /* added together, so that their cache misses overlap */
} KeysState;

static void
check_key_count(Size count)
{
	if (unlikely(count > MAX_DISTINCT_KEYS))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("too many distinct keys for a bloom filter that sizes itself"),
				errdetail("The limit is %d.", MAX_DISTINCT_KEYS),
				errhint("Give a capacity: bloom_agg(key, capacity)."));
}

static pg_noinline void
add_batch(KeysState *state)
{
	bk_hash_set_add_all(state->hashes, state->batch, state->waiting);
	state->waiting = 0;
	check_key_count(state->hashes->members);
}

static Size
state_flat_size(ExpandedObjectHeader *header)
{
	KeysState *state = (KeysState *) header;

	add_batch(state);
	return VARHDRSZ + 1 + state->hashes->members * sizeof(uint64);
}

static void
flatten_state(ExpandedObjectHeader *header, void *result, Size size)
{
	KeysState *state = (KeysState *) header;

	SET_VARSIZE(result, size);
	*VARDATA(result) = (char) state->key_type;
	bk_hash_set_list(state->hashes, VARDATA(result) + 1);
}

static const ExpandedObjectMethods state_methods = {state_flat_size, flatten_state};

/* A state that takes keys of this type: `state`, or a new one if that is NULL. */
static inline KeysState *
state_for(FunctionCallInfo fcinfo, KeysState *state, BkKeyType key_type)
{
	if (state == NULL)
	{
		state = bk_state_create(fcinfo, sizeof(KeysState), &state_methods);
		state->key_type = key_type;
		state->hashes = bk_hash_set_create(state->header.eoh_context, FIRST_SET_SIZE, NULL);
	}
	bk_bloom_check_key(state->key_type, key_type, BK_BLOOM_ADD);
	return state;
}

static KeysState *
absorb(FunctionCallInfo fcinfo, KeysState *state, Datum other)
{
	const bytea *flat = DatumGetByteaPP(other);

	state = state_for(fcinfo, state, (BkKeyType) *VARDATA_ANY(flat));
	bk_hash_set_add_all(state->hashes, VARDATA_ANY(flat) + 1,
						VARSIZE_ANY_EXHDR(flat) / sizeof(uint64));
	check_key_count(state->hashes->members);
	return state;
}

/* The state in argument 0, which may have been flattened on its way here. NULL before any row. */
static inline KeysState *
current_state(FunctionCallInfo fcinfo)
{
	KeysState *state = bk_state_get(fcinfo, &state_methods);

	return state != NULL || PG_ARGISNULL(0) ? state : absorb(fcinfo, NULL, PG_GETARG_DATUM(0));
}

BK_KEYED_FUNCTION(bk_bloom_collect_step_bigint, bk_bloom_collect_step_text,
				  bk_bloom_collect_step_uuid, bk_bloom_collect_step_bytea)
{
	KeysState *state = current_state(fcinfo);

	if (!PG_ARGISNULL(1))
	{
		state = state_for(fcinfo, state, key_type);

		uint64 hash = bk_key_hash(key_type, PG_GETARG_DATUM(1));

		state->batch[state->waiting++] = hash;
		if (state->waiting == BATCH)
			add_batch(state);
	}
	return bk_bloom_return_state(fcinfo, state);
}

static void
add_rows(Datum datum, const BkRows *rows)
{
	KeysState *state = bk_expanded_get(datum, &state_methods);
	uint64 hashes[4 * BATCH];

	/* The set makes room for all that it is given, though many may be repeats. */
	for (int done = 0; done < rows->count; done += lengthof(hashes))
	{
		Size count = Min((int) lengthof(hashes), rows->count - done);

		bk_hash_keys(state->key_type, rows->columns[0] + done, count, hashes);
		bk_hash_set_add_all(state->hashes, hashes, count);
	}
	check_key_count(state->hashes->members);
}

void
bk_bloom_register_self_sizing_builders(void)
{
	static const BkBuilder builders[] = {{bk_bloom_collect_step_bigint, 1, .add_rows = add_rows},
										 {bk_bloom_collect_step_text, 1, .add_rows = add_rows},
										 {bk_bloom_collect_step_uuid, 1, .add_rows = add_rows},
										 {bk_bloom_collect_step_bytea, 1, .add_rows = add_rows}};

	bk_register_builders(builders, lengthof(builders));
}

BK_FUNCTION(bk_bloom_collect_combine)
{
	KeysState *state = current_state(fcinfo);

	if (!PG_ARGISNULL(1))
		state = absorb(fcinfo, state, PG_GETARG_DATUM(1));
	return bk_bloom_return_state(fcinfo, state);
}

BK_FUNCTION(bk_bloom_collect_final)
{
	bk_aggregate_context(fcinfo);

	/* Only a state from outside can repeat a hash, which at worst makes the filter larger. */
	const bytea *flat = PG_GETARG_BYTEA_PP(0);
	const char *hashes = VARDATA_ANY(flat) + 1;
	Size count = VARSIZE_ANY_EXHDR(flat) / sizeof(uint64);
	BkBloomShape shape = bk_bloom_shape(BK_BLOOM_PLAIN, (double) count, BK_BLOOM_DEFAULT_ERROR);
	uint64 batch[1024];

	shape.key_type = *VARDATA_ANY(flat);

	bytea *result = bk_bloom_make(&shape, NULL);

	for (Size done = 0; done < count; done += lengthof(batch))
	{
		Size length = Min(lengthof(batch), count - done);

		memcpy(batch, hashes + done * sizeof(uint64), length * sizeof(uint64));
		bk_bloom_add_hashes(&shape, bk_bloom_cells(result), 0, batch, length);
	}
	PG_RETURN_BYTEA_P(result);
}

static Datum
load_state(const BkInput *input, pg_attribute_unused() int variant)
{
	Size count = input->size / sizeof(uint64);

	if (input->size % sizeof(uint64) != 1 || count < 1 || count > MAX_DISTINCT_KEYS ||
		(uint8) *input->data == BK_KEY_NONE || (uint8) *input->data > BK_KEY_LAST)
		ereturn(input->escontext, (Datum) 0, errcode(input->sqlstate),
				errmsg("invalid %s value", STATE_TYPE_NAME),
				errdetail("It must be a key type and from 1 to %d hashes.", MAX_DISTINCT_KEYS));
	return bk_input_value(input);
}

static const BkValueType state_type = {.name = STATE_TYPE_NAME, .load = load_state};

BK_FUNCTION(bk_bloom_agg_state_in)
{
	return bk_value_in(fcinfo, &state_type);
}

BK_FUNCTION(bk_bloom_agg_state_recv)
{
	return bk_value_recv(fcinfo, &state_type);
}
