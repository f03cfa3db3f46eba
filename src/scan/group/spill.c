/*
 * The files that groups and pairs are written to when they outgrow memory. A hash chooses the file,
 * so all the copies of one meet again. A file that is still too large is divided in its turn.
 */
#include "prelude.h"

#include "nodes/pg_list.h"
#include "storage/buffile.h"

#include "scan/group/spill.h"
#include "scan/keys/words.h"

#define BITS_FOR_A_FILE 5
#define DEEPEST_LEVEL 16

typedef struct SpillFile
{
	BufFile *bytes;
	int64 fragments;
	int level; /* how often its contents have been divided */
} SpillFile;

struct BkSpill
{
	MemoryContext memory;
	int first_bits;
	SpillFile input;    /* has no bytes while the table is being read */
	SpillFile *outputs; /* NULL until the input writes to one */
	List *unread;
	int64 files_read;
};

BkSpill *
bk_spill_create(int bits)
{
	BkSpill *spill = palloc(sizeof(BkSpill));

	*spill = (BkSpill){CurrentMemoryContext, .first_bits = bits};
	return spill;
}

int
bk_spill_file_count(const BkSpill *spill)
{
	return 1 << (spill->input.level == 0 ? spill->first_bits
										 : Min(spill->first_bits, BITS_FOR_A_FILE));
}

bool
bk_spill_has_begun(const BkSpill *spill)
{
	return spill->outputs != NULL;
}

bool
bk_spill_can_divide(const BkSpill *spill)
{
	return spill->input.level < DEEPEST_LEVEL;
}

int64
bk_spill_files_read(const BkSpill *spill)
{
	return spill->files_read;
}

void
bk_spill_choose_files(const BkSpill *spill, const uint64 *hashes, int count, uint8 *files)
{
	uint64 mask = bk_spill_file_count(spill) - 1, level = spill->input.level;

	for (int i = 0; i < count; i++)
		files[i] = (uint8) (bk_mix_word(hashes[i] + level) & mask);
}

void
bk_spill_write(BkSpill *spill, int file, const StringInfoData *fragment)
{
	MemoryContext caller = MemoryContextSwitchTo(spill->memory);

	if (spill->outputs == NULL)
		spill->outputs = palloc0(bk_spill_file_count(spill) * sizeof(SpillFile));

	SpillFile *output = &spill->outputs[file];

	if (output->bytes == NULL)
		*output = (SpillFile){BufFileCreateTemp(false), 0, spill->input.level + 1};
	output->fragments++;
	BufFileWrite(output->bytes, (void *) &fragment->len, sizeof(fragment->len));
	BufFileWrite(output->bytes, fragment->data, fragment->len);
	MemoryContextSwitchTo(caller);
}

static void
end_input(BkSpill *spill)
{
	MemoryContext caller = MemoryContextSwitchTo(spill->memory);

	for (int i = 0; spill->outputs != NULL && i < bk_spill_file_count(spill); i++)
		if (spill->outputs[i].bytes != NULL)
			spill->unread = lappend(spill->unread, memcpy(palloc(sizeof(SpillFile)),
														  &spill->outputs[i], sizeof(SpillFile)));
	if (spill->outputs != NULL)
		pfree(spill->outputs);
	spill->outputs = NULL;
	if (spill->input.bytes != NULL)
		BufFileClose(spill->input.bytes);
	spill->input = (SpillFile){0};
	MemoryContextSwitchTo(caller);
}

/* The newest file comes first, which keeps few of them open. */
static bool
take_unread(BkSpill *spill)
{
	end_input(spill);
	if (spill->unread == NIL)
		return false;
	spill->input = *(SpillFile *) llast(spill->unread);
	pfree(llast(spill->unread));
	spill->unread = list_delete_last(spill->unread);
	return true;
}

bool
bk_spill_next_input(BkSpill *spill)
{
	if (!take_unread(spill))
		return false;
	if (BufFileSeek(spill->input.bytes, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not rewind a temporary file of the batch scan"));
	spill->files_read++;
	return true;
}

void
bk_spill_reset(BkSpill *spill)
{
	while (take_unread(spill))
		continue;
}

static void
read_exactly(BufFile *file, void *into, Size size)
{
	Size found = BufFileRead(file, into, size);

	if (found != size)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read from a temporary file of the batch scan: read only %zu of "
					   "%zu bytes",
					   found, size));
}

bool
bk_spill_read(BkSpill *spill, StringInfo fragment)
{
	int length;

	if (spill->input.fragments-- <= 0)
		return false;
	CHECK_FOR_INTERRUPTS();
	read_exactly(spill->input.bytes, &length, sizeof(length));
	resetStringInfo(fragment);
	enlargeStringInfo(fragment, length);
	read_exactly(spill->input.bytes, fragment->data, length);
	fragment->len = length;
	return true;
}
