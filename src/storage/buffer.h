/* Memory for the payloads that the cache loads. It outlives every statement: give it back. */
#ifndef BITKIT_STORAGE_BUFFER_H
#define BITKIT_STORAGE_BUFFER_H

typedef struct BkBuffer
{
	char *data;
	Size capacity;
} BkBuffer;

extern BkBuffer bk_buffer_take(Size size);
extern void bk_buffer_give_back(BkBuffer buffer);

/* Frees the spare buffers, and has the C library hand its free memory back to the system. */
extern void bk_buffer_free_spares(void);

#endif
