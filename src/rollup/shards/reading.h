/* Letting a query on a rollup's view reach the view's foreign table, although Citus plans it. */
#ifndef BITKIT_ROLLUP_SHARDS_READING_H
#define BITKIT_ROLLUP_SHARDS_READING_H

/* Called while the module loads. It does nothing without Citus. */
extern void bk_shard_reading_init(void);

#endif
