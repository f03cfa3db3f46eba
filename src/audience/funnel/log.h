/*
 * The events of one group, in memory and on disk.
 *
 * A log keeps up to a kilobyte of events in a buffer of its own. Larger buffers come from a pool
 * that all the groups of an aggregation share, and that holds work_mem. When the pool is full,
 * every log that has a buffer in it writes its events as a sorted run, and returns to its small
 * buffer.
 */
#ifndef BITKIT_AUDIENCE_FUNNEL_LOG_H
#define BITKIT_AUDIENCE_FUNNEL_LOG_H

#include "audience/funnel/runs.h"

/* Start it as {.memory = the aggregate's context}. It ends when that context is reset. */
typedef struct BkEventLog
{
	BkEvent *events;
	Size count;
	Size capacity;
	BkEvent *small_buffer;
	BkRun last_run;
	MemoryContext memory;
	struct BkEventPool *pool; /* NULL until the small buffer is outgrown */
	struct BkEventLog *next_in_pool;
} BkEventLog;

extern void bk_event_log_make_room(BkEventLog *log);

static inline void
bk_event_log_add(BkEventLog *log, BkEvent event)
{
	if (unlikely(log->count == log->capacity))
		bk_event_log_make_room(log);
	log->events[log->count++] = event;
}

/* Passes on all the events in order. More may be added afterwards. */
extern void bk_event_log_read(BkEventLog *log, BkEventConsumer consume, void *argument);

#endif
