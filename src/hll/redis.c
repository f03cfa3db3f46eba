/* Redis's HyperLogLog: its hash and its "HYLL" strings. */
#include "prelude.h"

#include "common/value.h"
#include "common/murmur.h"
#include "hll/redis.h"
#include "hll/registers.h"

#define SEED 0xadc83b19
#define LOG2M 14
#define REGISTERS (1 << LOG2M)
#define DENSE_BYTES ((Size) REGISTERS * BK_HLL_NATIVE_REGWIDTH / 8)

/* Redis's default hll-sparse-max-bytes. */
#define MAX_SPARSE_STRING 3000

/* A sparse body is runs: 00nnnnnn and 01nnnnnn nnnnnnnn of zeros, and 1vvvvvnn of one rank. */
#define LONG_ZEROS 0x40
#define RANKS 0x80
#define MAX_SHORT_ZEROS 64
#define MAX_RANK_RUN 4
#define MAX_SPARSE_RANK 32

typedef struct Header
{
	char magic[4];
	uint8 is_sparse;
	uint8 reserved[3];
	uint64 cached_count;
} Header;

#define STALE_COUNT ((uint64) 1 << 63)

#define MALFORMED(...)                                                                             \
	ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION), errmsg("invalid Redis HyperLogLog string"),    \
			errdetail(__VA_ARGS__))

BkHllShape
bk_hll_redis_shape(void)
{
	return bk_hll_native_shape(LOG2M, BK_HASH_REDIS, BK_KEY_TEXT);
}

uint64
bk_hll_redis_hash(Datum key)
{
	Size length;
	const char *utf8 = bk_text_as_utf8(key, &length);

	return bk_murmur64a(utf8, length, SEED);
}

static void
read_runs(const uint8 *at, const uint8 *end, uint8 *registers)
{
	int covered = 0;

	while (at < end)
	{
		int code = *at++, rank = 0, length = code + 1;

		if (code & RANKS)
		{
			rank = (code >> 2 & 31) + 1;
			length = (code & 3) + 1;
		}
		else if (code & LONG_ZEROS)
		{
			if (at == end)
				MALFORMED("It ends in the middle of a run.");
			length = ((code & 63) << 8 | *at++) + 1;
		}
		if (covered + length > REGISTERS)
			MALFORMED("Its runs cover more than %d registers.", REGISTERS);
		memset(registers + covered, rank, length);
		covered += length;
	}
	if (covered < REGISTERS)
		MALFORMED("Its runs cover %d registers of %d.", covered, REGISTERS);
}

BkHll
bk_hll_read_redis(const char *data, Size size)
{
	BkHll sketch = bk_hll_empty(bk_hll_redis_shape(), CurrentMemoryContext);
	uint8 *registers = bk_hll_make_full(&sketch);
	Header header;

	if (size < sizeof(header) || memcmp(data, "HYLL", 4) != 0)
		MALFORMED("It does not start with a header of \"HYLL\" and 12 more bytes.");
	memcpy(&header, data, sizeof(header));
	data += sizeof(header);
	size -= sizeof(header);
	if (header.is_sparse > 1 || (header.reserved[0] | header.reserved[1] | header.reserved[2]) != 0)
		MALFORMED("Its encoding is neither dense nor sparse.");

	if (header.is_sparse)
		read_runs((const uint8 *) data, (const uint8 *) data + size, registers);
	else if (size == DENSE_BYTES)
		bk_hll_raise_to_packed(registers, REGISTERS, data, BK_HLL_NATIVE_REGWIDTH, BK_LSB_FIRST);
	else
		MALFORMED("Its dense body has %zu bytes instead of %zu.", size, DENSE_BYTES);

	int highest = bk_hll_tally(registers, REGISTERS).highest;

	if (highest > bk_hll_top_rank(&sketch.shape))
		MALFORMED("A register holds %d, and the most is %d.", highest,
				  bk_hll_top_rank(&sketch.shape));
	return highest > 0 ? sketch : bk_hll_empty(sketch.shape, CurrentMemoryContext);
}

/* Returns the size of the runs, or 0 where Redis would use the dense form. */
static Size
write_runs(const uint8 *registers, uint8 *body)
{
	Size size = 0;

	for (int at = 0, length; at < REGISTERS; at += length)
	{
		int rank = registers[at];
		int longest = Min(REGISTERS - at, rank == 0 ? REGISTERS : MAX_RANK_RUN);

		for (length = 1; length < longest && registers[at + length] == rank;)
			length++;
		if (rank != 0)
			body[size++] = RANKS | (rank - 1) << 2 | (length - 1);
		else if (length <= MAX_SHORT_ZEROS)
			body[size++] = length - 1;
		else
		{
			body[size++] = LONG_ZEROS | (length - 1) >> 8;
			body[size++] = length - 1;
		}
		if (rank > MAX_SPARSE_RANK || sizeof(Header) + size > MAX_SPARSE_STRING)
			return 0;
	}
	return size;
}

bytea *
bk_hll_write_redis(const BkHll *sketch)
{
	if (sketch->shape.hash != BK_HASH_REDIS)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot convert %s to a Redis string", bk_hll_describe(&sketch->shape)),
				errdetail("Redis hashes the same key differently, so it would be counted twice."),
				errhint("Build the sketch with hll_redis_agg."));
	if (sketch->shape.log2m != LOG2M)
		ereport(
			ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("cannot convert a sketch with log2m %d to a Redis string", sketch->shape.log2m),
			errdetail("Redis has only log2m %d, and folding cannot be undone.", LOG2M));

	const uint8 *registers = bk_hll_borrow_registers(sketch);
	bytea *string = bk_value_alloc("bytea", sizeof(Header) + DENSE_BYTES);
	char *body = VARDATA(string) + sizeof(Header);
	Size run_bytes = write_runs(registers, (uint8 *) body);
	Header header = {{'H', 'Y', 'L', 'L'}, .is_sparse = run_bytes > 0, .cached_count = STALE_COUNT};

	memcpy(VARDATA(string), &header, sizeof(header));
	if (header.is_sparse)
		SET_VARSIZE(string, VARHDRSZ + sizeof(header) + run_bytes);
	else
		bk_hll_pack(registers, REGISTERS, body, BK_HLL_NATIVE_REGWIDTH, BK_LSB_FIRST);
	bk_hll_release(sketch, registers);
	return string;
}
