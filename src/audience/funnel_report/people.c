/*
 * An event log sorts by an integer id. Other ids are first numbered by a hash table. Once that has
 * filled work_mem, the events of further people go to partitions in a file, as in a hybrid hash
 * join. Each partition is later read as an input of its own.
 */
#include "prelude.h"

#include "libpq/pqformat.h"

#include "audience/funnel/log.h"
#include "audience/funnel_report/people.h"
#include "scan/keys/table.h"

#define PARTITION_COUNT 32
#define BLOCK_BYTES 8000
#define FIRST_PERSON_EVENTS 64

typedef struct Partition
{
	StringInfoData block; /* for each event its time, its `what` and its key */
	BkRun written;
} Partition;

struct BkPeople
{
	BkKeyType type;
	int level; /* how often these events have been partitioned */
	MemoryContext memory;
	MemoryContextCallback on_reset;

	BkEventLog log;
	MemoryContext key_memory; /* below the log's memory */
	BkKeyTable *keys;         /* NULL for integers */

	Partition *partitions; /* NULL until the keys have filled their memory */
	BkRunFile file;
};

static void
close_file(void *people)
{
	bk_close_run_file(&((BkPeople *) people)->file);
}

BkPeople *
bk_people_create(BkKeyType type, MemoryContext parent)
{
	static const BkEquality uuids = BK_EQUALITY_UUID, strings = BK_EQUALITY_VARLENA;
	MemoryContext memory =
		AllocSetContextCreate(parent, "bitkit funnel people", ALLOCSET_SMALL_SIZES);
	BkPeople *people = MemoryContextAllocZero(memory, sizeof(BkPeople));

	people->type = type;
	people->memory = memory;
	people->on_reset = (MemoryContextCallback){.func = close_file, .arg = people};
	MemoryContextRegisterResetCallback(memory, &people->on_reset);
	people->log.memory = AllocSetContextCreate(memory, "bitkit funnel log", ALLOCSET_SMALL_SIZES);
	if (type == BK_KEY_INTEGER)
		return people;
	people->key_memory =
		AllocSetContextCreate(people->log.memory, "bitkit funnel ids", ALLOCSET_DEFAULT_SIZES);

	MemoryContext caller = MemoryContextSwitchTo(people->key_memory);

	people->keys = bk_key_table_create(type == BK_KEY_UUID ? &uuids : &strings, 1);
	MemoryContextSwitchTo(caller);
	return people;
}

void
bk_write_key(StringInfo into, BkKeyType type, Datum key)
{
	const char *bytes = DatumGetPointer(key);

	if (type == BK_KEY_INTEGER)
		appendBinaryStringInfoNT(into, (const char *) &key, sizeof(int64));
	else if (type == BK_KEY_UUID)
		appendBinaryStringInfoNT(into, bytes, UUID_LEN);
	else
	{
		int size = (int) (VARHDRSZ + VARSIZE_ANY_EXHDR(bytes));

		enlargeStringInfo(into, (int) INTALIGN(size));

		char *copy = memset(into->data + into->len, 0, INTALIGN(size));

		SET_VARSIZE(copy, size);
		memcpy(VARDATA(copy), VARDATA_ANY(bytes), size - VARHDRSZ);
		into->len += (int) INTALIGN(size);
	}
}

Datum
bk_read_key(StringInfo from, BkKeyType type)
{
	if (type == BK_KEY_INTEGER)
		return bk_load64(pq_getmsgbytes(from, sizeof(int64)));
	return PointerGetDatum(pq_getmsgbytes(
		from, type == BK_KEY_UUID ? UUID_LEN : (int) INTALIGN(VARSIZE(from->data + from->cursor))));
}

static void
write_block(BkPeople *people, Partition *partition)
{
	if (partition->block.len > 0)
		bk_append_block(&people->file, &partition->written, partition->block.data,
						partition->block.len);
	resetStringInfo(&partition->block);
}

static void
postpone(BkPeople *people, Datum id, const BkEvent *event)
{
	const char *bytes = DatumGetPointer(id);
	uint64 hash =
		people->type == BK_KEY_UUID
			? XXH3_64bits_withSeed(bytes, UUID_LEN, people->level)
			: XXH3_64bits_withSeed(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes), people->level);
	Partition *partition = &people->partitions[hash % PARTITION_COUNT];

	appendBinaryStringInfoNT(&partition->block, (const char *) event + offsetof(BkEvent, time),
							 sizeof(BkEvent) - offsetof(BkEvent, time));
	bk_write_key(&partition->block, people->type, id);
	if (partition->block.len >= BLOCK_BYTES)
		write_block(people, partition);
}

static void
begin_partitions(BkPeople *people)
{
	MemoryContext caller = MemoryContextSwitchTo(people->memory);

	people->partitions = palloc0(PARTITION_COUNT * sizeof(Partition));
	for (int i = 0; i < PARTITION_COUNT; i++)
		initStringInfo(&people->partitions[i].block);
	MemoryContextSwitchTo(caller);
}

void
bk_people_add(BkPeople *people, const Datum *ids, BkEvent *events, int count)
{
	uint32 numbers[BK_BATCH_ROWS];
	BkVector keys = {(Datum *) ids, NULL};

	if (people->partitions != NULL)
		bk_key_table_find(people->keys, &keys, count, numbers);
	else if (people->keys != NULL)
		bk_key_table_add(people->keys, &keys, count, numbers);
	for (int i = 0; i < count; i++)
	{
		if (people->partitions != NULL && numbers[i] == BK_KEY_ABSENT)
		{
			postpone(people, ids[i], &events[i]);
			continue;
		}
		events[i].id = people->keys != NULL ? numbers[i] : ids[i];
		bk_event_log_add(&people->log, events[i]);
	}
	if (people->keys != NULL && people->partitions == NULL &&
		MemoryContextMemAllocated(people->key_memory, true) > (Size) work_mem * 1024)
		begin_partitions(people);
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

static void
add_block(BkPeople *people, StringInfo block)
{
	Datum ids[BK_BATCH_ROWS];
	BkEvent events[BK_BATCH_ROWS];

	while (block->cursor < block->len)
	{
		int count = 0;

		for (; count < BK_BATCH_ROWS && block->cursor < block->len; count++)
		{
			pq_copymsgbytes(block, (char *) &events[count] + offsetof(BkEvent, time),
							sizeof(BkEvent) - offsetof(BkEvent, time));
			ids[count] = bk_read_key(block, people->type);
		}
		bk_people_add(people, ids, events, count);
	}
}

static BkPeople *
read_partition(BkPeople *people, Partition *partition)
{
	BkPeople *part = bk_people_create(people->type, people->memory);
	MemoryContext scratch =
		AllocSetContextCreate(people->memory, "bitkit funnel block", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	part->level = people->level + 1;
	add_block(part, &partition->block);
	while (partition->written.count > 0)
	{
		MemoryContextReset(scratch);

		StringInfoData block = bk_take_block(&people->file, &partition->written);

		add_block(part, &block);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return part;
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
	for (int i = 0; people->partitions != NULL && i < PARTITION_COUNT; i++)
		bk_people_finish(read_partition(people, &people->partitions[i]), consume, argument);
	MemoryContextDelete(people->memory);
}
