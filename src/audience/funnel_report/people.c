/*
 * An event log sorts by an integer id. Other ids are first divided among partitions, so that each
 * can be numbered by a hash table and sorted in the processor's cache. If a partition's table fills
 * work_mem all the same, its further people are divided again, as in a hybrid hash join.
 */
#include "prelude.h"

#include "libpq/pqformat.h"

#include "audience/funnel/log.h"
#include "audience/funnel_report/partitions.h"
#include "audience/funnel_report/people.h"
#include "scan/keys/table.h"
#include "storage/buffer.h"

#define FIRST_PERSON_EVENTS 64

/* A partition has these bytes of each event, and then its key. */
#define EVENT_START offsetof(BkEvent, time)
#define EVENT_BYTES (sizeof(BkEvent) - EVENT_START)

struct BkPeople
{
	BkKeyType type;
	int level; /* how often these events have been divided */
	MemoryContext memory;
	BkEventLog log;
	MemoryContext key_memory; /* below the log's memory */
	BkKeyTable *keys;         /* NULL at level 0 */
	BkPartitions *partitions; /* NULL while every id can go into the log */
};

static BkPeople *
create_level(BkKeyType type, int level, MemoryContext parent)
{
	static const BkEquality uuids = BK_EQUALITY_UUID, strings = BK_EQUALITY_VARLENA;
	MemoryContext memory =
		AllocSetContextCreate(parent, "bitkit funnel people", ALLOCSET_SMALL_SIZES);
	BkPeople *people = MemoryContextAlloc(memory, sizeof(BkPeople));

	*people = (BkPeople){
		type, level, memory,
		.log.memory = AllocSetContextCreate(memory, "bitkit funnel log", ALLOCSET_SMALL_SIZES)};
	if (level == 0)
		return people;
	people->key_memory =
		AllocSetContextCreate(people->log.memory, "bitkit funnel ids", ALLOCSET_DEFAULT_SIZES);

	MemoryContext caller = MemoryContextSwitchTo(people->key_memory);

	people->keys = bk_key_table_create(type == BK_KEY_UUID ? &uuids : &strings, 1);
	MemoryContextSwitchTo(caller);
	return people;
}

BkPeople *
bk_people_create(BkKeyType type, MemoryContext parent)
{
	BkPeople *people = create_level(type, 0, parent);

	bk_keep_freed_pages();
	if (type != BK_KEY_INTEGER)
		people->partitions = bk_partitions_create(people->memory, (Size) work_mem * 1024);
	return people;
}

static inline int
key_size(BkKeyType type, Datum key)
{
	return type == BK_KEY_INTEGER ? (int) sizeof(int64)
		   : type == BK_KEY_UUID
			   ? UUID_LEN
			   : (int) INTALIGN(VARHDRSZ + VARSIZE_ANY_EXHDR(DatumGetPointer(key)));
}

static inline void
copy_key(char *into, BkKeyType type, Datum key)
{
	const char *bytes = DatumGetPointer(key);

	if (type == BK_KEY_INTEGER)
		bk_store64(into, key);
	else if (type == BK_KEY_UUID)
		memcpy(into, bytes, UUID_LEN);
	else
	{
		bk_store32(into + key_size(type, key) - sizeof(uint32), 0);
		SET_VARSIZE(into, VARHDRSZ + VARSIZE_ANY_EXHDR(bytes));
		memcpy(VARDATA(into), VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
	}
}

void
bk_write_key(StringInfo into, BkKeyType type, Datum key)
{
	enlargeStringInfo(into, key_size(type, key));
	copy_key(into->data + into->len, type, key);
	into->len += key_size(type, key);
}

Datum
bk_read_key(StringInfo from, BkKeyType type)
{
	const char *key = from->data + from->cursor;

	(void) pq_getmsgbytes(from, key_size(type, PointerGetDatum(key)));
	return type == BK_KEY_INTEGER ? bk_load64(key) : PointerGetDatum(key);
}

static pg_attribute_always_inline void
postpone(BkPeople *people, BkKeyType type, Datum id, const BkEvent *event)
{
	const char *bytes = DatumGetPointer(id);
	uint64 hash =
		type == BK_KEY_UUID
			? XXH3_64bits_withSeed(bytes, UUID_LEN, people->level)
			: XXH3_64bits_withSeed(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes), people->level);
	char *room = bk_partition_room(people->partitions, hash, EVENT_BYTES + key_size(type, id));

	memcpy(room, (const char *) event + EVENT_START, EVENT_BYTES);
	copy_key(room + EVENT_BYTES, type, id);
}

