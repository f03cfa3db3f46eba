/* A partition is a list of blocks, and no record lies across two. */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "audience/funnel_report/partitions.h"
#include "storage/buffer.h"

#define BLOCK_BYTES ((Size) 8192)
#define LARGEST_SLAB ((Size) 16 << 20)
#define FEWEST_PARTITIONS 32
#define MOST_PARTITIONS 256

typedef struct Block
{
	const char *data; /* NULL if it is in the file */
	int64 offset;
	Size size;
} Block;

static void
close_file(void *partitions)
{
	bk_close_run_file(&((BkPartitions *) partitions)->file);
}

BkPartitions *
bk_partitions_create(MemoryContext memory, Size bytes)
{
	int count = (int) pg_prevpower2_32(
		Min(Max(bytes / (2 * BLOCK_BYTES), FEWEST_PARTITIONS), MOST_PARTITIONS));
	BkPartitions *partitions =
		MemoryContextAllocZero(memory, sizeof(BkPartitions) + count * sizeof(BkPartition));

	partitions->memory = memory;
	partitions->bytes_left = bytes;
	partitions->current = -1;
	partitions->count = count;
	partitions->on_reset = (MemoryContextCallback){.func = close_file, .arg = partitions};
	MemoryContextRegisterResetCallback(memory, &partitions->on_reset);
	return partitions;
}

/* Large slabs can have huge pages, which saves most of the page faults. */
static char *
allocate_block(BkPartitions *partitions, Size size)
{
	if (partitions->slab_left < size)
	{
		partitions->slab_size =
			Max(size, Min(Min(4 * partitions->slab_size, LARGEST_SLAB), partitions->bytes_left));
		partitions->slab_left = partitions->slab_size;
		partitions->slab = MemoryContextAllocHuge(partitions->memory, partitions->slab_size);
		bk_prefer_huge_pages(partitions->slab, partitions->slab_size);
	}
	partitions->bytes_left -= Min(size, partitions->bytes_left);
	partitions->slab_left -= size;
	partitions->slab += size;
	return partitions->slab - size;
}

void
bk_partition_make_room(BkPartitions *partitions, BkPartition *part, Size size)
{
	bool spills = partitions->bytes_left < Max(size, BLOCK_BYTES);

	if (part->free != part->start)
	{
		MemoryContext caller = MemoryContextSwitchTo(partitions->memory);
		Block *block = palloc(sizeof(Block));

		*block =
			(Block){spills ? NULL : part->start, partitions->file.size, part->free - part->start};
		part->full_blocks = lappend(part->full_blocks, block);
		MemoryContextSwitchTo(caller);
		if (spills)
			bk_append_bytes(&partitions->file, part->start, block->size);
	}
	if (!spills || (Size) (part->end - part->start) < size)
	{
		size = pg_nextpower2_64(Max(size, BLOCK_BYTES));
		part->start = allocate_block(partitions, size);
		part->end = part->start + size;
	}
	part->free = part->start;
}

bool
bk_next_partition(BkPartitions *partitions)
{
	while (++partitions->current < partitions->count)
		if (partitions->parts[partitions->current].start != NULL)
			return true;
	return false;
}

void
bk_read_partition(BkPartitions *partitions, BkBlockConsumer consume, void *argument)
{
	const BkPartition *part = &partitions->parts[partitions->current];
	MemoryContext scratch =
		AllocSetContextCreate(partitions->memory, "bitkit funnel block", 4 * BLOCK_BYTES,
							  4 * BLOCK_BYTES, ALLOCSET_DEFAULT_MAXSIZE);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	ListCell *item;

	foreach (item, part->full_blocks)
	{
		const Block *block = lfirst(item);
		char *data = block->data != NULL ? (char *) block->data : palloc(block->size);

		CHECK_FOR_INTERRUPTS();
		if (block->data == NULL)
			bk_read_bytes(&partitions->file, block->offset, data, block->size);
		consume(argument, data, data + block->size);
		MemoryContextReset(scratch);
	}
	consume(argument, part->start, part->free);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}
