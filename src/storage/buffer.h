/* Memory for the payloads that the cache loads. It outlives every statement, so pfree() it. */
#ifndef BITKIT_STORAGE_BUFFER_H
#define BITKIT_STORAGE_BUFFER_H

extern char *bk_buffer_alloc(Size size);

/* For an allocation that may be large, before it is first written to. */
extern void bk_prefer_huge_pages(void *buffer, Size size);

/* Has the C library keep a few megabytes of freed memory for the next statement. */
extern void bk_keep_freed_pages(void);

/* Has the C library hand its free memory back to the system. */
extern void bk_return_free_memory(void);

#endif
