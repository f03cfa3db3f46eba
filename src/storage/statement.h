/* When a statement ends, and when a cached value has to be proved current again. */
#ifndef BITKIT_STORAGE_STATEMENT_H
#define BITKIT_STORAGE_STATEMENT_H

/*
 * A value id names one value until vacuum or a rewrite frees it. An epoch is a stretch of time in
 * which neither can happen, so a cached value is proved current once in each epoch that uses it.
 */
extern uint64 bk_current_epoch(void);

/* Arranges for bk_cache_end_statement() to be called when the running statement ends. */
extern void bk_watch_statement(void);

extern void bk_watch_transactions(void);

#endif
