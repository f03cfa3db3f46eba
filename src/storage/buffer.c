/*
 * Memory for the payloads that the cache loads. Faulting in fresh pages costs as much as fetching a
 * value into them, so small buffers should reuse pages, and large ones should take huge pages.
 */
#include "prelude.h"

#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "storage/buffer.h"

#define REUSED_BYTES ((Size) 4 << 20)
#define HUGE_PAGE_BYTES ((Size) 2 << 20)

/*
 * glibc keeps free memory up to twice the largest block that the process has freed, and gives the
 * rest back to the kernel after every statement. Freeing one untouched block raises that mark, as
 * any sort in the backend would. Results, which are many small blocks, gain as much as buffers do.
 */
void
bk_keep_freed_pages(void)
{
	pfree(MemoryContextAlloc(TopMemoryContext, REUSED_BYTES));
}

/* It takes whole pages. Advice on a part of a mapping would split it, and realloc() then copies. */
void
bk_prefer_huge_pages(pg_attribute_unused() void *buffer, pg_attribute_unused() Size size)
{
#ifdef MADV_HUGEPAGE
	if (size < 2 * HUGE_PAGE_BYTES)
		return;

	uintptr_t page = (uintptr_t) sysconf(_SC_PAGESIZE);
	uintptr_t start = TYPEALIGN_DOWN(page, buffer);

	(void) madvise((void *) start, TYPEALIGN(page, (char *) buffer + size) - start, MADV_HUGEPAGE);
#endif
}

char *
bk_buffer_alloc(Size size)
{
	static MemoryContext memory;

	if (memory == NULL)
		memory = AllocSetContextCreate(TopMemoryContext, "bitkit buffers", ALLOCSET_SMALL_SIZES);

	char *buffer = MemoryContextAlloc(memory, size);

	bk_prefer_huge_pages(buffer, size);
	return buffer;
}

void
bk_return_free_memory(void)
{
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}
