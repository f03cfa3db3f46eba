/*
 * Sorted runs of events in a temporary file, which all the groups of an aggregate share. Each run
 * begins with the position of its group's previous one, so a group needs to remember only its last.
 */
#ifndef BITKIT_AUDIENCE_FUNNEL_RUNS_H
#define BITKIT_AUDIENCE_FUNNEL_RUNS_H

#include "storage/fd.h"
#include "utils/resowner.h"

#include "audience/funnel/event.h"

/* A zeroed struct is a file that is created by its first write. */
typedef struct BkRunFile
{
	ResourceOwner owner;
	File file;
	int64 size;
} BkRunFile;

/* A zeroed struct stands for no run. */
typedef struct BkRun
{
	int64 offset;
	int64 count;
} BkRun;

/* Writes at least one sorted event as a run that follows `*last`, and takes its place. */
extern void bk_append_run(BkRunFile *file, BkRun *last, const BkEvent *events, Size count);

/*
 * Merges a group's runs and the sorted events that it still has in memory. If there are too many
 * runs for work_mem, they are first merged into fewer, and `*last` changes.
 */
extern void bk_merge_runs(BkRunFile *file, BkRun *last, const BkEvent *events, Size count,
						  BkEventConsumer consume, void *argument);

/* For a file of other things than runs. */
extern void bk_append_bytes(BkRunFile *file, const void *data, Size size);
extern void bk_read_bytes(const BkRunFile *file, int64 offset, void *data, Size size);

/* Deletes the file. This is safe at any point of a transaction's abort. */
extern void bk_close_run_file(BkRunFile *file);

#endif
