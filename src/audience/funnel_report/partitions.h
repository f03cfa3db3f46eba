/* Records divided by a hash, in memory and then in a temporary file. Each part keeps its order. */
#ifndef BITKIT_AUDIENCE_FUNNEL_REPORT_PARTITIONS_H
#define BITKIT_AUDIENCE_FUNNEL_REPORT_PARTITIONS_H

#include "nodes/pg_list.h"

#include "audience/funnel/runs.h"

typedef struct BkPartition
{
	char *start; /* of the block that is being filled */
	char *free;
	char *end;
	List *full_blocks;
} BkPartition;

typedef struct BkPartitions
{
	MemoryContext memory;
	MemoryContextCallback on_reset;
	Size bytes_left; /* once they are used up, full blocks go to the file */
	char *slab;      /* from which blocks are cut */
	Size slab_left;
	Size slab_size;
	BkRunFile file;
	int current; /* the one that is being read */
	int count;   /* a power of two */
	BkPartition parts[FLEXIBLE_ARRAY_MEMBER];
} BkPartitions;

/* They end when `memory` is reset. They take about `bytes` of it, and at least a block each. */
extern BkPartitions *bk_partitions_create(MemoryContext memory, Size bytes);

extern void bk_partition_make_room(BkPartitions *partitions, BkPartition *part, Size size);

/* Room for one record. It is aligned for an int if the sizes of all records are. */
static inline char *
bk_partition_room(BkPartitions *partitions, uint64 hash, Size size)
{
	BkPartition *part = &partitions->parts[hash & (partitions->count - 1)];

	if (unlikely((Size) (part->end - part->free) < size))
		bk_partition_make_room(partitions, part, size);
	part->free += size;
	__builtin_prefetch(part->free + PG_CACHE_LINE_SIZE / 2, 1);
	return part->free - size;
}

/* Takes some whole records. It runs in a short-lived memory context. */
typedef void (*BkBlockConsumer)(void *argument, const char *start, const char *end);

/* The first goes to the next partition that has records, and the second reads it. */
extern bool bk_next_partition(BkPartitions *partitions);
extern void bk_read_partition(BkPartitions *partitions, BkBlockConsumer consume, void *argument);

#endif
