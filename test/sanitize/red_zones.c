/*
 * Lets AddressSanitizer see the module's allocations in a server that was built without it.
 *
 * The linker sends the module's calls here. Each request is padded until PostgreSQL gives it a
 * malloc() block of its own, and the padding is poisoned. Freeing the chunk or resetting its
 * context then frees that block, so overruns and late uses are both reported.
 */
#include "prelude.h"

#define PADDING (ALLOCSET_SEPARATE_THRESHOLD + 1)

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker and the sanitizer choose these names. */
extern void __asan_poison_memory_region(const volatile void *start, size_t size);
extern void __asan_unpoison_memory_region(const volatile void *start, size_t size);
extern void *__real_MemoryContextAllocExtended(MemoryContext context, Size size, int flags);
extern void *__real_repalloc_huge(void *chunk, Size size);

/* Other kinds of context hand memory out again without freeing it, poison and all. */
static Size
padding_in(MemoryContext context)
{
	return IsA(context, AllocSetContext) ? PADDING : 0;
}

static void
check_size(Size size, int flags)
{
	if (!(flags & MCXT_ALLOC_HUGE) && !AllocSizeIsValid(size))
		elog(ERROR, "invalid memory alloc request size %zu", size);
}

static void *
allocate(MemoryContext context, Size size, int flags)
{
	check_size(size, flags);

	Size padding = padding_in(context);
	char *chunk = __real_MemoryContextAllocExtended(context, size + padding,
													(flags | MCXT_ALLOC_HUGE) & ~MCXT_ALLOC_ZERO);

	if (chunk == NULL)
		return NULL;
	/* Not zeros, which would hide a read of what was never written. */
	memset(chunk, (flags & MCXT_ALLOC_ZERO) ? 0 : 0xA5, size);
	__asan_poison_memory_region(chunk + size, padding);
	return chunk;
}

static void *
reallocate(void *old, Size size, int flags)
{
	check_size(size, flags);

	Size padding = padding_in(GetMemoryChunkContext(old));
	char *chunk = __real_repalloc_huge(old, size + padding);

	__asan_unpoison_memory_region(chunk, size);
	__asan_poison_memory_region(chunk + size, padding);
	return chunk;
}

#define WRAP(name, parameters, call)                                                               \
	extern void *__wrap_##name parameters;                                                         \
	void *__wrap_##name parameters                                                                 \
	{                                                                                              \
		return call;                                                                               \
	}                                                                                              \
	extern int no_such_variable

WRAP(palloc, (Size size), allocate(CurrentMemoryContext, size, 0));
WRAP(palloc0, (Size size), allocate(CurrentMemoryContext, size, MCXT_ALLOC_ZERO));
WRAP(palloc_extended, (Size size, int flags), allocate(CurrentMemoryContext, size, flags));
WRAP(MemoryContextAlloc, (MemoryContext in, Size size), allocate(in, size, 0));
WRAP(MemoryContextAllocZero, (MemoryContext in, Size size), allocate(in, size, MCXT_ALLOC_ZERO));
WRAP(MemoryContextAllocHuge, (MemoryContext in, Size size), allocate(in, size, MCXT_ALLOC_HUGE));
WRAP(MemoryContextAllocExtended, (MemoryContext in, Size size, int flags),
	 allocate(in, size, flags));
WRAP(repalloc, (void *old, Size size), reallocate(old, size, 0));
WRAP(repalloc_huge, (void *old, Size size), reallocate(old, size, MCXT_ALLOC_HUGE));
/* NOLINTEND(bugprone-reserved-identifier) */