static void
add_by_number(BkPeople *people, const Datum *ids, BkEvent *events, int count)
{
	uint32 numbers[BK_BATCH_ROWS];
	BkVector keys = {(Datum *) ids, NULL};

	if (people->partitions != NULL)
		bk_key_table_find(people->keys, &keys, count, numbers);
	else
		bk_key_table_add(people->keys, &keys, count, numbers);
	for (int i = 0; i < count; i++)
	{
		events[i].id = numbers[i];
		if (people->partitions != NULL && numbers[i] == BK_KEY_ABSENT)
			postpone(people, people->type, ids[i], &events[i]);
		else
			bk_event_log_add(&people->log, events[i]);
	}
	if (people->partitions == NULL &&
		MemoryContextMemAllocated(people->key_memory, true) > (Size) work_mem * 1024)
		people->partitions = bk_partitions_create(people->memory, 0);
}

void
bk_people_add(BkPeople *people, const Datum *ids, BkEvent *events, int count)
{
	for (int i = 0; i < count; i++)
		if (people->type == BK_KEY_UUID)
			postpone(people, BK_KEY_UUID, ids[i], &events[i]);
		else if (people->type != BK_KEY_INTEGER)
			postpone(people, BK_KEY_BYTEA, ids[i], &events[i]);
		else
		{
			events[i].id = ids[i];
			bk_event_log_add(&people->log, events[i]);
		}
}

Datum
bk_person_key(const BkPeople *people, const BkEvent *event)
{
	return people->keys == NULL ? event->id
								: bk_key_table_value(people->keys, (uint32) event->id, 0).value;
}

/* Cuts the sorted stream into people. The last person of a piece may go on in the next. */
typedef struct Reader
{
	const BkPeople *people;
	BkPersonConsumer consume;
	void *argument;
	BkEvent *kept;
	Size count;
	Size capacity;
} Reader;

static void
keep(Reader *reader, const BkEvent *events, Size count)
{
	if (reader->count + count > reader->capacity)
	{
		reader->capacity = Max(reader->count + count, 2 * reader->capacity);
		reader->kept = repalloc_huge(reader->kept, reader->capacity * sizeof(BkEvent));
	}
	memcpy(reader->kept + reader->count, events, count * sizeof(BkEvent));
	reader->count += count;
}

static void
pass_kept(Reader *reader)
{
	if (reader->count > 0)
		reader->consume(reader->argument, reader->people, reader->kept,
						reader->kept + reader->count);
	reader->count = 0;
}

static void
read_events(void *argument, const BkEvent *events, Size count)
{
	Reader *reader = argument;

	if (count == 0)
		return;
	for (const BkEvent *end = events + count, *next = events; events < end; events = next)
	{
		uint64 id = reader->count > 0 ? reader->kept->id : events->id;

		while (next < end && next->id == id)
			next++;
		if (reader->count == 0 && next < end)
		{
			reader->consume(reader->argument, reader->people, events, next);
			continue;
		}
		keep(reader, events, next - events);
		if (next < end)
			pass_kept(reader);
	}
}

/* A BkBlockConsumer. */
static void
add_block(void *argument, const char *next, const char *end)
{
	BkPeople *people = argument;
	Datum ids[BK_BATCH_ROWS];
	BkEvent events[BK_BATCH_ROWS];

	while (next < end)
	{
		int count = 0;

		for (; count < BK_BATCH_ROWS && next < end; count++)
		{
			memcpy((char *) &events[count] + EVENT_START, next, EVENT_BYTES);
			ids[count] = PointerGetDatum(next + EVENT_BYTES);
			next += EVENT_BYTES + key_size(people->type, ids[count]);
		}
		add_by_number(people, ids, events, count);
	}
}

void
bk_people_finish(BkPeople *people, BkPersonConsumer consume, void *argument)
{
	MemoryContext caller = MemoryContextSwitchTo(people->log.memory);
	Reader reader = {people, consume, argument, palloc(FIRST_PERSON_EVENTS * sizeof(BkEvent)),
					 .capacity = FIRST_PERSON_EVENTS};

	check_stack_depth();
	bk_event_log_read(&people->log, read_events, &reader);
	pass_kept(&reader);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(people->log.memory);
	while (people->partitions != NULL && bk_next_partition(people->partitions))
	{
		BkPeople *part = create_level(people->type, people->level + 1, people->memory);

		bk_read_partition(people->partitions, add_block, part);
		bk_people_finish(part, consume, argument);
	}
	MemoryContextDelete(people->memory);
}
