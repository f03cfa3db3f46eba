/*
 * Faulting in fresh pages costs as much as fetching a value into them, and malloc() returns large
 * blocks to the kernel as soon as they are free. So a few spare buffers are kept for the next load.
 */
#include "prelude.h"

#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "storage/buffer.h"

#define MAX_SPARES 8
#define MAX_SPARE_BYTES ((Size) 4 << 20)
#define HUGE_PAGE_BYTES ((Size) 2 << 20)

static MemoryContext buffer_memory;
static BkBuffer spares[MAX_SPARES]; /* oldest first */
static int spare_count;
static Size spare_bytes;

static BkBuffer
remove_spare(int index)
{
	BkBuffer spare = spares[index];

	memmove(&spares[index], &spares[index + 1], (--spare_count - index) * sizeof(BkBuffer));
	spare_bytes -= spare.capacity;
	return spare;
}

/* A buffer too large to keep faults once in 2 MB instead, where the kernel allows it. */
static void
prefer_huge_pages(pg_attribute_unused() BkBuffer buffer)
{
#ifdef MADV_HUGEPAGE
	uintptr_t start = TYPEALIGN(HUGE_PAGE_BYTES, buffer.data);
	uintptr_t end = TYPEALIGN_DOWN(HUGE_PAGE_BYTES, buffer.data + buffer.capacity);

	if (buffer.capacity > MAX_SPARE_BYTES)
		(void) madvise((void *) start, end - start, MADV_HUGEPAGE);
#endif
}

BkBuffer
bk_buffer_take(Size size)
{
	for (int i = spare_count - 1; i >= 0; i--)
		if (spares[i].capacity >= size && spares[i].capacity <= size + size / 8)
			return remove_spare(i);

	if (buffer_memory == NULL)
		buffer_memory =
			AllocSetContextCreate(TopMemoryContext, "bitkit buffers", ALLOCSET_SMALL_SIZES);

	/* A little slack lets values of nearly one size share buffers. */
	BkBuffer buffer = {.capacity = size + (size <= MAX_SPARE_BYTES ? size / 64 : 0)};

	buffer.data = MemoryContextAlloc(buffer_memory, buffer.capacity);
	prefer_huge_pages(buffer);
	return buffer;
}

void
bk_buffer_give_back(BkBuffer buffer)
{
	if (buffer.capacity > MAX_SPARE_BYTES)
	{
		pfree(buffer.data);
		return;
	}
	while (spare_count == MAX_SPARES || spare_bytes + buffer.capacity > MAX_SPARE_BYTES)
		pfree(remove_spare(0).data);
	spares[spare_count++] = buffer;
	spare_bytes += buffer.capacity;
}

void
bk_buffer_free_spares(void)
{
	while (spare_count > 0)
		pfree(remove_spare(0).data);
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}
