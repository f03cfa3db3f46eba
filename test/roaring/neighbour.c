/* A module that has nothing to do with bitkit, and uses the same CRoaring library. */
#include "postgres.h"

#include <roaring/roaring.h>

#include "fmgr.h"

PG_MODULE_MAGIC;

/* It outlives every statement, so it must not be in a memory context. */
static roaring_bitmap_t *kept;
static int64 allocations;

PG_FUNCTION_INFO_V1(neighbour_add);
Datum
neighbour_add(PG_FUNCTION_ARGS)
{
	roaring_bitmap_t *more = roaring_bitmap_from_range(PG_GETARG_INT32(0), PG_GETARG_INT32(1), 3);
	roaring_bitmap_t *all =
		kept != NULL ? roaring_bitmap_or(kept, more) : roaring_bitmap_copy(more);

	roaring_bitmap_free(more);
	roaring_bitmap_free(kept);
	kept = all;
	PG_RETURN_INT64((int64) roaring_bitmap_get_cardinality(kept));
}

static void *
counting_malloc(size_t size)
{
	allocations++;
	return malloc(size);
}

static void *
counting_realloc(void *pointer, size_t size)
{
	allocations++;
	return realloc(pointer, size);
}

static void *
counting_aligned_malloc(size_t alignment, size_t size)
{
	allocations++;
	return aligned_alloc(alignment, size);
}

PG_FUNCTION_INFO_V1(neighbour_set_hook);
Datum
neighbour_set_hook(PG_FUNCTION_ARGS)
{
	roaring_init_memory_hook((roaring_memory_t){counting_malloc, counting_realloc, calloc, free,
												counting_aligned_malloc, free});
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(neighbour_allocations);
Datum
neighbour_allocations(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(allocations);
}
