/*
 * Each entry is a few varints: the distance from the id before, doubled and with 1 added if a count
 * other than 1 follows; that count; and the sum, if the list has sums. Those two are zigzag-coded.
 */
#include "prelude.h"

#include "common/int.h"

#include "rollup/measure/loose.h"

#define LONGEST_VARINT 10

#define ST_SORT sort_by_id
#define ST_ELEMENT_TYPE BkLooseId
#define ST_COMPARE(a, b) (((a)->id > (b)->id) - ((a)->id < (b)->id))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

void
bk_loose_add(BkLooseIds *list, BkLooseId item)
{
	if (list->count == list->capacity)
	{
		Size bytes = (2 * (Size) list->capacity + 16) * sizeof(BkLooseId);

		list->items = list->items == NULL ? palloc(bytes) : repalloc_huge(list->items, bytes);
		list->capacity = bytes / sizeof(BkLooseId);
	}
	list->items[list->count++] = item;
}

void
bk_loose_settle(BkLooseIds *list)
{
	BkLooseId *items = list->items;
	uint32 kept = 0;
	int64 sum;

	if (list->count > 1)
		sort_by_id(items, list->count);
	for (uint32 i = 0; i < list->count; i++)
	{
		if (kept > 0 && items[kept - 1].id == items[i].id &&
			!pg_add_s64_overflow(items[kept - 1].sum, items[i].sum, &sum))
			items[kept - 1] = (BkLooseId){items[i].id, items[kept - 1].count + items[i].count, sum};
		else
			items[kept++] = items[i];
		kept -= items[kept - 1].count == 0 && items[kept - 1].sum == 0;
	}
	list->count = kept;
}

static uint8 *
put_varint(uint8 *at, uint128 number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (uint8) number | 0x80;
	*at++ = (uint8) number;
	return at;
}

static inline uint64
zigzag(int64 number)
{
	return (uint64) number << 1 ^ (uint64) (number >> 63);
}

NullableDatum
bk_loose_write(const BkLooseIds *list, bool has_sums)
{
	if (list->count == 0)
		return (NullableDatum){.isnull = true};

	bytea *stored = palloc(VARHDRSZ + (Size) list->count * 3 * LONGEST_VARINT);
	uint8 *at = (uint8 *) VARDATA(stored);
	uint64 previous = 0;

	for (const BkLooseId *item = list->items; item < list->items + list->count; item++)
	{
		at = put_varint(at, (uint128) (item->id - previous) << 1 | (item->count != 1));
		if (item->count != 1)
			at = put_varint(at, zigzag(item->count));
		if (has_sums)
			at = put_varint(at, zigzag(item->sum));
		previous = item->id;
	}
	SET_VARSIZE(stored, at - (uint8 *) stored);
	return (NullableDatum){PointerGetDatum(stored), false};
}

static inline uint128
take_varint(const uint8 **at, const uint8 *end)
{
	uint128 number = 0;

	for (int shift = 0; *at < end && shift < 7 * LONGEST_VARINT; shift += 7)
	{
		number |= (uint128) (**at & 0x7F) << shift;
		if (*(*at)++ < 0x80)
			return number;
	}
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("a part of a rollup is damaged"));
}

static inline int64
take_signed(const uint8 **at, const uint8 *end)
{
	uint64 number = (uint64) take_varint(at, end);

	return (int64) (number >> 1 ^ -(number & 1));
}

void
bk_loose_read(BkLooseIds *list, Datum stored, bool has_sums)
{
	const bytea *bytes = DatumGetByteaPP(stored);
	const uint8 *at = (const uint8 *) VARDATA_ANY(bytes), *end = at + VARSIZE_ANY_EXHDR(bytes);
	uint64 id = 0;

	while (at < end)
	{
		uint128 step = take_varint(&at, end);
		int64 count = step & 1 ? take_signed(&at, end) : 1;

		id += (uint64) (step >> 1);
		bk_loose_add(list, (BkLooseId){id, count, has_sums ? take_signed(&at, end) : 0});
	}
}
