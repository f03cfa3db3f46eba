/* Noticing that a key was deleted while another transaction stored its number in a rollup. */
#ifndef BITKIT_MAINTAIN_DICTIONARY_USES_H
#define BITKIT_MAINTAIN_DICTIONARY_USES_H

/* Remembers a number that rb_id has given, if bk_record_numbers_for() has named a rollup. */
extern void bk_record_number(Oid dictionary, int32 id);

/* To be told of each invalidation of a table, or of all if that is InvalidOid. */
extern void bk_doubt_numbers(Oid table);

/* Called after deleting keys, and before looking for rollups that hold their numbers. */
extern void bk_announce_deletion(Oid dictionary);

#endif
