/* Whether a bitset has a position: for one, and for a batch. */
#include "prelude.h"

#include "bitset/datum.h"
#include "bitset/init.h"
#include "common/probe.h"

/* Fetching this many bytes of a stored value costs about as much as one slice of it. */
#define BYTES_PER_SLICE 32768

BK_FUNCTION(bk_bitset_get)
{
	PG_RETURN_BOOL(bk_bitset_has(PG_GETARG_DATUM(0), bk_bitset_position_arg(fcinfo, 1)));
}

BK_FUNCTION(bk_bitset_get_commuted)
{
	PG_RETURN_BOOL(bk_bitset_has(PG_GETARG_DATUM(1), bk_bitset_position_arg(fcinfo, 0)));
}

/* A few rows are better served by a slice each than by the whole of a large value. */
static void *
read_whole(Datum set, double rows)
{
	BkBitsetReader reader;

	bk_bitset_open(&reader, set);
	if (rows * BYTES_PER_SLICE < (double) reader.size)
		return NULL;

	BkBits *bits = palloc(sizeof(BkBits));

	*bits = bk_bitset_read(&reader, 0, SIZE_MAX);
	return bits;
}

static void *
read_left(FunctionCallInfo fcinfo, double rows)
{
	return read_whole(PG_GETARG_DATUM(0), rows);
}

static void *
read_right(FunctionCallInfo fcinfo, double rows)
{
	return read_whole(PG_GETARG_DATUM(1), rows);
}

static void
probe_batch(void *prepared, const Datum *positions, int count, Datum *results)
{
	BkBits bits = *(BkBits *) prepared;

	for (int i = 0; i < count; i++)
	{
		uint64 position = positions[i];
		bool inside = position / 8 < bits.size;

		if (unlikely((int64) position < 0))
			bk_bitset_check_storable((int64) position, NULL);

		/* No branch: even empty bits have a byte 0 that may be read. */
		results[i] = inside & bits.bytes[inside ? position / 8 : 0] >> position % 8;
	}
}

void
bk_bitset_register_probes(void)
{
	static const BkBatchForm probes[] = {
		{bk_bitset_get, 1, read_left, probe_batch},
		{bk_bitset_get_commuted, 0, read_right, probe_batch},
	};

	bk_register_probes(probes, lengthof(probes));
}
