/* rb_id, as others recognise it in a query. */
#ifndef BITKIT_DICTIONARY_FUNCTIONS_H
#define BITKIT_DICTIONARY_FUNCTIONS_H

extern bool bk_is_rb_id(Oid function);

/* Calls `work`, during which rb_id gives NULL for an unknown key instead of numbering it. */
extern void bk_without_numbering(void (*work)(void *), void *argument);

#endif
