/* Temporary files, each for the groups or the pairs that have some of the hashes. */
#ifndef BITKIT_SCAN_GROUP_SPILL_H
#define BITKIT_SCAN_GROUP_SPILL_H

#include "lib/stringinfo.h"

typedef struct BkSpill BkSpill;

/* It lives in the current memory context, and divides its first input into 2 ^ `bits` files. */
extern BkSpill *bk_spill_create(int bits);

/* Closes all files, and starts over. */
extern void bk_spill_reset(BkSpill *spill);

/* Whether the input that is being read, the table or a file, has written to files. */
extern bool bk_spill_has_begun(const BkSpill *spill);

/* False once the input has been divided so often that its hashes must be equal. */
extern bool bk_spill_can_divide(const BkSpill *spill);

/* How many files the input is divided into, and which of them each hash belongs to. */
extern int bk_spill_file_count(const BkSpill *spill);
extern void bk_spill_choose_files(const BkSpill *spill, const uint64 *hashes, int count,
								  uint8 *files);

extern void bk_spill_write(BkSpill *spill, int file, const StringInfoData *fragment);

/* Ends the input, and makes an unread file the next one. Returns false if there is none. */
extern bool bk_spill_next_input(BkSpill *spill);

/* Reads the input's next fragment. Returns false at its end. */
extern bool bk_spill_read(BkSpill *spill, StringInfo fragment);

/* For EXPLAIN, over all scans. */
extern int64 bk_spill_files_read(const BkSpill *spill);

#endif
