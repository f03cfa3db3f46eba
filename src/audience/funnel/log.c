/* Keeps the events of all groups within work_mem. */
#include "prelude.h"

#include "lib/ilist.h"

#include "audience/funnel/log.h"

/* Sizes double in bytes, because a memory context rounds them up to a power of two. */
#define FIRST_BUFFER_BYTES 128
#define SMALL_BUFFER_BYTES 1024
#define SMALL_CAPACITY (SMALL_BUFFER_BYTES / sizeof(BkEvent))

typedef struct BkEventPool
{
	dlist_node in_pools;
	MemoryContext aggregate_memory;
	MemoryContextCallback on_reset;
	MemoryContext buffers;
	Size bytes;       /* in use in `buffers` */
	BkEventLog *logs; /* those that have a buffer there */
	BkRunFile file;
} BkEventPool;

/* One for each aggregate context that needs it. A query has several under grouping sets. */
static dlist_head pools = DLIST_STATIC_INIT(pools);

static void
end_pool(void *argument)
{
	BkEventPool *pool = argument;

	dlist_delete(&pool->in_pools);
	bk_close_run_file(&pool->file);
}

static BkEventPool *
find_or_create_pool(MemoryContext memory)
{
	dlist_iter item;

	dlist_foreach (item, &pools)
	{
		BkEventPool *pool = dlist_container(BkEventPool, in_pools, item.cur);

		if (pool->aggregate_memory == memory)
			return pool;
	}

	BkEventPool *pool = MemoryContextAllocZero(memory, sizeof(BkEventPool));

	pool->aggregate_memory = memory;
	pool->buffers = AllocSetContextCreate(memory, "bitkit funnel events", ALLOCSET_SMALL_SIZES);
	pool->on_reset = (MemoryContextCallback){.func = end_pool, .arg = pool};
	MemoryContextRegisterResetCallback(memory, &pool->on_reset);
	dlist_push_head(&pools, &pool->in_pools);
	return pool;
}

static void
spill(BkEventPool *pool, BkEventLog *log)
{
	bk_sort_records(log->events, log->count);
	bk_append_run(&pool->file, &log->last_run, log->events, log->count);
	log->events = log->small_buffer;
	log->count = 0;
	log->capacity = SMALL_CAPACITY;
}

static void
empty_pool(BkEventPool *pool)
{
	for (; pool->logs != NULL; pool->logs = pool->logs->next_in_pool)
		spill(pool, pool->logs);
	MemoryContextReset(pool->buffers);
	pool->bytes = 0;
}

static void
grow_small_buffer(BkEventLog *log)
{
	Size bytes = FIRST_BUFFER_BYTES;

	while (bytes / sizeof(BkEvent) <= log->capacity)
		bytes *= 2;
	log->events = log->small_buffer =
		log->events != NULL ? repalloc(log->events, bytes) : MemoryContextAlloc(log->memory, bytes);
	log->capacity = bytes / sizeof(BkEvent);
}

static Size
room_in(const BkEventPool *pool)
{
	Size limit = (Size) work_mem * 1024;

	return limit > pool->bytes ? (limit - pool->bytes) / sizeof(BkEvent) : 0;
}

static void
move_into_pool(BkEventPool *pool, BkEventLog *log)
{
	Size bytes = 2 * SMALL_CAPACITY * sizeof(BkEvent);

	if (room_in(pool) < 2 * SMALL_CAPACITY)
		empty_pool(pool);
	log->events =
		memcpy(MemoryContextAlloc(pool->buffers, bytes), log->events, log->count * sizeof(BkEvent));
	log->capacity = 2 * SMALL_CAPACITY;
	log->next_in_pool = pool->logs;
	pool->logs = log;
	pool->bytes += bytes;
}

static void
grow_in_pool(BkEventPool *pool, BkEventLog *log)
{
	Size more = Min(log->capacity, room_in(pool));

	if (more < SMALL_CAPACITY)
	{
		empty_pool(pool);
		return;
	}
	log->events = repalloc_huge(log->events, (log->capacity + more) * sizeof(BkEvent));
	log->capacity += more;
	pool->bytes += more * sizeof(BkEvent);
}

void
bk_event_log_make_room(BkEventLog *log)
{
	if (log->capacity < SMALL_CAPACITY)
	{
		grow_small_buffer(log);
		return;
	}
	if (log->pool == NULL)
		log->pool = find_or_create_pool(log->memory);
	if (log->events == log->small_buffer)
		move_into_pool(log->pool, log);
	else
		grow_in_pool(log->pool, log);
	Assert(log->count < log->capacity);
}

void
bk_event_log_read(BkEventLog *log, BkEventConsumer consume, void *argument)
{
	bk_sort_records(log->events, log->count);
	if (log->last_run.count > 0)
		bk_merge_runs(&log->pool->file, &log->last_run, log->events, log->count, consume, argument);
	else
		consume(argument, log->events, log->count);
}
